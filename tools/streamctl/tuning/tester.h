/* Scores changes by simulating a scenario's traces with them, on several threads. Results are
 * remembered, so asking twice costs nothing, and they do not depend on the number of threads.
 *
 * Traces alternate between two sets: rules are chosen on the first, and checked on the second. A
 * trace that repeats an earlier one is in the same set as that. */
#ifndef STREAMD_STREAMCTL_TUNING_TESTER_H
#define STREAMD_STREAMCTL_TUNING_TESTER_H

#include "tools/streamctl/progress.h"
#include "tools/streamctl/tuning/changes.h"
#include "tools/streamctl/tuning/trial.h"

#define NO_LIMIT UINT64_MAX

/* Bits, so that a trace can be in several. */
typedef enum trace_set {
    SET_CHOOSING = 1,
    SET_CHECKING = 2,
    SET_ALL = SET_CHOOSING | SET_CHECKING,
    SET_WORST = 4 /* the few of SET_CHOOSING that tester_pick_worst picked */
} trace_set_t;

typedef struct result {
    uint64_t uses;
    uint64_t late;
    uint64_t daemon_late; /* as the daemon would count: against the latencies that rules give */
    uint64_t missing;     /* late uses of files that are not there */
    uint64_t bytes_read;
    uint64_t peak_bytes;
} result_t;

typedef struct late_asset {
    uint64_t id;
    const trace_name_t *name;
    uint64_t late;
} late_asset_t;

typedef struct tester {
    const simulation_t *simulation;
    rule_list_t rules;       /* before the changes */
    rule_list_t later_rules; /* which beat the changes */
    struct tested_trace {
        trial_t trial;
        unsigned sets;
    } * traces;
    size_t count, capacity;
    id_map_t results;
    progress_t progress;
    double rounds;
    double simulations; /* so far */
    bool failed;        /* from then on, every result is zero */
    failure_t failure;
} tester_t;

/* `rounds` is about how many times the traces will be simulated, for the progress line. */
void tester_open(tester_t *tester, const simulation_t *simulation, double rounds);
void tester_close(tester_t *tester);

bool tester_add(tester_t *tester, const char *path, failure_t *failure);

/* The traces in a set, and those that the statistics had learned from. */
size_t tester_count(const tester_t *tester, trace_set_t set);
size_t tester_count_learned(const tester_t *tester);

/* The store that the rules give an asset before any change; zero for none. */
streamd_store tester_ruled_store(const tester_t *tester, const char *name);

uint64_t tester_ample_budget(const tester_t *tester);

/* Adds up a set's traces. Once over `limit` uses are late, it may stop and return any such count.
 */
result_t tester_score(tester_t *tester, const changes_t *changes, trace_set_t set, uint64_t limit);

/* Simulates several lists side by side, so that tester_score finds them done. */
void tester_prepare(tester_t *tester, const changes_t *lists, size_t count, trace_set_t set,
                    uint64_t limit);

/* Makes SET_WORST the choosing traces with the most late uses under these changes. */
void tester_pick_worst(tester_t *tester, const changes_t *changes, size_t at_most);

/* Fills an empty map with late_asset_t, which the caller frees. */
void tester_late_assets(tester_t *tester, const changes_t *changes, trace_set_t set,
                        id_map_t *assets);

#endif

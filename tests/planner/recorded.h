/* The recorded games under $STREAMD_TEST_DATA/traces: learned from runs 1 to 3 of every context,
 * and simulated on each run 4 at a share of what the game itself preloads for it. */
#ifndef STREAMD_TESTS_RECORDED_H
#define STREAMD_TESTS_RECORDED_H

#include <stdbool.h>

typedef struct recorded_case {
    const char *game;
    double budget; /* percent of the preload; for a game that has none, MiB */
    const char *policy;
    const char *device;
    bool unlearned; /* with an empty database */
    bool compact;
    bool declared;       /* the game's banks.csv, or else each run's preload, with no latencies */
    const char *without; /* a part of the planner, or NULL */
} recorded_case_t;

/* Summed over the runs. */
typedef struct recorded_score {
    double uses;
    double late;
    double short_bytes_read; /* sounds over 1 MiB aside */
    double bytes_read;
    double moved_bytes;
    double trace_s;
    double elapsed_s;
} recorded_score_t;

typedef struct recorded_target {
    const char *game;
    double budget_percent;
    double late_percent;
    double reads_of_lru;
} recorded_target_t;

/* On hdd. Ends with a NULL game. */
extern const recorded_target_t recorded_targets[];

/* On hdd, with compact sounds. Ends with a NULL game. */
typedef struct compact_target {
    recorded_case_t run;
    double late_percent;
} compact_target_t;

extern const compact_target_t compact_targets[];

/* Such as "openarena 20%" or "zones 3M compact declared". */
const char *recorded_name(const recorded_case_t *run);

recorded_score_t recorded_simulate(const recorded_case_t *run);

#endif

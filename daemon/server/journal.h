/* The daemon's recent past, in a fixed amount of memory: its latest loads, moves and late uses, and
 * the assets that were late most often in this run. Each kind of event has a ring of its own, so a
 * flood of one pushes out none of the others. Names are the core's, and are not copied. */
#ifndef STREAMD_SERVER_JOURNAL_H
#define STREAMD_SERVER_JOURNAL_H

#include "daemon/core/inspect.h"

/* Past this, an asset takes the place of the one that was late least often. */
#define JOURNAL_WORST_ASSETS 128
#define JOURNAL_LOAD_EVENTS 1024
#define JOURNAL_OTHER_EVENTS 512

typedef enum journal_ring {
    JOURNAL_LOADS,
    JOURNAL_MOVES,
    JOURNAL_LATE,
    JOURNAL_RING_COUNT
} journal_ring_t;

typedef struct journal_load {
    const char *name;
    uint32_t elapsed_us;
    uint32_t bytes;
    uint8_t kind;  /* a job_kind_t */
    int8_t status; /* a streamd_status */
} journal_load_t;

/* Blocks that slid the same way, one after another. */
typedef struct journal_moves {
    uint64_t lowest; /* of the offsets that they moved to */
    uint64_t highest;
    uint32_t bytes;
    uint16_t blocks;
    bool upward;
} journal_moves_t;

typedef struct journal_late {
    const char *name;
    latency_t latency;
    late_cause_t cause;
} journal_late_t;

typedef struct journal_event {
    int64_t time_us; /* for a load, when it ended */
    union {
        journal_load_t load;
        journal_moves_t moves;
        journal_late_t late;
    };
} journal_event_t;

typedef struct late_asset {
    journal_late_t use;
    uint64_t count;
    uint64_t id;
} late_asset_t;

typedef struct journal_run {
    core_counters_t before;                   /* as the run began */
    late_asset_t worst[JOURNAL_WORST_ASSETS]; /* by asset and cause, worst first */
    size_t worst_count;
} journal_run_t;

/* A zeroed journal is empty. */
typedef struct journal {
    uint64_t starts[JOURNAL_RING_COUNT];
    uint64_t ends[JOURNAL_RING_COUNT];
    journal_run_t run;
    journal_event_t events[JOURNAL_LOAD_EVENTS + 2 * JOURNAL_OTHER_EVENTS];
} journal_t;

/* For when the core has freed some names: drops the events that have one, and the worst assets that
 * have gone. */
void journal_forget(journal_t *journal, const core_t *core);

void journal_begin_run(journal_t *journal, const core_t *core);
void journal_note_job(journal_t *journal, const core_job_t *job);
void journal_note_move(journal_t *journal, uint64_t from, uint64_t to, uint32_t bytes);
void journal_note_late(journal_t *journal, const journal_late_t *use);

/* A ring's events are numbered from zero. Those from the first to before `ends` are still kept. */
uint64_t journal_first(const journal_t *journal, journal_ring_t ring);
const journal_event_t *journal_event(const journal_t *journal, journal_ring_t ring,
                                     uint64_t number);

#endif

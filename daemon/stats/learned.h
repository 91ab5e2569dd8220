/* Finds the runs in a store that are one trace, so that the trace can be scored without them. A
 * run is known by its ID. A replay is learned under a new ID, so it is known by its counts of uses:
 * within 1% of the whole trace's, or of those of its first LEARNED_LEAST_USES or more. */
#ifndef STREAMD_STATS_LEARNED_H
#define STREAMD_STATS_LEARNED_H

#include "base/id_map.h"
#include "daemon/stats/store.h"

#define LEARNED_LEAST_USES 50

/* What tells one run from another. */
typedef struct run_marks {
    uint64_t recorded_id; /* zero unless a daemon recorded it */
    uint64_t digest;      /* the ID that importing gives any other trace */
    uint64_t *uses;       /* the asset of each, in order of time */
    size_t use_count;
} run_marks_t;

typedef struct learned_runs {
    uint64_t *ids;
    size_t count, capacity;
    bool rolled_up; /* one is part of a roll-up, from which it cannot be taken out */
} learned_runs_t;

/* Adds to the list, whose IDs the caller frees. Only reads. */
bool learned_find(store_t *store, const run_marks_t *marks, learned_runs_t *runs,
                  failure_t *failure);

/* Whether both are the same play, or one is the start of the other. */
bool run_marks_agree(const run_marks_t *a, const run_marks_t *b);

#endif

/* Pools databases. The result is the same in any order and when repeated:
 *
 * - Of two copies of a run or a roll-up, the one that was recorded further is kept.
 * - A roll-up replaces the runs and smaller roll-ups that it contains.
 * - A run that either side forgot is forgotten.
 * - Roll-ups that overlap only partly are refused, as is one that holds a run that the other side
 *   forgot, because neither can be taken apart. */
#ifndef STREAMD_STATS_MERGE_H
#define STREAMD_STATS_MERGE_H

#include "daemon/stats/store.h"

#include <stdint.h>

/* In runs. */
typedef struct merge_counts {
    uint64_t added;
    uint64_t updated;
    uint64_t known;
} merge_counts_t;

/* Adds to `counts`. `source` is only read. */
bool merge_store(store_t *store, store_t *source, merge_counts_t *counts, failure_t *failure);

#endif

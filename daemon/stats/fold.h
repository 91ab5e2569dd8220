/* Adds up one context's rows over many parts, newest first, ageing each by the time played in that
 * context since. Profiles, totals and roll-ups all come from here, so rolling up the oldest runs
 * changes none of them. */
#ifndef STREAMD_STATS_FOLD_H
#define STREAMD_STATS_FOLD_H

#include "base/id_map.h"
#include "daemon/stats/batch.h"
#include "daemon/stats/sql.h"

/* Stored roll-ups depend on the half-life, so it is part of the format. */
#define HALF_LIFE_S (4 * 3600.0)

/* An asset is culled once it has gone unused for both of these. */
#define CULL_AFTER_S 3600.0
#define CULL_AFTER_VISITS 5

typedef struct part_share {
    uint64_t part;
    double share;
} part_share_t;

/* How much of each part counts. */
typedef struct part_shares {
    id_map_t by_part; /* of part_share_t */
    double otherwise;
} part_shares_t;

void part_shares_set(part_shares_t *shares, uint64_t part, double share);

/* Start from `fold_t fold = {.context = id}`. */
typedef struct fold {
    uint64_t context;
    batch_t sum; /* no stay if the context is unknown; usages in order of ID */
    double newer_s;
    double newer_visits;
} fold_t;

/* Adds the store's parts as older than those so far, within the caller's transaction. If `shares`
 * is NULL, all count in full. */
void fold_add(fold_t *fold, store_t *store, const part_shares_t *shares);

/* Completes the sum, which the caller then owns. */
batch_t fold_finish(fold_t *fold);

bool usage_is_culled(const usage_row_t *usage, const stay_row_t *stay);

#endif

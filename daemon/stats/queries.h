/* What a store holds, for people to look at: plain totals over all runs. These calls only read.
 * Each fills a zeroed result, which the caller clears in any case. */
#ifndef STREAMD_STATS_QUERIES_H
#define STREAMD_STATS_QUERIES_H

#include "daemon/stats/batch.h"
#include "daemon/stats/store.h"

typedef struct context_total {
    char *name;
    uint64_t runs;
    uint64_t visits;
    uint64_t assets;
    uint64_t uses;
    uint64_t late;
    double played_s;
} context_total_t;

typedef struct context_list {
    context_total_t *contexts; /* by name */
    size_t count;
    size_t capacity;
} context_list_t;

bool query_contexts(store_t *store, context_list_t *list, failure_t *failure);
void context_list_clear(context_list_t *list);

typedef struct asset_total {
    asset_row_t asset;
    usage_row_t usage;
    bool culled; /* unplayed for so long that the context's profile leaves it out */
} asset_total_t;

typedef struct successor_total {
    char *name;
    transition_row_t transition;
} successor_total_t;

typedef struct context_detail {
    stay_row_t stay;       /* its name is NULL if the context is unknown */
    asset_total_t *assets; /* most uses first */
    size_t asset_count;
    successor_total_t *successors; /* most visits first */
    size_t successor_count;
} context_detail_t;

bool query_context(store_t *store, uint64_t context, context_detail_t *detail, failure_t *failure);
void context_detail_clear(context_detail_t *detail);

bool query_each_asset_name(store_t *store, void (*visit)(const char *name, void *user), void *user,
                           failure_t *failure);

typedef struct late_total {
    char *asset;
    late_cause_t cause;
    uint64_t late;
    uint64_t asset_late; /* for any cause */
    uint64_t uses;       /* of the asset, late or not */
    latency_t latency;   /* the strictest */
    uint64_t bytes;      /* zero if it was never loaded */
} late_total_t;

typedef struct late_list {
    late_total_t *entries; /* the most often late asset first, with its causes together */
    size_t count;
    size_t capacity;
    uint64_t uses; /* of all assets */
    uint64_t late;
} late_list_t;

/* The newest run with uses that a daemon recorded and that is not rolled up; zero for none. */
bool query_latest_run(store_t *store, uint64_t *run, failure_t *failure);

/* Late uses by asset and cause: in one run that is not rolled up, or in all runs for zero. */
bool query_late(store_t *store, uint64_t run, late_list_t *list, failure_t *failure);
void late_list_clear(late_list_t *list);

typedef enum run_state {
    RUN_KEPT,
    RUN_ROLLED_UP,
    RUN_FORGOTTEN
} run_state_t;

typedef struct run_total {
    uint64_t id;
    int64_t started_ms;
    char *source; /* the file that it was imported from; empty if a daemon recorded it */
    run_state_t state;
    uint64_t uses; /* this and the rest are zero unless it is KEPT */
    uint64_t late;
    double played_s;
} run_total_t;

typedef struct run_list {
    run_total_t *runs; /* oldest first */
    size_t count;
    size_t capacity;
} run_list_t;

bool query_runs(store_t *store, run_list_t *list, failure_t *failure);
void run_list_clear(run_list_t *list);

#endif

/* Statistics in memory, as rows that can be added to those already stored. schema/sql says what
 * each field means. In a single run, an aged field equals its plain twin. */
#ifndef STREAMD_STATS_BATCH_H
#define STREAMD_STATS_BATCH_H

#include "base/id_map.h"
#include "daemon/core/types/vocabulary.h"
#include "schema/outside.h"

/* Uses that name no context while none is active count here. */
#define NO_CONTEXT_NAME "(none)"

#define BOX_MAX_COORDINATE 1e37F

typedef struct asset_row {
    uint64_t id;
    char *name;
    streamd_kind kind;
    uint32_t byte_rate;
    uint64_t bytes;
    int64_t loaded_ms;
    bool paged; /* as in profile_asset_t */
} asset_row_t;

/* The time spent in a context. */
typedef struct stay_row {
    uint64_t context;
    char *name;
    uint64_t runs;
    uint64_t visits;
    double played_s;
    double aged_visits;
    double aged_s;
    double own_s;
} stay_row_t;

/* The uses of an asset in a context. */
typedef struct usage_row {
    uint64_t asset;
    uint64_t context;
    uint64_t uses;
    double aged_uses;
    double own_uses;
    double last_use_s;
    uint64_t last_visit;
    latency_t latency;
    bool has_box;
    streamd_box box;
    uint64_t visits;
    double aged_visits;
    double first_use_s; /* a sum: divide by aged_visits */
    uint64_t late[LATE_CAUSE_COUNT];
} usage_row_t;

/* The visits to a context that another one followed. */
typedef struct link_row {
    uint64_t next;
    uint64_t context;
    uint64_t visits;
    double aged_visits;
} transition_row_t;

/* A zeroed batch is empty. It owns its names. */
typedef struct batch {
    uint64_t run;
    int64_t started_ms;       /* since 1970; zero for whenever it is first stored */
    outside_memory_t outside; /* at its highest in the run so far */
    asset_row_t *assets;
    stay_row_t *stays;
    usage_row_t *usages;
    transition_row_t *transitions;
    size_t asset_count, asset_capacity;
    size_t stay_count, stay_capacity;
    size_t usage_count, usage_capacity;
    size_t transition_count, transition_capacity;
    /* The tally's, which take long to free and so are freed with the rows. */
    id_map_t asset_numbers; /* of rows, from 1 */
    id_map_t pair_numbers;  /* of usages and transitions */
    id_map_t spent_contexts;
    void (*free_context)(void *context);
} batch_t;

/* Each appends a row with nothing counted yet. It may move when the next of its type is added. NULL
 * if memory runs out. */
asset_row_t *batch_add_asset(batch_t *batch, uint64_t id, const char *name);
stay_row_t *batch_add_stay(batch_t *batch, uint64_t context, const char *name);
usage_row_t *batch_add_usage(batch_t *batch, uint64_t context, uint64_t asset);
transition_row_t *batch_add_transition(batch_t *batch, uint64_t context, uint64_t next);

/* Frees the rows, and leaves the batch zeroed. */
void batch_clear(batch_t *batch);

/* The calendar time that rows are stamped with. */
int64_t batch_clock_ms(void);

/* Keeps the stricter latency, and the box around both. A box that is NULL, inside out or not finite
 * is left out. */
void usage_widen(usage_row_t *usage, latency_t latency, const streamd_box *box);

/* For all causes together. */
uint64_t usage_late(const usage_row_t *usage);

/* The mean time from entry to the first use. */
double usage_first_use_s(const usage_row_t *usage);

#endif

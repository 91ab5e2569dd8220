/* Every asset that the report speaks of: those that were used, with their totals over all runs and
 * contexts, and then the files that never were. Each has the best size that can be had. */
#ifndef STREAMD_REPORT_INVENTORY_H
#define STREAMD_REPORT_INVENTORY_H

#include "base/id_map.h"
#include "daemon/stats/batch.h"
#include "tools/streamctl/scenario.h"

typedef enum size_source {
    SIZE_KNOWN,
    SIZE_GUESSED, /* it was never loaded, and there are no files to look at */
    SIZE_MISSING  /* the files lack it, or it cannot be read; as last loaded, or else zero */
} size_source_t;

typedef struct item {
    uint64_t id;
    size_t index; /* in the inventory, and so in the page's table of assets */
    char *name;
    streamd_kind kind;
    uint64_t bytes;
    size_source_t size_source;
    double uses;       /* each counted once, however many contexts were active */
    usage_row_t total; /* only its latency, box and late uses */
} item_t;

/* Start from zero. */
typedef struct inventory {
    item_t **items;
    size_t count, capacity;
    id_map_t by_id;
    size_t used_count;
    size_t other_files; /* left out, as being of a type that the game does not stream */
    double played_s;
} inventory_t;

/* The caller clears the inventory in any case. */
bool inventory_take(inventory_t *inventory, const scenario_t *scenario, failure_t *failure);
void inventory_clear(inventory_t *inventory);

/* NULL if it has no such asset. */
const item_t *inventory_find(const inventory_t *inventory, const char *name);

#endif

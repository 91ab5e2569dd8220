/* Moves rows between batches and the tables, within the caller's transaction. `part` is a key of
 * the table `parts`. */
#ifndef STREAMD_STATS_ROWS_H
#define STREAMD_STATS_ROWS_H

#include "daemon/stats/batch.h"
#include "daemon/stats/sql.h"

/* Adds the batch to what the part holds. The outcome does not depend on the order of additions. */
void rows_add(store_t *store, uint64_t part, const batch_t *batch);

/* Appends the part's stay in the context, if there is one, with its usages and transitions. */
void rows_read(store_t *store, uint64_t part, uint64_t context, batch_t *batch);
void rows_delete(store_t *store, uint64_t part, uint64_t context);

/* Appends the contexts in which the part has a stay. */
void rows_contexts(store_t *store, uint64_t part, id_list_t *contexts);

/* These give names that the caller frees, or nothing if there is no valid one for the ID. */
bool rows_find_asset(store_t *store, uint64_t id, asset_row_t *asset);
char *rows_find_context(store_t *store, uint64_t id);

/* Between two stores, each in a transaction. */
void rows_copy_part(store_t *store, uint64_t part, store_t *source, uint64_t source_part);
void rows_copy_names(store_t *store, store_t *source);

#endif

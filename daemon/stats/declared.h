/* Declarations in a database: in a shipped profile, those that the game ships; in a working
 * database, the latest that the game's code made. Their table is made with its first row and needs
 * no new format version, so version 1.0 opens such a file and passes over the table. */
#ifndef STREAMD_STATS_DECLARED_H
#define STREAMD_STATS_DECLARED_H

#include "daemon/declarations/declarations.h"
#include "daemon/stats/store.h"

/* Adds the store's declarations, with globs as globs. `store` may be NULL. */
bool declared_read(store_t *store, declarations_t *declarations, failure_t *failure);

/* Stores rows, and removes what their contexts have under any other `stamp`. */
bool declared_replace(store_t *store, const declaration_rows_t *rows, int64_t stamp,
                      failure_t *failure);

/* For each context, keeps the list with the later stamp. Both stores are in transactions. */
void declared_merge(store_t *store, store_t *source);

/* Each removes the rows that name it, and returns whether there were any. A glob that matches the
 * asset stays. The store is in a transaction. */
bool declared_forget_asset(store_t *store, uint64_t asset);
bool declared_forget_context(store_t *store, uint64_t context);

/* Stores all but what globs have matched. The store is in a transaction. */
void declared_write(store_t *store, const declarations_t *declarations);

#endif

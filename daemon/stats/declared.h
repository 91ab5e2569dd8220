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

/* Stores all but what globs have matched. The store is in a transaction. */
void declared_write(store_t *store, const declarations_t *declarations);

#endif

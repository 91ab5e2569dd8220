/* An index as a root: a CSV file whose rows give each asset's file, offset and length.
 *
 * The rows follow the file when it changes. One that is gone counts as empty. After a change that
 * cannot be read, the last good rows stay in force for the packs that have not changed either. Any
 * thread. */
#ifndef STREAMD_ASSETS_ROOTS_INDEX_H
#define STREAMD_ASSETS_ROOTS_INDEX_H

#include "daemon/assets/idle_pool.h"
#include "daemon/assets/roots/root.h"

/* Whether a regular file has an index's extension or its header. */
bool index_is_meant(const char *path);

/* Fails for any wrong row. What goes wrong after a change is logged. The pool is for folder_find,
 * and is borrowed like the logger. */
root_t *index_create(char *path, idle_pool_t *listings, const logger_t *logger, failure_t *failure);

#endif

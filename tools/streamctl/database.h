/* The one way in which commands reach the statistics. */
#ifndef STREAMD_STREAMCTL_DATABASE_H
#define STREAMD_STREAMCTL_DATABASE_H

#include "daemon/stats/store.h"
#include "tools/streamctl/command.h"

/* The path of the database that a command should use, which the caller frees; NULL on failure. */
char *database_locate(const invocation_t *call, failure_t *failure);

/* Opens that database; NULL on failure. For reading, it is left exactly as it is, and must exist if
 * --db names it. For writing, it is created if need be. */
store_t *database_read(const invocation_t *call, failure_t *failure);
store_t *database_write(const invocation_t *call, failure_t *failure);

/* For reading. A file that does not exist counts as empty, with a warning. */
store_t *database_read_or_empty(const invocation_t *call, failure_t *failure);

/* For writing, but never created. */
store_t *database_change(const invocation_t *call, failure_t *failure);

/* After a change: has the invocation's daemon, if one runs, take it up. */
void database_tell_daemon(const invocation_t *call);

/* Says that the store has no such context, and names the nearest that it has. */
void database_lacks_context(store_t *store, const char *name, failure_t *failure);

#endif

/* Folds old runs into one part, so that only the list of runs grows with play. */
#ifndef STREAMD_STATS_ROLLUP_H
#define STREAMD_STATS_ROLLUP_H

#include "daemon/declarations/declarations.h"
#include "daemon/stats/store.h"

#include <stddef.h>

#define ROLLUP_KEEP_RUNS 64

/* Rolls up at most `most` of the runs that were recorded or imported here, from the oldest, and
 * keeps the newest ROLLUP_KEEP_RUNS apart. Runs that were merged in are left to the database that
 * they came from, whose later roll-ups would otherwise overlap ours. */
bool rollup_old_runs(store_t *store, size_t most, failure_t *failure);

/* Writes the store to `path` as a profile to ship: one roll-up, in one file that needs no writable
 * disk, without the names of imported files. It replaces only an earlier such profile.
 * `declarations` may be NULL; with any, the store need hold no runs. */
bool rollup_write_profile(store_t *store, const declarations_t *declarations, const char *path,
                          failure_t *failure);

#endif

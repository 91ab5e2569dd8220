/* Short ways to make statistics and look at them. Anything that fails aborts. */
#ifndef STREAMD_TESTS_STATS_FIXTURE_H
#define STREAMD_TESTS_STATS_FIXTURE_H

#include "daemon/stats/profiles.h"
#include "daemon/stats/runs.h"
#include "daemon/stats/tally.h"

/* A writable store in the scratch folder. */
store_t *open_store(const char *name);

/* The path of a scratch copy of version1.db, which every later build must accept as it is. */
const char *copy_of_version_1(void);

tally_use_t use_of(const char *asset, uint32_t count, double time_s);

/* Plays a script of words. "+a" enters and "-a" leaves a context, "@2.5" sets the time in seconds,
 * and anything else is a use: "boom", "boom*3" for three, "boom:a" to name a context. An asset's
 * latency is low if its name begins with '!'. Returns the time at the end. */
int64_t play(tally_t *tally, const char *script);

/* The batch of a whole run, which the caller clears. */
batch_t run_of(const char *script);

/* Adds to the run with that ID, which is also its place in time. */
void add_run(store_t *store, uint64_t run, const char *script);

/* Of all contexts for NULL. The caller frees it. */
profile_t *profile_of(sources_t sources, const char *context);

/* NULL if the profile lacks it. */
const profile_asset_t *asset_in(const profile_t *profile, const char *name);

/* The total over all runs; zero if the file or the context is not there. */
uint64_t uses_in(store_t *store, const char *context);
uint64_t uses_in_file(const char *path, const char *context);

/* Runs SQL on a file, as another program would. Returns the last value, which lives until exit. */
const char *run_sql(const char *path, const char *sql);

/* A file's size and a hash of its bytes, to see that it has not changed. */
uint64_t fingerprint(const char *path);

#endif

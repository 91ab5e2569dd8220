/* A generated statistics database of a very large game: 100,000 assets, 10,000 contexts and a
 * million rows of usage, in 50 runs. Each context has 100 assets, a quarter of them low latency,
 * and is followed by the next. The same numbers give the same statistics. */
#ifndef STREAMD_BENCH_LARGE_DATABASE_H
#define STREAMD_BENCH_LARGE_DATABASE_H

#define LARGE_ASSETS 100000
#define LARGE_CONTEXTS 10000
#define LARGE_ASSETS_EACH 100

/* For printf, with an unsigned number from zero. */
#define LARGE_ASSET_NAME "sound/generated/%06u.wav"
#define LARGE_CONTEXT_NAME "zone/%05u"

/* The number of a context's asset, for `rank` below LARGE_ASSETS_EACH. Rank 0 is used most. */
unsigned large_database_asset(unsigned context, unsigned rank);

/* Creates the file, in a few seconds. Aborts on failure. */
void large_database_write(const char *path);

/* The same with that many times fewer assets, contexts and rows. */
void large_database_write_part(const char *path, unsigned divisor);

#endif

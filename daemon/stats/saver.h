/* Writes to the daemon's database, and to memory for as long as that cannot be done. For one
 * thread, which may wait for the disk. */
#ifndef STREAMD_STATS_SAVER_H
#define STREAMD_STATS_SAVER_H

#include "daemon/stats/declared.h"
#include "daemon/stats/overrides.h"
#include "daemon/stats/runs.h"

/* Plain data, for other threads to take a copy of. */
typedef struct saver_state {
    store_trouble_t trouble;
    failure_t why;
    unsigned replacements; /* times that the file was replaced or deleted while it was open */
    char unsaved[48];      /* the name of the database in memory; empty if there is none */
} saver_state_t;

/* Start from a zeroed saver with the first two fields set, and call saver_connect. */
typedef struct saver {
    const char *path; /* NULL to keep everything in memory */
    int lock_wait_ms;
    saver_state_t state;
    store_t *file;  /* NULL while there is trouble, and after saver_release */
    uint64_t stamp; /* of the file, when it was found unusable */
    store_t *memory;
    unsigned memories_made;
    uint64_t last_run;
} saver_t;

/* Opens the file if it is not open, and moves into it what is in memory. A file that was found
 * unusable is left alone until it changes or goes. */
void saver_connect(saver_t *saver);

/* Stops writing to a file that a reader found damaged, unless it has changed since `stamp`. */
void saver_mark_damaged(saver_t *saver, uint64_t stamp, const failure_t *why);

void saver_add(saver_t *saver, const batch_t *batch);

/* As declared_replace, but only ever to the file. */
void saver_declare(saver_t *saver, const declaration_rows_t *rows, int64_t stamp);

/* Fails if the change was refused, or is not in the file. A rule that sets nothing clears. */
bool saver_override(saver_t *saver, const rule_t *rule, failure_t *failure);

/* Whether all that was added is in the file. */
bool saver_saved(const saver_t *saver, failure_t *failure);

/* Closes the file until the next write, if that leaves it whole in itself, with no log beside it.
 */
void saver_release(saver_t *saver);

void saver_close(saver_t *saver);

#endif

/* A statistics database: SQLite, in the format of schema/sql. A store is for one thread at a time,
 * and any call on it may wait for the disk. Many stores may have one file open.
 *
 * A file that is not ours, or not understood, is never written to. Each call that takes a store
 * happens whole or not at all; store_begin and store_end extend that over several calls. */
#ifndef STREAMD_STATS_STORE_H
#define STREAMD_STATS_STORE_H

#include "base/message.h"
#include "daemon/stats/trouble.h"

typedef struct store store_t;

typedef struct store_options {
    const char *path;
    bool writable;      /* also creates the file and its folders, and migrates it */
    bool may_be_absent; /* for reading: a missing file is an empty database */
    bool in_memory;   /* `path` is only a name, shared by the stores of this process that use it */
    int lock_wait_ms; /* default 5000 */
    int cache_kib;    /* default 64 */
} store_options_t;

/* NULL on failure, of which `trouble`, unless it is NULL, gets the kind. */
store_t *store_open(const store_options_t *options, store_trouble_t *trouble, failure_t *failure);
void store_close(store_t *store);

/* Frees the pages that it has cached. */
void store_drop_cache(store_t *store);

/* A private, writable database that vanishes when it is closed. */
store_t *store_open_scratch(failure_t *failure);

/* Whether a writable store's file has been deleted, renamed or overwritten since it was opened.
 * From then on nothing is committed. */
bool store_is_replaced(store_t *store);

/* Moves the write-ahead log into a writable store's file. False while others are using the log. */
bool store_empty_log(store_t *store);

/* Long readings and roll-ups call this for each item. `step` is a literal that says what is going
 * on. NULL for none. */
void store_on_progress(store_t *store, void (*show)(const char *step, double done, double total));

/* The kind of the last call's failure. */
store_trouble_t store_trouble(const store_t *store);

/* These nest. After a failure, calls up to the outermost store_end fail too, and it undoes all. */
void store_begin(store_t *store);
bool store_end(store_t *store, failure_t *failure);

/* Until its transaction ends, a read-only store keeps each asset's row in memory once it is read.
 * For a reader of every usage, which meets the same assets many times. */
void store_keep_assets(store_t *store);

#endif

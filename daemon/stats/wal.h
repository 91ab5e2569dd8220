/* Keeps a database's write-ahead log (FILE-wal, with its index FILE-shm) away from any other
 * database. SQLite finds the log by name alone, so after `mv` or `cp` onto FILE it would lay the
 * old database's pages over the new one. */
#ifndef STREAMD_STATS_WAL_H
#define STREAMD_STATS_WAL_H

#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

/* Changes whenever the file is written or replaced. Zero if it is absent. */
uint64_t wal_database_stamp(const char *path);

/* The size of the database's log, or -1 if there is none. */
int64_t wal_size(const char *path);
bool wal_has_index(const char *path);

/* Deletes a log that is known to be another database's. Call it before opening. False if there is
 * one, and it cannot be deleted. */
bool wal_remove_foreign(const char *path);

/* Deletes the log and its index, whoever's they are. */
bool wal_remove(const char *path);

/* What a connection knows of the files that it has open. */
typedef struct wal_guard {
    uint64_t database, log; /* identities; `log` is zero for none */
    uint64_t checkpoints;   /* the state of checkpointing, when the next two were taken */
    uint64_t stamp, digest;
    bool overwritten;
} wal_guard_t;

/* For a connection that has read the database. A writer also marks the log as that database's. */
wal_guard_t wal_guard_start(sqlite3 *db, const char *path, bool writer);

/* For a writer: whether the file was deleted, renamed, replaced or overwritten. Call it after each
 * commit too, to take note of a checkpoint. */
bool wal_guard_is_replaced(wal_guard_t *guard, sqlite3 *db, const char *path);

/* Settles what closing the connection will do with the log. */
void wal_guard_end(wal_guard_t *guard, sqlite3 *db, const char *path, bool writer);

#endif

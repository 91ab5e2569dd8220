/* The inside of a store, and statements on it. The first error in a transaction sticks: later
 * statements do nothing and return no rows, so callers check only store_end. Any allocation that
 * fails on the thread meanwhile is such an error. */
#ifndef STREAMD_STATS_SQL_H
#define STREAMD_STATS_SQL_H

#include "base/id_map.h"
#include "base/memory.h"
#include "base/message.h"
#include "daemon/stats/trouble.h"
#include "daemon/stats/wal.h"

#include <sqlite3.h>
#include <stddef.h>
#include <stdint.h>

typedef struct prepared {
    const char *text;
    sqlite3_stmt *statement;
} prepared_t;

typedef struct store {
    sqlite3 *db;
    char *path;
    bool writable;
    int lock_wait_ms;
    bool guarded; /* it is a file that opened well, and `guard` is in use */
    wal_guard_t guard;
    void (*show_progress)(const char *step, double done, double total);
    int depth;          /* of store_begin */
    memory_mark_t mark; /* as of the opening or the last store_begin */
    bool failed;
    store_trouble_t trouble;
    failure_t failure;
    prepared_t *prepared;
    size_t prepared_count;
    size_t prepared_capacity;
    bool keeps_assets;    /* see store_keep_assets */
    id_map_t kept_assets; /* of asset_row_t, each with its name in the same allocation */
} store_t;

static inline void sql_progress(const store_t *store, const char *step, size_t done, size_t total)
{
    if (store->show_progress)
        store->show_progress(step, (double)done, (double)total);
}

/* A zeroed value is NULL. */
typedef struct sql_value {
    int type;
    union {
        int64_t integer;
        double real;
        const char *text;
    };
} sql_value_t;

#define INTEGER(value) ((sql_value_t){SQLITE_INTEGER, .integer = (int64_t)(value)})
#define REAL(value) ((sql_value_t){SQLITE_FLOAT, .real = (value)})
#define TEXT(value) ((sql_value_t){SQLITE_TEXT, .text = (value)})
#define SQL_VALUES(...)                                                                            \
    (const sql_value_t[]){__VA_ARGS__}, sizeof((sql_value_t[]){__VA_ARGS__}) / sizeof(sql_value_t)
#define NO_VALUES NULL, 0

/* `text` is a literal, whose statement is kept. Text values must outlive the last row. */
sqlite3_stmt *sql_query(store_t *store, const char *text, const sql_value_t *values, size_t count);
bool sql_row(store_t *store, sqlite3_stmt *query);

/* Returns how many rows changed. */
int sql_run(store_t *store, const char *text, const sql_value_t *values, size_t count);

/* The first column of the last row; zero if there is none. */
int64_t sql_integer(store_t *store, const char *text, const sql_value_t *values, size_t count);

/* Any number of statements, which are not kept. */
void sql_script(store_t *store, const char *text);

/* Whether there has been no error so far. */
bool sql_ok(store_t *store);

/* Fails the transaction with a message for SQLite's result, unless that is a success. */
bool sql_check(store_t *store, int result);
void sql_fail(store_t *store, store_trouble_t trouble, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Fails the transaction for a reason that is no fault of the database. */
#define sql_refuse(store, ...) sql_fail(store, STORE_FINE, __VA_ARGS__)

/* Columns of a row. A file may come from anywhere, so values are forced into their range. */
uint64_t sql_id(sqlite3_stmt *query, int column);
uint64_t sql_count(sqlite3_stmt *query, int column);
double sql_amount(sqlite3_stmt *query, int column);
uint32_t sql_within(sqlite3_stmt *query, int column, uint32_t least, uint32_t most);
const char *sql_text(sqlite3_stmt *query, int column);

/* The first column of every row, in an array that the caller frees. */
typedef struct id_list {
    uint64_t *ids;
    size_t count;
    size_t capacity;
} id_list_t;

void sql_collect(store_t *store, sqlite3_stmt *query, id_list_t *list);
void id_list_sort_unique(id_list_t *list);

#endif

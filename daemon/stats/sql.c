#include "daemon/stats/sql.h"

#include "base/memory.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#define MAX_COUNT (1LL << 53)

void sql_fail(store_t *store, store_trouble_t trouble, const char *format, ...)
{
    if (store->failed)
        return;
    store->failed = true;
    store->trouble = trouble;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(store->failure.text, sizeof store->failure.text, format, arguments);
    va_end(arguments);
}

bool sql_ok(store_t *store)
{
    if (memory_failed_since(store->mark))
        sql_fail(store, STORE_PASSING, OUT_OF_MEMORY);
    return !store->failed;
}

bool sql_check(store_t *store, int result)
{
    const char *path = store->path;
    switch (result) {
    case SQLITE_OK:
    case SQLITE_ROW:
    case SQLITE_DONE:
        break;
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
    case SQLITE_PROTOCOL:
        sql_fail(store, STORE_PASSING,
                 "%s is locked by another program; close that, or let it finish", path);
        break;
    case SQLITE_FULL:
        sql_fail(store, STORE_PASSING, "the disk that holds %s is full; free some space", path);
        break;
    case SQLITE_NOMEM:
        if (!memory_failed_since(store->mark))
            memory_note_failure();
        sql_fail(store, STORE_PASSING, OUT_OF_MEMORY);
        break;
    case SQLITE_IOERR:
        sql_fail(store, STORE_PASSING,
                 "cannot use %s (%s); check that its disk is sound and not full", path,
                 sqlite3_errstr(result));
        break;
    case SQLITE_READONLY:
    case SQLITE_PERM:
        sql_fail(store, STORE_READ_ONLY,
                 "%s is read-only; make it and its folder writable, or choose another with --db",
                 path);
        break;
    case SQLITE_CANTOPEN:
        sql_fail(store, STORE_READ_ONLY, "cannot open %s; check its path and permissions", path);
        break;
    case SQLITE_NOTADB:
        sql_fail(store, STORE_UNUSABLE,
                 "%s is not a streamd database, or is damaged; name another file, or move it away",
                 path);
        break;
    default:
        sql_fail(store, STORE_UNUSABLE,
                 "%s is damaged (%s); restore a copy, or move it away to start afresh", path,
                 sqlite3_errmsg(store->db));
    }
    return !store->failed;
}

static sqlite3_stmt *prepare(store_t *store, const char *text)
{
    for (size_t i = 0; i < store->prepared_count; i++)
        if (store->prepared[i].text == text) {
            sqlite3_reset(store->prepared[i].statement);
            return store->prepared[i].statement;
        }
    sqlite3_stmt *statement;
    RESERVE(store->prepared, store->prepared_capacity, store->prepared_count + 1);
    if (!sql_ok(store) ||
        !sql_check(store, sqlite3_prepare_v2(store->db, text, -1, &statement, NULL)))
        return NULL;
    store->prepared[store->prepared_count++] = (prepared_t){text, statement};
    return statement;
}

sqlite3_stmt *sql_query(store_t *store, const char *text, const sql_value_t *values, size_t count)
{
    sqlite3_stmt *query = sql_ok(store) ? prepare(store, text) : NULL;
    assert(!query || (int)count == sqlite3_bind_parameter_count(query));
    for (int i = 0; query && i < (int)count; i++) {
        if (values[i].type == SQLITE_INTEGER)
            sqlite3_bind_int64(query, i + 1, values[i].integer);
        else if (values[i].type == SQLITE_FLOAT)
            sqlite3_bind_double(query, i + 1, values[i].real);
        else if (values[i].type == SQLITE_TEXT)
            sqlite3_bind_text(query, i + 1, values[i].text, -1, SQLITE_STATIC);
        else
            sqlite3_bind_null(query, i + 1);
    }
    return query;
}

bool sql_row(store_t *store, sqlite3_stmt *query)
{
    int result = sql_ok(store) ? sqlite3_step(query) : SQLITE_DONE;
    if (result == SQLITE_ROW)
        return true;
    sql_check(store, result);
    sqlite3_reset(query);
    return false;
}

int sql_run(store_t *store, const char *text, const sql_value_t *values, size_t count)
{
    sql_integer(store, text, values, count);
    return store->failed ? 0 : sqlite3_changes(store->db);
}

int64_t sql_integer(store_t *store, const char *text, const sql_value_t *values, size_t count)
{
    int64_t value = 0;
    for (sqlite3_stmt *query = sql_query(store, text, values, count); sql_row(store, query);)
        value = sqlite3_column_int64(query, 0);
    return value;
}

void sql_script(store_t *store, const char *text)
{
    if (sql_ok(store))
        sql_check(store, sqlite3_exec(store->db, text, NULL, NULL, NULL));
}

void sql_collect(store_t *store, sqlite3_stmt *query, id_list_t *list)
{
    while (sql_row(store, query))
        if (RESERVE(list->ids, list->capacity, list->count + 1))
            list->ids[list->count++] = sql_id(query, 0);
}

static int by_id(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left;
    int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

void id_list_sort_unique(id_list_t *list)
{
    if (!list->count)
        return;
    qsort(list->ids, list->count, sizeof *list->ids, by_id);
    size_t kept = 1;
    for (size_t i = 1; i < list->count; i++)
        if (list->ids[i] != list->ids[kept - 1])
            list->ids[kept++] = list->ids[i];
    list->count = kept;
}

uint64_t sql_id(sqlite3_stmt *query, int column)
{
    return (uint64_t)sqlite3_column_int64(query, column);
}

uint64_t sql_count(sqlite3_stmt *query, int column)
{
    int64_t value = sqlite3_column_int64(query, column);
    return (uint64_t)MAX(0, MIN(value, MAX_COUNT));
}

double sql_amount(sqlite3_stmt *query, int column)
{
    double value = sqlite3_column_double(query, column);
    return value > 0 ? MIN(value, (double)MAX_COUNT) : 0;
}

uint32_t sql_within(sqlite3_stmt *query, int column, uint32_t least, uint32_t most)
{
    uint64_t value = sql_count(query, column);
    return (uint32_t)MAX(least, MIN(value, most));
}

const char *sql_text(sqlite3_stmt *query, int column)
{
    const char *text = (const char *)sqlite3_column_text(query, column);
    return text ? text : "";
}

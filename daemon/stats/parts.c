#include "daemon/stats/parts.h"

#include "base/memory.h"
#include "daemon/stats/rows.h"

#include <stdlib.h>

static part_t read_part(sqlite3_stmt *query)
{
    return (part_t){.key = sql_id(query, 0),
                    .id = sql_id(query, 1),
                    .runs = sql_count(query, 2),
                    .started_ms = (int64_t)sql_count(query, 3),
                    .revision = sql_count(query, 4),
                    .edited_ms = (int64_t)sql_count(query, 5),
                    .local = sql_count(query, 6)};
}

bool parts_find_run(store_t *store, uint64_t run, part_t *part)
{
    sqlite3_stmt *query =
        sql_query(store, "SELECT parts.* FROM runs LEFT JOIN parts ON key = part WHERE runs.id = ?",
                  SQL_VALUES(INTEGER(run)));
    bool known = sql_row(store, query);
    *part = known ? read_part(query) : (part_t){0};
    sqlite3_reset(query);
    return known;
}

part_t *parts_list(store_t *store, size_t *count)
{
    part_t *parts = NULL;
    size_t capacity = 0;
    *count = 0;
    sqlite3_stmt *query =
        sql_query(store, "SELECT * FROM parts ORDER BY started_ms, id", NO_VALUES);
    while (sql_row(store, query))
        if (RESERVE(parts, capacity, *count + 1))
            parts[(*count)++] = read_part(query);
    return parts;
}

uint64_t parts_add(store_t *store, uint64_t revision, int64_t edited_ms, bool local)
{
    sql_run(store, "INSERT INTO parts (revision, edited_ms, local) VALUES (?, ?, ?)",
            SQL_VALUES(INTEGER(revision), INTEGER(edited_ms), INTEGER(local)));
    return (uint64_t)sqlite3_last_insert_rowid(store->db);
}

bool parts_put_run(store_t *store, uint64_t run, uint64_t part, int64_t started_ms,
                   const char *source)
{
    return sql_run(store,
                   "INSERT INTO runs VALUES (?1, nullif(?2, 0), ?3, ?4) ON CONFLICT DO UPDATE"
                   " SET part = excluded.part, started_ms = min(started_ms, ?3),"
                   " source = max(source, ?4)"
                   " WHERE part IS NOT excluded.part OR ?3 < started_ms OR ?4 > source",
                   SQL_VALUES(INTEGER(run), INTEGER(part), INTEGER(started_ms), TEXT(source)));
}

void parts_refresh(store_t *store, uint64_t part)
{
    sql_run(store,
            "UPDATE parts SET (id, runs, started_ms) ="
            " (SELECT min(id), count(*), max(started_ms) FROM runs WHERE part = ?1) WHERE key = ?1",
            SQL_VALUES(INTEGER(part)));
}

void parts_delete(store_t *store, uint64_t part)
{
    id_list_t contexts = {0};
    rows_contexts(store, part, &contexts);
    for (size_t i = 0; i < contexts.count; i++)
        rows_delete(store, part, contexts.ids[i]);
    memory_free(contexts.ids);
    sql_run(store, "UPDATE runs SET part = NULL WHERE part = ?", SQL_VALUES(INTEGER(part)));
    sql_run(store, "DELETE FROM parts WHERE key = ?", SQL_VALUES(INTEGER(part)));
}

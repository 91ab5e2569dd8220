#include "daemon/stats/outside.h"

#include <streamd/streamd.h>

extern const char outside_memory_table[];

static bool has_table(store_t *store)
{
    return sql_integer(store, "SELECT count(*) FROM sqlite_schema WHERE name = 'outside_memory'",
                       NO_VALUES);
}

static outside_memory_t read_run(store_t *store, uint64_t run)
{
    outside_memory_t memory = {0};
    sqlite3_stmt *query =
        sql_query(store, "SELECT kind, game_bytes, gpu_bytes FROM outside_memory WHERE run = ?",
                  SQL_VALUES(INTEGER(run)));
    while (sql_row(store, query)) {
        uint32_t index =
            sql_within(query, 0, STREAMD_KIND_SOUND, STREAMD_KIND_BLOB) - STREAMD_KIND_SOUND;
        memory.game_bytes[index] = outside_clamp(sqlite3_column_int64(query, 1));
        memory.gpu_bytes[index] = outside_clamp(sqlite3_column_int64(query, 2));
    }
    return memory;
}

void outside_save(store_t *store, uint64_t run, const outside_memory_t *peak)
{
    if (!outside_total(peak))
        return;
    sql_script(store, outside_memory_table);
    outside_memory_t stored = read_run(store, run);
    for (int i = 0; i < OUTSIDE_KINDS && outside_total(peak) > outside_total(&stored); i++)
        sql_run(store, "INSERT OR REPLACE INTO outside_memory VALUES (?, ?, ?, ?)",
                SQL_VALUES(INTEGER(run), INTEGER(STREAMD_KIND_SOUND + i),
                           INTEGER(peak->game_bytes[i]), INTEGER(peak->gpu_bytes[i])));
}

void outside_merge(store_t *store, store_t *source)
{
    if (!has_table(source))
        return;
    sqlite3_stmt *query = sql_query(source, "SELECT DISTINCT run FROM outside_memory", NO_VALUES);
    while (sql_row(source, query)) {
        outside_memory_t peak = read_run(source, sql_id(query, 0));
        outside_save(store, sql_id(query, 0), &peak);
    }
}

outside_memory_t outside_latest(store_t *store)
{
    if (!has_table(store))
        return (outside_memory_t){0};
    return read_run(store,
                    (uint64_t)sql_integer(store,
                                          "SELECT id FROM runs JOIN outside_memory ON run = id"
                                          " WHERE part NOTNULL ORDER BY started_ms DESC LIMIT 1",
                                          NO_VALUES));
}

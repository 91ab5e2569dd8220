#include "daemon/stats/declared.h"

#include "base/memory.h"
#include "daemon/stats/sql.h"
#include "schema/names.h"
#include "schema/region.h"

extern const char declarations_table[];

static bool has_table(store_t *store)
{
    return sql_integer(store, "SELECT count(*) FROM sqlite_schema WHERE name = 'declarations'",
                       NO_VALUES);
}

static latency_t latency_at(sqlite3_stmt *query, int column)
{
    return (latency_t){(streamd_latency)sql_within(query, column, 0, STREAMD_LATENCY_HIGH),
                       sql_within(query, column + 1, 0, LATENCY_MAX_MS)};
}

bool declared_read(store_t *store, declarations_t *declarations, failure_t *failure)
{
    if (!store)
        return true;
    store_begin(store);
    if (!has_table(store))
        return store_end(store, failure);
    sqlite3_stmt *query = sql_query(
        store, "SELECT context, asset, latency, latency_ms FROM declarations ORDER BY rowid",
        NO_VALUES);
    while (sql_row(store, query)) {
        const char *context = sql_text(query, 0), *asset = sql_text(query, 1);
        if (name_is_valid_context(context) && name_is_valid_asset(asset) &&
            !declarations_add(declarations, context, asset, latency_at(query, 2)))
            sql_refuse(store, "%s: " DECLARATIONS_TOO_MANY, store->path, DECLARATIONS_MAX,
                       DECLARATIONS_MAX_GLOBS);
    }
    return store_end(store, failure);
}

static void put(store_t *store, const char *context, int64_t stamp, const char *asset,
                latency_t latency)
{
    sql_run(store, "INSERT OR REPLACE INTO declarations VALUES (?, ?, ?, ?, ?)",
            SQL_VALUES(TEXT(context), INTEGER(stamp), TEXT(asset), INTEGER(latency.level),
                       INTEGER(latency.ms)));
}

bool declared_replace(store_t *store, const declaration_rows_t *rows, int64_t stamp,
                      failure_t *failure)
{
    store_begin(store);
    sql_script(store, declarations_table);
    for (const struct declaration_row *row = rows->items; row < rows->items + rows->count; row++) {
        /* As two ranges of the index, neither looks at the rows that stay. */
        sql_run(store, "DELETE FROM declarations WHERE context = ? AND stamp < ?",
                SQL_VALUES(TEXT(row->context), INTEGER(stamp)));
        sql_run(store, "DELETE FROM declarations WHERE context = ? AND stamp > ?",
                SQL_VALUES(TEXT(row->context), INTEGER(stamp)));
        put(store, row->context, stamp, row->asset, row->latency);
    }
    return store_end(store, failure);
}

/* Lists with the same stamp, as in two shipped profiles, are joined. An asset in both keeps the
 * lower latency value, so that the order of merging does not matter. */
void declared_merge(store_t *store, store_t *source)
{
    if (!has_table(source))
        return;
    sql_script(store, declarations_table);
    sqlite3_stmt *query = sql_query(
        source,
        "SELECT context, stamp, asset, latency, latency_ms FROM declarations ORDER BY rowid",
        NO_VALUES);
    while (sql_row(source, query)) {
        const char *context = sql_text(query, 0);
        int64_t stamp = sqlite3_column_int64(query, 1);
        latency_t latency = latency_at(query, 3);
        sql_run(store, "DELETE FROM declarations WHERE context = ? AND stamp < ?",
                SQL_VALUES(TEXT(context), INTEGER(stamp)));
        sql_run(store,
                "INSERT INTO declarations SELECT ?1, ?2, ?3, ?4, ?5"
                " WHERE NOT EXISTS (SELECT 1 FROM declarations WHERE context = ?1 AND stamp > ?2)"
                " ON CONFLICT DO UPDATE SET latency = ?4, latency_ms = ?5"
                " WHERE (?4, ?5) < (latency, latency_ms)",
                SQL_VALUES(TEXT(context), INTEGER(stamp), TEXT(sql_text(query, 2)),
                           INTEGER(latency.level), INTEGER(latency.ms)));
    }
}

/* Names are compared by ID, since SQL does not know that '\' is '/'. */
static bool forget_rows(store_t *store, const char *select, uint64_t id)
{
    if (!has_table(store))
        return false;
    id_list_t rows = {0};
    for (sqlite3_stmt *query = sql_query(store, select, NO_VALUES); sql_row(store, query);)
        if (name_id(sql_text(query, 1)) == id && RESERVE(rows.ids, rows.capacity, rows.count + 1))
            rows.ids[rows.count++] = sql_id(query, 0);
    for (size_t i = 0; i < rows.count; i++)
        sql_run(store, "DELETE FROM declarations WHERE rowid = ?",
                SQL_VALUES(INTEGER(rows.ids[i])));
    memory_free(rows.ids);
    return rows.count > 0;
}

bool declared_forget_asset(store_t *store, uint64_t asset)
{
    return forget_rows(store, "SELECT rowid, asset FROM declarations", asset);
}

bool declared_forget_context(store_t *store, uint64_t context)
{
    return forget_rows(store, "SELECT rowid, context FROM declarations", context);
}

static void write_list(store_t *store, const declaration_list_t *list)
{
    for (size_t i = 0; i < list->count; i++) {
        const declaration_t *it = list->items[i];
        if (!it->from_glob)
            put(store, it->context->name, 0, it->name, it->latency);
    }
}

void declared_write(store_t *store, const declarations_t *declarations)
{
    sql_script(store, declarations_table);
    write_list(store, &declarations->assets);
    write_list(store, &declarations->globs);
}

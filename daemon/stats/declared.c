#include "daemon/stats/declared.h"

#include "daemon/stats/sql.h"
#include "schema/names.h"
#include "schema/region.h"

extern const char declarations_table[];

bool declared_read(store_t *store, declarations_t *declarations, failure_t *failure)
{
    if (!store)
        return true;
    store_begin(store);
    if (!sql_integer(store, "SELECT count(*) FROM sqlite_schema WHERE name = 'declarations'",
                     NO_VALUES))
        return store_end(store, failure);
    sqlite3_stmt *query = sql_query(
        store, "SELECT context, asset, latency, latency_ms FROM declarations ORDER BY rowid",
        NO_VALUES);
    while (sql_row(store, query)) {
        const char *context = sql_text(query, 0), *asset = sql_text(query, 1);
        latency_t latency = {(streamd_latency)sql_within(query, 2, 0, STREAMD_LATENCY_HIGH),
                             sql_within(query, 3, 0, LATENCY_MAX_MS)};
        if (name_is_valid_context(context) && name_is_valid_asset(asset) &&
            !declarations_add(declarations, context, asset, latency))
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

#include "daemon/stats/rows.h"

#include "base/memory.h"
#include "schema/names.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define SUM(column) column " = " column " + excluded." column
#define EXTREME(pick, column) column " = " pick "(" column ", excluded." column ")"
#define BOUND(pick, column)                                                                        \
    column " = coalesce(" pick "(" column ", excluded." column "), " column ", excluded." column ")"

/* Added to the stored kind of a paged asset. Release 1.0 reads any such kind as BLOB. */
#define KIND_PAGED 8U

/* Of two spellings of a name, the greater is kept; of two sets of facts, the later. */
static void add_asset(store_t *store, const asset_row_t *asset)
{
    unsigned kind = asset->kind + (asset->paged ? KIND_PAGED : 0);
    sql_run(store,
            "INSERT INTO assets VALUES (?1, ?2, ?3, ?4, ?5, ?6)"
            " ON CONFLICT DO UPDATE SET name = ?2 WHERE ?2 > name",
            SQL_VALUES(INTEGER(asset->id), TEXT(asset->name), INTEGER(kind), INTEGER(asset->bytes),
                       INTEGER(asset->byte_rate), INTEGER(asset->loaded_ms)));
    if (asset->kind || asset->bytes)
        sql_run(store,
                "UPDATE assets SET (loaded_ms, bytes, byte_rate, kind) = (?2, ?3, ?4, ?5)"
                " WHERE id = ?1 AND (?2, ?3, ?4, ?5) > (loaded_ms, bytes, byte_rate, kind)",
                SQL_VALUES(INTEGER(asset->id), INTEGER(asset->loaded_ms), INTEGER(asset->bytes),
                           INTEGER(asset->byte_rate), INTEGER(kind)));
}

static void add_context(store_t *store, uint64_t id, const char *name)
{
    sql_run(
        store,
        "INSERT INTO contexts VALUES (?1, ?2) ON CONFLICT DO UPDATE SET name = ?2 WHERE ?2 > name",
        SQL_VALUES(INTEGER(id), TEXT(name)));
}

static void add_stay(store_t *store, uint64_t part, const stay_row_t *stay)
{
    add_context(store, stay->context, stay->name);
    // clang-format off
    sql_run(store,
            "INSERT INTO stays VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET "
            SUM("visits") "," SUM("played_s") "," SUM("aged_visits") "," SUM("aged_s") ","
            SUM("own_s"),
            SQL_VALUES(INTEGER(stay->context), INTEGER(part), INTEGER(stay->runs),
                       INTEGER(stay->visits), REAL(stay->played_s), REAL(stay->aged_visits),
                       REAL(stay->aged_s), REAL(stay->own_s)));
    // clang-format on
}

static void add_usage(store_t *store, uint64_t part, const usage_row_t *usage)
{
    sql_value_t values[24] = {
        INTEGER(usage->context),    INTEGER(part),
        INTEGER(usage->asset),      INTEGER(usage->uses),
        INTEGER(usage->visits),     REAL(usage->aged_uses),
        REAL(usage->aged_visits),   REAL(usage->own_uses),
        REAL(usage->first_use_s),   REAL(usage->last_use_s),
        INTEGER(usage->last_visit), INTEGER(usage->latency.level),
        INTEGER(usage->latency.ms),
    };
    for (int cause = 0; cause < LATE_CAUSE_COUNT; cause++)
        values[13 + cause] = INTEGER(usage->late[cause]);
    for (int axis = 0; usage->has_box && axis < 3; axis++) {
        values[18 + axis] = REAL(usage->box.min[axis]);
        values[21 + axis] = REAL(usage->box.max[axis]);
    }
    // clang-format off
    sql_run(store,
            "INSERT INTO usages VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)"
            " ON CONFLICT DO UPDATE SET "
            SUM("uses") "," SUM("visits") "," SUM("aged_uses") "," SUM("aged_visits") ","
            SUM("own_uses") "," SUM("first_use_s") ","
            EXTREME("max", "last_use_s") "," EXTREME("max", "last_visit") ","
            EXTREME("min", "latency") "," EXTREME("min", "latency_ms") ","
            SUM("late_never_seen") "," SUM("late_evicted") "," SUM("late_no_room") ","
            SUM("late_device_busy") "," SUM("late_missing_file") ","
            BOUND("min", "min_x") "," BOUND("min", "min_y") "," BOUND("min", "min_z") ","
            BOUND("max", "max_x") "," BOUND("max", "max_y") "," BOUND("max", "max_z"),
            values, COUNT_OF(values));
    // clang-format on
}

static void add_transition(store_t *store, uint64_t part, const transition_row_t *transition)
{
    sql_run(store,
            "INSERT INTO links VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE"
            " SET visits = visits + ?4, aged_visits = aged_visits + ?5",
            SQL_VALUES(INTEGER(transition->context), INTEGER(part), INTEGER(transition->next),
                       INTEGER(transition->visits), REAL(transition->aged_visits)));
}

static int compare_keys(uint64_t a, uint64_t b)
{
    return ((int64_t)a > (int64_t)b) - ((int64_t)a < (int64_t)b);
}

static int by_asset_key(const void *a, const void *b)
{
    return compare_keys((*(const asset_row_t *const *)a)->id, (*(const asset_row_t *const *)b)->id);
}

static int by_usage_key(const void *left, const void *right)
{
    const usage_row_t *a = *(const usage_row_t *const *)left;
    const usage_row_t *b = *(const usage_row_t *const *)right;
    return a->context != b->context ? compare_keys(a->context, b->context)
                                    : compare_keys(a->asset, b->asset);
}

/* In the table's own order, each page is visited once, so a small cache is enough. */
static const void **in_key_order(const void *rows, size_t count, size_t size,
                                 int (*compare)(const void *, const void *))
{
    const void **order = NEW_ARRAY(const void *, count);
    if (!order)
        return NULL;
    for (size_t i = 0; i < count; i++)
        order[i] = (const char *)rows + i * size;
    qsort(order, count, sizeof *order, compare);
    return order;
}

void rows_add(store_t *store, uint64_t part, const batch_t *batch)
{
    const void **assets =
        in_key_order(batch->assets, batch->asset_count, sizeof(asset_row_t), by_asset_key);
    const void **usages =
        in_key_order(batch->usages, batch->usage_count, sizeof(usage_row_t), by_usage_key);
    for (size_t i = 0; assets && i < batch->asset_count; i++)
        add_asset(store, assets[i]);
    for (size_t i = 0; i < batch->stay_count; i++)
        add_stay(store, part, &batch->stays[i]);
    for (size_t i = 0; usages && i < batch->usage_count; i++)
        add_usage(store, part, usages[i]);
    for (size_t i = 0; i < batch->transition_count; i++)
        add_transition(store, part, &batch->transitions[i]);
    memory_free(assets);
    memory_free(usages);
}

static void read_usage(sqlite3_stmt *query, usage_row_t *usage)
{
    usage->uses = sql_count(query, 3);
    usage->visits = sql_count(query, 4);
    usage->aged_uses = sql_amount(query, 5);
    usage->aged_visits = sql_amount(query, 6);
    usage->own_uses = sql_amount(query, 7);
    usage->first_use_s = sql_amount(query, 8);
    usage->last_use_s = sql_amount(query, 9);
    usage->last_visit = sql_count(query, 10);
    latency_t latency = {sql_within(query, 11, STREAMD_LATENCY_LOW, STREAMD_LATENCY_HIGH),
                         sql_within(query, 12, 1, UINT32_MAX)};
    for (int cause = 0; cause < LATE_CAUSE_COUNT; cause++)
        usage->late[cause] = sql_count(query, 13 + cause);
    bool has_box = sqlite3_column_type(query, 18) != SQLITE_NULL;
    streamd_box box;
    for (int axis = 0; has_box && axis < 3; axis++) {
        box.min[axis] = (float)sqlite3_column_double(query, 18 + axis);
        box.max[axis] = (float)sqlite3_column_double(query, 21 + axis);
    }
    usage_widen(usage, latency, has_box ? &box : NULL);
}

void rows_read(store_t *store, uint64_t part, uint64_t context, batch_t *batch)
{
    const sql_value_t key[] = {INTEGER(context), INTEGER(part)};
    size_t stays_before = batch->stay_count;
    sqlite3_stmt *query =
        sql_query(store,
                  "SELECT name, runs, visits, played_s, aged_visits, aged_s, own_s"
                  " FROM stays JOIN contexts ON id = context"
                  " WHERE context = ? AND part = ?",
                  key, COUNT_OF(key));
    while (sql_row(store, query)) {
        stay_row_t *stay = batch_add_stay(batch, context, sql_text(query, 0));
        if (!stay)
            return;
        stay->runs = sql_count(query, 1);
        stay->visits = sql_count(query, 2);
        stay->played_s = sql_amount(query, 3);
        stay->aged_visits = sql_amount(query, 4);
        stay->aged_s = sql_amount(query, 5);
        stay->own_s = sql_amount(query, 6);
    }
    if (batch->stay_count == stays_before)
        return;

    query =
        sql_query(store, "SELECT * FROM usages WHERE context = ? AND part = ?", key, COUNT_OF(key));
    for (usage_row_t *usage;
         sql_row(store, query) && (usage = batch_add_usage(batch, context, sql_id(query, 2)));)
        read_usage(query, usage);

    query = sql_query(store,
                      "SELECT next, visits, aged_visits FROM links WHERE context = ? AND part = ?",
                      key, COUNT_OF(key));
    while (sql_row(store, query)) {
        transition_row_t *transition = batch_add_transition(batch, context, sql_id(query, 0));
        if (!transition)
            return;
        transition->visits = sql_count(query, 1);
        transition->aged_visits = sql_amount(query, 2);
    }
}

void rows_delete(store_t *store, uint64_t part, uint64_t context)
{
    const sql_value_t key[] = {INTEGER(context), INTEGER(part)};
    sql_run(store, "DELETE FROM usages WHERE context = ? AND part = ?", key, COUNT_OF(key));
    sql_run(store, "DELETE FROM links WHERE context = ? AND part = ?", key, COUNT_OF(key));
    sql_run(store, "DELETE FROM stays WHERE context = ? AND part = ?", key, COUNT_OF(key));
}

void rows_contexts(store_t *store, uint64_t part, id_list_t *contexts)
{
    sql_collect(
        store,
        sql_query(store, "SELECT context FROM stays WHERE part = ?", SQL_VALUES(INTEGER(part))),
        contexts);
}

static bool read_asset(sqlite3_stmt *query, asset_row_t *asset)
{
    const char *name = sql_text(query, 1);
    if (!name_is_valid_asset(name) || name_id(name) != sql_id(query, 0))
        return false;
    uint32_t kind = sql_within(query, 2, STREAMD_KIND_AUTO, UINT32_MAX);
    bool paged = kind > KIND_PAGED + STREAMD_KIND_SOUND && kind <= KIND_PAGED + STREAMD_KIND_BLOB;
    *asset = (asset_row_t){.id = sql_id(query, 0),
                           .name = text_copy(name),
                           .kind = paged ? kind - KIND_PAGED : MIN(kind, STREAMD_KIND_BLOB),
                           .paged = paged,
                           .bytes = sql_count(query, 3),
                           .byte_rate = sql_within(query, 4, 0, UINT32_MAX),
                           .loaded_ms = (int64_t)sql_count(query, 5)};
    return asset->name;
}

static void keep_asset(store_t *store, const asset_row_t *asset)
{
    size_t name_bytes = strlen(asset->name) + 1;
    asset_row_t *kept = id_map_add_new(&store->kept_assets, asset->id, sizeof *kept + name_bytes);
    if (!kept)
        return;
    *kept = *asset;
    kept->name = memcpy(kept + 1, asset->name, name_bytes);
}

bool rows_find_asset(store_t *store, uint64_t id, asset_row_t *asset)
{
    const asset_row_t *kept = id_map_find(&store->kept_assets, id);
    if (kept) {
        *asset = *kept;
        asset->name = text_copy(kept->name);
        return asset->name;
    }
    sqlite3_stmt *query =
        sql_query(store, "SELECT * FROM assets WHERE id = ?", SQL_VALUES(INTEGER(id)));
    bool found = sql_row(store, query) && read_asset(query, asset);
    if (found && store->keeps_assets)
        keep_asset(store, asset);
    return found;
}

char *rows_find_context(store_t *store, uint64_t id)
{
    sqlite3_stmt *query =
        sql_query(store, "SELECT name FROM contexts WHERE id = ?", SQL_VALUES(INTEGER(id)));
    const char *name = sql_row(store, query) ? sql_text(query, 0) : "";
    return name_is_valid_context(name) && name_id(name) == id ? text_copy(name) : NULL;
}

void rows_copy_part(store_t *store, uint64_t part, store_t *source, uint64_t source_part)
{
    id_list_t contexts = {0};
    rows_contexts(source, source_part, &contexts);
    for (size_t i = 0; i < contexts.count; i++) {
        batch_t batch = {0};
        rows_read(source, source_part, contexts.ids[i], &batch);
        rows_add(store, part, &batch);
        batch_clear(&batch);
    }
    memory_free(contexts.ids);
}

void rows_copy_names(store_t *store, store_t *source)
{
    sqlite3_stmt *query = sql_query(source, "SELECT * FROM assets", NO_VALUES);
    while (sql_row(source, query)) {
        asset_row_t asset;
        if (!read_asset(query, &asset))
            continue;
        add_asset(store, &asset);
        memory_free(asset.name);
    }
    query = sql_query(source, "SELECT id, name FROM contexts", NO_VALUES);
    while (sql_row(source, query))
        add_context(store, sql_id(query, 0), sql_text(query, 1));
}

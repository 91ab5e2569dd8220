#include "daemon/stats/queries.h"

#include "base/memory.h"
#include "daemon/stats/fold.h"
#include "daemon/stats/parts.h"
#include "daemon/stats/rows.h"
#include "daemon/stats/runs.h"

#include <stdlib.h>
#include <string.h>

#define LATE "late_never_seen + late_evicted + late_no_room + late_device_busy + late_missing_file"

/* Uses, each counted once however many contexts were active. An estimate within a roll-up. */
#define SINGLE_USES "round(total(own_uses * uses / aged_uses))"

bool query_contexts(store_t *store, context_list_t *list, failure_t *failure)
{
    store_begin(store);
    sqlite3_stmt *query = sql_query(store,
                                    "SELECT name, total(runs), total(visits), total(played_s), id"
                                    " FROM contexts JOIN stays ON context = id"
                                    " GROUP BY id ORDER BY name COLLATE NOCASE",
                                    NO_VALUES);
    while (sql_row(store, query)) {
        context_total_t total = {.name = text_copy(sql_text(query, 0)),
                                 .runs = sql_count(query, 1),
                                 .visits = sql_count(query, 2),
                                 .played_s = sql_amount(query, 3)};
        sqlite3_stmt *usages =
            sql_query(store,
                      "SELECT count(DISTINCT asset), total(uses), total(" LATE ")"
                      " FROM usages WHERE context = ?",
                      SQL_VALUES(INTEGER(sql_id(query, 4))));
        while (sql_row(store, usages)) {
            total.assets = sql_count(usages, 0);
            total.uses = sql_count(usages, 1);
            total.late = sql_count(usages, 2);
        }
        RESERVE(list->contexts, list->capacity, list->count + 1);
        list->contexts[list->count++] = total;
    }
    return store_end(store, failure);
}

void context_list_clear(context_list_t *list)
{
    for (size_t i = 0; i < list->count; i++)
        memory_free(list->contexts[i].name);
    memory_free(list->contexts);
    *list = (context_list_t){0};
}

static int most_first(uint64_t a, uint64_t b, const char *a_name, const char *b_name)
{
    return a != b ? (a > b ? -1 : 1) : strcmp(a_name, b_name);
}

static int by_uses(const void *left, const void *right)
{
    const asset_total_t *a = left;
    const asset_total_t *b = right;
    return most_first(a->usage.uses, b->usage.uses, a->asset.name, b->asset.name);
}

static int by_visits(const void *left, const void *right)
{
    const successor_total_t *a = left;
    const successor_total_t *b = right;
    return most_first(a->transition.visits, b->transition.visits, a->name, b->name);
}

bool query_context(store_t *store, uint64_t context, context_detail_t *detail, failure_t *failure)
{
    store_begin(store);
    fold_t fold = {.context = context};
    fold_add(&fold, store, NULL);
    batch_t sum = fold_finish(&fold);
    if (sum.stay_count) {
        detail->stay = sum.stays[0];
        detail->stay.name = text_copy(detail->stay.name);
    }

    detail->assets = NEW_ARRAY(asset_total_t, sum.usage_count);
    for (size_t i = 0; i < sum.usage_count; i++) {
        asset_total_t *total = &detail->assets[detail->asset_count];
        total->usage = sum.usages[i];
        total->culled = usage_is_culled(&total->usage, &detail->stay);
        detail->asset_count += rows_find_asset(store, total->usage.asset, &total->asset);
    }
    qsort(detail->assets, detail->asset_count, sizeof *detail->assets, by_uses);

    detail->successors = NEW_ARRAY(successor_total_t, sum.transition_count);
    for (size_t i = 0; i < sum.transition_count; i++) {
        char *name = rows_find_context(store, sum.transitions[i].next);
        if (name)
            detail->successors[detail->successor_count++] =
                (successor_total_t){name, sum.transitions[i]};
    }
    qsort(detail->successors, detail->successor_count, sizeof *detail->successors, by_visits);
    batch_clear(&sum);
    return store_end(store, failure);
}

void context_detail_clear(context_detail_t *detail)
{
    for (size_t i = 0; i < detail->asset_count; i++)
        memory_free(detail->assets[i].asset.name);
    for (size_t i = 0; i < detail->successor_count; i++)
        memory_free(detail->successors[i].name);
    memory_free(detail->stay.name);
    memory_free(detail->assets);
    memory_free(detail->successors);
    *detail = (context_detail_t){0};
}

static int by_late(const void *left, const void *right)
{
    const late_total_t *a = left;
    const late_total_t *b = right;
    int order = most_first(a->asset_late, b->asset_late, a->asset, b->asset);
    order = order ? order : most_first(a->late, b->late, "", "");
    return order ? order : (int)a->cause - (int)b->cause;
}

static void add_late(store_t *store, sqlite3_stmt *query, late_cause_t cause, late_list_t *list)
{
    uint64_t late = sql_count(query, 4 + (int)cause);
    asset_row_t asset;
    if (!late || !rows_find_asset(store, sql_id(query, 0), &asset))
        return;
    list->late += late;
    uint64_t asset_late = 0;
    for (int each = 0; each < LATE_CAUSE_COUNT; each++)
        asset_late += sql_count(query, 4 + each);
    RESERVE(list->entries, list->capacity, list->count + 1);
    list->entries[list->count++] =
        (late_total_t){.asset = asset.name,
                       .cause = cause,
                       .late = late,
                       .asset_late = asset_late,
                       .uses = sql_count(query, 1),
                       .latency = {sql_within(query, 2, STREAMD_LATENCY_LOW, STREAMD_LATENCY_HIGH),
                                   sql_within(query, 3, 1, UINT32_MAX)},
                       .bytes = asset.bytes};
}

bool query_each_asset_name(store_t *store, void (*visit)(const char *name, void *user), void *user,
                           failure_t *failure)
{
    store_begin(store);
    sqlite3_stmt *query = sql_query(store, "SELECT name FROM assets", NO_VALUES);
    while (sql_row(store, query))
        visit(sql_text(query, 0), user);
    return store_end(store, failure);
}

bool query_latest_run(store_t *store, uint64_t *run, failure_t *failure)
{
    store_begin(store);
    *run = (uint64_t)sql_integer(
        store,
        "SELECT parts.id FROM parts JOIN runs AS run ON run.id = parts.id"
        " WHERE parts.runs = 1 AND source = '' AND EXISTS"
        " (SELECT 1 FROM stays CROSS JOIN usages USING (context, part) WHERE part = key AND uses)"
        " ORDER BY parts.started_ms DESC, parts.id DESC LIMIT 1",
        NO_VALUES);
    return store_end(store, failure);
}

bool query_late(store_t *store, uint64_t run, late_list_t *list, failure_t *failure)
{
    store_begin(store);
    part_t part = {0};
    if (run && (!parts_find_run(store, run, &part) || part.runs != 1))
        sql_refuse(store, "run %s is unknown, forgotten or rolled up; 'streamctl runs' lists them",
                   run_label(run).text);
    sqlite3_stmt *query = sql_query(store,
                                    "SELECT asset, " SINGLE_USES
                                    ", min(latency), min(latency_ms), total(late_never_seen),"
                                    " total(late_evicted), total(late_no_room), "
                                    "total(late_device_busy), total(late_missing_file)"
                                    " FROM usages WHERE (context, part) IN (SELECT context, part "
                                    "FROM stays WHERE ?1 IN (0, part))"
                                    " GROUP BY asset",
                                    SQL_VALUES(INTEGER(part.key)));
    while (sql_row(store, query)) {
        list->uses += sql_count(query, 1);
        for (late_cause_t cause = 0; cause < LATE_CAUSE_COUNT; cause++)
            add_late(store, query, cause, list);
    }
    if (list->count)
        qsort(list->entries, list->count, sizeof *list->entries, by_late);
    return store_end(store, failure);
}

void late_list_clear(late_list_t *list)
{
    for (size_t i = 0; i < list->count; i++)
        memory_free(list->entries[i].asset);
    memory_free(list->entries);
    *list = (late_list_t){0};
}

static void add_run_totals(store_t *store, uint64_t part, run_total_t *run)
{
    sqlite3_stmt *query =
        sql_query(store,
                  "SELECT " SINGLE_USES ", total(" LATE "),"
                  " (SELECT total(own_s * played_s / aged_s) FROM stays WHERE part = ?1)"
                  " FROM stays CROSS JOIN usages USING (context, part) WHERE part = ?1",
                  SQL_VALUES(INTEGER(part)));
    while (sql_row(store, query)) {
        run->uses = sql_count(query, 0);
        run->late = sql_count(query, 1);
        run->played_s = sql_amount(query, 2);
    }
}

bool query_runs(store_t *store, run_list_t *list, failure_t *failure)
{
    store_begin(store);
    sqlite3_stmt *query = sql_query(store,
                                    "SELECT run.id, run.started_ms, source, key, parts.runs"
                                    " FROM runs AS run LEFT JOIN parts ON key = part ORDER BY 2, 1",
                                    NO_VALUES);
    while (sql_row(store, query)) {
        run_total_t run = {.id = sql_id(query, 0),
                           .started_ms = (int64_t)sql_count(query, 1),
                           .source = text_copy(sql_text(query, 2)),
                           .state = sql_id(query, 3) ? RUN_ROLLED_UP : RUN_FORGOTTEN};
        if (sql_count(query, 4) == 1) {
            run.state = RUN_KEPT;
            add_run_totals(store, sql_id(query, 3), &run);
        }
        RESERVE(list->runs, list->capacity, list->count + 1);
        list->runs[list->count++] = run;
    }
    return store_end(store, failure);
}

void run_list_clear(run_list_t *list)
{
    for (size_t i = 0; i < list->count; i++)
        memory_free(list->runs[i].source);
    memory_free(list->runs);
    *list = (run_list_t){0};
}

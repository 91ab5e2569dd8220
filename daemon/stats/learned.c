#include "daemon/stats/learned.h"

#include "base/memory.h"
#include "daemon/stats/parts.h"

#include <math.h>
#include <stdlib.h>

#define TOLERANCE 0.01

typedef struct asset_uses {
    uint64_t asset;
    double uses;
} asset_uses_t;

static void add_uses(id_map_t *counts, uint64_t asset, double uses)
{
    asset_uses_t *count = id_map_find(counts, asset);
    if (!count) {
        count = NEW(asset_uses_t);
        count->asset = asset;
        id_map_add(counts, count);
    }
    count->uses += uses;
}

static void add_distance(void *count, void *distance)
{
    *(double *)distance += fabs(((asset_uses_t *)count)->uses);
}

/* Whether `counts`, which add up to `total`, are those of the first uses. It empties them. */
static bool begins_with(const run_marks_t *marks, id_map_t *counts, double total)
{
    size_t length = (size_t)fmin(round(total), (double)marks->use_count);
    double distance = 0;
    for (size_t i = 0; i < length; i++)
        add_uses(counts, marks->uses[i], -1);
    id_map_each(counts, add_distance, &distance);
    id_map_clear(counts, memory_free);
    return length && (length == marks->use_count || length >= LEARNED_LEAST_USES) &&
           distance <= TOLERANCE * total;
}

static bool part_is_replay(store_t *store, uint64_t part, const run_marks_t *marks)
{
    id_map_t counts = {0};
    double total = 0;
    sqlite3_stmt *query = sql_query(store,
                                    "SELECT asset, own_uses FROM stays"
                                    " CROSS JOIN usages USING (context, part) WHERE part = ?",
                                    SQL_VALUES(INTEGER(part)));
    while (total <= 2 * (double)marks->use_count && sql_row(store, query)) {
        add_uses(&counts, sql_id(query, 0), sql_amount(query, 1));
        total += sql_amount(query, 1);
    }
    sqlite3_reset(query);
    return begins_with(marks, &counts, total);
}

static void add_run(store_t *store, uint64_t run, learned_runs_t *runs)
{
    part_t part;
    if (!run || !parts_find_run(store, run, &part) || !part.key)
        return;
    runs->rolled_up |= part.runs > 1;
    for (size_t i = 0; i < runs->count; i++)
        if (runs->ids[i] == run)
            return;
    RESERVE(runs->ids, runs->capacity, runs->count + 1);
    runs->ids[runs->count++] = run;
}

bool learned_find(store_t *store, const run_marks_t *marks, learned_runs_t *runs,
                  failure_t *failure)
{
    store_begin(store);
    add_run(store, marks->recorded_id, runs);
    add_run(store, marks->digest, runs);
    /* One of the two must have been played live, for it to be a replay of the other. */
    sqlite3_stmt *query =
        sql_query(store,
                  "SELECT key, parts.id FROM parts JOIN runs AS run ON run.id = parts.id"
                  " WHERE parts.runs = 1 AND (? OR source = '')",
                  SQL_VALUES(INTEGER(marks->recorded_id != 0)));
    while (sql_row(store, query))
        if (part_is_replay(store, sql_id(query, 0), marks))
            add_run(store, sql_id(query, 1), runs);
    return store_end(store, failure);
}

bool run_marks_agree(const run_marks_t *a, const run_marks_t *b)
{
    if (a->digest == b->digest)
        return true;
    if (!a->recorded_id && !b->recorded_id)
        return false;
    const run_marks_t *shorter = a->use_count < b->use_count ? a : b;
    id_map_t counts = {0};
    for (size_t i = 0; i < shorter->use_count; i++)
        add_uses(&counts, shorter->uses[i], 1);
    return begins_with(shorter == a ? b : a, &counts, (double)shorter->use_count);
}

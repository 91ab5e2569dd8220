#include "daemon/stats/merge.h"

#include "daemon/stats/declared.h"
#include "daemon/stats/outside.h"
#include "daemon/stats/overrides.h"
#include "daemon/stats/parts.h"
#include "daemon/stats/rows.h"
#include "daemon/stats/runs.h"

#include "base/memory.h"

#include <stdlib.h>

typedef struct merge {
    store_t *store;
    store_t *source;
    merge_counts_t *counts;
} merge_t;

/* How the runs of an incoming part stand in the store. */
typedef struct overlap {
    uint64_t runs;
    uint64_t held;      /* those that some part holds */
    uint64_t held_with; /* the runs of those parts, ours or not */
    uint64_t forgotten;
    id_list_t parts;
    part_t last; /* one of those parts */
    uint64_t example;
} overlap_t;

static sqlite3_stmt *runs_of(store_t *source, uint64_t part)
{
    return sql_query(source, "SELECT id, started_ms, source FROM runs WHERE part IS nullif(?, 0)",
                     SQL_VALUES(INTEGER(part)));
}

static overlap_t find_overlap(const merge_t *merge, const part_t *incoming)
{
    overlap_t overlap = {0};
    for (sqlite3_stmt *query = runs_of(merge->source, incoming->key);
         sql_row(merge->source, query);) {
        part_t part;
        overlap.runs++;
        if (!parts_find_run(merge->store, sql_id(query, 0), &part))
            continue;
        if (!overlap.forgotten)
            overlap.example = sql_id(query, 0);
        if (!part.key) {
            overlap.forgotten++;
            continue;
        }
        overlap.held++;
        overlap.last = part;
        RESERVE(overlap.parts.ids, overlap.parts.capacity, overlap.parts.count + 1);
        overlap.parts.ids[overlap.parts.count++] = part.key;
    }
    id_list_sort_unique(&overlap.parts);
    for (size_t i = 0; i < overlap.parts.count; i++)
        overlap.held_with +=
            (uint64_t)sql_integer(merge->store, "SELECT runs FROM parts WHERE key = ?",
                                  SQL_VALUES(INTEGER(overlap.parts.ids[i])));
    return overlap;
}

static void enter_runs(const merge_t *merge, uint64_t source_part, uint64_t part)
{
    bool changed = false;
    for (sqlite3_stmt *query = runs_of(merge->source, source_part); sql_row(merge->source, query);)
        changed |= parts_put_run(merge->store, sql_id(query, 0), part, (int64_t)sql_count(query, 1),
                                 sql_text(query, 2));
    if (changed && part)
        parts_refresh(merge->store, part);
}

static void refuse_forgotten(const merge_t *merge, const store_t *forgot, const store_t *rolled,
                             uint64_t run)
{
    sql_refuse(merge->store,
               "run %s was forgotten in %s, but is inside a roll-up in %s, which cannot be taken "
               "apart; leave %s out",
               run_label(run).text, forgot->path, rolled->path, merge->source->path);
}

static bool is_newer(const part_t *a, const part_t *b)
{
    return a->revision != b->revision ? a->revision > b->revision : a->edited_ms > b->edited_ms;
}

static void merge_part(const merge_t *merge, const part_t *incoming, const overlap_t *overlap)
{
    bool contained = overlap->parts.count == 1 && overlap->held == overlap->runs;
    bool same_runs = contained && overlap->held_with == overlap->runs;
    if (overlap->forgotten && overlap->runs > 1) {
        refuse_forgotten(merge, merge->store, merge->source, overlap->example);
    } else if (overlap->forgotten ||
               (contained && !(same_runs && is_newer(incoming, &overlap->last)))) {
        enter_runs(merge, incoming->key, overlap->last.key);
        merge->counts->known += overlap->runs;
    } else if (overlap->held_with > overlap->held) {
        sql_refuse(merge->store,
                   "a roll-up in %s overlaps one in %s only partly (both hold run %s), so runs "
                   "would count twice; merge the databases that they were made from instead",
                   merge->source->path, merge->store->path, run_label(overlap->example).text);
    } else {
        for (size_t i = 0; i < overlap->parts.count; i++)
            parts_delete(merge->store, overlap->parts.ids[i]);
        uint64_t part = parts_add(merge->store, incoming->revision, incoming->edited_ms, false);
        enter_runs(merge, incoming->key, part);
        rows_copy_part(merge->store, part, merge->source, incoming->key);
        merge->counts->added += overlap->runs - overlap->held;
        merge->counts->updated += overlap->held;
    }
}

static void merge_forgotten(const merge_t *merge)
{
    for (sqlite3_stmt *query = runs_of(merge->source, 0); sql_row(merge->source, query);) {
        part_t part;
        parts_find_run(merge->store, sql_id(query, 0), &part);
        if (part.runs > 1)
            refuse_forgotten(merge, merge->source, merge->store, sql_id(query, 0));
        if (part.key) {
            parts_delete(merge->store, part.key);
            merge->counts->updated++;
        }
    }
    enter_runs(merge, 0, 0);
}

bool merge_store(store_t *store, store_t *source, merge_counts_t *counts, failure_t *failure)
{
    const merge_t merge = {store, source, counts};
    store_begin(store);
    store_begin(source);
    size_t count;
    part_t *parts = parts_list(source, &count);
    for (size_t i = 0; i < count && !store->failed; i++) {
        sql_progress(source, "Copying runs", i, count);
        overlap_t overlap = find_overlap(&merge, &parts[i]);
        if (overlap.runs)
            merge_part(&merge, &parts[i], &overlap);
        memory_free(overlap.parts.ids);
    }
    memory_free(parts);
    merge_forgotten(&merge);
    rows_copy_names(store, source);
    overrides_merge(store, source);
    declared_merge(store, source);
    outside_merge(store, source);
    if (!store_end(source, failure))
        sql_refuse(store, "%s", failure->text);
    return store_end(store, failure);
}

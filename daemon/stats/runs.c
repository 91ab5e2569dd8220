#include "daemon/stats/runs.h"

#include "base/memory.h"
#include "daemon/stats/declared.h"
#include "daemon/stats/outside.h"
#include "daemon/stats/overrides.h"
#include "daemon/stats/parts.h"
#include "daemon/stats/rows.h"
#include "schema/digest.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Later than every run made here, even within a millisecond or after the clock was set back. */
static int64_t next_start_ms(store_t *store)
{
    int64_t latest = sql_integer(store, "SELECT max(started_ms) FROM parts WHERE local", NO_VALUES);
    int64_t now = batch_clock_ms();
    return latest >= now && latest < INT64_MAX ? latest + 1 : now;
}

static uint64_t create_run(store_t *store, uint64_t run, int64_t started_ms, const char *source,
                           bool copy)
{
    started_ms = started_ms ? started_ms : next_start_ms(store);
    uint64_t part = parts_add(store, !copy, copy ? batch_clock_ms() : 0, true);
    parts_put_run(store, run, part, started_ms, source);
    parts_refresh(store, part);
    return part;
}

/* The part that takes more of this run. */
static uint64_t grow_run(store_t *store, uint64_t run, int64_t started_ms)
{
    for (part_t part; parts_find_run(store, run, &part); run = digest_add(run, 1)) {
        if (part.runs != 1)
            continue;
        sql_run(store, "UPDATE parts SET revision = revision + 1 WHERE key = ?",
                SQL_VALUES(INTEGER(part.key)));
        return part.key;
    }
    return create_run(store, run, started_ms, "", false);
}

bool runs_add(store_t *store, const batch_t *batch, failure_t *failure)
{
    store_begin(store);
    /* Facts about assets alone do not make a run. */
    rows_add(store, batch->stay_count ? grow_run(store, batch->run, batch->started_ms) : 0, batch);
    outside_save(store, batch->run, &batch->outside);
    return store_end(store, failure);
}

bool runs_add_store(store_t *store, store_t *source, failure_t *failure)
{
    store_begin(store);
    store_begin(source);
    size_t count;
    part_t *parts = parts_list(source, &count);
    for (size_t i = 0; i < count; i++)
        rows_copy_part(store, grow_run(store, parts[i].id, parts[i].started_ms), source,
                       parts[i].key);
    memory_free(parts);
    rows_copy_names(store, source);
    overrides_merge(store, source);
    outside_merge(store, source);
    if (!store_end(source, failure))
        sql_refuse(store, "%s", failure->text);
    return store_end(store, failure);
}

bool runs_import(store_t *store, const batch_t *run, const char *source, bool copy,
                 import_outcome_t *outcome, failure_t *failure)
{
    store_begin(store);
    part_t part;
    if (parts_find_run(store, run->run, &part)) {
        *outcome = part.key ? IMPORT_KNOWN : IMPORT_FORGOTTEN;
    } else {
        *outcome = IMPORT_ADDED;
        rows_add(store, create_run(store, run->run, run->started_ms, source, copy), run);
    }
    return store_end(store, failure);
}

/* Rows whose names are missing are left out. */
static void visit_named(store_t *store, batch_t *batch, runs_visit_fn *visit, void *user)
{
    batch->assets = NEW_ARRAY(asset_row_t, batch->usage_count);
    for (size_t i = 0; i < batch->usage_count; i++)
        if (rows_find_asset(store, batch->usages[i].asset, &batch->assets[batch->asset_count]))
            batch->usages[batch->asset_count++] = batch->usages[i];
    batch->usage_count = batch->asset_count;

    char **names = NEW_ARRAY(char *, batch->transition_count);
    size_t named = 0;
    for (size_t i = 0; i < batch->transition_count; i++) {
        names[named] = rows_find_context(store, batch->transitions[i].next);
        if (names[named])
            batch->transitions[named++] = batch->transitions[i];
    }
    batch->transition_count = named;

    if (batch->stay_count && !store->failed)
        visit(user, batch, names);
    for (size_t i = 0; i < named; i++)
        memory_free(names[i]);
    memory_free(names);
}

bool runs_each(store_t *store, runs_visit_fn *visit, void *user, failure_t *failure)
{
    store_begin(store);
    store_keep_assets(store);
    size_t count;
    part_t *parts = parts_list(store, &count);
    size_t stays = (size_t)sql_integer(store, "SELECT count(*) FROM stays", NO_VALUES);
    size_t done = 0;
    for (size_t i = 0; i < count; i++) {
        id_list_t contexts = {0};
        rows_contexts(store, parts[i].key, &contexts);
        for (size_t each = 0; each < contexts.count; each++) {
            sql_progress(store, "Reading runs", done++, stays);
            batch_t batch = {.run = parts[i].id, .started_ms = parts[i].started_ms};
            rows_read(store, parts[i].key, contexts.ids[each], &batch);
            visit_named(store, &batch, visit, user);
            batch_clear(&batch);
        }
        memory_free(contexts.ids);
    }
    memory_free(parts);
    return store_end(store, failure);
}

static bool forget_asset(store_t *store, uint64_t asset)
{
    sql_run(store,
            "UPDATE parts SET edited_ms = max(?2, edited_ms + 1)"
            " WHERE key IN (SELECT part FROM usages WHERE asset = ?1)",
            SQL_VALUES(INTEGER(asset), INTEGER(batch_clock_ms())));
    sql_run(store, "DELETE FROM assets WHERE id = ?", SQL_VALUES(INTEGER(asset)));
    bool declared = declared_forget_asset(store, asset);
    return sql_run(store, "DELETE FROM usages WHERE asset = ?", SQL_VALUES(INTEGER(asset))) ||
           declared;
}

static bool forget_context(store_t *store, uint64_t context)
{
    sql_run(store,
            "UPDATE parts SET edited_ms = max(?2, edited_ms + 1)"
            " WHERE key IN (SELECT part FROM stays WHERE context = ?1)",
            SQL_VALUES(INTEGER(context), INTEGER(batch_clock_ms())));
    const sql_value_t key = INTEGER(context);
    sql_run(store, "DELETE FROM usages WHERE context = ?", &key, 1);
    sql_run(store, "DELETE FROM links WHERE ?1 IN (context, next)", &key, 1);
    sql_run(store, "DELETE FROM contexts WHERE id = ?", &key, 1);
    bool declared = declared_forget_context(store, context);
    return sql_run(store, "DELETE FROM stays WHERE context = ?", &key, 1) || declared;
}

static bool forget_run(store_t *store, uint64_t run)
{
    part_t part;
    parts_find_run(store, run, &part);
    if (part.runs > 1)
        sql_refuse(store,
                   "run %s has been rolled up with others and cannot be taken out; forget its "
                   "assets or contexts instead",
                   run_label(run).text);
    if (part.key)
        parts_delete(store, part.key);
    return part.key;
}

bool runs_forget(store_t *store, forget_what_t what, uint64_t id, bool *found, failure_t *failure)
{
    store_begin(store);
    if (what == FORGET_ASSET)
        *found = forget_asset(store, id);
    else
        *found = what == FORGET_CONTEXT ? forget_context(store, id) : forget_run(store, id);
    return store_end(store, failure);
}

run_label_t run_label(uint64_t run)
{
    run_label_t label;
    snprintf(label.text, sizeof label.text, "r%016" PRIx64, run);
    return label;
}

bool run_label_parse(const char *text, uint64_t *run)
{
    if ((*text != 'r' && *text != 'R') || strspn(text + 1, "0123456789abcdefABCDEF") != 16 ||
        text[17])
        return false;
    *run = strtoull(text + 1, NULL, 16);
    return true;
}

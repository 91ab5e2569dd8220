/* streamctl import: reads every file first, and then adds them all in one transaction. */
#include "base/memory.h"
#include "daemon/stats/rollup.h"
#include "daemon/stats/runs.h"
#include "daemon/stats/tally.h"
#include "tools/streamctl/database.h"
#include "tools/streamctl/output.h"
#include "tools/streamctl/progress.h"
#include "tools/streamctl/rules_csv.h"
#include "tools/streamctl/stats_csv.h"
#include "tools/trace/trace.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const flag_set_t flags = {
    .arguments = "FILE...",
    .doc =
        "Adds traces to the statistics, one run each, with later files as newer runs.\v"
        "A file may also hold statistics as 'streamctl export' writes them, or as summed up from "
        "that elsewhere; it needs the columns context, asset and uses. One with a column "
        "glob holds overrides, as from 'streamctl export --rules'. Files are CSV, plain or "
        "gzipped. What has been imported before is skipped, whatever the file is called now, and "
        "so is the recording of a run that the database has learned. If any file is wrong, nothing "
        "changes."};

typedef struct import {
    const char *path;
    bool original;  /* and not a copy of a run that some database has */
    bool has_rules; /* and no run */
    rule_list_t rules;
    batch_t run;
    uint64_t uses;
    import_outcome_t outcome;
} import_t;

typedef struct imports {
    import_t *items;
    size_t count;
    size_t capacity;
    const char *path; /* of the file being read */
} imports_t;

static void add_run(void *user, batch_t run)
{
    imports_t *imports = user;
    double uses = 0;
    for (size_t i = 0; i < run.usage_count; i++)
        if (run.usages[i].aged_uses > 0)
            uses += run.usages[i].own_uses / run.usages[i].aged_uses * (double)run.usages[i].uses;
    RESERVE(imports->items, imports->capacity, imports->count + 1);
    imports->items[imports->count++] =
        (import_t){.path = imports->path, .run = run, .uses = (uint64_t)(uses + 0.5)};
}

static void count_event(tally_t *tally, const trace_event_t *event)
{
    const trace_name_t *context = event->context;
    if (event->type == TRACE_ENTER)
        tally_enter(tally, context->id, context->text, event->time_us);
    else if (event->type == TRACE_LEAVE)
        tally_leave(tally, context->id, event->time_us);
    else if (event->type == TRACE_USE)
        tally_use(tally, &(tally_use_t){.asset = event->asset->id,
                                        .asset_name = event->asset->text,
                                        .kind = event->asset->kind,
                                        .latency = latency_resolve(&LATENCY_CLASSES_DEFAULT,
                                                                   event->latency.level,
                                                                   event->latency.ms),
                                        .box = event->has_box ? &event->box : NULL,
                                        .context = context ? context->id : 0,
                                        .context_name = context ? context->text : NULL,
                                        .time_us = event->time_us});
}

static bool read_trace(sheet_t *sheet, imports_t *imports, failure_t *failure)
{
    trace_t *trace = trace_read_sheet(sheet, failure);
    if (!trace)
        return false;
    tally_t *tally = tally_create(NULL, NULL);
    for (size_t i = 0; i < trace->event_count && !tally_dropped(tally); i++)
        count_event(tally, &trace->events[i]);
    batch_t run = tally_take(tally, trace->events[trace->event_count - 1].time_us);
    run.run = trace->run ? trace->run : trace_digest(trace);
    add_run(imports, run);
    imports->items[imports->count - 1].original = !trace->run;
    bool whole = !tally_dropped(tally);
    tally_destroy(tally);
    trace_free(trace);
    return whole ||
           FAIL(failure,
                "%s: the trace has over %d contexts or %d pairs of context and asset; split it",
                imports->path, TALLY_MAX_CONTEXTS, TALLY_MAX_PAIRS);
}

static bool read_file(imports_t *imports, failure_t *failure)
{
    sheet_t *sheet = sheet_open(imports->path);
    if (sheet_has_header(sheet, &(sheet_column_t){"uses", true}, 1) &&
        !sheet_has_header(sheet, &(sheet_column_t){"event", true}, 1))
        return stats_csv_read(sheet, add_run, imports, failure);
    if (sheet_has_header(sheet, &(sheet_column_t){"event", true}, 1) ||
        !sheet_has_header(sheet, &(sheet_column_t){"glob", true}, 1))
        return read_trace(sheet, imports, failure);
    add_run(imports, (batch_t){0});
    import_t *import = &imports->items[imports->count - 1];
    import->has_rules = true;
    return rules_csv_read(sheet, &import->rules, failure);
}

static bool store_all(const invocation_t *call, imports_t *imports, failure_t *failure)
{
    store_t *store = database_write(call, failure);
    if (!store)
        return false;
    progress_t progress = {.label = "Saving"};
    size_t added = 0;
    store_begin(store);
    for (size_t i = 0; i < imports->count; i++) {
        import_t *import = &imports->items[i];
        progress_show(&progress, (double)i, (double)imports->count);
        for (size_t rule = 0; rule < import->rules.count; rule++)
            overrides_set(store, &import->rules.rules[rule], failure);
        if (!import->has_rules)
            runs_import(store, &import->run, basename(import->path), !import->original,
                        &import->outcome, failure);
        added += import->outcome == IMPORT_ADDED;
    }
    if (added)
        rollup_old_runs(store, SIZE_MAX, failure);
    bool ok = store_end(store, failure);
    store_close(store);
    if (ok && added)
        database_tell_daemon(call);
    return ok;
}

static void print_json(const imports_t *imports)
{
    static const char *const outcomes[] = {
        [IMPORT_ADDED] = "added", [IMPORT_KNOWN] = "known", [IMPORT_FORGOTTEN] = "forgotten"};
    json_t *array = json_array();
    for (size_t i = 0; i < imports->count; i++) {
        const import_t *import = &imports->items[i];
        if (import->has_rules)
            json_array_append_new(array, json_pack("{so sI}", "file", json_of_text(import->path),
                                                   "rules", (json_int_t)import->rules.count));
        else
            json_array_append_new(
                array, json_pack("{so ss sI ss}", "file", json_of_text(import->path), "run",
                                 run_label(import->run.run).text, "uses", (json_int_t)import->uses,
                                 "outcome", outcomes[import->outcome]));
    }
    output_json(array);
}

static void print_file(const import_t *runs, size_t count)
{
    size_t outcomes[IMPORT_FORGOTTEN + 1] = {0};
    uint64_t uses = 0;
    for (size_t i = 0; i < count; i++) {
        outcomes[runs[i].outcome]++;
        uses += runs[i].outcome == IMPORT_ADDED ? runs[i].uses : 0;
    }
    size_t added = outcomes[IMPORT_ADDED];
    if (runs->has_rules)
        output_line("%s: saved %zu override%s", runs->path, runs->rules.count,
                    plural(runs->rules.count));
    else if (added)
        output_line("%s: added %zu run%s with %" PRIu64 " use%s%s", runs->path, added,
                    plural(added), uses, plural(uses),
                    added < count ? "; its other runs were there already" : "");
    else
        output_line("%s: already imported or learned%s, so nothing changed", runs->path,
                    outcomes[IMPORT_KNOWN] ? "" : " and then forgotten");
}

static void print_lines(const imports_t *imports)
{
    for (size_t first = 0, end = 0; first < imports->count; first = end) {
        while (end < imports->count && imports->items[end].path == imports->items[first].path)
            end++;
        print_file(&imports->items[first], end - first);
    }
}

int command_import(invocation_t *call)
{
    command_parse(call, &flags, NULL, 1, ANY_NUMBER);
    imports_t imports = {0};
    failure_t failure;
    progress_t progress = {.label = "Reading"};
    bool ok = true;
    for (size_t i = 0; ok && i < call->argument_count; i++) {
        progress_show(&progress, (double)i, (double)call->argument_count);
        imports.path = call->arguments[i];
        ok = read_file(&imports, &failure);
    }
    ok = ok && store_all(call, &imports, &failure);
    if (ok)
        (call->json ? print_json : print_lines)(&imports);
    for (size_t i = 0; i < imports.count; i++) {
        batch_clear(&imports.items[i].run);
        rule_list_clear(&imports.items[i].rules);
    }
    free(imports.items);
    return ok ? EXIT_SUCCESS : command_fail(&failure);
}

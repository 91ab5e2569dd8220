#include "tools/streamctl/report/data.h"

#include "base/memory.h"
#include "daemon/stats/outside.h"
#include "daemon/stats/runs.h"
#include "schema/names.h"
#include "tools/streamctl/database.h"
#include "tools/streamctl/progress.h"
#include "tools/streamctl/report/lists.h"
#include "tools/streamctl/report/losses.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

/* Pairs of context and asset that the page carries. Totals count those left out too. */
#define MAX_USAGES 300000
#define CLASS_COUNT 3

typedef struct report {
    const report_request_t *request;
    const machine_options_t *machine;
    store_t *store;
    failure_t *failure;
    writer_t writer;
    inventory_t inventory;
    context_list_t contexts;
} report_t;

/* What the rows of one context add up to. */
typedef struct context_sum {
    uint64_t class_bytes[CLASS_COUNT];
    bool guessed;
} context_sum_t;

static int class_of(latency_t latency)
{
    return latency.level ? (int)latency.level - STREAMD_LATENCY_LOW : CLASS_COUNT - 1;
}

static json_t *box_of(const usage_row_t *usage)
{
    const float *min = usage->box.min;
    const float *max = usage->box.max;
    return usage->has_box ? json_pack("[ffffff]", min[0], min[1], min[2], max[0], max[1], max[2])
                          : json_null();
}

static bool check_requested_contexts(const report_t *report)
{
    for (size_t asked = 0; asked < report->request->context_count; asked++) {
        const char *name = report->request->contexts[asked];
        bool known = false;
        for (size_t i = 0; i < report->contexts.count; i++)
            known |= names_equal(name, report->contexts.contexts[i].name);
        if (!known) {
            database_lacks_context(report->store, name, report->failure);
            return false;
        }
    }
    return true;
}

static void write_about(report_t *report)
{
    const machine_options_t *machine = report->machine;
    const latency_classes_t *classes = &machine->latencies;
    const char *title = report->request->title;
    json_t *causes = json_array();
    for (late_cause_t cause = 0; cause < LATE_CAUSE_COUNT; cause++)
        json_array_append_new(causes, json_pack("{ss ss}", "name", late_cause_name(cause),
                                                "explanation", late_explanation(cause)));
    json_t *about = json_pack("{so ss sI sf so}", "title", writer_text(title ? title : ""),
                              "version", STREAMD_VERSION, "madeMs", (json_int_t)batch_clock_ms(),
                              "playedS", report->inventory.played_s, "causes", causes);
    json_object_update_new(about,
                           json_pack("{sI sb ss s[III]}", "budget", (json_int_t)machine->budget,
                                     "assumesBudget", report->request->assumes_budget, "device",
                                     machine->device.name, "classMs", (json_int_t)classes->low_ms,
                                     (json_int_t)classes->med_ms, (json_int_t)classes->high_ms));
    json_object_update_new(about,
                           json_pack("{sb sI si}", "hasFiles", report->request->scenario->has_files,
                                     "otherFiles", (json_int_t)report->inventory.other_files,
                                     "guessedBytes", GUESSED_BYTES));
    writer_value(&report->writer, "about", about);
}

static void write_outside_memory(report_t *report)
{
    outside_memory_t peak = outside_latest(report->store);
    writer_begin_table(&report->writer, "outside", "kind gameBytes gpuBytes");
    for (int i = 0; i < OUTSIDE_KINDS; i++)
        if (peak.game_bytes[i] || peak.gpu_bytes[i])
            writer_row(&report->writer,
                       json_pack("[s II]", outside_kind_name(i), (json_int_t)peak.game_bytes[i],
                                 (json_int_t)peak.gpu_bytes[i]));
    writer_end_table(&report->writer);
}

static void write_assets(report_t *report)
{
    static const char *const sources[] = {
        [SIZE_KNOWN] = "", [SIZE_GUESSED] = "guessed", [SIZE_MISSING] = "missing"};
    const inventory_t *inventory = &report->inventory;
    writer_begin_table(&report->writer, "assets", "name bytes doubt latency uses late box");
    for (size_t i = 0; i < inventory->count; i++) {
        const item_t *item = inventory->items[i];
        writer_row(&report->writer,
                   json_pack("[o Is i II o]", writer_text(item->name), (json_int_t)item->bytes,
                             sources[item->size_source], class_of(item->total.latency),
                             (json_int_t)fmin(round(item->uses), 0x1p53),
                             (json_int_t)usage_late(&item->total), box_of(&item->total)));
    }
    writer_end_table(&report->writer);
    writer_value(&report->writer, "usedCount", json_integer((json_int_t)inventory->used_count));
}

/* The most rows that each context may have within MAX_USAGES, so that only the largest are cut. */
static size_t usages_each(const context_list_t *contexts)
{
    size_t fits = 1;
    for (size_t too_many = MAX_USAGES + 1; too_many - fits > 1;) {
        size_t each = (fits + too_many) / 2;
        uint64_t rows = 0;
        for (size_t i = 0; i < contexts->count; i++)
            rows += MIN(contexts->contexts[i].assets, each);
        *(rows <= MAX_USAGES ? &fits : &too_many) = each;
    }
    return fits;
}

static context_sum_t write_usages(report_t *report, size_t context, const context_detail_t *detail,
                                  size_t at_most)
{
    context_sum_t sum = {0};
    for (size_t i = 0; i < detail->asset_count; i++) {
        const usage_row_t *usage = &detail->assets[i].usage;
        const item_t *item = id_map_find(&report->inventory.by_id, usage->asset);
        if (!item)
            continue;
        sum.class_bytes[class_of(usage->latency)] += item->bytes;
        sum.guessed |= item->size_source == SIZE_GUESSED;
        if (i < at_most || usage_late(usage))
            writer_row(&report->writer,
                       json_pack("[II i II o]", (json_int_t)context, (json_int_t)item->index,
                                 class_of(usage->latency), (json_int_t)usage->uses,
                                 (json_int_t)usage_late(usage), box_of(usage)));
    }
    return sum;
}

static json_t *context_row(const context_total_t *context, const context_sum_t *sum,
                           const context_detail_t *detail)
{
    json_t *next = json_array();
    for (size_t i = 0; i < detail->successor_count; i++)
        json_array_append_new(next, json_pack("[oI]", writer_text(detail->successors[i].name),
                                              (json_int_t)detail->successors[i].transition.visits));
    return json_pack("[o If II [III]b o]", writer_text(context->name), (json_int_t)context->visits,
                     context->played_s, (json_int_t)context->assets, (json_int_t)context->late,
                     (json_int_t)sum->class_bytes[0], (json_int_t)sum->class_bytes[1],
                     (json_int_t)sum->class_bytes[2], sum->guessed, next);
}

static bool write_contexts(report_t *report)
{
    const context_list_t *contexts = &report->contexts;
    writer_t *writer = &report->writer;
    size_t at_most = usages_each(contexts);
    json_t *rows = json_array();
    progress_t progress = {.label = "Reading contexts"};
    bool ok = true;
    writer_begin_table(writer, "usages", "context asset latency uses late box");
    for (size_t i = 0; ok && i < contexts->count; i++) {
        progress_show(&progress, (double)i, (double)contexts->count);
        const context_total_t *context = &contexts->contexts[i];
        context_detail_t detail = {0};
        ok = query_context(report->store, name_id(context->name), &detail, report->failure);
        context_sum_t sum = write_usages(report, i, &detail, at_most);
        json_array_append_new(rows, context_row(context, &sum, &detail));
        context_detail_clear(&detail);
    }
    writer_end_table(writer);
    writer_value(writer, "usagesEach", json_integer((json_int_t)at_most));
    writer_value(writer, "contexts",
                 json_pack("{ss so}", "columns",
                           "name visits playedS assetCount late classBytes guessed next", "rows",
                           rows));
    return ok;
}

/* Of one run, or of all for zero. */
static bool write_late(report_t *report, const char *key, uint64_t run)
{
    late_list_t list = {0};
    bool ok = query_late(report->store, run, &list, report->failure);
    writer_begin_table(&report->writer, key,
                       "asset late uses latency cause fix steps lateBefore lateAfter");
    for (const late_total_t *entry = list.entries; entry < list.entries + list.count; entry++) {
        const item_t *item = inventory_find(&report->inventory, entry->asset);
        if (!item)
            continue;
        late_fix_t fix = late_fix(report->request->advice, entry);
        writer_row(&report->writer,
                   json_pack("[I II ii o III]", (json_int_t)item->index, (json_int_t)entry->late,
                             (json_int_t)entry->uses, class_of(entry->latency), entry->cause,
                             writer_text(fix.text), (json_int_t)fix.steps,
                             (json_int_t)fix.late_before, (json_int_t)fix.late_after));
    }
    writer_end_table(&report->writer);
    late_list_clear(&list);
    return ok;
}

static void write_advice(report_t *report)
{
    const late_advice_t *advice = report->request->advice;
    writer_value(&report->writer, "advice",
                 json_pack("{sO? so sI sI}", "steps", advice->steps, "method",
                           writer_text(advice->method ? advice->method : ""), "late",
                           (json_int_t)advice->simulated.late, "uses",
                           (json_int_t)advice->simulated.uses));
}

static bool write_runs(report_t *report)
{
    run_list_t list = {0};
    uint64_t latest = 0;
    bool ok = query_runs(report->store, &list, report->failure) &&
              query_latest_run(report->store, &latest, report->failure);
    writer_begin_table(&report->writer, "runs", "label startedMs live latest uses late");
    for (const run_total_t *run = list.runs; run < list.runs + list.count; run++)
        if (run->state != RUN_FORGOTTEN)
            writer_row(&report->writer,
                       json_pack("[s I bb II]", run_label(run->id).text,
                                 (json_int_t)run->started_ms, !*run->source, run->id == latest,
                                 (json_int_t)run->uses, (json_int_t)run->late));
    writer_end_table(&report->writer);
    run_list_clear(&list);
    return ok && (!latest || write_late(report, "lateInLatest", latest)) &&
           write_late(report, "lateInAll", 0);
}

char *report_data(const report_request_t *request, failure_t *failure)
{
    const machine_options_t *machine = &request->scenario->simulation.machine;
    report_t report = {request, machine, machine->statistics.local, .failure = failure};
    writer_open(&report.writer);
    store_begin(report.store);
    store_keep_assets(report.store);
    bool ok = query_contexts(report.store, &report.contexts, failure) &&
              check_requested_contexts(&report) &&
              inventory_take(&report.inventory, request->scenario, failure);
    if (ok) {
        write_about(&report);
        write_outside_memory(&report);
        write_assets(&report);
        losses_write(&report.writer, request->scenario, &report.inventory);
        write_advice(&report);
        ok = write_contexts(&report) && write_runs(&report) &&
             lists_write(&report.writer, request, &report.contexts, &report.inventory, failure);
    }
    ok &= store_end(report.store, failure);
    inventory_clear(&report.inventory);
    context_list_clear(&report.contexts);
    char *text = writer_close(&report.writer);
    if (ok)
        return text;
    free(text);
    return NULL;
}

/* streamctl stats */
#include "base/text.h"
#include "daemon/sheets/sheet_values.h"
#include "daemon/stats/queries.h"
#include "schema/names.h"
#include "tools/streamctl/database.h"
#include "tools/streamctl/output.h"
#include "tools/streamctl/progress.h"
#include "tools/streamctl/scenario.h"
#include "tools/streamctl/table.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    KEY_ASSETS = 0x100,
    KEY_CATALOG
};

static int parse_option(int key, char *value, flag_state_t *state)
{
    scenario_t *scenario = state->input;
    if (key == KEY_ASSETS)
        scenario_take_assets(scenario, value, state);
    else if (key == KEY_CATALOG)
        scenario->catalog = value;
    else
        return FLAG_UNKNOWN;
    return 0;
}

static const flag_set_t flags = {
    .options = (const flag_t[]){{"assets", KEY_ASSETS, "ROOT", 0,
                                 "Measures these files (default: the daemon's)"},
                                {"catalog", KEY_CATALOG, "FILE", 0,
                                 "Takes sizes from this CSV of asset,bytes,duration_ms"},
                                {0}},
    .parser = parse_option,
    .arguments = "CONTEXT",
    .doc = "Shows what was used in a context, over all runs, most used first.\v"
           "VISITS counts those that used the asset at all, and FIRST is the usual time from entry "
           "to its first use. LATENCY is the strictest that the game asked for. SIZE is in decoded "
           "bytes, as last loaded or else from the files, and '-' if neither says. BOX holds every "
           "place where it was used. An asset that has long gone unplayed here is culled: it is no "
           "longer pre-cached for this context."};

static bool lacks_sizes(const context_detail_t *detail)
{
    for (size_t i = 0; i < detail->asset_count; i++)
        if (!detail->assets[i].asset.bytes)
            return true;
    return false;
}

/* An imported trace has no sizes. Files that were not asked for are no reason to fail. */
static bool find_sizes(scenario_t *scenario, const invocation_t *call, context_detail_t *detail,
                       failure_t *failure)
{
    bool asked = scenario->catalog || scenario->flag_count;
    if ((!asked && !lacks_sizes(detail)) || !scenario_open_library(scenario, call, failure))
        return !asked;
    progress_t progress = {.label = "Measuring files"};
    for (size_t i = 0; i < detail->asset_count; i++) {
        progress_show(&progress, (double)i, (double)detail->asset_count);
        asset_row_t *asset = &detail->assets[i].asset;
        const asset_format_t *format =
            asked || !asset->bytes
                ? library_find(scenario->simulation.machine.library, asset->name, asset->kind)
                : NULL;
        asset->bytes = format ? format->bytes : asset->bytes;
    }
    return true;
}

static json_t *box_json(const usage_row_t *usage)
{
    if (!usage->has_box)
        return json_null();
    json_t *box = json_array();
    for (int i = 0; i < 6; i++)
        json_array_append_new(
            box, json_real(output_float((i < 3 ? usage->box.min : usage->box.max)[i % 3])));
    return box;
}

static void print_json(const context_detail_t *detail)
{
    json_t *array = json_array();
    for (size_t i = 0; i < detail->asset_count; i++) {
        const asset_total_t *total = &detail->assets[i];
        const usage_row_t *usage = &total->usage;
        json_array_append_new(
            array,
            json_pack("{so sI ss sI so sI sf sI ss sI sb}", "asset",
                      json_of_text(total->asset.name), "uses", (json_int_t)usage->uses, "latency",
                      latency_name(usage->latency.level), "latency_ms",
                      (json_int_t)usage->latency.ms, "box", box_json(usage), "visits",
                      (json_int_t)usage->visits, "first_use_s", usage_first_use_s(usage), "late",
                      (json_int_t)usage_late(usage), "kind", sheet_kind_name(total->asset.kind),
                      "bytes", (json_int_t)total->asset.bytes, "culled", total->culled));
    }
    output_json(array);
}

static void add_row(table_t *table, const asset_total_t *total)
{
    const usage_row_t *usage = &total->usage;
    const float *min = usage->box.min;
    const float *max = usage->box.max;
    table_cell(table, "%s%s", total->asset.name, total->culled && usage->uses ? " (culled)" : "");
    table_cell(table, "%" PRIu64, usage->uses);
    table_cell(table, "%" PRIu64, usage->visits);
    table_cell(table, "%s", output_duration(usage_first_use_s(usage)).text);
    table_cell(table, "%s", latency_name(usage->latency.level));
    table_cell(table, "%" PRIu64, usage_late(usage));
    table_cell(table, "%s", total->asset.bytes ? text_of_size(total->asset.bytes).text : "-");
    if (usage->has_box)
        table_cell(table, "%g %g %g to %g %g %g", min[0], min[1], min[2], max[0], max[1], max[2]);
    else
        table_cell(table, "-");
}

static void print_table(const context_detail_t *detail)
{
    const stay_row_t *stay = &detail->stay;
    output_line("%s: %" PRIu64 " visit%s in %" PRIu64 " run%s, played for %s", stay->name,
                stay->visits, plural(stay->visits), stay->runs, plural(stay->runs),
                output_duration(stay->played_s).text);
    for (size_t i = 0; i < detail->successor_count; i++) {
        const successor_total_t *next = &detail->successors[i];
        output_line("followed by %s after %" PRIu64 " visit%s", next->name, next->transition.visits,
                    plural(next->transition.visits));
    }
    putchar('\n');
    table_t *table =
        TABLE("ASSET", ">USES", ">VISITS", ">FIRST", "LATENCY", ">LATE", ">SIZE", "BOX");
    for (size_t i = 0; i < detail->asset_count; i++)
        add_row(table, &detail->assets[i]);
    table_print(table);
}

int command_stats(invocation_t *call)
{
    scenario_t scenario = {.follows_recording = true};
    command_parse(call, &flags, &scenario, 1, 1);
    const char *name = call->arguments[0];
    failure_t failure;
    context_detail_t detail = {0};
    store_t *store = database_read(call, &failure);
    bool ok = store && query_context(store, name_id(name), &detail, &failure);
    if (ok && !detail.stay.name) {
        database_lacks_context(store, name, &failure);
        ok = false;
    }
    store_close(store);
    ok = ok && find_sizes(&scenario, call, &detail, &failure);
    if (ok)
        (call->json ? print_json : print_table)(&detail);
    if (ok && !call->json && !scenario.has_files && lacks_sizes(&detail))
        output_line(
            "An asset that no daemon has loaded has no size here: give --assets or --catalog.");
    scenario_close(&scenario);
    context_detail_clear(&detail);
    return ok ? EXIT_SUCCESS : command_fail(&failure);
}

/* streamctl late */
#include "base/memory.h"
#include "daemon/stats/queries.h"
#include "daemon/stats/runs.h"
#include "tools/streamctl/database.h"
#include "tools/streamctl/output.h"
#include "tools/streamctl/table.h"
#include "tools/streamctl/tuning/late_advice.h"
#include "tools/streamctl/tuning/summary.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define KEY_BUDGET 0x100

typedef struct options {
    scenario_t scenario;
    late_advice_t advice;
    bool all;
    uint64_t run;
} options_t;

static int parse_option(int key, char *value, flag_state_t *state)
{
    options_t *options = state->input;
    if (key == FLAG_START) {
        state->child_inputs[0] = &options->advice;
        state->child_inputs[1] = &options->scenario;
        return 0;
    }
    if (key == KEY_BUDGET)
        scenario_take_budget(&options->scenario, value, state);
    else if (key == 'a')
        options->all = true;
    else if (key == 'r')
        options->run = command_run_argument(state, value);
    else
        return FLAG_UNKNOWN;
    if (options->all && options->run)
        flags_error(state, "give --all or --run, not both");
    return 0;
}

static const flag_set_t flags = {
    (const flag_t[]){
        {"all", 'a', NULL, 0, "Add up all runs"},
        {"run", 'r', "RUN", 0, "Show this run, as 'streamctl runs' names it"},
        {"budget", KEY_BUDGET, "SIZE", 0, "The budget to simulate (default: the daemon's)"},
        {0}},
    parse_option, "[TRACE...]",
    "Shows the late uses of the latest live run by asset, worst first, with their causes and the "
    "fixes that helped in simulation.\v"
    "A use is late if its first bytes were not there within its latency, if it found no room, or "
    "if its playback ran dry. Fixes are simulated on the traces that are named, or else on what "
    "'streamd --record' wrote, with the settings of that daemon even if it has stopped.",
    .children =
        (const flag_child_t[]){{&late_advice_options, NULL}, {&scenario_options, NULL}, {0}}};

/* The effect of a fix is that of all of its steps, on all assets. */
static json_t *effect_json(const late_advice_t *advice, const late_fix_t *fix)
{
    if (!fix->steps)
        return json_null();
    const json_t *last = json_array_get(advice->steps, fix->steps - 1);
    return json_pack("{sI sO sI sI sb}", "late_before", (json_int_t)advice->simulated.late,
                     "late_after", json_object_get(last, "late_after"), "asset_late_before",
                     (json_int_t)fix->late_before, "asset_late_after", (json_int_t)fix->late_after,
                     "checked", !json_is_null(json_object_get(last, "checked_late_after")));
}

static void print_json(const late_list_t *list, const late_advice_t *advice)
{
    json_t *array = json_array();
    for (const late_total_t *entry = list->entries; entry < list->entries + list->count; entry++) {
        late_fix_t fix = late_fix(advice, entry);
        json_array_append_new(
            array,
            json_pack("{so sI sI sI ss ss so so}", "asset", json_of_text(entry->asset), "late",
                      (json_int_t)entry->late, "asset_late", (json_int_t)entry->asset_late, "uses",
                      (json_int_t)entry->uses, "latency", latency_name(entry->latency.level),
                      "cause", late_cause_name(entry->cause), "fix", json_of_text(fix.text),
                      "effect", effect_json(advice, &fix)));
    }
    output_json(array);
}

static void add_fix_cell(table_t *table, const late_fix_t *fix)
{
    if (fix->steps)
        table_cell(table, "%s%zu: %" PRIu64 " -> %" PRIu64 " late", fix->steps > 1 ? "1 to " : "",
                   fix->steps, fix->late_before, fix->late_after);
    else
        table_cell(table, "%s", fix->text);
}

/* An asset with several causes has them in the rows under it. */
static void print_assets(const late_list_t *list, const late_advice_t *advice)
{
    table_t *table = TABLE(">LATE", ">USES", "ASSET", "LATENCY", "CAUSE", "FIX");
    for (const late_total_t *entry = list->entries; entry < list->entries + list->count; entry++) {
        bool first = entry == list->entries || strcmp(entry->asset, entry[-1].asset) != 0;
        late_fix_t fix = late_fix(advice, entry);
        if (first) {
            table_cell(table, "%" PRIu64, entry->asset_late);
            table_cell(table, "%" PRIu64, entry->uses);
            table_cell(table, "%s", entry->asset);
            table_cell(table, "%s", latency_name(entry->latency.level));
        }
        for (int column = 0; !first && column < 4; column++)
            table_cell(table, "%s", "");
        if (entry->late == entry->asset_late)
            table_cell(table, "%s", late_cause_name(entry->cause));
        else
            table_cell(table, "%s (%" PRIu64 ")", late_cause_name(entry->cause), entry->late);
        add_fix_cell(table, first || !fix.steps ? &fix : &(late_fix_t){.text = ""});
    }
    table_print(table);
}

static void print_fixes(const late_advice_t *advice)
{
    const result_t *simulated = &advice->simulated;
    if (advice->steps)
        output_line("In simulation, %" PRIu64 " of %" PRIu64 " uses %s late. %s", simulated->late,
                    simulated->uses, simulated->late == 1 ? "is" : "are",
                    json_array_size(advice->steps) ? "Make these fixes in order:"
                    : simulated->late              ? "No change that was tried helps."
                                                   : "No rule or budget needs to change.");
    if (json_array_size(advice->steps)) {
        putchar('\n');
        summary_print_steps(advice->steps, true);
        putchar('\n');
    }
    output_line("%s", advice->method);
}

static void print_text(const late_list_t *list, const late_advice_t *advice, uint64_t run)
{
    output_line("%" PRIu64 " of %" PRIu64 " uses %s late in %s%s.", list->late, list->uses,
                list->late == 1 ? "was" : "were", run ? "run " : "all runs",
                run ? run_label(run).text : "");
    if (!list->count)
        return;
    putchar('\n');
    print_assets(list, advice);
    putchar('\n');
    bool seen[LATE_CAUSE_COUNT] = {0};
    for (size_t i = 0; i < list->count; i++)
        seen[list->entries[i].cause] = true;
    for (late_cause_t cause = 0; cause < LATE_CAUSE_COUNT; cause++)
        if (seen[cause])
            output_line("%s: %s", late_cause_name(cause), late_explanation(cause));
    putchar('\n');
    print_fixes(advice);
}

static int show_late(const invocation_t *call, options_t *options, late_list_t *list)
{
    scenario_t *scenario = &options->scenario;
    failure_t failure;
    if (!scenario_read_settings(scenario, call, &failure))
        return command_fail(&failure);
    invocation_t target = scenario_target(scenario, call);
    store_t *store = database_read(&target, &failure);
    bool ok = store &&
              (options->all || options->run || query_latest_run(store, &options->run, &failure)) &&
              query_late(store, options->run, list, &failure);
    bool simulates = ok && list->count &&
                     late_advice_find_traces(&options->advice, scenario, store, options->run);
    store_close(store);
    int status = simulates ? scenario_open(scenario, call, false) : EXIT_SUCCESS;
    if (status != EXIT_SUCCESS)
        return status;
    if (!ok || (simulates && !late_advice_simulate(&options->advice, scenario, &target, &failure)))
        return command_fail(&failure);
    if (call->json)
        print_json(list, &options->advice);
    else
        print_text(list, &options->advice, options->run);
    return EXIT_SUCCESS;
}

int command_late(invocation_t *call)
{
    options_t options = {.scenario.follows_recording = true};
    command_parse(call, &flags, &options, 0, ANY_NUMBER);
    for (size_t i = 0; i < call->argument_count; i++)
        recordings_add(&options.advice.traces, text_copy(call->arguments[i]));
    options.advice.named |= call->argument_count > 0;
    late_list_t list = {0};
    int status = show_late(call, &options, &list);
    late_list_clear(&list);
    late_advice_clear(&options.advice);
    scenario_close(&options.scenario);
    return status;
}

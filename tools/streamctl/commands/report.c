/* streamctl report */
#include "base/memory.h"
#include "base/text.h"
#include "tools/streamctl/database.h"
#include "tools/streamctl/output.h"
#include "tools/streamctl/report/data.h"
#include "tools/streamctl/report/html.h"

#include <stdlib.h>
#include <string.h>

enum {
    KEY_BUDGET = 0x100,
    KEY_CONTEXT,
    KEY_LISTS,
    KEY_TITLE
};

typedef struct options {
    scenario_t scenario;
    late_advice_t advice;
    const char *path;
    const char *title;
    const char **contexts;
    size_t context_count, context_capacity;
    bool has_list_count;
    size_t list_count;
} options_t;

static int parse_option(int key, char *value, flag_state_t *state)
{
    options_t *options = state->input;
    if (key == FLAG_START) {
        state->child_inputs[0] = &options->scenario;
        state->child_inputs[1] = &options->advice;
    } else if (key == FLAG_END && !options->path) {
        flags_error(state, "name the page to write with -o FILE");
    } else if (key == 'o') {
        options->path = value;
    } else if (key == KEY_BUDGET) {
        scenario_take_budget(&options->scenario, value, state);
    } else if (key == KEY_TITLE) {
        options->title = value;
    } else if (key == KEY_LISTS) {
        if (!*value || value[strspn(value, "0123456789")])
            flags_error(state, "--lists takes a number of contexts, such as 20");
        options->has_list_count = true;
        options->list_count = strtoul(value, NULL, 10);
    } else if (key == KEY_CONTEXT) {
        RESERVE(options->contexts, options->context_capacity, options->context_count + 1);
        options->contexts[options->context_count++] = value;
    } else {
        return FLAG_UNKNOWN;
    }
    return 0;
}

static const flag_set_t flags = {
    (const flag_t[]){
        {"output", 'o', "FILE", 0, "The page to write"},
        {"title", KEY_TITLE, "TEXT", 0, "The page's heading (default: the game's name)"},
        {"budget", KEY_BUDGET, "SIZE", 0, "The size of the heap (default: the daemon's, or 64M)"},
        {"context", KEY_CONTEXT, "NAME", 0,
         "Includes this context's pre-cache list even if not all fit; may be repeated"},
        {"lists", KEY_LISTS, "N", 0,
         "Plans the pre-cache lists of the N most played contexts (default: as many as take 5 s)"},
        {0}},
    parse_option, "-o FILE",
    "Writes one HTML page, which needs no network, on what was late, why, and what to change.\v"
    "It also shows the memory that each context needs, the pre-cache lists, assets that were never "
    "used, transitions, and a 3D view of where assets were used. Without --db, the budget, device "
    "and files are the running daemon's.",
    .children =
        (const flag_child_t[]){{&scenario_options, NULL}, {&late_advice_options, NULL}, {0}}};

/* The page is read elsewhere and later, so its commands name the database by its full path. */
static bool find_advice(const invocation_t *call, options_t *options, failure_t *failure)
{
    const scenario_t *scenario = &options->scenario;
    store_t *store = scenario->simulation.machine.statistics.local;
    uint64_t latest = 0;
    if (!query_latest_run(store, &latest, failure))
        return false;
    if (!late_advice_find_traces(&options->advice, scenario, store, latest))
        return true;
    invocation_t target = scenario_target(scenario, call);
    char *db = database_locate(&target, failure);
    char *full_path = db ? realpath(db, NULL) : NULL;
    target.db = full_path ? full_path : db;
    bool ok = db && late_advice_simulate(&options->advice, scenario, &target, failure);
    free(full_path);
    free(db);
    return ok;
}

static int write_report(const invocation_t *call, options_t *options)
{
    const char *game = call->game ? call->game : options->scenario.settings.game;
    report_request_t request = {.scenario = &options->scenario,
                                .advice = &options->advice,
                                .title = options->title ? options->title : game,
                                .assumes_budget = !options->scenario.knows_budget,
                                .contexts = options->contexts,
                                .context_count = options->context_count,
                                .has_list_count = options->has_list_count,
                                .list_count = options->list_count};
    failure_t failure;
    size_t bytes = 0;
    bool ready = html_may_replace(options->path, &failure) && find_advice(call, options, &failure);
    char *data = ready ? report_data(&request, &failure) : NULL;
    bool written = data && html_write(options->path, data, &bytes, &failure);
    free(data);
    if (!written)
        return command_fail(&failure);

    if (call->json)
        output_json(
            json_pack("{so sI}", "file", json_of_text(options->path), "bytes", (json_int_t)bytes));
    else
        output_line("Wrote %s, %s. Open it in a web browser.", options->path,
                    text_of_size(bytes).text);
    return EXIT_SUCCESS;
}

int command_report(invocation_t *call)
{
    options_t options = {.scenario.follows_recording = true};
    command_parse(call, &flags, &options, 0, 0);
    int status = scenario_open(&options.scenario, call, false);
    if (status == EXIT_SUCCESS)
        status = write_report(call, &options);
    scenario_close(&options.scenario);
    late_advice_clear(&options.advice);
    free(options.contexts);
    return status;
}

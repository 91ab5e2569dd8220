/* streamctl tune: the fewest changes that meet a lateness target, found by simulation. */
#include "base/memory.h"
#include "tools/streamctl/control.h"
#include "tools/streamctl/database.h"
#include "tools/streamctl/output.h"
#include "tools/streamctl/table.h"
#include "tools/streamctl/tuning/recordings.h"
#include "tools/streamctl/tuning/search.h"
#include "tools/streamctl/tuning/settings_file.h"
#include "tools/streamctl/tuning/summary.h"

#include <inttypes.h>
#include <math.h>

#define USUAL_ROUNDS 14

enum {
    KEY_LATE = 0x100,
    KEY_BUDGET,
    KEY_APPLY
};

typedef struct tuning {
    scenario_t scenario;
    double target_percent;
    const char *path;
    bool applies;

    invocation_t target;
    json_t *daemon; /* its status, if the changes are to be applied to a running one */
    tester_t tester;
    search_t search;
    result_t before, after;
    uint64_t budget;
    char *reason; /* why the target is not met; NULL if it is */
} tuning_t;

static int parse_option(int key, char *value, flag_state_t *state)
{
    tuning_t *tuning = state->input;
    if (key == FLAG_START)
        state->child_inputs[0] = &tuning->scenario;
    else if (key == KEY_LATE)
        tuning->target_percent = command_late_argument(state, value);
    else if (key == KEY_BUDGET)
        scenario_take_budget(&tuning->scenario, value, state);
    else if (key == KEY_APPLY)
        tuning->applies = true;
    else if (key == 'o')
        tuning->path = value;
    else
        return FLAG_UNKNOWN;
    return 0;
}

static const flag_set_t flags = {
    (const flag_t[]){
        {"late", KEY_LATE, "PERCENT", 0, "The share of uses that may be late (default: 0.1)"},
        {"budget", KEY_BUDGET, "SIZE", 0, "Keeps to this budget, instead of finding the least"},
        {"output", 'o', "FILE.ini", 0, "Writes the settings, for --config"},
        {"apply", KEY_APPLY, NULL, 0, "Makes the changes, as 'streamctl set' would"},
        {0}},
    parse_option, "TRACE...",
    "Finds the least memory and the fewest changes that meet a lateness target, by simulating "
    "budgets, compact sounds and rules.\v"
    "A TRACE may be a folder of recordings. With several, rules are chosen on half of them and "
    "checked on the others. If the statistics have learned from a trace, that run is left out "
    "while it is simulated. --store exact rules out compact sounds. If the target is out of reach, "
    "it gives what comes closest and says why.",
    .children = (const flag_child_t[]){{&scenario_options, NULL}, {0}}};

static bool has_fixed_budget(const tuning_t *tuning)
{
    return scenario_count_flags(&tuning->scenario, "budget");
}

static char *explain_miss(tuning_t *tuning)
{
    const result_t *after = &tuning->after;
    uint64_t goal = tuning->search.goal, ample = tester_ample_budget(&tuning->tester);
    if (after->missing > goal)
        return text_format("%" PRIu64
                           " uses are of missing files, which 'streamctl simulate' names",
                           after->missing);
    changes_t roomy = tuning->search.changes;
    if (ample > tuning->budget)
        roomy = changes_with(&roomy, (change_t){.budget = ample});
    else
        ample = tuning->budget;
    uint64_t late = tester_score(&tuning->tester, &roomy, SET_ALL, NO_LIMIT).late;
    if (late > goal && 2 * late > after->late)
        return text_format(
            "%" PRIu64 " use%s late even with a budget of %s, and no rule that was tried helps. "
            "Such a use is new to the statistics, or comes before anything can load: "
            "declare its asset, learn from more runs, or enter its context earlier",
            late, late == 1 ? " is" : "s are", text_of_size(ample).text);
    return text_format("the budget is too small. With %s, %" PRIu64 " would be late; %s",
                       text_of_size(ample).text, late,
                       has_fixed_budget(tuning) ? "leave out --budget to find one that is enough"
                       : tuning->daemon         ? "start streamd with a larger --budget"
                                                : "raise it");
}

/* A settings file is weaker than the database's overrides, so its changes are simulated as such. */
static bool simulate_as_file(tuning_t *tuning, failure_t *failure)
{
    const settings_t *settings = &tuning->scenario.settings;
    tester_t *tester = &tuning->tester;
    rule_list_clear(&tester->rules);
    rule_list_append(&tester->rules, settings->rules, settings->rule_count);
    return overrides_read(&tester->simulation->machine.statistics, &tester->later_rules, failure);
}

static bool find_changes(tuning_t *tuning, const invocation_t *call, failure_t *failure)
{
    tester_t *tester = &tuning->tester;
    search_t *search = &tuning->search;
    if (!recordings_add_named(tester, call->arguments, call->argument_count, failure) ||
        (tuning->path && !tuning->applies && !simulate_as_file(tuning, failure)))
        return false;
    tuning->before = tester_score(tester, &search->changes, SET_ALL, NO_LIMIT);
    search->tester = tester;
    search->goal = (uint64_t)floor(tuning->target_percent * (double)tuning->before.uses / 100);
    search->keeps_store = scenario_count_flags(&tuning->scenario, "store");
    if (has_fixed_budget(tuning))
        search_rules(search);
    else
        search_budget_and_rules(search, tuning->daemon
                                            ? control_number(tuning->daemon, "heap_bytes")
                                            : SETTINGS_MAX_BUDGET);
    tuning->after = tester_score(tester, &search->changes, SET_ALL, NO_LIMIT);
    tuning->budget = changes_budget(&search->changes, tester->simulation->machine.budget);
    if (tuning->after.late > search->goal)
        tuning->reason = explain_miss(tuning);
    if (tester->failed)
        *failure = tester->failure;
    return !tester->failed;
}

static rule_list_t new_rules(const tuning_t *tuning)
{
    rule_list_t list = {0};
    for (size_t i = 0; i < tuning->search.changes.count; i++)
        change_append_rules(&tuning->search.changes.items[i], &tuning->tester.rules, &list);
    return list;
}

static bool ask_daemon(const tuning_t *tuning, json_t *request, failure_t *failure)
{
    json_t *reply = control_request(&tuning->target, request, failure);
    json_decref(reply);
    return reply != NULL;
}

/* The budget goes first: if the daemon refuses it, the rules that need it are not set. */
static bool apply_to_daemon(const tuning_t *tuning, const rule_list_t *list, failure_t *failure)
{
    bool ok =
        tuning->budget == control_number(tuning->daemon, "budget_bytes") ||
        ask_daemon(tuning,
                   json_pack("{ss sI}", "command", "budget", "bytes", (json_int_t)tuning->budget),
                   failure);
    for (size_t i = 0; ok && i < list->count; i++) {
        json_t *request = rule_json(&list->rules[i]);
        json_object_set_new(request, "command", json_string("override"));
        ok = ask_daemon(tuning, request, failure);
    }
    return ok;
}

static bool apply_to_database(const tuning_t *tuning, const rule_list_t *list, failure_t *failure)
{
    store_t *store = database_write(&tuning->target, failure);
    if (!store)
        return false;
    store_begin(store);
    for (size_t i = 0; i < list->count; i++)
        overrides_set(store, &list->rules[i], failure);
    bool ok = store_end(store, failure);
    store_close(store);
    if (ok)
        database_tell_daemon(&tuning->target);
    return ok;
}

static bool apply(const tuning_t *tuning, failure_t *failure)
{
    rule_list_t list = new_rules(tuning);
    bool ok = tuning->daemon ? apply_to_daemon(tuning, &list, failure)
                             : !list.count || apply_to_database(tuning, &list, failure);
    rule_list_clear(&list);
    return ok;
}

static json_t *list_traces(const tester_t *tester)
{
    json_t *list = json_array();
    for (const struct tested_trace *each = tester->traces; each < tester->traces + tester->count;
         each++)
        json_array_append_new(list, json_pack("{so sb sb}", "file", json_of_text(each->trial.path),
                                              "checks", (each->sets & SET_CHECKING) != 0,
                                              "left_out", each->trial.learned.count > 0));
    return list;
}

static void print_json(const tuning_t *tuning, json_t *steps)
{
    const machine_options_t *machine = &tuning->scenario.simulation.machine;
    json_t *rules = json_array();
    rule_list_t list = new_rules(tuning);
    for (size_t i = 0; i < list.count; i++)
        json_array_append_new(rules, rule_json(&list.rules[i]));
    rule_list_clear(&list);
    streamd_store store =
        changes_compact(&tuning->search.changes) ? STREAMD_STORE_COMPACT : machine->store;
    json_t *object =
        json_pack("{sI sI sI sf sb so}", "uses", (json_int_t)tuning->before.uses, "late_before",
                  (json_int_t)tuning->before.late, "late_after", (json_int_t)tuning->after.late,
                  "target_percent", tuning->target_percent, "met", !tuning->reason, "reason",
                  json_of_text(tuning->reason));
    json_object_update_new(object, json_pack("{sI sI sI sI}", "budget_bytes_before",
                                             (json_int_t)machine->budget, "budget_bytes",
                                             (json_int_t)tuning->budget, "peak_bytes_before",
                                             (json_int_t)tuning->before.peak_bytes, "peak_bytes",
                                             (json_int_t)tuning->after.peak_bytes));
    json_object_update_new(object, json_pack("{ss so sO sb so}", "store", store_name(store),
                                             "rules", rules, "changes", steps, "checked",
                                             tester_count(&tuning->tester, SET_CHECKING) > 0,
                                             "traces", list_traces(&tuning->tester)));
    output_json(object);
}

static void add_result_row(table_t *table, const char *label, const result_t *result,
                           uint64_t budget)
{
    table_cell(table, "%s", label);
    table_cell(table, "%" PRIu64, result->late);
    table_cell(table, "%.3f%%", 100 * (double)result->late / fmax((double)result->uses, 1));
    table_cell(table, "%s", text_of_size(budget).text);
    table_cell(table, "%s", text_of_size(result->peak_bytes).text);
    table_cell(table, "%s", text_of_size(result->bytes_read).text);
}

static void print_next_steps(const tuning_t *tuning)
{
    const changes_t *changes = &tuning->search.changes;
    char *budget = budget_word(tuning->budget);
    if (tuning->path)
        output_line("Wrote %s, for the --config of streamd and of 'streamctl simulate'.",
                    tuning->path);
    if (tuning->applies && changes->count > (changes_budget(changes, 0) > 0))
        output_line("The store and rules are set, and kept in the database.");
    if (tuning->applies && (changes_budget(changes, 0) || has_fixed_budget(tuning)))
        output_line("%s: start streamd with --budget %s.",
                    tuning->daemon ? "The budget holds until the daemon stops"
                                   : "A database does not keep the budget",
                    budget);
    if (!tuning->path && !tuning->applies && changes->count)
        output_line("Nothing has changed yet: add -o FILE.ini or --apply.");
    free(budget);
}

static void print_text(const tuning_t *tuning, const json_t *steps)
{
    size_t count = json_array_size(steps);
    if (tuning->reason)
        output_line("%s the target of %g%% late: %s.",
                    count ? "These changes help, but do not meet" : "Nothing helps to meet",
                    tuning->target_percent, tuning->reason);
    else if (count)
        output_line("With %zu change%s, at most %g%% of %" PRIu64 " uses are late.", count,
                    plural(count), tuning->target_percent, tuning->after.uses);
    else
        output_line("No change is needed: at most %g%% of %" PRIu64 " uses are late.",
                    tuning->target_percent, tuning->after.uses);
    if (tuning->after.late > tuning->before.late)
        output_line(
            "That saves memory, but more uses are late than now. A lower --late allows fewer.");
    putchar('\n');
    table_t *table = TABLE(" ", ">LATE", ">SHARE", ">BUDGET", ">HEAP USED", ">READ");
    add_result_row(table, count ? "before" : "now", &tuning->before,
                   tuning->scenario.simulation.machine.budget);
    if (count)
        add_result_row(table, "after", &tuning->after, tuning->budget);
    table_print(table);
    putchar('\n');
    if (count) {
        summary_print_steps(steps, false);
        putchar('\n');
    }
    char *method = summary_method(&tuning->tester, &tuning->search.changes);
    output_line("%s", method);
    free(method);
    print_next_steps(tuning);
}

static bool tune(tuning_t *tuning, const invocation_t *call, failure_t *failure)
{
    tuning->target = scenario_target(&tuning->scenario, call);
    bool live = call->socket || (!call->db && control_is_running(&tuning->target));
    tester_open(&tuning->tester, &tuning->scenario.simulation, USUAL_ROUNDS);
    if ((tuning->path && !settings_file_may_replace(tuning->path, failure)) ||
        (tuning->applies && live &&
         !(tuning->daemon = control_command(&tuning->target, "status", failure))) ||
        !find_changes(tuning, call, failure) ||
        (tuning->path &&
         !settings_file_write(tuning->path, &tuning->scenario, &tuning->search.changes, failure)) ||
        (tuning->applies && !apply(tuning, failure)))
        return false;
    json_t *steps = summary_steps(&tuning->tester, &tuning->search.changes, &tuning->target);
    if (call->json)
        print_json(tuning, steps);
    else
        print_text(tuning, steps);
    json_decref(steps);
    if (tuning->reason && !tuning->search.changes.count)
        scenario_warn_of_crowding(&tuning->scenario);
    return true;
}

int command_tune(invocation_t *call)
{
    tuning_t tuning = {.scenario.follows_recording = true, .target_percent = 0.1};
    command_parse(call, &flags, &tuning, 1, ANY_NUMBER);
    failure_t failure;
    int status = scenario_open(&tuning.scenario, call, true);
    if (status == EXIT_SUCCESS && !tune(&tuning, call, &failure))
        status = command_fail(&failure);
    free(tuning.reason);
    json_decref(tuning.daemon);
    search_clear(&tuning.search);
    tester_close(&tuning.tester);
    scenario_close(&tuning.scenario);
    return status;
}

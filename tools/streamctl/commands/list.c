/* streamctl list: a context's pre-cache list, in order, with reasons. */
#include "base/text.h"
#include "schema/names.h"
#include "tools/simulator/precache.h"
#include "tools/streamctl/database.h"
#include "tools/streamctl/output.h"
#include "tools/streamctl/scenario.h"
#include "tools/streamctl/table.h"

#include <stdlib.h>

#define KEY_BUDGET 0x100

static int parse_option(int key, char *value, flag_state_t *state)
{
    if (key == FLAG_START)
        state->child_inputs[0] = state->input;
    else if (key == KEY_BUDGET)
        scenario_take_budget(state->input, value, state);
    else
        return FLAG_UNKNOWN;
    return 0;
}

static const flag_set_t flags = {
    (const flag_t[]){
        {"budget", KEY_BUDGET, "SIZE", 0, "The size of the heap (default: the daemon's, or 64M)"},
        {0}},
    parse_option, "CONTEXT",
    "Shows what is made ready on entering a context with an empty heap, in order, and why.\v"
    "An asset is kept whole, as a head (its first moments, while the rest loads on use), or only "
    "in "
    "the decoded cache. Without --db, the budget, device and files are the running daemon's.",
    .children = (const flag_child_t[]){{&scenario_options, NULL}, {0}}};

static void print_json(const precache_list_t *list, const library_t *library)
{
    json_t *array = json_array();
    for (const plan_entry_t *entry = list->entries; entry < list->entries + list->count; entry++) {
        char *reason = plan_entry_reason(entry);
        json_array_append_new(
            array, json_pack("{so sI ss sI sb ss so}", "asset", json_of_text(entry->name), "bytes",
                             (json_int_t)entry->bytes, "form", plan_form_name(entry->form),
                             "whole_bytes", (json_int_t)entry->whole_bytes, "size_guessed",
                             library_is_guess(library, entry->name), "latency",
                             latency_name(entry->latency.level), "reason", json_of_text(reason)));
        free(reason);
    }
    output_json(array);
}

static void print_table(const precache_list_t *list, const machine_options_t *machine)
{
    table_t *table = TABLE("ASSET", "LATENCY", "KEPT", ">MEMORY", "WHY");
    uint64_t bytes = 0;
    bool any_guess = false;
    for (const plan_entry_t *entry = list->entries; entry < list->entries + list->count; entry++) {
        char *reason = plan_entry_reason(entry);
        bool guess = entry->bytes && library_is_guess(machine->library, entry->name);
        table_cell(table, "%s", entry->name);
        table_cell(table, "%s", latency_name(entry->latency.level));
        table_cell(table, "%s", plan_form_name(entry->form));
        table_cell(table, "%s%s", guess ? "~" : "",
                   entry->bytes ? text_of_size(entry->bytes).text : "-");
        table_cell(table, "%s", reason);
        free(reason);
        bytes += entry->bytes;
        any_guess |= guess;
    }
    (list->count ? table_print : table_discard)(table);
    output_line("%zu asset%s, taking %s%s of %s on the %s device.", list->count,
                plural(list->count), any_guess ? "~" : "", text_of_size(bytes).text,
                text_of_size(machine->budget).text, machine->device.name);
    if (any_guess)
        output_line("A size with ~ is a guess: give --assets or --catalog for the real one.");
}

static bool check_context(const machine_options_t *machine, const char *name, failure_t *failure)
{
    if (id_map_find(&machine->declarations->contexts, name_id(name)))
        return true;
    const sources_t *statistics = &machine->statistics;
    profile_t *profile = profile_read(statistics, name_id(name), failure);
    bool known = profile && (profile->played_s > 0 || profile->asset_count);
    if (profile && !known)
        database_lacks_context(statistics->local, name, failure);
    profile_free(profile);
    return known;
}

int command_list(invocation_t *call)
{
    scenario_t scenario = {0};
    command_parse(call, &flags, &scenario, 1, 1);
    const machine_options_t *machine = &scenario.simulation.machine;
    const char *context = call->arguments[0];
    precache_list_t list = {0};
    failure_t failure;
    int status = scenario_open(&scenario, call, false);
    if (status == EXIT_SUCCESS && !(check_context(machine, context, &failure) &&
                                    precache_list_find(machine, name_id(context), &list, &failure)))
        status = command_fail(&failure);
    if (status == EXIT_SUCCESS && call->json)
        print_json(&list, machine->library);
    else if (status == EXIT_SUCCESS)
        print_table(&list, machine);
    precache_list_clear(&list);
    scenario_close(&scenario);
    return status;
}

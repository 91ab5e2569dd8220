/* streamctl set: overrides go through the running daemon, or else straight into the database. */
#include "base/memory.h"
#include "base/text.h"
#include "daemon/assets/assets.h"
#include "daemon/settings/settings.h"
#include "daemon/stats/overrides.h"
#include "daemon/stats/queries.h"
#include "schema/ranges.h"
#include "tools/streamctl/control.h"
#include "tools/streamctl/database.h"
#include "tools/streamctl/output.h"
#include "tools/streamctl/scenario.h"
#include "tools/streamctl/table.h"

#include <stdlib.h>

typedef struct change {
    rule_t rule;
    bool clear;
    uint64_t budget;
} change_t;

/* What the glob matches, among the daemon's files or else among the database's assets. */
typedef struct matches {
    const char *glob;
    bool known;
    size_t count;
    char *tail_match; /* a name that it would match with its folders left out */
} matches_t;

static int parse_option(int key, char *value, flag_state_t *state)
{
    change_t *change = state->input;
    if (key == 'l' && !latency_parse(value, &change->rule.latency))
        flags_error(state, "--latency is low, med or high, not '%s'", text_for_terminal(value));
    if (key == 'r' && !residency_parse(value, &change->rule.residency))
        flags_error(state, "--resident is always, never or auto, not '%s'",
                    text_for_terminal(value));
    if (key == 's' && !store_parse(value, &change->rule.store))
        flags_error(state, "--store is compact or exact, not '%s'", text_for_terminal(value));
    if (key == 'n' && !channels_parse(value, &change->rule.channels))
        flags_error(state, "--channels is mono or stereo, not '%s'", text_for_terminal(value));
    if (key == 'b' && (!text_parse_size(value, &change->budget) || !change->budget))
        flags_error(state, "'%s' is not a size: give bytes, or a number with K, M or G",
                    text_for_terminal(value));
    change->clear |= key == 'c';
    return key == 'l' || key == 'r' || key == 's' || key == 'n' || key == 'b' || key == 'c'
               ? 0
               : FLAG_UNKNOWN;
}

static const flag_set_t flags = {
    .options =
        (const flag_t[]){
            {"latency", 'l', "CLASS", 0, "How long a use can wait: low, med or high"},
            {"resident", 'r', "WHEN", 0,
             "always (whole, from the start), never (not pre-cached) or auto"},
            {"store", 's', "HOW", 0, "How a sound is kept: compact or exact"},
            {"channels", 'n', "WHICH", 0,
             "mono (mixed down, so that it can be positioned) or stereo (as many as the file has)"},
            {"clear", 'c', NULL, 0, "Remove the override of exactly this glob"},
            {"budget", 'b', "SIZE", 0,
             "Use this much of the heap, until the daemon stops; at most its own --budget"},
            {0}},
    .parser = parse_option,
    .arguments = "[GLOB]",
    .doc = "Overrides the latency, residency, storage or channels of the assets that match, or "
           "changes the "
           "budget. With no arguments, lists the rules in force.\v"
           "An override acts at once in a running game, and is kept in the database. It beats what "
           "the game says, the settings file and earlier overrides. A GLOB is an asset's whole "
           "name, in any letter case; '*' also crosses folders. Quote it, as in: streamctl set "
           "'sound/ui/*' --resident always"};

static const char *misuse_of(const change_t *change)
{
    bool sets = rule_sets_any(&change->rule);
    if (!change->rule.glob)
        return sets || change->clear ? "name an asset, or a glob in quotes" : NULL;
    if (!name_is_valid_context(change->rule.glob))
        return "a glob has 1 to 1023 bytes";
    return sets == change->clear
               ? "give --latency or --resident or --store or --channels, or else --clear"
               : NULL;
}

static bool matches_file_of_range(const char *glob, const char *name)
{
    const char *at = strrchr(glob, '@');
    if (!at || strspn(at + 1, "0123456789+*?") != strlen(at + 1))
        return false;
    char file[NAME_MAX_BYTES + 1];
    snprintf(file, sizeof file, "%.*s", (int)(at - glob), glob);
    return rule_matches(file, name);
}

static void consider_name(const char *name, void *user)
{
    matches_t *matches = user;
    /* A rule covers the ranges of its files, and a rule for one range is for a file that has it. */
    range_name_t part;
    matches->count += rule_matches(matches->glob, name) ||
                      (range_name_parse(name, &part) && rule_matches(matches->glob, part.file)) ||
                      matches_file_of_range(matches->glob, name);
    for (const char *slash = name;
         !matches->count && !matches->tail_match && (slash = strchr(slash, '/'));)
        if (rule_matches(matches->glob, ++slash))
            matches->tail_match = text_copy(name);
}

static void match_files(const json_t *status, matches_t *matches)
{
    if (control_number(status, "callback_roots")) /* only the game can list those */
        return;
    const json_t *list = json_object_get(status, "roots");
    const char **roots = NEW_ARRAY(const char *, json_array_size(list));
    for (size_t i = 0; i < json_array_size(list); i++)
        roots[i] = json_string_value(json_array_get(list, i));
    assets_t *assets = assets_create(
        &(assets_options_t){.roots = roots, .root_count = json_array_size(list)}, &(failure_t){""});
    matches->known = assets != NULL;
    if (assets) {
        assets_each_name(assets, consider_name, matches);
        assets_destroy(assets);
    }
    free(roots);
}

static json_t *describe_rule(const char *command, const rule_t *rule)
{
    return json_pack(
        "{ss* so ss? ss? ss? ss?}", "command", command, "glob", json_of_text(rule->glob), "latency",
        rule->latency ? latency_name(rule->latency) : NULL, "resident",
        rule->residency ? residency_name(rule->residency) : NULL, "store",
        rule->store ? store_name(rule->store) : NULL, "channels", channels_name(rule->channels));
}

static json_t *rules_of_store(store_t *store, failure_t *failure)
{
    rule_list_t list = {0};
    json_t *rules =
        overrides_read(&(sources_t){.local = store}, &list, failure) ? json_array() : NULL;
    for (size_t i = 0; rules && i < list.count; i++)
        json_array_append_new(rules, describe_rule(NULL, &list.rules[i]));
    rule_list_clear(&list);
    return rules ? json_pack("{so}", "rules", rules) : NULL;
}

static bool has_rule(const json_t *state, const char *glob)
{
    const json_t *rules = json_object_get(state, "rules");
    for (size_t i = 0; i < json_array_size(rules); i++) {
        const char *each = control_text(json_array_get(rules, i), "glob");
        if (each && names_equal(each, glob))
            return true;
    }
    return false;
}

static bool may_apply(const change_t *change, const json_t *state, failure_t *failure)
{
    return !change->clear || has_rule(state, change->rule.glob) ||
           FAIL(failure, "there is no rule for exactly '%s'; 'streamctl set' lists them",
                change->rule.glob);
}

/* Both return an object with the rules that are now in force, or NULL. */
static json_t *change_database(const invocation_t *call, const change_t *change, matches_t *matches,
                               failure_t *failure)
{
    const rule_t *rule = &change->rule;
    store_t *store = !rule->glob     ? database_read(call, failure)
                     : change->clear ? database_change(call, failure)
                                     : database_write(call, failure);
    json_t *state = store ? rules_of_store(store, failure) : NULL;
    if (state && rule->glob) {
        bool ok = may_apply(change, state, failure) &&
                  (change->clear ? overrides_clear(store, rule->glob, failure)
                                 : overrides_set(store, rule, failure));
        json_decref(state);
        state = ok ? rules_of_store(store, failure) : NULL;
        matches->known = state && !change->clear &&
                         query_each_asset_name(store, consider_name, matches, &(failure_t){""});
    }
    store_close(store);
    if (state && rule->glob)
        database_tell_daemon(call);
    return state;
}

static json_t *change_daemon(const invocation_t *call, const change_t *change, matches_t *matches,
                             failure_t *failure)
{
    json_t *request = change->budget ? json_pack("{ss sI}", "command", "budget", "bytes",
                                                 (json_int_t)change->budget)
                                     : json_pack("{ss}", "command", "rules");
    json_t *status = control_request(call, request, failure);
    if (!status || !change->rule.glob)
        return status;
    /* Version 1.0 would take a request with only these for one to clear the override. */
    const char *newer = change->rule.store      ? "--store"
                        : change->rule.channels ? "--channels"
                                                : NULL;
    bool ok = newer && !control_text(status, "store")
                  ? FAIL(failure, "the daemon is too old for %s: upgrade and restart it", newer)
                  : may_apply(change, status, failure);
    json_decref(status);
    status = ok ? control_request(call, describe_rule("override", &change->rule), failure) : NULL;
    if (status && !change->clear)
        match_files(status, matches);
    return status;
}

static void warn(const change_t *change, const json_t *state, const matches_t *matches, bool live)
{
    if (matches->known && !matches->count)
        log_line(NULL, "warning: '%s' matches no %s%s%s%s", matches->glob,
                 live ? "file under the daemon's roots" : "asset in the statistics",
                 matches->tail_match ? "; a glob is a whole name, such as '" : "",
                 matches->tail_match ? matches->tail_match : "", matches->tail_match ? "'" : "");
    if (change->clear && has_rule(state, change->rule.glob))
        log_line(NULL, "warning: the daemon's settings have a rule for '%s', which stays",
                 change->rule.glob);
    if (change->budget && control_number(state, "held_bytes") > change->budget)
        log_line(NULL, "warning: %s is held, and stays until it is released",
                 text_of_size(control_number(state, "held_bytes")).text);
}

static void warn_of_crowding(const invocation_t *call, const json_t *rules)
{
    bool any_always = false;
    for (size_t i = 0; i < json_array_size(rules); i++) {
        const char *resident = control_text(json_array_get(rules, i), "resident");
        any_always |= resident && !strcmp(resident, residency_name(RESIDENCY_ALWAYS));
    }
    scenario_t scenario = {.follows_recording = true, .only_sizes = true};
    if (any_always && scenario_open(&scenario, call, false) == EXIT_SUCCESS)
        scenario_warn_of_crowding(&scenario);
    scenario_close(&scenario);
}

static void print_rules(const json_t *rules)
{
    if (!json_array_size(rules)) {
        output_line("No rules are in force.");
        return;
    }
    table_t *table = TABLE("GLOB", "LATENCY", "RESIDENT", "STORE", "CHANNELS");
    static const char *const keys[] = {"glob", "latency", "resident", "store", "channels"};
    for (size_t i = 0; i < json_array_size(rules) * COUNT_OF(keys); i++) {
        const char *text =
            control_text(json_array_get(rules, i / COUNT_OF(keys)), keys[i % COUNT_OF(keys)]);
        table_cell(table, "%s", text ? text : "-");
    }
    table_print(table);
}

static void print_outcome(const change_t *change, const json_t *state, const matches_t *matches)
{
    if (change->budget)
        output_line("The budget is now %s, of a heap of %s.",
                    text_of_size(control_number(state, "budget_bytes")).text,
                    text_of_size(control_number(state, "heap_bytes")).text);
    if (change->clear)
        output_line("Cleared the override of %s.", change->rule.glob);
    else if (matches->count)
        output_line("Saved the override of %s, which matches %zu asset%s.", change->rule.glob,
                    matches->count, plural(matches->count));
    else if (change->rule.glob)
        output_line("Saved the override of %s.", change->rule.glob);
    else if (!change->budget)
        print_rules(json_object_get(state, "rules"));
}

int command_set(invocation_t *call)
{
    change_t change = {0};
    command_parse(call, &flags, &change, 0, 1);
    change.rule.glob = call->argument_count ? call->arguments[0] : NULL;
    const char *misuse = change.budget && call->db
                             ? "--budget is for a running daemon, and is not kept in --db"
                             : misuse_of(&change);
    if (misuse) {
        log_line(NULL, "%s", misuse);
        return EXIT_USAGE;
    }

    failure_t failure;
    matches_t matches = {.glob = change.rule.glob};
    bool live = change.budget || (!call->db && (call->socket || control_is_running(call)));
    json_t *state = (live ? change_daemon : change_database)(call, &change, &matches, &failure);
    if (!state)
        return command_fail(&failure);
    if (call->json)
        output_json(
            json_pack("{sO sO? so}", "rules", json_object_get(state, "rules"), "budget_bytes",
                      json_object_get(state, "budget_bytes"), "matches",
                      matches.known ? json_integer((json_int_t)matches.count) : json_null()));
    else
        print_outcome(&change, state, &matches);
    warn(&change, state, &matches, live);
    warn_of_crowding(call, json_object_get(state, "rules"));
    free(matches.tail_match);
    json_decref(state);
    return EXIT_SUCCESS;
}

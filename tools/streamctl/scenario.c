#include "tools/streamctl/scenario.h"

#include "base/memory.h"
#include "base/paths.h"
#include "base/text.h"
#include "daemon/settings/crowding.h"
#include "daemon/stats/declared.h"
#include "daemon/stats/overrides.h"
#include "schema/record_note.h"
#include "tools/streamctl/control.h"
#include "tools/streamctl/database.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum {
    KEY_CATALOG = 0x800,
    KEY_CONFIG,
    KEY_WITHOUT,
    KEY_ASSETS,
    KEY_DEVICE,
    KEY_PROFILE,
    KEY_DECLARE,
    KEY_STORE,
    KEY_RULE
};

static const flag_t options[] = {
    {"catalog", KEY_CATALOG, "FILE", 0, "The assets' sizes, as CSV of asset,bytes,duration_ms"},
    {"assets", KEY_ASSETS, "ROOT", 0, "The files themselves, instead of a catalog"},
    {"device", KEY_DEVICE, "NAME", 0, "disc, hdd, sdcard or ssd (default: hdd)"},
    {"config", KEY_CONFIG, "FILE", 0, "The daemon's settings: budget, roots, latencies and rules"},
    {"profile", KEY_PROFILE, "FILE", 0, "Shipped statistics, as for the daemon"},
    {"declare", KEY_DECLARE, "FILE", 0,
     "What each context may use, as CSV of context,asset,latency"},
    {"store", KEY_STORE, "HOW", 0, "Keeps sounds compact or exact (default: exact)"},
    {"rule", KEY_RULE, "GLOB=WORDS", 0, "Tries a rule, such as 'sound/ui/*=low,always'"},
    {"without", KEY_WITHOUT, "PART", 0,
     "Turns off a part of the planner: heads, siblings, space, order, next, hints or batching"},
    {0}};

/* Flags override the settings file, which is read later, so they are only checked here. */
static void take_setting(scenario_t *scenario, const char *name, const char *value,
                         flag_state_t *state)
{
    settings_t trial = settings_default();
    failure_t failure;
    bool valid = settings_set(&trial, name, value, NULL, &failure);
    settings_free(&trial);
    if (!valid)
        flags_error(state, "--%s", text_for_terminal(failure.text));
    RESERVE(scenario->flags, scenario->flag_capacity, scenario->flag_count + 1);
    scenario->flags[scenario->flag_count++] = (struct scenario_flag){name, value};
}

void scenario_take_budget(scenario_t *scenario, const char *value, flag_state_t *state)
{
    take_setting(scenario, "budget", value, state);
}

void scenario_take_assets(scenario_t *scenario, const char *value, flag_state_t *state)
{
    take_setting(scenario, "assets", value, state);
}

static size_t take_word(const char *value, const char *const *words, size_t count,
                        const char *choices, flag_state_t *state)
{
    for (size_t i = 0; i < count; i++)
        if (!strcasecmp(value, words[i]))
            return i;
    flags_error(state, "'%s' is not %s", text_for_terminal(value), choices);
    return 0;
}

void scenario_take_policy(scenario_t *scenario, const char *value, flag_state_t *state)
{
    scenario->simulation.policy = (policy_t)take_word(value, policy_names, SIMULATE_POLICY_COUNT,
                                                      "learned, lru, gdsf, pin or list", state);
}

static int parse_option(int key, char *value, flag_state_t *state)
{
    static const char *const features[] = {"heads", "siblings", "space",   "order",
                                           "next",  "hints",    "batching"};
    static const char *const settings[] = {"assets",  "device", "profile",
                                           "declare", "store",  "rule"};
    scenario_t *scenario = state->input;
    if (key == KEY_CATALOG)
        scenario->catalog = value;
    else if (key == KEY_CONFIG)
        scenario->config = value;
    else if (key == KEY_WITHOUT)
        scenario->simulation.machine.features_off |=
            1U << take_word(value, features, COUNT_OF(features),
                            "heads, siblings, space, order, next, hints or batching", state);
    else if (key >= KEY_ASSETS && key <= KEY_RULE)
        take_setting(scenario, settings[key - KEY_ASSETS], value, state);
    else
        return FLAG_UNKNOWN;
    return 0;
}

const flag_set_t scenario_options = {.options = options, .parser = parse_option};

static void copy_text_setting(settings_t *settings, const char *name, const char *value)
{
    if (value)
        settings_set(settings, name, value, NULL, &(failure_t){""});
}

/* A daemon on a real device has measured it, which beats any model. */
static void copy_daemon_settings(scenario_t *scenario, const json_t *status, bool copy_roots)
{
    settings_t *settings = &scenario->settings;
    settings->budget = control_number(status, "budget_bytes");
    settings->latencies = (latency_classes_t){(uint32_t)control_number(status, "low_ms"),
                                              (uint32_t)control_number(status, "med_ms"),
                                              (uint32_t)control_number(status, "high_ms")};
    copy_text_setting(settings, "profile", control_text(status, "profile"));
    copy_text_setting(settings, "store", control_text(status, "store"));
    copy_text_setting(settings, "record", control_text(status, "record"));
    copy_text_setting(settings, "cache", control_text(status, "cache"));
    copy_text_setting(settings, "shipped-cache", control_text(status, "shipped_cache"));
    copy_text_setting(settings, "device", control_text(status, "device"));
    copy_text_setting(settings, "device", control_text(status, "cache_device"));
    if (control_number(status, "loads") && control_number(status, "bytes_per_second"))
        scenario->simulation.machine.device =
            (device_model_t){"measured", (int64_t)control_number(status, "seek_us"),
                             (int64_t)control_number(status, "bytes_per_second")};
    const json_t *roots = json_object_get(status, "roots");
    for (size_t i = 0; copy_roots && i < json_array_size(roots); i++)
        copy_text_setting(settings, "assets", json_string_value(json_array_get(roots, i)));
    const json_t *files = json_object_get(status, "declare");
    for (size_t i = 0; !scenario_count_flags(scenario, "declare") && i < json_array_size(files);
         i++)
        copy_text_setting(settings, "declare", json_string_value(json_array_get(files, i)));
    scenario->daemon_has_no_db = !control_text(status, "db");
    const json_t *rules = json_object_get(status, "rules");
    for (size_t i = 0; i < json_array_size(rules); i++) {
        const json_t *rule = json_array_get(rules, i);
        const char *latency = control_text(rule, "latency");
        const char *resident = control_text(rule, "resident");
        const char *store = control_text(rule, "store");
        const char *channels = control_text(rule, "channels");
        char *words = text_format("%s %s %s %s", latency ? latency : "", resident ? resident : "",
                                  store ? store : "", channels ? channels : "");
        settings_add_rule(settings, control_text(rule, "glob"), words, &(failure_t){""});
        free(words);
    }
}

size_t scenario_count_flags(const scenario_t *scenario, const char *name)
{
    size_t count = 0;
    for (size_t i = 0; i < scenario->flag_count; i++)
        count += !strcmp(scenario->flags[i].name, name);
    return count;
}

/* A note is stale once its folders have gone. */
static json_t *read_record_note(const invocation_t *call)
{
    char *db = database_locate(call, &(failure_t){""});
    char *path = db ? text_format("%s" RECORD_NOTE_ENDING, db) : NULL;
    FILE *file = path ? fopen(path, "re") : NULL;
    json_t *note = file ? json_loadf(file, 0, NULL) : NULL;
    if (file)
        fclose(file);
    const json_t *roots = json_object_get(note, "roots");
    bool fresh = control_text(note, "record") && !access(control_text(note, "record"), F_OK);
    for (size_t i = 0; fresh && i < json_array_size(roots); i++)
        fresh = json_is_string(json_array_get(roots, i)) &&
                !access(json_string_value(json_array_get(roots, i)), F_OK);
    free(db);
    free(path);
    if (!fresh)
        json_decref(note);
    return fresh ? note : NULL;
}

bool scenario_read_settings(scenario_t *scenario, const invocation_t *call, failure_t *failure)
{
    settings_t *settings = &scenario->settings;
    if (scenario->has_settings)
        return true;
    scenario->has_settings = true;
    *settings = settings_default();
    json_t *status = NULL;
    if (scenario->config) {
        if (!settings_read(settings, scenario->config, failure))
            return false;
        settings->device = settings->cache_device ? settings->cache_device : settings->device;
    } else if (call->socket || (!call->db && control_is_running(call))) {
        status = control_command(call, "status", failure);
        if (!status && !call->db)
            return false;
    }
    if (!status && !scenario->config && scenario->follows_recording)
        status = read_record_note(call);
    if (status)
        copy_daemon_settings(scenario, status,
                             !scenario->catalog && !scenario_count_flags(scenario, "assets"));
    scenario->knows_budget = status || scenario->config || scenario_count_flags(scenario, "budget");
    json_decref(status);
    return true;
}

invocation_t scenario_target(const scenario_t *scenario, const invocation_t *call)
{
    invocation_t target = *call;
    target.db = call->db ? call->db : scenario->settings.db;
    target.game = call->game ? call->game : scenario->settings.game;
    return target;
}

/* Declarations and a shipped profile can do without any statistics of this machine. */
static store_t *open_statistics(const scenario_t *scenario, const invocation_t *call,
                                bool plays_traces, failure_t *failure)
{
    invocation_t located = scenario_target(scenario, call);
    bool has_others = scenario->settings.declare_count || scenario->settings.profile;
    if (has_others && scenario->daemon_has_no_db && !located.db)
        return store_open_scratch(failure);
    return (plays_traces || has_others ? database_read_or_empty : database_read)(&located, failure);
}

static bool apply_flags(scenario_t *scenario, failure_t *failure)
{
    for (size_t i = 0; i < scenario->flag_count; i++)
        if (!settings_set(&scenario->settings, scenario->flags[i].name, scenario->flags[i].value,
                          NULL, failure))
            return false;
    return true;
}

/* Overrides in the database beat the settings, as in the daemon, and --rule beats both. */
static bool apply_overrides_and_flags(scenario_t *scenario, const invocation_t *call,
                                      bool plays_traces, failure_t *failure)
{
    settings_t *settings = &scenario->settings;
    size_t first_flag_rule = settings->rule_count;
    if (!apply_flags(scenario, failure))
        return false;

    machine_options_t *machine = &scenario->simulation.machine;
    sources_t *sources = &machine->statistics;
    rule_list_t overrides = {0};
    sources->local = open_statistics(scenario, call, plays_traces, failure);
    bool read = sources->local &&
                (!settings->profile ||
                 (sources->shipped =
                      store_open(&(store_options_t){.path = settings->profile}, NULL, failure))) &&
                overrides_read(sources, &overrides, failure);

    machine->rule_count = settings->rule_count + overrides.count;
    machine->rules = scenario->rules = NEW_ARRAY(rule_t, machine->rule_count);
    rule_t *next = rules_copy(scenario->rules, settings->rules, first_flag_rule);
    next = rules_copy(next, overrides.rules, overrides.count);
    if (settings->rules)
        rules_copy(next, settings->rules + first_flag_rule, settings->rule_count - first_flag_rule);
    rule_list_clear(&overrides);
    return read && settings_check(settings, failure);
}

static bool open_library(scenario_t *scenario, failure_t *failure)
{
    const settings_t *settings = &scenario->settings;
    catalog_t *catalog = NULL;
    assets_t *assets = NULL;
    /* Only formats are wanted, so nothing is written to any cache. */
    assets_options_t files = {.roots = (const char *const *)settings->roots,
                              .root_count = settings->root_count,
                              .shipped_cache_dir = settings->shipped_cache,
                              .max_asset_bytes = settings->max_asset_size};
    bool opened = (!scenario->catalog || (catalog = catalog_read(scenario->catalog, failure))) &&
                  (!settings->root_count || (assets = assets_create(&files, failure)));
    if (assets)
        assets_set_rules(assets, scenario->rules, scenario->simulation.machine.rule_count);
    scenario->simulation.machine.library = library_create(catalog, assets);
    scenario->has_files = catalog || assets;
    return opened;
}

bool scenario_open_library(scenario_t *scenario, const invocation_t *call, failure_t *failure)
{
    return scenario_read_settings(scenario, call, failure) && apply_flags(scenario, failure) &&
           open_library(scenario, failure);
}

/* The database has what the game's code declared, which the game is taken to declare again. */
static bool read_declarations(scenario_t *scenario, failure_t *failure)
{
    const machine_options_t *machine = &scenario->simulation.machine;
    declarations_t *declarations = &scenario->declarations;
    bool read = declared_read(machine->statistics.shipped, declarations, failure);
    for (size_t i = 0; read && i < scenario->settings.declare_count; i++)
        read = declarations_read(declarations, scenario->settings.declare[i], failure);
    if (!read || !declared_read(machine->statistics.local, declarations, failure))
        return false;
    if (declarations->globs.count && !scenario->has_files)
        log_line(NULL, "warning: declared globs match nothing without --assets or --catalog");
    if (declarations->globs.count)
        library_each_name(machine->library, declarations_offer_file, declarations);
    return true;
}

int scenario_open(scenario_t *scenario, const invocation_t *call, bool plays_traces)
{
    failure_t failure;
    if (!scenario_read_settings(scenario, call, &failure) ||
        !apply_overrides_and_flags(scenario, call, plays_traces, &failure) ||
        !open_library(scenario, &failure))
        return command_fail(&failure);
    if (plays_traces && !scenario->has_files) {
        log_line(NULL, "the assets' sizes are needed: give --catalog FILE or --assets ROOT");
        return EXIT_USAGE;
    }
    machine_options_t *machine = &scenario->simulation.machine;
    machine->all_contexts = scenario->all_contexts =
        scenario->only_sizes && scenario->has_files
            ? NEW(profile_t)
            : profile_read(&machine->statistics, 0, &failure);
    if (!machine->all_contexts)
        return command_fail(&failure);
    const settings_t *settings = &scenario->settings;
    if (!read_declarations(scenario, &failure))
        return command_fail(&failure);
    machine->declarations = &scenario->declarations;
    machine->heads = scenario->heads = modelled_heads_create(machine->library);
    machine->budget = settings->budget;
    machine->store = settings->store;
    machine->latencies = settings->latencies;
    if (settings->device || !machine->device.name)
        machine->device = *(settings->device ? settings->device : device_model_find("hdd"));
    return EXIT_SUCCESS;
}

typedef struct crowding_check {
    library_t *library;
    rule_set_t rules;
    crowding_t crowding;
} crowding_check_t;

static void measure_if_resident(const char *name, void *user)
{
    crowding_check_t *check = user;
    rule_t applied = rule_set_apply(&check->rules, name);
    const asset_format_t *format = crowding_needs(&check->crowding, applied)
                                       ? library_find(check->library, name, STREAMD_KIND_AUTO)
                                       : NULL;
    if (format && !library_is_guess(check->library, name))
        crowding_add(&check->crowding, name, applied, *format);
}

void scenario_warn_of_crowding(const scenario_t *scenario)
{
    const machine_options_t *machine = &scenario->simulation.machine;
    crowding_check_t check = {machine->library,
                              .crowding = {machine->budget, .store = machine->store}};
    rule_set_replace(&check.rules, machine->rules, machine->rule_count);
    library_trust(machine->library, machine->all_contexts);
    library_each_name(machine->library, measure_if_resident, &check);
    for (size_t i = 0; !scenario->has_files && i < machine->all_contexts->asset_count; i++)
        measure_if_resident(machine->all_contexts->assets[i].name, &check);
    char *warning = crowding_finish(&check.crowding);
    if (warning)
        log_line(NULL, "warning: %s", warning);
    free(warning);
    rule_set_clear(&check.rules);
}

void scenario_close(scenario_t *scenario)
{
    machine_options_t *machine = &scenario->simulation.machine;
    modelled_heads_destroy(scenario->heads);
    declarations_clear(&scenario->declarations);
    library_destroy(machine->library);
    profile_free(scenario->all_contexts);
    store_close(machine->statistics.local);
    store_close(machine->statistics.shipped);
    rules_free(scenario->rules, machine->rule_count);
    preload_clear(&scenario->simulation.preload);
    settings_free(&scenario->settings);
    free(scenario->flags);
}

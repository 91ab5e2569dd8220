/* The options that simulate, advise and list share: the statistics, files, settings and device of a
 * modelled machine. What is not given comes from the running daemon, unless --db names a file. */
#ifndef STREAMD_STREAMCTL_SCENARIO_H
#define STREAMD_STREAMCTL_SCENARIO_H

#include "daemon/settings/settings.h"
#include "tools/simulator/simulation.h"
#include "tools/streamctl/command.h"

/* Start from zero. */
typedef struct scenario {
    /* As given. */
    const char *config;
    const char *catalog;
    struct scenario_flag {
        const char *name;
        const char *value;
    } * flags;
    size_t flag_count, flag_capacity;
    /* With no daemon and no --config, takes the settings that the last recording was made with. */
    bool follows_recording;
    bool only_sizes; /* nothing will be simulated, so files spare reading the statistics */

    /* Once it is open. */
    bool has_settings;
    bool knows_budget; /* it is not just the default */
    bool daemon_has_no_db;
    settings_t settings;
    rule_t *rules;
    declarations_t declarations;
    modelled_heads_t *heads;
    profile_t *all_contexts;
    bool has_files;
    simulation_t simulation;
} scenario_t;

/* A child set of flags, whose input is the scenario. Its keys are from 0x800 to 0x8ff. */
extern const flag_set_t scenario_options;

/* For a command's own parser to call: reads --budget or --policy, which not all of them take. */
void scenario_take_budget(scenario_t *scenario, const char *value, flag_state_t *state);
void scenario_take_policy(scenario_t *scenario, const char *value, flag_state_t *state);

/* For a command that takes no other options of a scenario: reads --assets. */
void scenario_take_assets(scenario_t *scenario, const char *value, flag_state_t *state);

/* How often a setting was given as a flag. */
size_t scenario_count_flags(const scenario_t *scenario, const char *name);

/* The first step of opening, which is quick: fills in `settings`, as yet without the flags. */
bool scenario_read_settings(scenario_t *scenario, const invocation_t *call, failure_t *failure);

/* The invocation, with the database and game of the settings where it names none. */
invocation_t scenario_target(const scenario_t *scenario, const invocation_t *call);

/* Returns the exit status, having printed any message. Close the scenario in any case. Playing
 * traces needs the files or a catalog, but no statistics. */
int scenario_open(scenario_t *scenario, const invocation_t *call, bool plays_traces);

/* Instead of scenario_open: only the files or the catalog, if there are any. */
bool scenario_open_library(scenario_t *scenario, const invocation_t *call, failure_t *failure);

/* Prints a warning if `always` rules crowd out the rest. */
void scenario_warn_of_crowding(const scenario_t *scenario);

void scenario_close(scenario_t *scenario);

#endif

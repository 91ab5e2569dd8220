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
    const char *declare;
    struct scenario_flag {
        const char *name;
        const char *value;
    } * flags;
    size_t flag_count, flag_capacity;

    /* Once it is open. */
    settings_t settings;
    rule_t *rules;
    declarations_t declarations;
    modelled_heads_t *heads;
    profile_t *all_contexts;
    bool has_files;
    simulation_t simulation;
} scenario_t;

/* An argp child, whose input is the scenario. Its keys are from 0x800 to 0x8ff. */
extern const struct argp scenario_options;

/* For a command's own parser to call: reads --budget or --policy, which not all of them take. */
void scenario_take_budget(scenario_t *scenario, const char *value, struct argp_state *state);
void scenario_take_policy(scenario_t *scenario, const char *value, struct argp_state *state);

/* Returns the exit status, having printed any message. Close the scenario in any case. Playing
 * traces needs the files or a catalog, but no statistics. */
int scenario_open(scenario_t *scenario, const invocation_t *call, bool plays_traces);
void scenario_close(scenario_t *scenario);

#endif

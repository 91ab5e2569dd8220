/* streamctl simulate: a trace against the daemon's own core, in virtual time. */
#include "base/memory.h"
#include "tools/streamctl/output.h"
#include "tools/streamctl/scenario.h"
#include "tools/streamctl/score.h"
#include "tools/streamctl/tuning/trial.h"

#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    KEY_BUDGET = 0x100,
    KEY_POLICY,
    KEY_PRELOAD
};

typedef struct request {
    scenario_t scenario;
    const char *preload;
} request_t;

static int parse_option(int key, char *value, flag_state_t *state)
{
    request_t *request = state->input;
    if (key == FLAG_START)
        state->child_inputs[0] = &request->scenario;
    else if (key == KEY_BUDGET)
        scenario_take_budget(&request->scenario, value, state);
    else if (key == KEY_POLICY)
        scenario_take_policy(&request->scenario, value, state);
    else if (key == KEY_PRELOAD)
        request->preload = value;
    else
        return FLAG_UNKNOWN;
    return 0;
}

static const flag_set_t flags = {
    (const flag_t[]){
        {"budget", KEY_BUDGET, "SIZE", 0, "The size of the heap (default: 64M)"},
        {"policy", KEY_POLICY, "NAME", 0,
         "learned, which is what the daemon runs, or a baseline: lru, gdsf, pin or list"},
        {"preload", KEY_PRELOAD, "FILE", 0,
         "For pin: what the game preloads, as CSV of run,asset (default: preload.csv.gz beside the "
         "catalog, or else every low-latency sound)"},
        {0}},
    parse_option, "TRACE",
    "Plays a trace against the daemon's own core in virtual time, and counts the late uses.\v"
    "The result is the same every time, and the database is left as it is. If the statistics have "
    "learned from the trace, that run is left out. Every sound is taken to "
    "be in the cache already. Without --db, what is not given comes from the running daemon.",
    .children = (const flag_child_t[]){{&scenario_options, NULL}, {0}}};

static bool read_preload(request_t *request, const char *trace_path, failure_t *failure)
{
    scenario_t *scenario = &request->scenario;
    char *catalog = text_copy(scenario->catalog ? scenario->catalog : "");
    char *beside = text_format("%s/preload.csv.gz", dirname(catalog));
    const char *path =
        !request->preload && *catalog && !access(beside, F_OK) ? beside : request->preload;
    bool read = !path || preload_read(&scenario->simulation.preload, path, trace_path, failure);
    free(catalog);
    free(beside);
    return read;
}

static void print_score(const invocation_t *call, const simulation_t *simulation,
                        const score_t *score, bool left_out)
{
    const char *policy = policy_names[simulation->policy];
    if (call->json) {
        json_t *object = score_json(score);
        json_object_set_new(object, "policy", json_string(policy));
        json_object_set_new(object, "device", json_string(simulation->machine.device.name));
        json_object_set_new(object, "left_out", json_integer(left_out));
        output_json(object);
        return;
    }
    table_t *table = score_table(score);
    table_cell(table, "simulated");
    table_cell(table, "%s on the %s device", policy, simulation->machine.device.name);
    table_print(table);
    if (left_out)
        output_line(TRIAL_LEFT_OUT_TEXT);
}

static int simulate(const invocation_t *call, request_t *request)
{
    const simulation_t *simulation = &request->scenario.simulation;
    failure_t failure;
    score_t score = {0};
    const sources_t *statistics = &simulation->machine.statistics;
    trial_t trial = {0};
    bool reads_statistics =
        simulation->policy == SIMULATE_LEARNED || simulation->policy == SIMULATE_LIST;
    bool done =
        trial_open(&trial, call->arguments[0], statistics, &failure) &&
        (!reads_statistics || trial_leave_out(&trial, statistics, &failure)) &&
        (simulation->policy != SIMULATE_PIN || read_preload(request, call->arguments[0], &failure));
    simulation_t fair = trial_simulation(&trial, simulation);
    done = done && simulation_run(&fair, trial.trace, &score, &failure);
    if (done)
        print_score(call, simulation, &score, reads_statistics && trial.learned.count);
    free(score.missing);
    trial_close(&trial);
    return done ? EXIT_SUCCESS : command_fail(&failure);
}

int command_simulate(invocation_t *call)
{
    request_t request = {0};
    command_parse(call, &flags, &request, 1, 1);
    int status = scenario_open(&request.scenario, call, true);
    if (status == EXIT_SUCCESS)
        status = simulate(call, &request);
    scenario_close(&request.scenario);
    return status;
}

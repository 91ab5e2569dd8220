/* What to tell a designer about late uses. A command is offered only if it was simulated, on top of
 * those before it, and helped. So without a trace there is none. */
#ifndef STREAMD_STREAMCTL_TUNING_LATE_ADVICE_H
#define STREAMD_STREAMCTL_TUNING_LATE_ADVICE_H

#include "daemon/stats/queries.h"
#include "tools/streamctl/scenario.h"
#include "tools/streamctl/tuning/recordings.h"

/* Start from zero. */
typedef struct late_advice {
    /* From the options. */
    recordings_t traces;
    bool named;
    bool declined;

    json_t *steps;      /* as summary_steps gives them; NULL if nothing was simulated */
    char *method;       /* what was simulated, or why nothing was */
    result_t simulated; /* before any change */
    id_map_t fixes;
    char *texts[CHANGES_MAX + 1]; /* by the number of steps */
} late_advice_t;

/* The flags --trace and --no-fixes, whose input is the advice. Their keys are 0x9xx. */
extern const flag_set_t late_advice_options;

/* Unless traces were named, looks for recordings of the run, or of any for zero. The scenario's
 * settings have been read. True if there is something to simulate. */
bool late_advice_find_traces(late_advice_t *advice, const scenario_t *scenario, store_t *store,
                             uint64_t run);

/* The scenario is open, and commands are aimed at `target`. Recordings that were only found, and
 * cannot be simulated, are no failure: `method` then says what is wrong. */
bool late_advice_simulate(late_advice_t *advice, const scenario_t *scenario,
                          const invocation_t *target, failure_t *failure);

void late_advice_clear(late_advice_t *advice);

/* The fix for one asset: the first `steps` of the changes, or words if that is zero. */
typedef struct late_fix {
    uint64_t asset;
    size_t steps;
    const char *text;
    uint64_t late_before, late_after; /* of this asset, in the simulation */
    bool has_no_file;
} late_fix_t;

/* Its text lives as long as the advice. */
late_fix_t late_fix(const late_advice_t *advice, const late_total_t *entry);

/* A sentence or two on what the cause means. */
const char *late_explanation(late_cause_t cause);

#endif

/* A trace with the statistics that it may be scored on: all but those that were learned from it. */
#ifndef STREAMD_STREAMCTL_TUNING_TRIAL_H
#define STREAMD_STREAMCTL_TUNING_TRIAL_H

#include "daemon/stats/learned.h"
#include "tools/simulator/simulation.h"

#define TRIAL_LEFT_OUT_TEXT                                                                        \
    "The statistics had learned from this trace, so that run was left out of them."

typedef struct trial {
    char *path;
    trace_t *trace;
    run_marks_t marks;
    learned_runs_t learned;
    profile_t *all_contexts; /* without those runs; NULL until trial_leave_out, or if none */
} trial_t;

/* Reads the trace into a zeroed trial, and finds the runs that were learned from it. The caller
 * closes the trial in any case. */
bool trial_open(trial_t *trial, const char *path, const sources_t *statistics, failure_t *failure);
void trial_close(trial_t *trial);

/* Fails, and says why, if those runs cannot be told apart from others. */
bool trial_leave_out(trial_t *trial, const sources_t *statistics, failure_t *failure);

/* A copy of `simulation` that lacks the runs, once they are left out. */
simulation_t trial_simulation(const trial_t *trial, const simulation_t *simulation);

/* A budget that holds all that the trace plays. */
uint64_t trial_ample_budget(const trial_t *trial, library_t *library);

#endif

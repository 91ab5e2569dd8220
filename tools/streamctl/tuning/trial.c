#include "tools/streamctl/tuning/trial.h"

#include "base/memory.h"
#include "daemon/settings/settings.h"
#include "daemon/stats/rollup.h"

#include <math.h>
#include <stdlib.h>

bool trial_open(trial_t *trial, const char *path, const sources_t *statistics, failure_t *failure)
{
    trial->path = text_copy(path);
    const trace_t *trace = trial->trace = trace_read(path, failure);
    if (!trace)
        return false;
    run_marks_t *marks = &trial->marks;
    *marks = (run_marks_t){trace->run, trace_digest(trace),
                           .uses = NEW_ARRAY(uint64_t, trace->use_count)};
    for (size_t i = 0; i < trace->event_count; i++)
        if (trace->events[i].type == TRACE_USE)
            marks->uses[marks->use_count++] = trace->events[i].asset->id;
    return learned_find(statistics->local, marks, &trial->learned, failure) &&
           (!statistics->shipped ||
            learned_find(statistics->shipped, marks, &trial->learned, failure));
}

void trial_close(trial_t *trial)
{
    profile_free(trial->all_contexts);
    free(trial->learned.ids);
    free(trial->marks.uses);
    trace_free(trial->trace);
    free(trial->path);
    *trial = (trial_t){0};
}

static sources_t without_runs(sources_t statistics, const learned_runs_t *runs)
{
    statistics.left_out = runs->ids;
    statistics.left_out_count = runs->count;
    return statistics;
}

bool trial_leave_out(trial_t *trial, const sources_t *statistics, failure_t *failure)
{
    if (trial->learned.rolled_up)
        return FAIL(
            failure,
            "%s cannot be scored fairly: the statistics have learned from it, and it cannot "
            "be left out, because a shipped profile and runs older than the last %d are "
            "stored as one sum. Record a new run, or import the traces into a new --db",
            trial->path, ROLLUP_KEEP_RUNS);
    if (!trial->learned.count)
        return true;
    sources_t others = without_runs(*statistics, &trial->learned);
    trial->all_contexts = profile_read(&others, 0, failure);
    return trial->all_contexts != NULL;
}

simulation_t trial_simulation(const trial_t *trial, const simulation_t *simulation)
{
    simulation_t fair = *simulation;
    if (trial->all_contexts) {
        fair.machine.statistics = without_runs(fair.machine.statistics, &trial->learned);
        fair.machine.all_contexts = trial->all_contexts;
    }
    return fair;
}

/* Twice what is played leaves room for what the planner expects besides. */
uint64_t trial_ample_budget(const trial_t *trial, library_t *library)
{
    double bytes = 0;
    for (size_t i = 0; i < trial->trace->asset_count; i++) {
        const trace_name_t *asset = trial->trace->assets[i];
        const asset_format_t *format = library_find(library, asset->text, asset->kind);
        double most = format && format->kind == STREAMD_KIND_SOUND ? LONG_SOUND_BYTES : INFINITY;
        bytes += format ? fmin((double)format->bytes, most) + 1024 : 0;
    }
    return (uint64_t)fmin(fmax(2 * bytes, 1 << 20), SETTINGS_MAX_BUDGET);
}

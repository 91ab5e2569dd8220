#include "daemon/server/game/visits.h"

#include "base/memory.h"
#include "daemon/core/inspect.h"

#include <math.h>

#define CHANGES_PER_TURN 32
#define LARGEST_PENDING_FRACTION 0.99F

/* False if it has not changed. */
static bool sync_visit(game_visits_t *visits, game_visit_t *mirror, region_visit_t *visit)
{
    core_t *core = visits->region->core;
    uint64_t state = atomic_load(&visit->state);
    bool changed = state != mirror->state;
    if (!changed && !mirror->postponed)
        return false;
    memory_mark_t mark = memory_mark();
    core_context_t *left = mirror->context;
    *mirror = (game_visit_t){.state = state, .complete = !changed && mirror->complete};
    unsigned phase = visit_phase(state);
    const game_name_t *name = phase == VISIT_ENTERED || phase == VISIT_EXPECTED
                                  ? game_name(visits->region, hold_name(state), true)
                                  : NULL;
    if (name && phase == VISIT_ENTERED) {
        mirror->context = core_enter(core, name->id);
        mirror->context_id = name->id;
    } else if (name) {
        int64_t due_us = PEEK(visit->left_us) & INT64_MAX / 2;
        core_hint(core, name->id, due_us);
        recording_note_hint(visits->recording, name->text, due_us);
    }
    if (left)
        core_leave(core, left);
    mirror->postponed = phase == VISIT_ENTERED && !mirror->context && memory_failed_since(mark);
    return changed;
}

static uint32_t visits_in_use(const game_visits_t *visits)
{
    uint32_t in_use = atomic_load(&visits->region->shared.header->visits_in_use);
    return in_use < REGION_VISITS ? in_use : REGION_VISITS;
}

bool visits_sync(game_visits_t *visits)
{
    uint32_t end = visits_in_use(visits);
    for (uint32_t looked = 0, changes = 0; looked < end; looked++) {
        uint32_t i = (visits->resume_at + looked) % end;
        if (changes == CHANGES_PER_TURN) {
            visits->resume_at = i;
            return true;
        }
        changes +=
            sync_visit(visits, &visits->mirrors[i], &visits->region->shared.header->visits[i]);
    }
    visits->resume_at = 0;
    return false;
}

bool visits_leave_some(game_visits_t *visits)
{
    unsigned left = 0;
    for (size_t i = 0; i < REGION_VISITS && left < CHANGES_PER_TURN; i++)
        if (visits->mirrors[i].context) {
            core_leave(visits->region->core, visits->mirrors[i].context);
            visits->mirrors[i].context = NULL;
            left++;
        }
    return left < CHANGES_PER_TURN;
}

void visits_publish_progress(game_visits_t *visits, bool loads_ahead)
{
    for (uint32_t i = 0, end = visits_in_use(visits); i < end; i++) {
        game_visit_t *mirror = &visits->mirrors[i];
        region_visit_t *visit = &visits->region->shared.header->visits[i];
        if ((!mirror->context && !mirror->postponed) || mirror->complete)
            continue;
        core_progress_t progress = mirror->context
                                       ? core_get_progress(visits->region->core, mirror->context)
                                       : (core_progress_t){0};
        mirror->complete = !loads_ahead || (progress.complete &&
                                            describer_await(visits->describer, mirror->context_id));
        uint32_t serial = (uint32_t)(mirror->state >> 32);
        float shown = PEEK(visit->progress_serial) == serial ? PEEK(visit->fraction) : 0;
        float loaded = (float)progress.loaded_bytes / ((float)progress.total_bytes + 1);
        POKE(visit->fraction, fminf(fmaxf(shown, loaded), LARGEST_PENDING_FRACTION));
        POKE(visit->loaded_bytes, progress.loaded_bytes);
        POKE(visit->total_bytes, progress.total_bytes);
        POKE(visit->remaining_ms, progress.remaining_ms);
        atomic_store(&visit->complete, mirror->complete);
        atomic_store(&visit->progress_serial, serial);
    }
}

#include "daemon/stats/batch.h"

#include "base/memory.h"

#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

asset_row_t *batch_add_asset(batch_t *batch, uint64_t id, const char *name)
{
    char *copy = RESERVE(batch->assets, batch->asset_capacity, batch->asset_count + 1)
                     ? text_copy(name)
                     : NULL;
    if (!copy)
        return NULL;
    batch->assets[batch->asset_count] = (asset_row_t){.id = id, .name = copy};
    return &batch->assets[batch->asset_count++];
}

stay_row_t *batch_add_stay(batch_t *batch, uint64_t context, const char *name)
{
    char *copy =
        RESERVE(batch->stays, batch->stay_capacity, batch->stay_count + 1) ? text_copy(name) : NULL;
    if (!copy)
        return NULL;
    batch->stays[batch->stay_count] = (stay_row_t){.context = context, .name = copy, .runs = 1};
    return &batch->stays[batch->stay_count++];
}

usage_row_t *batch_add_usage(batch_t *batch, uint64_t context, uint64_t asset)
{
    if (!RESERVE(batch->usages, batch->usage_capacity, batch->usage_count + 1))
        return NULL;
    batch->usages[batch->usage_count] = (usage_row_t){.asset = asset, .context = context};
    return &batch->usages[batch->usage_count++];
}

transition_row_t *batch_add_transition(batch_t *batch, uint64_t context, uint64_t next)
{
    if (!RESERVE(batch->transitions, batch->transition_capacity, batch->transition_count + 1))
        return NULL;
    batch->transitions[batch->transition_count] =
        (transition_row_t){.next = next, .context = context};
    return &batch->transitions[batch->transition_count++];
}

void batch_clear(batch_t *batch)
{
    id_map_clear(&batch->asset_numbers, NULL);
    id_map_clear(&batch->pair_numbers, NULL);
    id_map_clear(&batch->spent_contexts, batch->free_context);
    for (size_t i = 0; i < batch->asset_count; i++)
        memory_free(batch->assets[i].name);
    for (size_t i = 0; i < batch->stay_count; i++)
        memory_free(batch->stays[i].name);
    memory_free(batch->assets);
    memory_free(batch->stays);
    memory_free(batch->usages);
    memory_free(batch->transitions);
    *batch = (batch_t){0};
}

int64_t batch_clock_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Also false for NaN. */
static bool box_is_sound(const streamd_box *box)
{
    bool sound = true;
    for (int axis = 0; axis < 3; axis++)
        sound &= (box->min[axis] >= -BOX_MAX_COORDINATE) & (box->min[axis] <= box->max[axis]) &
                 (box->max[axis] <= BOX_MAX_COORDINATE);
    return sound;
}

void usage_widen(usage_row_t *usage, latency_t latency, const streamd_box *box)
{
    if (!usage->latency.level)
        usage->latency = latency;
    usage->latency.level = MIN(usage->latency.level, latency.level);
    usage->latency.ms = MIN(usage->latency.ms, latency.ms);
    if (!box || !box_is_sound(box))
        return;
    if (!usage->has_box)
        usage->box = *box;
    usage->has_box = true;
    for (int axis = 0; axis < 3; axis++) {
        usage->box.min[axis] = MIN(usage->box.min[axis], box->min[axis]);
        usage->box.max[axis] = MAX(usage->box.max[axis], box->max[axis]);
    }
}

uint64_t usage_late(const usage_row_t *usage)
{
    uint64_t late = 0;
    for (int cause = 0; cause < LATE_CAUSE_COUNT; cause++)
        late += usage->late[cause];
    return late;
}

double usage_first_use_s(const usage_row_t *usage)
{
    return usage->aged_visits > 0 ? usage->first_use_s / usage->aged_visits : 0;
}

#include "daemon/core/inspect.h"

#include "daemon/core/layers.h"
#include "daemon/core/planner/contexts.h"
#include "daemon/core/planner/worth.h"

#include <stdlib.h>

void core_get_status(const core_t *core, core_status_t *status)
{
    *status = (core_status_t){.counters = core->env.counters,
                              .heap_bytes = core->storage.table.table.header->heap_bytes,
                              .budget_bytes = core->storage.table.table.header->budget_bytes,
                              .used_bytes = core->storage.used,
                              .held_bytes = core->storage.held,
                              .assets = core->planner.assets.count,
                              .resident_assets = core->storage.table.entries.next -
                                                 core->storage.table.entries.returned_count,
                              .holds = core->scheduler.hold_count,
                              .running_jobs = core->scheduler.job_count,
                              .waiting_holds =
                                  core->scheduler.demands.count + core->scheduler.room_queue.count,
                              .planned_loads = core->planner.wanted.count,
                              .seek_us = core->scheduler.speed.seek_us,
                              .bytes_per_second = 1e6 / core->scheduler.speed.us_per_byte};
}

core_progress_t core_get_progress(const core_t *core, const core_context_t *context)
{
    return contexts_progress(&core->planner, context);
}

uint64_t core_hold_readable(const core_hold_t *hold, uint64_t offset, uint64_t at_most)
{
    const content_t *content = hold->content;
    if (!content_is_published(content) || offset >= content->layout.bytes ||
        (!hold->is_cursor && !content->whole))
        return 0;
    uint64_t end = content->ready_count == content->block_count ? content->layout.bytes : offset;
    for (uint32_t i = block_at(&content->layout, offset);
         end < content->layout.bytes && end - offset < at_most &&
         block_is_ready(content->blocks[i]);
         i++)
        end = block_end(&content->layout, i);
    return min_u64(end - offset, at_most);
}

bool core_hold_is_ready(const core_hold_t *hold)
{
    return !hold->waiting;
}

static int compare_order(const void *a, const void *b)
{
    const plan_entry_t *left = a, *right = b;
    return (left->order > right->order) - (left->order < right->order);
}

static plan_form_t form_reached(const asset_t *asset)
{
    const content_t *content = kept_content(asset);
    if (!content || forecast_of(asset)->form == FORM_NONE)
        return FORM_NONE;
    if (forecast_of(asset)->form == FORM_CACHE || !content->ready_count)
        return FORM_CACHE;
    return content->ready_count == content->block_count ? FORM_WHOLE : FORM_HEAD;
}

plan_entry_t *core_list_plan(const core_t *core, size_t *count)
{
    const asset_list_t *all = &core->planner.all;
    plan_entry_t *entries = NEW_ARRAY(plan_entry_t, all->count);
    *count = 0;
    for (size_t i = 0; i < all->count; i++) {
        plan_form_t form = form_reached(all->items[i]);
        if (form != FORM_NONE)
            entries[(*count)++] = worth_describe(&core->planner, all->items[i], form);
    }
    qsort(entries, *count, sizeof *entries, compare_order);
    return entries;
}

bool core_is_settled(const core_t *core)
{
    const planner_t *planner = &core->planner;
    return TAILQ_EMPTY(&planner->busy_profiles) && planner->all.next == planner->all.count &&
           !planner->wanted.count && !planner->unprepared.count && !core->scheduler.job_count;
}

typedef struct totals {
    const core_t *core;
    uint64_t used, held, promised;
    bool valid;
} totals_t;

static void check_content(totals_t *totals, const content_t *content)
{
    const core_t *core = totals->core;
    uint32_t present = 0, ready = 0;
    uint32_t admitted[2] = {0};
    for (uint32_t i = 0; i < content->block_count; i++) {
        present += content->blocks[i] != NULL;
        ready += block_is_ready(content->blocks[i]);
        totals->used += content->blocks[i] ? block_room(&core->storage, content, i) : 0;
        totals->valid &= i >= content->first_absent || !block_is_absent(content->blocks[i]);
    }
    const hold_t *hold;
    LIST_FOREACH (hold, &content->holds, link) {
        admitted[hold->is_cursor] += hold->state == HOLD_ADMITTED;
        totals->valid &= !content->whole || hold->state == HOLD_ADMITTED;
    }
    totals->held += content->held;
    totals->promised += content->promised;
    totals->valid &=
        present == content->present_count && ready == content->ready_count &&
        admitted[0] == content->references && admitted[1] == content->cursors &&
        content->held == content_holding(&core->storage, content, admitted[0], admitted[1]) &&
        (!content->whole || ready == content->block_count) &&
        (content->victim.place != 0) == (present && !content->references);
}

static void check_asset(void *object, void *user)
{
    for (const content_t *content = NULL; (content = content_next(object, content));)
        check_content(user, content);
}

bool core_check(const core_t *core)
{
    totals_t totals = {core, .valid = heap_check(&core->storage.heap)};
    id_map_each(&core->planner.assets, check_asset, &totals);
    uint64_t heap_bytes = core->storage.heap.top.offset;
    return totals.valid && totals.used == core->storage.used && totals.held == core->storage.held &&
           totals.promised == core->storage.promised &&
           core->storage.held <= core->storage.promised && core->storage.promised <= heap_bytes &&
           (core->storage.moving ||
            core->storage.used + core->storage.heap.free_bytes == heap_bytes);
}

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

const asset_format_t *core_asset_format(const core_asset_t *asset)
{
    const content_t *content = content_next(&asset->stored, NULL);
    return content && content_is_current(content) ? &content->format : NULL;
}

const core_asset_t *core_asset_at(const core_t *core, size_t number)
{
    return number < core->planner.all.count ? core->planner.all.items[number] : NULL;
}

variant_t core_asset_variant(const core_asset_t *asset)
{
    return asset->stored.variant;
}

bool core_asset_is_paged(const core_asset_t *asset)
{
    return asset->stored.paged;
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
    if (!entries)
        return NULL;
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

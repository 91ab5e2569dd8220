#include "daemon/core/inspect.h"

#include "daemon/core/content.h"

#include <stdlib.h>

void core_get_status(const core_t *core, core_status_t *status)
{
    *status = (core_status_t){.counters = core->counters,
                              .heap_bytes = core->table.table.header->heap_bytes,
                              .budget_bytes = core->table.table.header->budget_bytes,
                              .used_bytes = core->used,
                              .held_bytes = core->held,
                              .assets = core->assets.count,
                              .resident_assets =
                                  core->table.entries.next - core->table.entries.returned_count,
                              .holds = core->hold_count,
                              .running_jobs = core->job_count,
                              .waiting_holds = core->demands.count + core->room_queue.count,
                              .planned_loads = core->planner.wanted.count,
                              .seek_us = core->speed.seek_us,
                              .bytes_per_second = 1e6 / core->speed.us_per_byte};
}

uint64_t core_hold_readable(const core_hold_t *hold, uint64_t offset, uint64_t at_most)
{
    const content_t *content = hold->content;
    if (!content || content->entry == TABLE_NONE || offset >= content->facts.bytes ||
        (!hold->is_cursor && !content->whole))
        return 0;
    uint64_t end = content->ready_count == content->block_count ? content->facts.bytes : offset;
    for (uint32_t i = block_at(&content->facts, offset);
         end < content->facts.bytes && end - offset < at_most && block_is_ready(content->blocks[i]);
         i++)
        end = block_end(&content->facts, i);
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
    const content_t *content = asset->current;
    if (!content || asset->forecast.form == FORM_NONE)
        return FORM_NONE;
    if (asset->forecast.form == FORM_CACHE || !content->ready_count)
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
            entries[(*count)++] = planner_describe(core, all->items[i], form);
    }
    qsort(entries, *count, sizeof *entries, compare_order);
    return entries;
}

bool core_is_settled(const core_t *core)
{
    const planner_t *planner = &core->planner;
    return TAILQ_EMPTY(&planner->busy_lessons) && planner->all.next == planner->all.count &&
           !planner->wanted.count && !planner->unprepared.count && !core->job_count;
}

typedef struct totals {
    const core_t *core;
    uint64_t used, held, promised;
    bool sound;
} totals_t;

static void check_content(totals_t *totals, const content_t *content)
{
    const core_t *core = totals->core;
    uint32_t present = 0, ready = 0;
    uint32_t admitted[2] = {content == content->asset->current &&
                            content->asset->forecast.held_by_rule};
    for (uint32_t i = 0; i < content->block_count; i++) {
        present += content->blocks[i] != NULL;
        ready += block_is_ready(content->blocks[i]);
        totals->used +=
            content->blocks[i] ? core_round_up(core, content_block_bytes(content, i)) : 0;
        totals->sound &= i >= content->first_absent || !block_is_absent(content->blocks[i]);
    }
    const hold_t *hold;
    LIST_FOREACH (hold, &content->holds, link)
        admitted[hold->is_cursor] += hold->state == HOLD_ADMITTED;
    totals->held += content->held;
    totals->promised += content->promised;
    totals->sound &= present == content->present_count && ready == content->ready_count &&
                     admitted[0] == content->references && admitted[1] == content->cursors &&
                     content->held == content_holding(core, content, admitted[0], admitted[1]) &&
                     (!content->whole || ready == content->block_count) &&
                     (content->victim.place != 0) == (present && !content->references);
}

static void check_asset(void *object, void *user)
{
    const asset_t *asset = object;
    if (asset->current)
        check_content(user, asset->current);
    for (const content_t *content = asset->retired; content; content = content->older)
        check_content(user, content);
}

bool core_check(const core_t *core)
{
    totals_t totals = {core, .sound = heap_check(&core->heap)};
    id_map_each(&core->assets, check_asset, &totals);
    uint64_t heap_bytes = core->heap.top.offset;
    return totals.sound && totals.used == core->used && totals.held == core->held &&
           totals.promised == core->promised && core->held <= core->promised &&
           core->promised <= heap_bytes &&
           (core->moving || core->used + core->heap.free_bytes == heap_bytes);
}

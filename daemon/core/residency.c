#include "daemon/core/residency.h"

#include "daemon/core/baselines.h"
#include "daemon/core/compactor.h"
#include "daemon/core/content.h"
#include "daemon/core/course.h"
#include "daemon/core/demand.h"

#include <stdlib.h>

/* No block worth more than this is evicted only to spare compaction some work. */
#define SLACK_WORTH 4.0
/* A block ahead of a cursor is worth its share of a read of this size, once in the time until then.
 */
#define AHEAD_READ_BYTES 44000.0
#define WORTH_OF_RETIRED (-1.0)
#define OVER_BUDGET_POLL_US 50000
/* Keeps a tick short when the budget has been lowered by a lot. */
#define SHED_BLOCKS_PER_TICK 256

typedef struct victim {
    block_t *block;
    double worth;
} victim_t;

double residency_worth_ahead(const core_t *core, double us)
{
    if (core->policy != POLICY_LEARNED)
        return BASELINE_WORTH_AHEAD;
    return (1 + core->planner.seek_price / AHEAD_READ_BYTES) * 1e6 / (us + 1);
}

static double resting_worth(const content_t *content, uint32_t index)
{
    if (content != content->asset->current)
        return LIST_EMPTY(&content->holds) ? WORTH_OF_RETIRED : 0;
    const forecast_t *forecast = &content->asset->forecast;
    return index ? forecast->body_worth : forecast->head_worth;
}

void residency_rank(core_t *core, content_t *content)
{
    if (!content->present_count || content->references) {
        queue_remove(&core->victims, &content->victim);
        return;
    }
    bool only_head = content->present_count == 1 && content->blocks[0];
    queue_put(&core->victims, &content->victim, resting_worth(content, !only_head));
}

/* Ranks a content by what it is worth now, rather than at the least, until the next tick. */
static void set_aside(core_t *core, content_t *content, double worth)
{
    queue_put(&core->victims, &content->victim, worth);
    if (content->set_aside)
        return;
    content->set_aside = true;
    RESERVE(core->set_aside, core->set_aside_capacity, core->set_aside_count + 1);
    core->set_aside[core->set_aside_count++] = content;
}

void residency_forget(core_t *core, content_t *content)
{
    for (size_t i = 0; content->set_aside && i < core->set_aside_count; i++)
        if (core->set_aside[i] == content)
            core->set_aside[i] = core->set_aside[--core->set_aside_count];
}

static double worth_to_cursors(const core_t *core, const course_t *courses, uint32_t count,
                               uint32_t index)
{
    double soonest_us = INFINITY;
    for (uint32_t i = 0; i < count; i++) {
        if (course_requires(&courses[i], index))
            return WORTH_REQUIRED;
        uint64_t distance = course_distance(&courses[i], index);
        if (distance != COURSE_NEVER &&
            (core->policy == POLICY_LEARNED || distance <= courses[i].reach))
            soonest_us = fmin(soonest_us, (double)distance / courses[i].bytes_per_us);
    }
    return isinf(soonest_us) ? WORTH_OF_RETIRED : residency_worth_ahead(core, soonest_us);
}

/* Of blocks worth the same, the last goes first, so that what stays is a longer head. */
static victim_t find_cheapest_block(core_t *core, const content_t *content)
{
    RESERVE(core->courses, core->course_capacity, content->cursors);
    uint32_t count = 0;
    const hold_t *hold;
    LIST_FOREACH (hold, &content->holds, link)
        if (hold->is_cursor && hold->state == HOLD_ADMITTED)
            core->courses[count++] = course_of(core, hold);

    victim_t cheapest = {NULL, WORTH_REQUIRED};
    for (uint32_t i = content->block_count; i-- > 0;) {
        block_t *block = content->blocks[i];
        if (!block || block->loading || (block_is_ready(block) && block->extent.fixed))
            continue;
        double resting = resting_worth(content, i);
        double worth = fmax(resting, worth_to_cursors(core, core->courses, count, i));
        if (worth < cheapest.worth)
            cheapest = (victim_t){block, worth};
        if (worth <= resting)
            break;
    }
    return cheapest;
}

static void free_block(core_t *core, block_t *block)
{
    content_t *content = block->content;
    compactor_forget(core, block);
    heap_remove(&core->heap, &block->extent);
    core->used -= core_round_up(core, content_block_bytes(content, block->index));
    core->last_change_us = core->now_us;
    content->blocks[block->index] = NULL;
    content->present_count--;
    if (block->index < content->first_absent)
        content->first_absent = block->index;
    free(block);
}

void residency_discard(core_t *core, block_t *block)
{
    assert(!block_is_ready(block));
    content_t *content = block->content;
    free_block(core, block);
    residency_rank(core, content);
}

/* False if the block turns out to be pinned. */
static bool evict(core_t *core, block_t *block)
{
    content_t *content = block->content;
    if (block_is_ready(block)) {
        if (!compactor_claim(core, block))
            return false;
        table_remove_block(&core->table, block->slot);
        content->ready_count--;
        core->counters.evicted_bytes += content_block_bytes(content, block->index);
    }
    free_block(core, block);
    return true;
}

static void evict_from(core_t *core, content_t *content, victim_t victim)
{
    if (!evict(core, victim.block))
        content_offer_whole(core, content);
    if (core->policy != POLICY_LEARNED && !format_is_long_sound(&content->format)) {
        baseline_note_eviction(core, victim.worth);
        for (uint32_t i = 0; !content->cursors && i < content->block_count; i++)
            if (content->blocks[i] && !content->blocks[i]->loading)
                evict(core, content->blocks[i]);
    }
    residency_rank(core, content);
    demand_review_all(core, content);
    planner_note_eviction(core, content->asset);
}

/* Evicts one block worth less than `limit`. `kept` is not tidied. */
static bool evict_cheapest(core_t *core, double limit, const content_t *kept)
{
    while (queue_first_key(&core->victims) < limit) {
        content_t *content = CONTAINER_OF(queue_first(&core->victims), content_t, victim);
        victim_t victim = find_cheapest_block(core, content);
        if (!victim.block || victim.worth > queue_first_key(&core->victims)) {
            set_aside(core, content, victim.worth);
        } else if (!content_withdraw_whole(core, content)) {
            set_aside(core, content, WORTH_REQUIRED);
        } else {
            evict_from(core, content, victim);
            if (content != kept)
                content_tidy(core, content);
            return true;
        }
    }
    return false;
}

static bool find_place(core_t *core, block_t *block, uint64_t bytes, double worth)
{
    content_t *content = block->content;
    while (core->used + bytes > core->budget)
        if (!evict_cheapest(core, worth, content))
            return false;

    /* Heads and other urgent blocks stay long, so they are kept apart from those that come and go.
     */
    bool lasting = planner_latency(core, content->asset).level == STREAMD_LATENCY_LOW &&
                   (!block->index || !format_is_long_sound(&content->format));
    double slack_worth = core->policy == POLICY_LEARNED ? fmin(worth, SLACK_WORTH) : 0;
    while (!heap_place(&core->heap, &block->extent, bytes, lasting ? HEAP_LOW : HEAP_HIGH)) {
        if (core->heap.free_bytes < bytes + residency_slack(core) &&
            evict_cheapest(core, slack_worth, content))
            continue;
        gap_result_t gap = compactor_open_gap(core, bytes);
        if (gap == GAP_LATER)
            return false;
        /* Loads that are in the way will soon end, and waiting beats emptying the heap for them. */
        double limit = core->queued_us ? slack_worth : worth;
        if (gap == GAP_BLOCKED && !evict_cheapest(core, limit, content))
            return false;
    }
    return true;
}

block_t *residency_allocate(core_t *core, content_t *content, uint32_t index, double worth)
{
    assert(!content->blocks[index]);
    uint64_t bytes = core_round_up(core, content_block_bytes(content, index));
    block_t *block = NEW(block_t);
    *block =
        (block_t){.extent.fixed = true, .content = content, .index = index, .slot = TABLE_NONE};
    if (!find_place(core, block, bytes, worth)) {
        free(block);
        return NULL;
    }
    content->blocks[index] = block;
    content->present_count++;
    core->used += bytes;
    core->last_change_us = core->now_us;
    core->counters.peak_bytes = max_u64(core->counters.peak_bytes, core->used);
    return block;
}

void residency_begin_tick(core_t *core)
{
    while (core->set_aside_count) {
        content_t *content = core->set_aside[--core->set_aside_count];
        content->set_aside = false;
        residency_rank(core, content);
    }
    for (unsigned evicted = 0;
         evict_cheapest(core, core->used > core->budget ? WORTH_REQUIRED : 0, NULL);)
        if (++evicted == SHED_BLOCKS_PER_TICK) {
            core_wake_by(core, core->now_us);
            return;
        }
    /* A release rings no doorbell. */
    if (core->used > core->budget)
        core_wake_by(core, core->now_us + OVER_BUDGET_POLL_US);
}

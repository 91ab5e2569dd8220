#include "daemon/core/storage/eviction.h"

#include "daemon/core/storage/compactor.h"
#include "daemon/core/storage/content.h"

#include <stdlib.h>

/* No block worth more than this is evicted only to spare compaction some work. */
#define SLACK_WORTH 4.0
/* A block ahead of a cursor is worth its share of a read, once in the time until then. That read is
 * taken to be at least this long. */
#define AHEAD_READ_BYTES 44000.0
/* Under a baseline policy, what a long sound is about to play beats any cached asset. */
#define BASELINE_WORTH_AHEAD 1e30
#define OVER_BUDGET_POLL_US 50000
/* Keeps a tick short when the budget has been lowered by a lot. */
#define SHED_BLOCKS_PER_TICK 256

typedef struct victim {
    block_t *block;
    double worth;
} victim_t;

double eviction_worth_ahead(const storage_t *storage, const cursor_path_t *path, uint64_t distance)
{
    if (storage->env->policy != POLICY_LEARNED)
        return BASELINE_WORTH_AHEAD;
    double us = (double)distance / path->bytes_per_us;
    return (1 + storage->seek_price / fmax(path->refill_bytes, AHEAD_READ_BYTES)) * 1e6 / (us + 1);
}

/* Ranks a content by what it is worth now, rather than at the least, until the next tick. */
static void set_aside(storage_t *storage, content_t *content, double worth)
{
    queue_put(&storage->victims, &content->victim, worth);
    if (content->set_aside)
        return;
    content->set_aside = true;
    LIST_INSERT_HEAD(&storage->set_aside, content, aside_link);
}

static double worth_to_cursors(const storage_t *storage, const cursor_path_t *paths, uint32_t count,
                               uint32_t index)
{
    double worth = WORTH_OF_RETIRED;
    for (uint32_t i = 0; i < count; i++) {
        if (path_requires(&paths[i], index))
            return WORTH_REQUIRED;
        uint64_t distance = path_distance(&paths[i], index);
        if (distance != PATH_NEVER &&
            (storage->env->policy == POLICY_LEARNED || distance <= paths[i].reach))
            worth = fmax(worth, eviction_worth_ahead(storage, &paths[i], distance));
    }
    return worth;
}

/* Of blocks worth the same, the last goes first, so that what stays is a longer head. */
static victim_t find_cheapest_block(storage_t *storage, const content_t *content)
{
    const cursor_path_t *paths = storage->events.find_paths(storage->events.user, content);
    victim_t cheapest = {NULL, WORTH_REQUIRED};
    for (uint32_t i = content->block_count; i-- > 0;) {
        block_t *block = content->blocks[i];
        if (!block || block->loading || (block_is_ready(block) && block->extent.fixed))
            continue;
        double resting = content_resting_worth(content, i);
        double worth = fmax(resting, worth_to_cursors(storage, paths, content->cursors, i));
        if (worth < cheapest.worth)
            cheapest = (victim_t){block, worth};
        if (worth <= resting)
            break;
    }
    return cheapest;
}

static void free_block(storage_t *storage, block_t *block)
{
    content_t *content = block->content;
    compactor_forget(storage, block);
    heap_remove(&storage->heap, &block->extent);
    storage->used -= block_room(storage, content, block->index);
    storage->last_change_us = storage->env->now_us;
    content->blocks[block->index] = NULL;
    content->present_count--;
    storage->block_count--;
    if (block->index < content->first_absent)
        content->first_absent = block->index;
    memory_free(block);
}

void eviction_discard(storage_t *storage, block_t *block)
{
    assert(!block_is_ready(block));
    content_t *content = block->content;
    free_block(storage, block);
    content_rank(storage, content);
}

/* False if the block turns out to be pinned. */
static bool evict(storage_t *storage, block_t *block)
{
    content_t *content = block->content;
    if (block_is_ready(block)) {
        if (!compactor_claim(storage, block))
            return false;
        table_remove_block(&storage->table, block->slot);
        content->ready_count--;
        storage->env->counters.evicted_bytes += block->filled;
    }
    free_block(storage, block);
    return true;
}

static void evict_from(storage_t *storage, content_t *content, victim_t victim)
{
    if (!evict(storage, victim.block))
        content_offer_whole(storage, content);
    if (storage->env->policy != POLICY_LEARNED && !content_is_long_sound(content))
        for (uint32_t i = 0; !content->cursors && i < content->block_count; i++)
            if (content->blocks[i] && !content->blocks[i]->loading)
                evict(storage, content->blocks[i]);
    content_rank(storage, content);
    storage->events.evicted(storage->events.user, content, victim.worth);
}

/* Evicts one block worth less than `limit`. `kept` is not tidied. */
static bool evict_cheapest(storage_t *storage, double limit, const content_t *kept)
{
    while (queue_first_key(&storage->victims) < limit) {
        content_t *content = CONTAINER_OF(queue_first(&storage->victims), content_t, victim);
        victim_t victim = find_cheapest_block(storage, content);
        if (!victim.block || victim.worth > queue_first_key(&storage->victims)) {
            set_aside(storage, content, victim.worth);
        } else if (!content_withdraw_whole(storage, content)) {
            set_aside(storage, content, WORTH_REQUIRED);
        } else {
            evict_from(storage, content, victim);
            if (content != kept)
                content_tidy(storage, content);
            return true;
        }
    }
    return false;
}

static bool find_place(storage_t *storage, block_t *block, uint64_t bytes, double worth,
                       heap_end_t end)
{
    content_t *content = block->content;
    while (storage->used + bytes > storage->budget)
        if (!evict_cheapest(storage, worth, content))
            return false;

    double slack_worth = storage->env->policy == POLICY_LEARNED ? fmin(worth, SLACK_WORTH) : 0;
    while (!heap_place(&storage->heap, &block->extent, bytes, end)) {
        if (storage->heap.free_bytes < bytes + eviction_slack(storage) &&
            evict_cheapest(storage, slack_worth, content))
            continue;
        gap_result_t gap = compactor_open_gap(storage, bytes);
        if (gap == GAP_LATER)
            return false;
        /* Loads that are in the way will soon end, and waiting beats emptying the heap for them. */
        double limit = storage->device_busy ? slack_worth : worth;
        if (gap == GAP_BLOCKED && !evict_cheapest(storage, limit, content))
            return false;
    }
    return true;
}

block_t *eviction_make_block(storage_t *storage, content_t *content, uint32_t index, double worth,
                             heap_end_t end)
{
    assert(!content->blocks[index]);
    uint64_t bytes = block_room(storage, content, index);
    block_t *block =
        table_reserve(&storage->table.slots, storage->block_count + 1) ? NEW(block_t) : NULL;
    if (!block)
        return NULL;
    *block =
        (block_t){.extent.fixed = true, .content = content, .index = index, .slot = TABLE_NONE};
    if (!find_place(storage, block, bytes, worth, end)) {
        memory_free(block);
        return NULL;
    }
    content->blocks[index] = block;
    content->present_count++;
    storage->block_count++;
    storage->used += bytes;
    storage->last_change_us = storage->env->now_us;
    storage->env->counters.peak_bytes = max_u64(storage->env->counters.peak_bytes, storage->used);
    return block;
}

void eviction_begin_tick(storage_t *storage)
{
    for (content_t *content; (content = LIST_FIRST(&storage->set_aside));) {
        LIST_REMOVE(content, aside_link);
        content->set_aside = false;
        content_rank(storage, content);
    }
    for (unsigned evicted = 0;
         evict_cheapest(storage, storage->used > storage->budget ? WORTH_REQUIRED : 0, NULL);)
        if (++evicted == SHED_BLOCKS_PER_TICK) {
            wake_by(storage->env, storage->env->now_us);
            return;
        }
    /* A release rings no doorbell. */
    if (storage->used > storage->budget)
        wake_by(storage->env, storage->env->now_us + OVER_BUDGET_POLL_US);
}

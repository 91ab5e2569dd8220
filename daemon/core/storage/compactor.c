#include "daemon/core/storage/compactor.h"

#define BYTES_PER_TICK (1U << 20)
#define QUIET_US 5000000
#define PIN_RETRY_US 250000

static uint64_t reserve_bytes(const storage_t *storage)
{
    return storage_room(storage, min_u64(storage->budget / 128, 256U << 10));
}

bool compactor_claim(storage_t *storage, block_t *block)
{
    const core_host_t *host = &storage->env->host;
    table_claim_block(&storage->table, block->slot, true);
    if (!host->is_pinned ||
        !host->is_pinned(host->user, block_owner(block->content->serial, block->index)))
        return true;
    table_claim_block(&storage->table, block->slot, false);
    if (!block->extent.fixed) {
        block->extent.fixed = true;
        block->next_pinned = storage->pinned;
        storage->pinned = block;
    }
    return false;
}

void compactor_forget(storage_t *storage, const block_t *block)
{
    if (storage->moving == block)
        storage->moving = NULL;
    block_t **link = &storage->pinned;
    while (block->extent.fixed && *link && *link != block)
        link = &(*link)->next_pinned;
    if (*link == block)
        *link = block->next_pinned;
}

/* True once no block is in mid-move. */
static bool continue_move(storage_t *storage)
{
    block_t *block = storage->moving;
    if (!block)
        return true;
    uint64_t before = storage->move_allowance;
    bool done = table_continue_move(&storage->table, block->slot, &storage->move_allowance);
    storage->env->counters.moved_bytes += before - storage->move_allowance;
    if (!done) {
        wake_by(storage->env, storage->env->now_us);
        return false;
    }
    uint64_t bytes = block_room(storage, block->content, block->index);
    heap_reshape(&storage->heap, &block->extent, storage->move_target, bytes);
    storage->moving = NULL;
    return true;
}

static bool has_cursor_inside(const storage_t *storage, const block_t *block)
{
    const cursor_path_t *paths = storage->events.find_paths(storage->events.user, block->content);
    for (uint32_t i = 0; i < block->content->cursors; i++)
        if (paths[i].window[0] == block->index)
            return true;
    return false;
}

static gap_result_t slide(storage_t *storage, extent_t *extent)
{
    block_t *block = CONTAINER_OF(extent, block_t, extent);
    uint64_t from = extent->offset;
    uint64_t to = heap_slid_offset(extent);
    if (to == from)
        return GAP_OPEN;
    if (extent->fixed || !compactor_claim(storage, block))
        return GAP_BLOCKED;

    const core_host_t *host = &storage->env->host;
    core_counters_t *counters = &storage->env->counters;
    uint64_t distance = to > from ? to - from : from - to;
    counters->moves++;
    if (distance < block->filled && has_cursor_inside(storage, block))
        *(to > from ? &counters->overlapping_moves_up : &counters->overlapping_moves_down) += 1;
    if (host->report_move)
        host->report_move(host->user, from, to, (uint32_t)extent->bytes);
    table_begin_move(&storage->table, block->slot, to);
    heap_reshape(&storage->heap, extent, min_u64(from, to), extent->bytes + distance);
    storage->moving = block;
    storage->move_target = to;
    return continue_move(storage) ? GAP_OPEN : GAP_LATER;
}

gap_result_t compactor_open_gap(storage_t *storage, uint64_t bytes)
{
    if (!continue_move(storage))
        return GAP_LATER;
    /* A pin is only found by trying the block, which is then fixed, so another window is sought. */
    heap_window_t window;
    while (heap_find_window(&storage->heap, bytes, &window)) {
        gap_result_t result = GAP_OPEN;
        for (extent_t *next; result == GAP_OPEN && (next = heap_window_next(&window));)
            result = slide(storage, next);
        if (result != GAP_BLOCKED)
            return result;
    }
    return GAP_BLOCKED;
}

void compactor_begin_tick(storage_t *storage)
{
    for (; storage->pinned; storage->pinned = storage->pinned->next_pinned)
        storage->pinned->extent.fixed = false;
    storage->move_allowance = BYTES_PER_TICK;
    continue_move(storage);
}

static void compact_fully(storage_t *storage)
{
    heap_window_t window = heap_whole_window(&storage->heap);
    for (extent_t *next; (next = heap_window_next(&window));)
        if (slide(storage, next) == GAP_LATER)
            return;
    /* Only pins can have left a hole, so there is a client, and waking for it is in order. */
    storage->last_change_us = storage->env->now_us - QUIET_US + PIN_RETRY_US;
    if (storage->pinned)
        wake_by(storage->env, storage->env->now_us + PIN_RETRY_US);
}

void compactor_end_tick(storage_t *storage, bool loading)
{
    if (storage->moving || heap_is_compact(&storage->heap))
        return;
    uint64_t reserve = reserve_bytes(storage);
    if (storage->heap.free_bytes >= 16 * reserve && !heap_has_gap(&storage->heap, reserve))
        compactor_open_gap(storage, reserve);
    else if (storage->env->now_us < storage->last_change_us + QUIET_US)
        wake_by(storage->env, storage->last_change_us + QUIET_US);
    else if (!loading)
        compact_fully(storage);
}

#include "daemon/core/compactor.h"

#include "daemon/core/course.h"

#define BYTES_PER_TICK (1U << 20)
#define QUIET_US 5000000
#define PIN_RETRY_US 250000

static uint64_t reserve_bytes(const core_t *core)
{
    return core_round_up(core, min_u64(core->budget / 128, 256U << 10));
}

bool compactor_claim(core_t *core, block_t *block)
{
    table_claim_block(&core->table, block->slot, true);
    if (!core->host.is_pinned ||
        !core->host.is_pinned(core->host.user, block_owner(block->content->serial, block->index)))
        return true;
    table_claim_block(&core->table, block->slot, false);
    if (!block->extent.fixed) {
        block->extent.fixed = true;
        RESERVE(core->pinned, core->pinned_capacity, core->pinned_count + 1);
        core->pinned[core->pinned_count++] = block;
    }
    return false;
}

void compactor_forget(core_t *core, const block_t *block)
{
    if (core->moving == block)
        core->moving = NULL;
    for (size_t i = 0; block->extent.fixed && i < core->pinned_count; i++)
        if (core->pinned[i] == block)
            core->pinned[i] = core->pinned[--core->pinned_count];
}

/* True once no block is in mid-move. */
static bool continue_move(core_t *core)
{
    block_t *block = core->moving;
    if (!block)
        return true;
    uint64_t before = core->move_allowance;
    bool done = table_continue_move(&core->table, block->slot, &core->move_allowance);
    core->counters.moved_bytes += before - core->move_allowance;
    if (!done) {
        core_wake_by(core, core->now_us);
        return false;
    }
    uint64_t bytes = core_round_up(core, content_block_bytes(block->content, block->index));
    heap_reshape(&core->heap, &block->extent, core->move_target, bytes);
    core->moving = NULL;
    return true;
}

static bool has_cursor_inside(const core_t *core, const block_t *block)
{
    const hold_t *hold;
    LIST_FOREACH (hold, &block->content->holds, link)
        if (hold->is_cursor && hold->state == HOLD_ADMITTED &&
            course_of(core, hold).window[0] == block->index)
            return true;
    return false;
}

static gap_result_t slide(core_t *core, extent_t *extent)
{
    block_t *block = CONTAINER_OF(extent, block_t, extent);
    uint64_t from = extent->offset;
    uint64_t to = heap_slid_offset(extent);
    if (to == from)
        return GAP_OPEN;
    if (extent->fixed || !compactor_claim(core, block))
        return GAP_BLOCKED;

    uint64_t distance = to > from ? to - from : from - to;
    core->counters.moves++;
    if (distance < content_block_bytes(block->content, block->index) &&
        has_cursor_inside(core, block))
        *(to > from ? &core->counters.overlapping_moves_up
                    : &core->counters.overlapping_moves_down) += 1;
    if (core->host.report_move)
        core->host.report_move(core->host.user, from, to, (uint32_t)extent->bytes);
    table_begin_move(&core->table, block->slot, to);
    heap_reshape(&core->heap, extent, min_u64(from, to), extent->bytes + distance);
    core->moving = block;
    core->move_target = to;
    return continue_move(core) ? GAP_OPEN : GAP_LATER;
}

gap_result_t compactor_open_gap(core_t *core, uint64_t bytes)
{
    if (!continue_move(core))
        return GAP_LATER;
    /* A pin is only found by trying the block, which is then fixed, so another window is sought. */
    heap_window_t window;
    while (heap_find_window(&core->heap, bytes, &window)) {
        gap_result_t result = GAP_OPEN;
        for (extent_t *next; result == GAP_OPEN && (next = heap_window_next(&window));)
            result = slide(core, next);
        if (result != GAP_BLOCKED)
            return result;
    }
    return GAP_BLOCKED;
}

void compactor_begin_tick(core_t *core)
{
    while (core->pinned_count)
        core->pinned[--core->pinned_count]->extent.fixed = false;
    core->move_allowance = BYTES_PER_TICK;
    continue_move(core);
}

static void compact_fully(core_t *core)
{
    heap_window_t window = heap_whole_window(&core->heap);
    for (extent_t *next; (next = heap_window_next(&window));)
        if (slide(core, next) == GAP_LATER)
            return;
    /* Only pins can have left a hole, so there is a client, and waking for it is in order. */
    core->last_change_us = core->now_us - QUIET_US + PIN_RETRY_US;
    if (core->pinned_count)
        core_wake_by(core, core->now_us + PIN_RETRY_US);
}

void compactor_end_tick(core_t *core)
{
    if (core->moving || heap_is_compact(&core->heap))
        return;
    uint64_t reserve = reserve_bytes(core);
    if (core->heap.free_bytes >= 16 * reserve && !heap_has_gap(&core->heap, reserve))
        compactor_open_gap(core, reserve);
    else if (core->now_us < core->last_change_us + QUIET_US)
        core_wake_by(core, core->last_change_us + QUIET_US);
    else if (!core->job_count)
        compact_fully(core);
}

#include "daemon/core/scheduler/demand.h"

#include "daemon/core/scheduler/holds.h"
#include "daemon/core/scheduler/jobs.h"
#include "daemon/core/scheduler/pacing.h"
#include "daemon/core/storage/eviction.h"

#define RETRY_US 2000
/* A cursor that reads faster than it said is still caught within this time. */
#define LONGEST_REVIEW_US 250000.0

/* The first block that a hold lacks. */
typedef struct need {
    uint32_t block; /* TABLE_NONE if there is none within reach */
    double in_us;   /* for a cursor, when it gets there, or to the end of its reach */
    cursor_path_t path;
    bool free_room_only;
} need_t;

static void review_in(scheduler_t *scheduler, hold_t *hold, double us)
{
    double when = (double)scheduler->env->now_us + us;
    if (hold->waiting && !hold->late)
        when = fmin(when,
                    (double)max_u64((uint64_t)hold->deadline_us, (uint64_t)scheduler->env->now_us) +
                        1);
    if (isinf(when))
        queue_remove(&scheduler->reviews, &hold->review);
    else
        queue_put(&scheduler->reviews, &hold->review, ceil(when));
}

/* Looks from `block` to the end, and returns the distance of what it found or stopped at. */
static uint64_t scan_ahead(const content_t *content, const cursor_path_t *path, uint32_t block,
                           uint32_t end, uint32_t *absent)
{
    *absent = TABLE_NONE;
    for (; block < end; block++) {
        uint64_t distance = path_distance(path, block);
        bool in_reach = distance <= path->reach || path_requires(path, block);
        if (in_reach && !block_is_absent(content->blocks[block]))
            continue;
        *absent = in_reach ? block : TABLE_NONE;
        return distance;
    }
    return PATH_NEVER;
}

static need_t find_need(const scheduler_t *scheduler, const hold_t *hold)
{
    content_t *content = hold->content;
    need_t need = {TABLE_NONE, .in_us = INFINITY};
    if (content->ready_count == content->block_count)
        return need;
    if (!hold->is_cursor) {
        need.block = content_first_absent(content);
        return need;
    }
    const cursor_path_t *path = &need.path;
    need.path = pacing_path(scheduler, hold);
    if (path->window[0] == TABLE_NONE)
        return need;
    uint64_t distance =
        scan_ahead(content, path, path->window[0], content->block_count, &need.block);
    if (path->loop_end) {
        uint32_t wrapped;
        uint64_t around = scan_ahead(content, path, block_at(path->layout, path->loop_start),
                                     path->window[0], &wrapped);
        bool past_loop =
            need.block == TABLE_NONE || block_start(path->layout, need.block) >= path->loop_end;
        if (wrapped != TABLE_NONE ? past_loop : need.block == TABLE_NONE && around < distance) {
            need.block = wrapped;
            distance = around;
        }
    }
    if (distance != PATH_NEVER)
        need.in_us = (double)distance / path->bytes_per_us;
    return need;
}

static void review_admitted(scheduler_t *scheduler, hold_t *hold)
{
    need_t need = find_need(scheduler, hold);
    bool lacks = need.block != TABLE_NONE;
    double spare_us = need.in_us - need.path.horizon_us;
    if (lacks && jobs_can_continue(scheduler, hold->content, need.block)) {
        queue_put(&scheduler->demands, &hold->demand, -1); /* before any deadline */
        review_in(scheduler, hold, INFINITY);
    } else if (lacks &&
               (!hold->is_cursor || spare_us <= 0 || path_requires(&need.path, need.block))) {
        double start = (double)(hold->waiting ? hold->deadline_us : scheduler->env->now_us);
        queue_put(&scheduler->demands, &hold->demand, start + (hold->is_cursor ? need.in_us : 0));
        review_in(scheduler, hold, INFINITY);
    } else {
        queue_remove(&scheduler->demands, &hold->demand);
        review_in(scheduler, hold,
                  isinf(need.in_us) ? INFINITY : fmin(fmax(spare_us, RETRY_US), LONGEST_REVIEW_US));
    }
}

void demand_run_reviews(scheduler_t *scheduler, unsigned *allowance)
{
    for (; *allowance && queue_first_key(&scheduler->reviews) <= (double)scheduler->env->now_us;
         --*allowance) {
        hold_t *hold = CONTAINER_OF(queue_first(&scheduler->reviews), hold_t, review);
        hold_check_deadline(scheduler, hold);
        if (hold->state == HOLD_ADMITTED) {
            review_admitted(scheduler, hold);
            continue;
        }
        if (hold->state == HOLD_UNOPENED && !hold->asset->opening)
            queue_put(&scheduler->demands, &hold->demand, (double)hold->deadline_us);
        review_in(scheduler, hold, INFINITY);
    }
}

static double worth_to_cursor(const scheduler_t *scheduler, const void *user, uint32_t block)
{
    const need_t *need = user;
    const cursor_path_t *path = &need->path;
    if (path_requires(path, block))
        return WORTH_REQUIRED;
    uint64_t distance = path_distance(path, block);
    if (distance > path->reach)
        return RUN_ENDS;
    if (need->free_room_only)
        return 0;
    /* Less than it will be worth once loaded, so that two cursors never trade blocks. */
    return eviction_worth_ahead(scheduler->storage, path, distance) / 2;
}

/* A cursor can start on its first block, so a first read is kept short enough to be on time. */
static uint64_t longest_read(const scheduler_t *scheduler, const hold_t *hold)
{
    double spare_us =
        (double)(hold->deadline_us - scheduler->env->now_us) - scheduler->speed.seek_us;
    if (!hold->is_cursor || !hold->waiting || spare_us <= 0)
        return UINT64_MAX;
    return (uint64_t)(spare_us / 2 / scheduler->speed.us_per_byte);
}

static void serve_admitted(scheduler_t *scheduler, hold_t *hold)
{
    need_t need = find_need(scheduler, hold);
    /* A try that fails may still evict, so cursors that stand still would reload for ever. */
    need.free_room_only = hold->no_room_at == need.path.position + 1;
    run_t run = {.content = hold->content,
                 .first_block = need.block,
                 .worth = hold->is_cursor ? worth_to_cursor : NULL,
                 .user = &need,
                 .longest_bytes = longest_read(scheduler, hold)};
    memory_mark_t mark = memory_mark();
    if (need.block == TABLE_NONE || jobs_start_read(scheduler, &run)) {
        hold_review_soon(scheduler, hold);
    } else if (memory_failed_since(mark) &&
               (!hold->is_cursor || need.block == need.path.window[0])) {
        /* A cursor that still has something to play tries again instead. */
        hold_refuse(scheduler, hold, STREAMD_ERROR_NO_MEMORY);
    } else if (!hold->is_cursor && scheduler->storage->pinned && !scheduler->queued_us &&
               !scheduler->storage->moving && scheduler->env->now_us > hold->deadline_us) {
        hold_refuse(scheduler, hold, STREAMD_ERROR_NO_ROOM);
    } else if (scheduler->storage->moving) {
        review_in(scheduler, hold, 1);
    } else {
        hold->no_room_at = need.path.position + 1;
        review_in(scheduler, hold, hold->is_cursor ? fmax(need.in_us / 4, RETRY_US) : RETRY_US);
    }
}

void demand_serve_first(scheduler_t *scheduler)
{
    hold_t *hold = CONTAINER_OF(queue_first(&scheduler->demands), hold_t, demand);
    queue_remove(&scheduler->demands, &hold->demand);
    if (hold->state == HOLD_ADMITTED) {
        serve_admitted(scheduler, hold);
    } else if (!hold->asset->opening) {
        memory_mark_t mark = memory_mark();
        if (jobs_start_open(scheduler, hold->asset, hold_request(hold), false, NULL))
            return;
        if (memory_failed_since(mark))
            hold_refuse(scheduler, hold, STREAMD_ERROR_NO_MEMORY);
        else
            review_in(scheduler, hold, RETRY_US);
    }
}

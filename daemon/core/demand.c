#include "daemon/core/demand.h"

#include "daemon/core/course.h"
#include "daemon/core/holds.h"
#include "daemon/core/residency.h"
#include "daemon/core/scheduler.h"

#define RETRY_US 2000
/* A cursor that reads faster than it said is still caught within this time. */
#define LONGEST_REVIEW_US 250000.0

/* The first block that a hold lacks. */
typedef struct need {
    uint32_t block; /* TABLE_NONE if there is none within reach */
    double in_us;   /* for a cursor, when it gets there, or to the end of its reach */
    course_t course;
} need_t;

void demand_review(core_t *core, hold_t *hold)
{
    queue_put(&core->reviews, &hold->review, (double)core->now_us);
}

void demand_review_all(core_t *core, content_t *content)
{
    hold_t *hold;
    LIST_FOREACH (hold, &content->holds, link)
        demand_review(core, hold);
}

static void review_in(core_t *core, hold_t *hold, double us)
{
    double when = (double)core->now_us + us;
    if (hold->waiting && !hold->late)
        when = fmin(when, (double)max_u64((uint64_t)hold->deadline_us, (uint64_t)core->now_us) + 1);
    if (isinf(when))
        queue_remove(&core->reviews, &hold->review);
    else
        queue_put(&core->reviews, &hold->review, ceil(when));
}

/* Looks from `block` to the end, and returns the distance of what it found or stopped at. */
static uint64_t scan_ahead(const content_t *content, const course_t *course, uint32_t block,
                           uint32_t end, uint32_t *absent)
{
    *absent = TABLE_NONE;
    for (; block < end; block++) {
        uint64_t distance = course_distance(course, block);
        bool in_reach = distance <= course->reach || course_requires(course, block);
        if (in_reach && !block_is_absent(content->blocks[block]))
            continue;
        *absent = in_reach ? block : TABLE_NONE;
        return distance;
    }
    return COURSE_NEVER;
}

static need_t find_need(const core_t *core, const hold_t *hold)
{
    content_t *content = hold->content;
    need_t need = {TABLE_NONE, INFINITY, {0}};
    if (content->ready_count == content->block_count)
        return need;
    if (!hold->is_cursor) {
        need.block = scheduler_first_absent(content);
        return need;
    }
    const course_t *course = &need.course;
    need.course = course_of(core, hold);
    if (course->window[0] == TABLE_NONE)
        return need;
    uint64_t distance =
        scan_ahead(content, course, course->window[0], content->block_count, &need.block);
    if (course->loop_end) {
        uint32_t wrapped;
        uint64_t around = scan_ahead(content, course, block_at(course->facts, course->loop_start),
                                     course->window[0], &wrapped);
        bool past_loop =
            need.block == TABLE_NONE || block_start(course->facts, need.block) >= course->loop_end;
        if (wrapped != TABLE_NONE ? past_loop : need.block == TABLE_NONE && around < distance) {
            need.block = wrapped;
            distance = around;
        }
    }
    if (distance != COURSE_NEVER)
        need.in_us = (double)distance / course->bytes_per_us;
    return need;
}

static void review_admitted(core_t *core, hold_t *hold)
{
    need_t need = find_need(core, hold);
    bool lacks = need.block != TABLE_NONE;
    double spare_us = need.in_us - need.course.horizon_us;
    if (lacks && (!hold->is_cursor || spare_us <= 0 || course_requires(&need.course, need.block))) {
        double start = (double)(hold->waiting ? hold->deadline_us : core->now_us);
        queue_put(&core->demands, &hold->demand, start + (hold->is_cursor ? need.in_us : 0));
        review_in(core, hold, INFINITY);
    } else {
        queue_remove(&core->demands, &hold->demand);
        review_in(core, hold,
                  isinf(need.in_us) ? INFINITY : fmin(fmax(spare_us, RETRY_US), LONGEST_REVIEW_US));
    }
}

void demand_run_reviews(core_t *core)
{
    while (queue_first_key(&core->reviews) <= (double)core->now_us) {
        hold_t *hold = CONTAINER_OF(queue_first(&core->reviews), hold_t, review);
        hold_judge(core, hold);
        if (hold->state == HOLD_ADMITTED) {
            review_admitted(core, hold);
            continue;
        }
        if (hold->state == HOLD_UNOPENED && !hold->asset->opening)
            queue_put(&core->demands, &hold->demand, (double)hold->deadline_us);
        review_in(core, hold, INFINITY);
    }
}

static double worth_to_cursor(const core_t *core, const void *user, uint32_t block)
{
    const course_t *course = user;
    if (course_requires(course, block))
        return WORTH_REQUIRED;
    uint64_t distance = course_distance(course, block);
    if (distance > course->reach)
        return RUN_ENDS;
    /* Less than it will be worth once loaded, so that two cursors never trade blocks. */
    return residency_worth_ahead(core, (double)distance / course->bytes_per_us) / 2;
}

/* A cursor can start on its first block, so a first read is kept short enough to be on time. */
static uint64_t longest_read(const core_t *core, const hold_t *hold)
{
    double spare_us = (double)(hold->deadline_us - core->now_us) - core->speed.seek_us;
    if (!hold->is_cursor || !hold->waiting || spare_us <= 0)
        return UINT64_MAX;
    return (uint64_t)(spare_us / 2 / core->speed.us_per_byte);
}

static void serve_admitted(core_t *core, hold_t *hold)
{
    need_t need = find_need(core, hold);
    run_t run = {.content = hold->content,
                 .first_block = need.block,
                 .worth = hold->is_cursor ? worth_to_cursor : NULL,
                 .user = &need.course,
                 .longest_bytes = longest_read(core, hold)};
    if (need.block == TABLE_NONE || scheduler_start_read(core, &run)) {
        demand_review(core, hold);
    } else if (!hold->is_cursor && core->pinned_count && !core->queued_us && !core->moving &&
               core->now_us > hold->deadline_us) {
        hold_refuse(core, hold, STREAMD_ERROR_NO_ROOM);
    } else if (core->moving) {
        review_in(core, hold, 1);
    } else {
        review_in(core, hold, hold->is_cursor ? fmax(need.in_us / 4, RETRY_US) : RETRY_US);
    }
}

void demand_serve_first(core_t *core)
{
    hold_t *hold = CONTAINER_OF(queue_first(&core->demands), hold_t, demand);
    queue_remove(&core->demands, &hold->demand);
    if (hold->state == HOLD_ADMITTED) {
        serve_admitted(core, hold);
    } else if (!hold->asset->opening) {
        if (!scheduler_start_open(core, hold->asset, hold->kind, false))
            review_in(core, hold, RETRY_US);
    }
}

#include "daemon/core/course.h"

#define REACH_BYTES (256U << 10)
#define UNPACED_REACH_BYTES (8U << 20)
#define HORIZON_LOADS 12
#define SHORTEST_HORIZON_US 100000.0

static void set_pace(const core_t *core, const core_cursor_t *cursor, course_t *course)
{
    double rate = course->facts->sample_rate * (double)frame_bytes(course->facts) * 1e-6;
    course->horizon_us = fmax(HORIZON_LOADS * speed_load_us(&core->speed), SHORTEST_HORIZON_US);
    if (cursor->unpaced || rate <= 0) {
        course->reach = min_u64(UNPACED_REACH_BYTES, core->budget / 8);
        course->bytes_per_us = (double)course->reach / (2 * course->horizon_us);
        return;
    }
    course->bytes_per_us = rate * cursor->speed;
    /* With room to spare, a longer lead rides out a busy machine as well as a busy device. */
    uint64_t reach = max_u64(REACH_BYTES, min_u64(core->budget / 64, 4 * REACH_BYTES));
    double spare_lead = (double)min_u64(reach / 2, core->budget / 64) / course->bytes_per_us;
    course->horizon_us = fmax(course->horizon_us, fmin(spare_lead, 2e6));
    course->reach = max_u64(reach, (uint64_t)(2 * course->horizon_us * course->bytes_per_us));
}

course_t course_of(const core_t *core, const hold_t *cursor)
{
    core_cursor_t now;
    core->host.read_cursor(core->host.user, cursor->token, &now);
    const entry_facts_t *facts = &cursor->content->facts;
    uint64_t size = frame_bytes(facts);
    course_t course = {facts, min_u64(now.frame, facts->bytes / size) * size,
                       .window = {TABLE_NONE, TABLE_NONE}};
    if (now.loop && loop_resolve(facts, &now.loop_start, &now.loop_end) &&
        course.position <= now.loop_end * size) {
        course.loop_start = now.loop_start * size;
        course.loop_end = now.loop_end * size;
        if (course.position == course.loop_end)
            course.position = course.loop_start;
    }
    set_pace(core, &now, &course);
    if (course.position < facts->bytes) {
        course.window[0] = block_at(facts, course.position);
        course.window[1] = course_next_block(&course, course.window[0]);
    }
    return course;
}

uint32_t course_next_block(const course_t *course, uint32_t block)
{
    uint64_t end = block_end(course->facts, block);
    if (course->loop_end && end >= course->loop_end)
        return block_at(course->facts, course->loop_start);
    return end < course->facts->bytes ? block + 1 : TABLE_NONE;
}

uint64_t course_distance(const course_t *course, uint32_t block)
{
    uint64_t start = block_start(course->facts, block);
    uint64_t end = block_end(course->facts, block);
    if (end > course->position)
        return start > course->position ? start - course->position : 0;
    if (!course->loop_end || end <= course->loop_start)
        return COURSE_NEVER;
    return course->loop_end - course->position + max_u64(start, course->loop_start) -
           course->loop_start;
}

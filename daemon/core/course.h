/* Where a cursor is going, in bytes of its content: which blocks it will need, and how soon. */
#ifndef STREAMD_CORE_COURSE_H
#define STREAMD_CORE_COURSE_H

#include "daemon/core/model.h"

#define COURSE_NEVER UINT64_MAX

typedef struct course {
    const entry_facts_t *facts;
    uint64_t position;
    uint64_t loop_start;
    uint64_t loop_end; /* zero if it does not loop */
    double bytes_per_us;
    uint64_t reach;    /* how far ahead one refill goes */
    double horizon_us; /* how long before it is needed a block is asked for */
    /* Its window, which is never evicted: the block that it is in and the next. Either may be
     * TABLE_NONE. */
    uint32_t window[2];
} course_t;

/* Asks the host where an admitted cursor is now. */
course_t course_of(const core_t *core, const hold_t *cursor);

/* The block played after `block`, or TABLE_NONE. */
uint32_t course_next_block(const course_t *course, uint32_t block);

/* The bytes to play before `block` is needed, or COURSE_NEVER. A loop may be ended at any moment,
 * so what lies after it counts as ahead too. */
uint64_t course_distance(const course_t *course, uint32_t block);

static inline bool course_requires(const course_t *course, uint32_t block)
{
    return block == course->window[0] || block == course->window[1];
}

#endif

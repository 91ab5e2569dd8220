/* A cursor's path through its content, in logical bytes: which blocks it needs, and how soon. */
#ifndef STREAMD_CORE_PATH_H
#define STREAMD_CORE_PATH_H

#include "daemon/core/types/host.h"
#include "schema/table.h"

#define PATH_NEVER UINT64_MAX

typedef struct cursor_path {
    const layout_t *layout;
    uint64_t position;
    uint64_t loop_start;
    uint64_t loop_end; /* zero if it does not loop */
    /* Never evicted: the block that it is in and the next. Either may be TABLE_NONE. */
    uint32_t window[2];
    /* The scheduler sets the rest. */
    double bytes_per_us;
    uint64_t reach;      /* how far ahead one refill goes */
    double horizon_us;   /* how long before it is needed a block is asked for */
    double refill_bytes; /* the least that a read for it takes, in stored bytes; may be zero */
} cursor_path_t;

cursor_path_t path_of(const layout_t *layout, const asset_format_t *format, core_cursor_t cursor);

/* The bytes to play before `block` is needed, or PATH_NEVER. A loop may be ended at any moment, so
 * what lies after it counts as ahead too. */
uint64_t path_distance(const cursor_path_t *path, uint32_t block);

static inline bool path_requires(const cursor_path_t *path, uint32_t block)
{
    return block == path->window[0] || block == path->window[1];
}

#endif

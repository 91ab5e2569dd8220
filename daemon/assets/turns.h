/* Lets a few threads decode at once, which bounds the memory and descriptors that decoding takes.
 * If those threads are stuck, as on a dead disk, another is let in. Any thread. */
#ifndef STREAMD_ASSETS_TURNS_H
#define STREAMD_ASSETS_TURNS_H

#include <uv.h>

#define TURNS_AT_ONCE 3

typedef struct turns {
    uv_mutex_t lock;
    uv_cond_t changed;
    unsigned running;
    uint64_t asked, begun; /* turns begin in the order in which they were asked for */
    int64_t last_begun_us;
} turns_t;

/* `turns` starts zeroed. */
void turns_init(turns_t *turns);
void turns_finish(turns_t *turns);

/* Blocks. */
void turn_begin(turns_t *turns);
void turn_end(turns_t *turns);

#endif

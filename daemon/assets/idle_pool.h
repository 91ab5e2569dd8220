/* Slots for things that are costly to open, kept between calls in case they are wanted again. An
 * item is used by the one thread that took it. Nothing here takes a lock, so a thread that stalls
 * with an item keeps only that item from the others. Owners need not clear up: an item that nobody
 * asks for is pushed out by newer ones, or trimmed. */
#ifndef STREAMD_ASSETS_IDLE_POOL_H
#define STREAMD_ASSETS_IDLE_POOL_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The first member of every item; zeroed in a new one. */
typedef struct idle_item {
    struct idle_slot *slot;
    size_t bytes; /* what it counts for against the pool's limit */
} idle_item_t;

typedef struct idle_pool {
    struct idle_slot *slots;
    size_t slot_count;
    size_t max_bytes; /* of the idle items together, unless there is only one */
    _Atomic size_t bytes;
    void (*destroy)(void *item);
} idle_pool_t;

/* If memory runs out, the pool has no slots and keeps nothing. */
void idle_pool_init(idle_pool_t *pool, size_t slot_count, size_t max_bytes,
                    void (*destroy)(void *item));
void idle_pool_finish(idle_pool_t *pool);

/* NULL if no idle item has the tag, which is neither zero nor all ones. Never blocks. */
void *idle_pool_take(idle_pool_t *pool, uint64_t tag);

/* Nothing pushes the item out for the next `keep_us`. It displaces the oldest items if it must, or
 * is destroyed if none can go. Putting back a taken item of no bytes never blocks. */
void idle_pool_put(idle_pool_t *pool, void *item, uint64_t tag, int64_t keep_us);

/* Destroys an item, whether taken or new. */
void idle_pool_discard(idle_pool_t *pool, void *item);

/* Destroys the idle items that were not kept beyond `before_us`. True if any item remains. */
bool idle_pool_trim(idle_pool_t *pool, int64_t before_us);

#endif

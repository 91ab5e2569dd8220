/* A few slots for things that are costly to open, kept between calls in case they are wanted again.
 * An item is used by the one thread that took it. Nothing here takes a lock, so a thread that
 * stalls with an item keeps only that item from the others. Owners need not clear up: an item that
 * nobody asks for is pushed out by newer ones, or trimmed. */
#ifndef STREAMD_ASSETS_IDLE_POOL_H
#define STREAMD_ASSETS_IDLE_POOL_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define IDLE_POOL_SLOTS 32

/* The first member of every item; zeroed in a new one. */
typedef struct idle_item {
    struct idle_slot *slot;
} idle_item_t;

typedef struct idle_slot {
    _Atomic uint64_t tag; /* zero if empty */
    _Atomic int64_t kept_until_us;
    idle_item_t *item;
} idle_slot_t;

/* Zero it and set `destroy`. */
typedef struct idle_pool {
    void (*destroy)(void *item);
    idle_slot_t slots[IDLE_POOL_SLOTS];
} idle_pool_t;

/* NULL if no idle item has the tag, which is neither zero nor all ones. Never blocks. */
void *idle_pool_take(idle_pool_t *pool, uint64_t tag);

/* Nothing pushes the item out for the next `keep_us`. Putting back an item that was taken never
 * blocks; a new one displaces the oldest, or is destroyed if none can go. */
void idle_pool_put(idle_pool_t *pool, void *item, uint64_t tag, int64_t keep_us);

/* Destroys an item, whether taken or new. */
void idle_pool_discard(idle_pool_t *pool, void *item);

/* Destroys the idle items that were not kept beyond `before_us`. True if any item remains. */
bool idle_pool_trim(idle_pool_t *pool, int64_t before_us);

#endif

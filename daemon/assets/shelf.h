/* A few slots for things that are costly to open, kept between calls in case they are wanted again.
 * An item is used by the one thread that took it. Nothing here takes a lock, so a thread that
 * stalls with an item keeps only that item from the others. Owners need not clear up: an item that
 * nobody asks for is pushed out by newer ones, or trimmed. */
#ifndef STREAMD_ASSETS_SHELF_H
#define STREAMD_ASSETS_SHELF_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define SHELF_SLOTS 32

/* The first member of every item; zeroed in a new one. */
typedef struct shelved {
    struct shelf_slot *slot;
} shelved_t;

typedef struct shelf_slot {
    _Atomic uint64_t tag; /* zero if empty */
    _Atomic int64_t kept_until_us;
    shelved_t *item;
} shelf_slot_t;

/* Zero it and set `destroy`. */
typedef struct shelf {
    void (*destroy)(void *item);
    shelf_slot_t slots[SHELF_SLOTS];
} shelf_t;

/* NULL if no idle item has the tag, which is neither zero nor all ones. Never blocks. */
void *shelf_take(shelf_t *shelf, uint64_t tag);

/* Nothing pushes the item out for the next `keep_us`. Putting back an item that was taken never
 * blocks; a new one displaces the oldest, or is destroyed if none can go. */
void shelf_put(shelf_t *shelf, void *item, uint64_t tag, int64_t keep_us);

/* Destroys an item, whether taken or new. */
void shelf_discard(shelf_t *shelf, void *item);

/* Destroys the idle items that were not kept beyond `before_us`. True if any item remains. */
bool shelf_trim(shelf_t *shelf, int64_t before_us);

#endif

#include "daemon/assets/idle_pool.h"

#include "base/clock.h"
#include "base/memory.h"

#include <stdlib.h>

#define EMPTY 0
#define TAKEN UINT64_MAX

typedef struct idle_slot {
    _Atomic uint64_t tag;
    _Atomic int64_t kept_until_us;
    idle_item_t *item;
} slot_t;

void idle_pool_init(idle_pool_t *pool, size_t slot_count, size_t max_bytes,
                    void (*destroy)(void *item))
{
    slot_t *slots = NEW_ARRAY(slot_t, slot_count);
    *pool = (idle_pool_t){slots, slots ? slot_count : 0, max_bytes, 0, destroy};
}

void idle_pool_finish(idle_pool_t *pool)
{
    idle_pool_trim(pool, INT64_MAX);
    memory_free(pool->slots);
}

static bool slot_claim(idle_pool_t *pool, slot_t *slot, uint64_t tag)
{
    if (tag == TAKEN || !atomic_compare_exchange_strong(&slot->tag, &tag, TAKEN))
        return false;
    if (slot->item)
        pool->bytes -= slot->item->bytes;
    return true;
}

static void slot_release(slot_t *slot, idle_item_t *item, uint64_t tag, int64_t kept_until_us)
{
    slot->item = item;
    atomic_store_explicit(&slot->kept_until_us, kept_until_us, memory_order_relaxed);
    atomic_store_explicit(&slot->tag, tag, memory_order_release);
}

void *idle_pool_take(idle_pool_t *pool, uint64_t tag)
{
    for (slot_t *slot = pool->slots; slot < pool->slots + pool->slot_count; slot++)
        if (slot->tag == tag && slot_claim(pool, slot, tag))
            return slot->item;
    return NULL;
}

static slot_t *claim_oldest(idle_pool_t *pool, int64_t now_us, bool or_empty)
{
    for (;;) {
        slot_t *oldest = NULL;
        uint64_t oldest_tag = EMPTY;
        int64_t oldest_us = now_us + 1;
        for (slot_t *slot = pool->slots; slot < pool->slots + pool->slot_count; slot++) {
            uint64_t tag = slot->tag;
            int64_t kept_until_us = slot->kept_until_us;
            if (tag != TAKEN && (tag != EMPTY || or_empty) && kept_until_us < oldest_us) {
                oldest = slot;
                oldest_tag = tag;
                oldest_us = kept_until_us;
            }
        }
        if (!oldest || slot_claim(pool, oldest, oldest_tag))
            return oldest;
    }
}

/* Adds to the pool's bytes, if room can be made for them. */
static bool reserve(idle_pool_t *pool, size_t bytes, int64_t now_us)
{
    for (size_t others = pool->bytes; bytes;) {
        if (others && others + bytes > pool->max_bytes) {
            const slot_t *oldest = claim_oldest(pool, now_us, false);
            if (!oldest)
                return false;
            idle_pool_discard(pool, oldest->item);
            others = pool->bytes;
        } else if (atomic_compare_exchange_weak(&pool->bytes, &others, others + bytes)) {
            break;
        }
    }
    return true;
}

void idle_pool_put(idle_pool_t *pool, void *item, uint64_t tag, int64_t keep_us)
{
    idle_item_t *idle = item;
    int64_t now_us = clock_now_us();
    if (!idle->slot && (idle->slot = claim_oldest(pool, now_us, true)) && idle->slot->item)
        pool->destroy(idle->slot->item);
    if (idle->slot && reserve(pool, idle->bytes, now_us))
        slot_release(idle->slot, idle, tag, now_us + keep_us);
    else
        idle_pool_discard(pool, item);
}

void idle_pool_discard(idle_pool_t *pool, void *item)
{
    idle_item_t *idle = item;
    if (idle->slot)
        slot_release(idle->slot, NULL, EMPTY, 0);
    pool->destroy(item);
}

bool idle_pool_trim(idle_pool_t *pool, int64_t before_us)
{
    bool in_use = false;
    for (slot_t *slot = pool->slots; slot < pool->slots + pool->slot_count; slot++) {
        uint64_t tag = slot->tag;
        if (tag == EMPTY)
            continue;
        if (slot->kept_until_us <= before_us && slot_claim(pool, slot, tag))
            idle_pool_discard(pool, slot->item);
        else
            in_use = true;
    }
    return in_use;
}

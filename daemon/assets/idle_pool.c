#include "daemon/assets/idle_pool.h"

#include "base/clock.h"

#define EMPTY 0
#define TAKEN UINT64_MAX

static bool slot_claim(idle_slot_t *slot, uint64_t tag)
{
    return tag != TAKEN && atomic_compare_exchange_strong(&slot->tag, &tag, TAKEN);
}

static void slot_release(idle_slot_t *slot, idle_item_t *item, uint64_t tag, int64_t kept_until_us)
{
    slot->item = item;
    atomic_store_explicit(&slot->kept_until_us, kept_until_us, memory_order_relaxed);
    atomic_store_explicit(&slot->tag, tag, memory_order_release);
}

void *idle_pool_take(idle_pool_t *pool, uint64_t tag)
{
    for (idle_slot_t *slot = pool->slots; slot < pool->slots + IDLE_POOL_SLOTS; slot++)
        if (slot->tag == tag && slot_claim(slot, tag))
            return slot->item;
    return NULL;
}

static idle_slot_t *claim_oldest(idle_pool_t *pool, int64_t now_us)
{
    for (;;) {
        idle_slot_t *oldest = NULL;
        uint64_t oldest_tag = EMPTY;
        int64_t oldest_us = now_us + 1;
        for (idle_slot_t *slot = pool->slots; slot < pool->slots + IDLE_POOL_SLOTS; slot++) {
            uint64_t tag = slot->tag;
            int64_t kept_until_us = slot->kept_until_us;
            if (tag != TAKEN && kept_until_us < oldest_us) {
                oldest = slot;
                oldest_tag = tag;
                oldest_us = kept_until_us;
            }
        }
        if (!oldest || slot_claim(oldest, oldest_tag))
            return oldest;
    }
}

void idle_pool_put(idle_pool_t *pool, void *item, uint64_t tag, int64_t keep_us)
{
    idle_item_t *idle = item, *displaced = NULL;
    int64_t now_us = clock_now_us();
    if (!idle->slot) {
        idle->slot = claim_oldest(pool, now_us);
        displaced = idle->slot ? idle->slot->item : idle;
    }
    if (idle->slot)
        slot_release(idle->slot, idle, tag, now_us + keep_us);
    if (displaced)
        pool->destroy(displaced);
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
    for (idle_slot_t *slot = pool->slots; slot < pool->slots + IDLE_POOL_SLOTS; slot++) {
        uint64_t tag = slot->tag;
        if (tag == EMPTY)
            continue;
        if (slot->kept_until_us <= before_us && slot_claim(slot, tag))
            idle_pool_discard(pool, slot->item);
        else
            in_use = true;
    }
    return in_use;
}

#include "daemon/assets/shelf.h"

#include "base/clock.h"

#define EMPTY 0
#define TAKEN UINT64_MAX

static bool slot_claim(shelf_slot_t *slot, uint64_t tag)
{
    return tag != TAKEN && atomic_compare_exchange_strong(&slot->tag, &tag, TAKEN);
}

static void slot_release(shelf_slot_t *slot, shelved_t *item, uint64_t tag, int64_t kept_until_us)
{
    slot->item = item;
    atomic_store_explicit(&slot->kept_until_us, kept_until_us, memory_order_relaxed);
    atomic_store_explicit(&slot->tag, tag, memory_order_release);
}

void *shelf_take(shelf_t *shelf, uint64_t tag)
{
    for (shelf_slot_t *slot = shelf->slots; slot < shelf->slots + SHELF_SLOTS; slot++)
        if (slot->tag == tag && slot_claim(slot, tag))
            return slot->item;
    return NULL;
}

static shelf_slot_t *claim_oldest(shelf_t *shelf, int64_t now_us)
{
    for (;;) {
        shelf_slot_t *oldest = NULL;
        uint64_t oldest_tag = EMPTY;
        int64_t oldest_us = now_us + 1;
        for (shelf_slot_t *slot = shelf->slots; slot < shelf->slots + SHELF_SLOTS; slot++) {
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

void shelf_put(shelf_t *shelf, void *item, uint64_t tag, int64_t keep_us)
{
    shelved_t *shelved = item, *displaced = NULL;
    int64_t now_us = clock_now_us();
    if (!shelved->slot) {
        shelved->slot = claim_oldest(shelf, now_us);
        displaced = shelved->slot ? shelved->slot->item : shelved;
    }
    if (shelved->slot)
        slot_release(shelved->slot, shelved, tag, now_us + keep_us);
    if (displaced)
        shelf->destroy(displaced);
}

void shelf_discard(shelf_t *shelf, void *item)
{
    shelved_t *shelved = item;
    if (shelved->slot)
        slot_release(shelved->slot, NULL, EMPTY, 0);
    shelf->destroy(item);
}

bool shelf_trim(shelf_t *shelf, int64_t before_us)
{
    bool remains = false;
    for (shelf_slot_t *slot = shelf->slots; slot < shelf->slots + SHELF_SLOTS; slot++) {
        uint64_t tag = slot->tag;
        if (tag == EMPTY)
            continue;
        if (slot->kept_until_us <= before_us && slot_claim(slot, tag))
            shelf_discard(shelf, slot->item);
        else
            remains = true;
    }
    return remains;
}

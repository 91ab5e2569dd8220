/* The reading side of the table: finds entries and blocks, and copies a block out while the daemon
 * may be moving it. Nothing here waits, even for a daemon that died in the middle of a move. */
#ifndef STREAMD_CLIENT_BLOCKS_H
#define STREAMD_CLIENT_BLOCKS_H

#include "platform/shared_memory.h"
#include "schema/region.h"
#include "schema/table.h"

#include <string.h>

/* A hit takes a few tens of nanoseconds, so the shape of its code matters. */
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))

/* One daemon's table and heap, as a client has them mapped. */
typedef struct mapping {
    table_t table;
    shared_memory_t heap;
    shared_memory_t table_memory;
    size_t populated_bytes; /* of the heap, like `blanked_bytes` */
    size_t blanked_bytes;
} mapping_t;

/* A consistent copy of a slot's current place. */
typedef struct place {
    uint64_t version;
    const uint8_t *from;
    const uint8_t *to;
    uint32_t done;
    uint32_t bytes;
} place_t;

/* Copies an entry's facts, and returns the state that they go with: zero if it is free. */
static inline uint64_t entry_read(const table_entry_t *entry, entry_facts_t *facts)
{
    uint64_t state = atomic_load(&entry->state);
    *facts = entry->facts;
    atomic_thread_fence(memory_order_acquire);
    return PEEK(entry->state) >> 32 == state >> 32 ? state : 0;
}

static inline bool slot_is_owned_by(const table_slot_t *slot, uint64_t owner)
{
    uint64_t version = atomic_load_explicit(&slot->version, memory_order_acquire);
    return PEEK(slot->places[version & 1].owner) == owner;
}

typedef bool item_test_t(const table_t *table, uint32_t item, uint64_t key);

static inline bool entry_has_id(const table_t *table, uint32_t entry, uint64_t id)
{
    return table->entries[entry].facts.id == id;
}

static inline bool slot_has_owner(const table_t *table, uint32_t slot, uint64_t owner)
{
    return slot_is_owned_by(&table->slots[slot], owner);
}

static ALWAYS_INLINE uint32_t cells_find(const table_t *table, index_cell_t *cells, uint32_t mask,
                                         uint64_t key, item_test_t *has_key)
{
    uint32_t at = index_hash(key);
    for (uint32_t probes = 0; probes <= mask; probes++, at++) {
        uint32_t cell = atomic_load(&cells[at & mask]);
        uint32_t item = cell & CELL_ITEM_MASK;
        if (item && has_key(table, item - 1, key))
            return item - 1;
        if (cell < CELL_ONE_PASS)
            break;
    }
    return TABLE_NONE;
}

static ALWAYS_INLINE uint32_t index_find(const table_t *table, const table_index_t *index,
                                         uint64_t key, item_test_t *has_key)
{
    if (index->small) {
        uint32_t item = cells_find(table, index->small, SMALL_INDEX_CELLS - 1, key, has_key);
        /* Even reading a page of shared memory would make it resident. */
        if (item != TABLE_NONE || !atomic_load(&table->header->full_index_in_use))
            return item;
    }
    return cells_find(table, index->full, table->index_mask, key, has_key);
}

/* The number of the current entry with this entry_id(), or TABLE_NONE. */
static inline uint32_t entry_find(const table_t *table, uint64_t id)
{
    return index_find(table, &table->entry_index, id, entry_has_id);
}

/* The block's slot, or NULL if it is not resident. `hint` remembers where it was. */
static ALWAYS_INLINE const table_slot_t *slot_find(const table_t *table, uint64_t owner,
                                                   _Atomic uint32_t *hint)
{
    uint32_t hinted = PEEK(*hint);
    if (hinted < table->slot_count && slot_is_owned_by(&table->slots[hinted], owner))
        return &table->slots[hinted];
    /* Blocks that were loaded together mostly have slots in a row, which spares a cache miss. */
    if (++hinted < table->slot_count && slot_is_owned_by(&table->slots[hinted], owner)) {
        POKE(*hint, hinted);
        __builtin_prefetch(&table->slots[hinted + 1]);
        return &table->slots[hinted];
    }
    uint32_t number = index_find(table, &table->slot_index, owner, slot_has_owner);
    if (number == TABLE_NONE)
        return NULL;
    POKE(*hint, number);
    return &table->slots[number];
}

/* False if the slot is no longer the owner's. */
static ALWAYS_INLINE bool place_read(const mapping_t *mapping, const table_slot_t *slot,
                                     uint64_t owner, place_t *place)
{
    const uint8_t *heap = mapping->heap.bytes;
    for (;;) {
        place->version = atomic_load_explicit(&slot->version, memory_order_acquire);
        const table_place_t *current = &slot->places[place->version & 1];
        bool owned = PEEK(current->owner) == owner;
        place->from = heap + (size_t)PEEK(current->from) * HEAP_UNIT;
        place->to = heap + (size_t)PEEK(current->to) * HEAP_UNIT;
        place->bytes = PEEK(current->bytes);
        place->done = PEEK(current->done);
        atomic_thread_fence(memory_order_acquire);
        if (PEEK(slot->version) == place->version)
            return owned;
    }
}

/* Of the wanted bytes [start, end), copies those that a move passes between two values of `done`.
 */
static inline void copy_stretch(const place_t *place, const uint8_t *source, uint32_t after,
                                uint32_t until, uint32_t start, uint32_t end, uint8_t *out)
{
    if (until > place->bytes || until <= after)
        return; /* the place was recycled, which the version will show */
    bool upward = place->to > place->from;
    uint32_t low = upward ? place->bytes - until : after;
    uint32_t high = upward ? place->bytes - after : until;
    low = low > start ? low : start;
    high = high < end ? high : end;
    if (low < high)
        memcpy(out + (low - start), source + low, high - low);
}

static NEVER_INLINE __attribute__((unused)) void
copy_moving(const table_slot_t *slot, place_t place, uint32_t start, uint32_t end, uint8_t *out)
{
    copy_stretch(&place, place.from, place.done, place.bytes, start, end, out);
    atomic_thread_fence(memory_order_acquire);
    /* Whatever the move has passed by now may have been overwritten at the source. */
    uint32_t done =
        atomic_load_explicit(&slot->places[place.version & 1].done, memory_order_acquire);
    copy_stretch(&place, place.to, 0, done, start, end, out);
}

/* Copies bytes [start, end) of a block. False if it was evicted first. */
static ALWAYS_INLINE bool block_copy(const mapping_t *mapping, const table_slot_t *slot,
                                     uint64_t owner, uint32_t start, uint32_t end, uint8_t *out)
{
    place_t place;
    do {
        if (!place_read(mapping, slot, owner, &place))
            return false;
        if (LIKELY(place.done == place.bytes))
            memcpy(out, place.to + start, end - start);
        else
            copy_moving(slot, place, start, end, out);
        atomic_thread_fence(memory_order_acquire);
    } while (PEEK(slot->version) != place.version);
    return true;
}

#endif

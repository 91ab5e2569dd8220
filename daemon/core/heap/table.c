#include "daemon/core/heap/table.h"

#include "base/memory.h"
#include "schema/region.h"

#include <stdlib.h>
#include <string.h>

#define SMALLEST_GRANULE 256
/* Up to this granule, the table grows no further than for so many slots. */
#define USUAL_GRANULE 1024
#define USUAL_SLOTS (1U << 16)
#define CELL_FULL_OF_PASSES (~CELL_ITEM_MASK)

uint64_t table_granule(uint64_t heap_bytes)
{
    uint64_t granule = SMALLEST_GRANULE;
    while (heap_bytes / granule > (granule < USUAL_GRANULE ? USUAL_SLOTS : TABLE_MAX_SLOTS))
        granule *= 2;
    return granule;
}

static size_t lay_out(uint64_t heap_bytes, table_header_t *header)
{
    header->heap_bytes = heap_bytes;
    header->slot_count = (uint32_t)(heap_bytes / table_granule(heap_bytes));
    /* An entry has a block, or an admitted hold with a granule set aside for it. */
    header->entry_count = 2 * header->slot_count + 1;
    for (header->index_mask = 63; header->index_mask < header->entry_count * 5 / 4;)
        header->index_mask = header->index_mask * 2 + 1;
    size_t index_bytes = (header->index_mask + 1) * sizeof(index_cell_t);
    header->features = TABLE_EXTENDED;
    header->small_indexes_offset = 128;
    header->entries_offset = 128 + 2 * SMALL_INDEX_CELLS * sizeof(index_cell_t);
    header->slots_offset = header->entries_offset + header->entry_count * sizeof(table_entry_t);
    header->entry_index_offset = header->slots_offset + header->slot_count * sizeof(table_slot_t);
    header->slot_index_offset = header->entry_index_offset + index_bytes;
    return header->slot_index_offset + index_bytes;
}

size_t table_bytes_for(uint64_t heap_bytes)
{
    return lay_out(heap_bytes, &(table_header_t){0});
}

void table_init(table_writer_t *writer, void *memory, void *heap, uint64_t heap_bytes,
                uint32_t first_serial)
{
    lay_out(heap_bytes, memory);
    *writer = (table_writer_t){table_at(memory), heap, .last_serial = first_serial};
}

void table_free(table_writer_t *writer)
{
    memory_free(writer->entries.returned);
    memory_free(writer->slots.returned);
}

bool table_reserve(number_pool_t *pool, size_t count)
{
    return RESERVE(pool->returned, pool->capacity, count);
}

static uint32_t pool_take(number_pool_t *pool, uint32_t limit)
{
    uint32_t number = pool->returned_count ? pool->returned[--pool->returned_count] : pool->next++;
    if (number >= limit)
        abort(); /* the accounting rules this out, and going on would corrupt the table */
    return number;
}

static void pool_return(number_pool_t *pool, uint32_t number)
{
    assert(pool->returned_count < pool->capacity);
    pool->returned[pool->returned_count++] = number;
}

static void cell_store(index_cell_t *cell, uint32_t value)
{
    atomic_store_explicit(cell, value, memory_order_release);
}

/* A count of passes that has filled up stays full, which only makes searches longer. */
static void count_pass(index_cell_t *cell, uint32_t change)
{
    if (PEEK(*cell) < CELL_FULL_OF_PASSES)
        cell_store(cell, PEEK(*cell) + change);
}

static void cells_add(index_cell_t *cells, uint32_t mask, uint64_t key, uint32_t item)
{
    uint32_t at = index_hash(key) & mask;
    for (; PEEK(cells[at]) & CELL_ITEM_MASK; at = (at + 1) & mask)
        count_pass(&cells[at], CELL_ONE_PASS);
    cell_store(&cells[at], PEEK(cells[at]) | (item + 1));
}

static void cells_remove(index_cell_t *cells, uint32_t mask, uint64_t key, uint32_t item)
{
    uint32_t at = index_hash(key) & mask;
    for (; (PEEK(cells[at]) & CELL_ITEM_MASK) != item + 1; at = (at + 1) & mask)
        count_pass(&cells[at], 0U - CELL_ONE_PASS);
    cell_store(&cells[at], PEEK(cells[at]) & ~CELL_ITEM_MASK);
}

typedef void cells_change_t(index_cell_t *cells, uint32_t mask, uint64_t key, uint32_t item);

static void change_index(table_writer_t *writer, const table_index_t *index, cells_change_t *change,
                         uint64_t key, uint32_t item)
{
    if (item < SMALL_INDEX_ITEMS)
        change(index->small, SMALL_INDEX_CELLS - 1, key, item);
    else if (!PEEK(writer->table.header->full_index_in_use))
        atomic_store(&writer->table.header->full_index_in_use, true);
    if (item >= SMALL_INDEX_ITEMS || writer->full_index_has_all)
        change(index->full, writer->table.index_mask, key, item);
}

static table_place_t *current_place(table_slot_t *slot)
{
    return &slot->places[PEEK(slot->version) & 1];
}

void table_fill_full_indexes(table_writer_t *writer)
{
    table_t *table = &writer->table;
    for (uint32_t i = 0; !writer->full_index_has_all && i < SMALL_INDEX_ITEMS; i++) {
        if (i < writer->entries.next && (PEEK(table->entries[i].state) & ENTRY_CURRENT))
            cells_add(table->entry_index.full, table->index_mask, table->entries[i].facts.id, i);
        uint64_t owner = i < writer->slots.next ? PEEK(current_place(&table->slots[i])->owner) : 0;
        if (owner)
            cells_add(table->slot_index.full, table->index_mask, owner, i);
    }
    writer->full_index_has_all = true;
}

uint32_t table_add_entry(table_writer_t *writer, const entry_facts_t *facts, uint32_t flags,
                         uint32_t *serial)
{
    table_t *table = &writer->table;
    uint32_t number = pool_take(&writer->entries, table->entry_count);
    writer->last_serial += writer->last_serial == UINT32_MAX ? 2 : 1;
    *serial = writer->last_serial;
    table->entries[number].facts = *facts;
    atomic_store_explicit(&table->entries[number].state,
                          (uint64_t)*serial << 32 | ENTRY_CURRENT | flags, memory_order_release);
    change_index(writer, &table->entry_index, cells_add, facts->id, number);
    return number;
}

void table_set_whole(table_writer_t *writer, uint32_t entry, bool whole)
{
    _Atomic uint64_t *state = &writer->table.entries[entry].state;
    atomic_store(state, (PEEK(*state) & ~(uint64_t)ENTRY_WHOLE) | (whole ? ENTRY_WHOLE : 0));
    atomic_thread_fence(memory_order_seq_cst);
}

void table_retire_entry(table_writer_t *writer, uint32_t entry)
{
    table_t *table = &writer->table;
    _Atomic uint64_t *state = &table->entries[entry].state;
    if (PEEK(*state) & ENTRY_CURRENT)
        change_index(writer, &table->entry_index, cells_remove, table->entries[entry].facts.id,
                     entry);
    atomic_store(state, PEEK(*state) & ~(uint64_t)ENTRY_CURRENT);
    atomic_thread_fence(memory_order_seq_cst);
}

void table_remove_entry(table_writer_t *writer, uint32_t entry)
{
    table_retire_entry(writer, entry);
    atomic_store(&writer->table.entries[entry].state, 0);
    atomic_thread_fence(memory_order_release);
    pool_return(&writer->entries, entry);
}

static void publish(table_slot_t *slot, uint64_t owner, uint32_t from, uint32_t to, uint32_t done,
                    uint32_t bytes)
{
    uint64_t version = PEEK(slot->version) + 1;
    table_place_t *place = &slot->places[version & 1];
    POKE(place->owner, owner);
    POKE(place->from, from);
    POKE(place->to, to);
    POKE(place->done, done);
    POKE(place->bytes, bytes);
    atomic_store_explicit(&slot->version, version, memory_order_release);
    /* Nothing may be overwritten before readers can see the version that explains it. */
    atomic_thread_fence(memory_order_release);
}

uint32_t table_add_block(table_writer_t *writer, uint64_t owner, uint64_t offset, uint32_t bytes)
{
    table_t *table = &writer->table;
    uint32_t number = pool_take(&writer->slots, table->slot_count);
    uint32_t at = (uint32_t)(offset / HEAP_UNIT);
    POKE(table->slots[number].claimed, 0);
    publish(&table->slots[number], owner, at, at, bytes, bytes);
    change_index(writer, &table->slot_index, cells_add, owner, number);
    return number;
}

void table_claim_block(table_writer_t *writer, uint32_t slot, bool claimed)
{
    atomic_store(&writer->table.slots[slot].claimed, claimed);
    atomic_thread_fence(memory_order_seq_cst);
}

void table_remove_block(table_writer_t *writer, uint32_t slot)
{
    table_t *table = &writer->table;
    uint64_t owner = PEEK(current_place(&table->slots[slot])->owner);
    publish(&table->slots[slot], 0, 0, 0, 0, 0);
    change_index(writer, &table->slot_index, cells_remove, owner, slot);
    pool_return(&writer->slots, slot);
}

void table_begin_move(table_writer_t *writer, uint32_t slot, uint64_t to_offset)
{
    table_slot_t *moving = &writer->table.slots[slot];
    table_place_t *place = current_place(moving);
    assert(PEEK(moving->claimed) && PEEK(place->done) == PEEK(place->bytes));
    publish(moving, PEEK(place->owner), PEEK(place->to), (uint32_t)(to_offset / HEAP_UNIT), 0,
            PEEK(place->bytes));
    atomic_store_explicit(&moving->claimed, 0, memory_order_release);
}

bool table_continue_move(table_writer_t *writer, uint32_t slot, uint64_t *allowance)
{
    table_place_t *place = current_place(&writer->table.slots[slot]);
    uint64_t from = (uint64_t)PEEK(place->from) * HEAP_UNIT;
    uint64_t to = (uint64_t)PEEK(place->to) * HEAP_UNIT;
    uint32_t bytes = PEEK(place->bytes);
    uint64_t distance = !writer->heap ? bytes : to > from ? to - from : from - to;
    uint32_t done = PEEK(place->done);
    while (done < bytes && *allowance) {
        /* No longer than the distance, a step overwrites only bytes that were published as moved.
         */
        uint64_t step = bytes - done < distance ? bytes - done : distance;
        step = step < *allowance ? step : *allowance;
        uint64_t at = to > from ? bytes - done - step : done;
        if (writer->heap)
            memcpy(writer->heap + to + at, writer->heap + from + at, step);
        done += (uint32_t)step;
        *allowance -= step;
        atomic_store_explicit(&place->done, done, memory_order_release);
        atomic_thread_fence(memory_order_release);
    }
    return done == bytes;
}

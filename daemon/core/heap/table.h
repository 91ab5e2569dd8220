/* The writing side of the shared table (schema/table.h), and the only code that moves bytes in the
 * heap. The table is consistent after every single store, so the daemon may die anywhere in here.
 */
#ifndef STREAMD_CORE_TABLE_H
#define STREAMD_CORE_TABLE_H

#include "schema/table.h"

/* Hands out small numbers, the most recently returned first, so that few pages are touched. */
typedef struct number_pool {
    uint32_t *returned;
    size_t returned_count;
    size_t capacity;
    uint32_t next;
} number_pool_t;

typedef struct table_writer {
    table_t table;
    uint8_t *heap;
    number_pool_t entries;
    number_pool_t slots;
    uint32_t last_serial;
    bool full_index_has_all;
} table_writer_t;

/* The least room that a block takes: large enough that slots can never run out. */
uint64_t table_granule(uint64_t heap_bytes);
size_t table_bytes_for(uint64_t heap_bytes);

/* `memory` is zeroed. Serials start after `first_serial`, which should differ between daemons. */
void table_init(table_writer_t *writer, void *memory, void *heap, uint64_t heap_bytes,
                uint32_t first_serial);
void table_free(table_writer_t *writer);

/* Call before adding an entry or a block, with how many of those there will then be, so that
 * removing needs no memory. False if memory runs out. */
bool table_reserve(number_pool_t *pool, size_t count);

/* From now on, a client that knows only the full indexes finds everything. */
void table_fill_full_indexes(table_writer_t *writer);

/* Publishes a current entry, and returns its number. */
uint32_t table_add_entry(table_writer_t *writer, const entry_facts_t *facts, uint32_t flags,
                         uint32_t *serial);

/* These two end with a full fence, so that a look at the holds may follow. */
void table_set_whole(table_writer_t *writer, uint32_t entry, bool whole);
void table_retire_entry(table_writer_t *writer, uint32_t entry);

void table_remove_entry(table_writer_t *writer, uint32_t entry);

/* Publishes a block that has been filled, and returns its slot. */
uint32_t table_add_block(table_writer_t *writer, uint64_t owner, uint64_t offset, uint32_t bytes);

/* Ends with a full fence, so that a look at the pins may follow. */
void table_claim_block(table_writer_t *writer, uint32_t slot, bool claimed);

/* After this, the block's bytes may be overwritten. */
void table_remove_block(table_writer_t *writer, uint32_t slot);

/* The block must be claimed and at rest; the claim ends here. */
void table_begin_move(table_writer_t *writer, uint32_t slot, uint64_t to_offset);

/* Copies on, taking what it copies from `allowance`. True once the block is at rest. */
bool table_continue_move(table_writer_t *writer, uint32_t slot, uint64_t *allowance);

#endif

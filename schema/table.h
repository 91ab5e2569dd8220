/* The shared table, version 1: where each asset's blocks lie in the heap. The daemon alone writes
 * it, and clients map it read-only. It holds offsets, never pointers. docs/architecture.md explains
 * the protocols; daemon/core/heap/table.c is the writing side and client/blocks.h the reading side.
 */
#ifndef STREAMD_SCHEMA_TABLE_H
#define STREAMD_SCHEMA_TABLE_H

#include "schema/layout.h"

#include <streamd/streamd.h>

#include <assert.h>
#include <stdatomic.h>

/* Blocks start on, and heap positions count in, this many bytes. */
#define HEAP_UNIT 64
#define TABLE_MAX_SLOTS (1U << 19)
#define TABLE_NONE UINT32_MAX

/* In `features`: the table has what release 1.0 lacks, which is variants and the small indexes. */
#define TABLE_EXTENDED 1U

typedef struct table_header {
    uint64_t heap_bytes;
    uint64_t entries_offset;
    uint64_t slots_offset;
    uint64_t entry_index_offset;
    uint64_t slot_index_offset;
    uint32_t entry_count;
    uint32_t slot_count;
    uint32_t index_mask; /* each index has index_mask + 1 cells */
    uint32_t features;
    _Atomic uint32_t full_index_in_use; /* never cleared */
    uint32_t small_indexes_offset;
    uint32_t descriptions_offset;        /* schema/descriptions.h; zero in release 1.0 */
    _Atomic uint32_t failed_allocations; /* zero in release 1.0 */
    _Atomic uint64_t budget_bytes;
    _Atomic uint64_t used_bytes;
} table_header_t;

enum {
    ENTRY_CURRENT = 1, /* the newest content of its asset: new holds may bind to it */
    ENTRY_WHOLE = 2,   /* every block is resident: a reference may be taken without asking */
    /* These stay as they were published. */
    ENTRY_COMPACT = 4,
    ENTRY_NOT_DEFAULT = 8, /* the daemon's settings choose another variant */
    ENTRY_PAGED = 16
};

/* The ID that an entry is published under. A client of release 1.0 finds only exact ones. */
static inline uint64_t entry_id(uint64_t asset, variant_t variant)
{
    return asset ^ variant * 0x9e3779b97f4a7c15U;
}

/* Constant while the serial that it was published under stays. */
typedef struct entry_facts {
    uint64_t id; /* entry_id() */
    uint64_t bytes;
    uint32_t head_bytes; /* as in layout_t, like `bytes` and `body_shift` */
    uint32_t name_check;
    uint32_t sample_rate;
    uint16_t channels;
    uint8_t kind;
    uint8_t body_shift;
    uint64_t stamp;
    uint64_t loop_start;
    uint64_t loop_end;
} entry_facts_t;

/* One generation of one asset, in one variant. */
typedef struct table_entry {
    _Atomic uint64_t state; /* serial << 32 | ENTRY_ flags; zero while free */
    entry_facts_t facts;
} table_entry_t;

/* Where a block's bytes are. `done` of them are at `to` and the rest still at `from`: the first
 * ones in a downward move, the last ones in an upward one. At rest `done` is `bytes`. */
typedef struct table_place {
    _Atomic uint64_t owner; /* block_owner(), or zero */
    _Atomic uint32_t from;
    _Atomic uint32_t to;
    _Atomic uint32_t done;
    _Atomic uint32_t bytes;
} table_place_t;

typedef struct table_slot {
    _Atomic uint64_t version; /* its low bit picks the current place */
    table_place_t places[2];
    _Atomic uint32_t claimed; /* about to be moved or evicted: it cannot be pinned */
    uint32_t reserved;
} table_slot_t;

static_assert(sizeof(table_header_t) == 88, "the layout is fixed");
static_assert(sizeof(table_entry_t) == 64 && sizeof(table_slot_t) == 64, "the layout is fixed");

/* Both indexes use linear probing. A cell holds an item's number plus one, and counts the keys that
 * probed past it. A search ends where that count is zero, so removal needs no tombstones and never
 * moves a key out from under a reader. */
typedef _Atomic uint32_t index_cell_t;
#define CELL_ITEM_MASK 0x1fffffU
#define CELL_ONE_PASS 0x200000U

/* Hashing touches most pages of an index, and the full ones are sized by the heap. So each has a
 * small one for the items numbered below this. The full one has the rest, and all of them once a
 * client of release 1.0 has come. */
#define SMALL_INDEX_ITEMS 4096U
#define SMALL_INDEX_CELLS (2 * SMALL_INDEX_ITEMS)

typedef struct table_index {
    index_cell_t *small; /* NULL unless TABLE_EXTENDED */
    index_cell_t *full;
} table_index_t;

/* The parts of a mapped table. */
typedef struct table {
    table_header_t *header;
    table_entry_t *entries;
    table_slot_t *slots;
    table_index_t entry_index; /* by entry_id(); current entries only */
    table_index_t slot_index;  /* by block_owner() */
    uint32_t index_mask;
    uint32_t entry_count;
    uint32_t slot_count;
} table_t;

static inline table_t table_at(void *memory)
{
    table_header_t *header = memory;
    char *base = memory;
    index_cell_t *small = (index_cell_t *)(base + header->small_indexes_offset);
    bool extended = header->features & TABLE_EXTENDED;
    return (table_t){header,
                     (table_entry_t *)(base + header->entries_offset),
                     (table_slot_t *)(base + header->slots_offset),
                     {extended ? small : NULL, (index_cell_t *)(base + header->entry_index_offset)},
                     {extended ? small + SMALL_INDEX_CELLS : NULL,
                      (index_cell_t *)(base + header->slot_index_offset)},
                     header->index_mask,
                     header->entry_count,
                     header->slot_count};
}

static inline uint32_t index_hash(uint64_t key)
{
    return (uint32_t)((key ^ key >> 29) * 0x9e3779b97f4a7c15U >> 32);
}

static inline uint64_t block_owner(uint32_t serial, uint32_t block)
{
    return (uint64_t)serial << 32 | block;
}

static inline layout_t entry_layout(const entry_facts_t *facts, uint64_t state)
{
    layout_t layout = layout_of(state & ENTRY_COMPACT ? VARIANT_COMPACT : VARIANT_EXACT,
                                facts->bytes, facts->channels);
    layout.head_bytes = facts->head_bytes;
    layout.body_shift = facts->body_shift;
    return layout;
}

/* Whether a hold that asks for `store` may bind to an entry. Of an asset's current entries, at most
 * one passes this and entry_suits, and the daemon serves the hold from that same one. */
static inline bool entry_serves(const table_t *table, const entry_facts_t *facts, uint64_t state,
                                streamd_store store)
{
    if (store == STREAMD_STORE_DEFAULT)
        return !(state & ENTRY_NOT_DEFAULT);
    if (state & ENTRY_COMPACT)
        return store == STREAMD_STORE_COMPACT;
    return store == STREAMD_STORE_EXACT || facts->kind != STREAMD_KIND_SOUND ||
           !table->entry_index.small;
}

/* Anything but a sound is paged for cursors, and one block for references. A cursor that finds that
 * block whole as it opens may bind to it all the same, and the daemon follows the binding. */
static inline bool entry_suits(const table_t *table, const entry_facts_t *facts, uint64_t state,
                               bool is_cursor)
{
    bool paged = is_cursor && facts->kind != STREAMD_KIND_SOUND && table->entry_index.small;
    return paged == !!(state & ENTRY_PAGED);
}

/* A sound and a file's own bytes are different payloads; the other kinds are only labels. */
static inline bool kind_serves(unsigned loaded, unsigned wanted)
{
    return wanted == STREAMD_KIND_AUTO ||
           (wanted == STREAMD_KIND_SOUND) == (loaded == STREAMD_KIND_SOUND);
}

/* Turns the loop that a cursor asked for into frames of this asset. False if it is empty. */
static inline bool loop_resolve(const entry_facts_t *facts, uint64_t *start, uint64_t *end)
{
    layout_t layout = entry_layout(facts, 0);
    uint64_t frames = layout_frames(&layout);
    if (!*start && !*end) {
        *start = facts->loop_start;
        *end = facts->loop_end;
    }
    if (!*end || *end > frames)
        *end = frames;
    return *start < *end;
}

#endif

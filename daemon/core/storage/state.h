/* The storage layer: which bytes are in the heap, and what they count for in the budget.
 *
 * A content is one generation of an asset's file, in one variant. It has an entry in the shared
 * table while it has blocks or admitted holds. Room is counted three ways:
 *
 * - used: bytes in blocks. Never over the budget, unless the budget was just lowered.
 * - held: what admitted holds may need at once: a reference all blocks, a cursor two.
 * - promised: held, plus contents flagged whole, which a client may take without asking.
 *
 * held <= promised <= budget, and any block that is not held can be evicted. That is why an
 * admitted hold always gets its next block. */
#ifndef STREAMD_CORE_STORAGE_STATE_H
#define STREAMD_CORE_STORAGE_STATE_H

#include "base/memory.h"
#include "base/numbers.h"
#include "base/queue.h"
#include "daemon/core/heap/heap.h"
#include "daemon/core/heap/table.h"
#include "daemon/core/storage/path.h"
#include "daemon/core/types/host.h"

/* Worth is what a byte in the heap saves, in bytes read a second. This one beats every other. */
#define WORTH_REQUIRED ((double)INFINITY)

typedef struct content content_t;
typedef LIST_HEAD(hold_list, hold) hold_list_t; /* the scheduler's; only tested for empty here */

typedef struct block {
    extent_t extent;
    content_t *content;
    struct block *next_pinned;
    uint32_t index;
    uint32_t slot;   /* TABLE_NONE until it is filled */
    uint32_t filled; /* a large block takes several reads */
    bool loading;
} block_t;

/* This layer's part of an asset. */
typedef struct stored_asset {
    uint64_t id;
    const char *name;
    content_t *current[VARIANT_COUNT];
    content_t *retired; /* older generations that are still in use */
    /* Set from above. */
    variant_t default_variant; /* changes only while no content is current */
    variant_t variant;         /* the one that is worth keeping, if it is a sound */
    bool paged;                /* the same, if it is not */
    double head_worth;         /* of that variant */
    double body_worth;
} stored_asset_t;

struct content {
    stored_asset_t *asset;
    content_t *older;
    void *source;
    asset_format_t format;
    layout_t layout; /* cut into blocks only while it has an entry */
    bool prepared;
    bool whole; /* as flagged in the table */
    uint32_t jobs;
    int64_t open_us; /* what its open took */
    hold_list_t holds;
    uint32_t references; /* admitted ones, like the cursors */
    uint32_t cursors;
    uint64_t held;
    uint64_t promised;

    /* Only while it has an entry. */
    uint32_t entry;
    uint32_t serial;
    block_t **blocks;
    uint32_t block_count;
    uint32_t present_count; /* filled or not */
    uint32_t ready_count;
    uint32_t first_absent; /* no block before this one is absent */
    queue_node_t victim;
    queue_node_t unprepared; /* in the scheduler's queue, only while a cursor is admitted */
    bool set_aside;          /* its place among the victims holds for this tick only */
    LIST_ENTRY(content) aside_link;
    TAILQ_ENTRY(content) whole_link;
};

/* What this layer tells and asks those above. None of them may free the content. */
typedef struct storage_events {
    void *user;
    void (*became_whole)(void *user, content_t *content);
    void (*evicted)(void *user, content_t *content, double worth);
    /* The paths of its `cursors` admitted cursors, valid until the next call. */
    const cursor_path_t *(*find_paths)(void *user, const content_t *content);
} storage_events_t;

typedef struct storage {
    environment_t *env;
    storage_events_t events;
    heap_t heap;
    table_writer_t table;
    uint64_t granule;
    uint64_t budget;
    uint64_t used;
    uint64_t held;
    uint64_t promised;
    bool room_changed;            /* a hold that found no room may find some now */
    TAILQ_HEAD(, content) wholes; /* flagged whole and not referenced, oldest first */

    queue_t victims; /* contents with blocks, by a lower bound of their cheapest block's worth */
    LIST_HEAD(, content) set_aside;
    size_t block_count;
    /* Set from above. */
    double seek_price; /* in bytes, like worth */
    bool device_busy;  /* loads are running, and are expected to end soon */

    block_t *moving;
    uint64_t move_target;
    uint64_t move_allowance; /* what is left of this tick's */
    block_t *pinned;         /* a list of those found so during this tick */
    int64_t last_change_us;
} storage_t;

/* The room that so many stored bytes take as a block. */
static inline uint64_t storage_room(const storage_t *storage, uint64_t bytes)
{
    return max_u64((bytes + HEAP_UNIT - 1) / HEAP_UNIT * HEAP_UNIT, storage->granule);
}

static inline uint64_t block_room(const storage_t *storage, const content_t *content,
                                  uint32_t index)
{
    return storage_room(storage, block_stored_bytes(&content->layout, index));
}

static inline bool block_is_ready(const block_t *block)
{
    return block && block->slot != TABLE_NONE;
}

/* Neither there nor on its way. */
static inline bool block_is_absent(const block_t *block)
{
    return !block || (block->slot == TABLE_NONE && !block->loading);
}

static inline bool content_is_current(const content_t *content)
{
    return content == content->asset->current[content->format.variant];
}

static inline bool content_is_published(const content_t *content)
{
    return content && content->entry != TABLE_NONE;
}

static inline bool content_is_long_sound(const content_t *content)
{
    return content->format.sample_rate && content->format.bytes > LONG_SOUND_BYTES;
}

#endif

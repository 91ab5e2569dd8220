/* The core's state, for its own files only.
 *
 * An asset has one content for each generation of its file that is still in use. A content with
 * blocks or admitted holds has an entry in the shared table. Room is counted three ways:
 *
 *   used      bytes in blocks. Never over the budget, unless the budget was just lowered.
 *   held      what admitted holds may need at once: a reference its whole asset, a cursor its
 * window. promised  held, plus the assets flagged whole, on which a client may take a reference
 * unasked.
 *
 * held <= promised <= budget, and any block that is not held can be evicted. That is why an
 * admitted hold always gets its next block. */
#ifndef STREAMD_CORE_MODEL_H
#define STREAMD_CORE_MODEL_H

#include "base/id_map.h"
#include "base/memory.h"
#include "daemon/core/heap.h"
#include "daemon/core/inspect.h"
#include "daemon/core/planner.h"
#include "daemon/core/speed.h"
#include "daemon/core/table.h"

/* Worth is what a byte in the heap saves, in bytes read a second. This one beats every other. */
#define WORTH_REQUIRED ((double)INFINITY)

typedef struct content content_t;
typedef struct asset asset_t;
typedef struct hold hold_t;
typedef LIST_HEAD(hold_list, hold) hold_list_t;

typedef struct block {
    extent_t extent;
    content_t *content;
    uint32_t index;
    uint32_t slot;   /* TABLE_NONE until it is filled */
    uint32_t filled; /* a large block takes several reads */
    bool loading;
} block_t;

struct content {
    asset_t *asset;
    content_t *older;
    void *source;
    asset_format_t format;
    bool prepared;
    bool whole; /* as flagged in the table */
    uint32_t jobs;
    int64_t open_us; /* what its open took */
    hold_list_t holds;
    uint32_t references; /* admitted ones; an always-resident rule counts as one */
    uint32_t cursors;
    uint64_t held;
    uint64_t promised;

    /* Only while it has an entry. */
    uint32_t entry;
    uint32_t serial;
    entry_facts_t facts;
    block_t **blocks;
    uint32_t block_count;
    uint32_t present_count; /* filled or not */
    uint32_t ready_count;
    uint32_t first_absent; /* no block before this one is absent */
    queue_node_t victim;
    queue_node_t unsaved;
    bool set_aside; /* its place among the victims holds for this tick only */
    TAILQ_ENTRY(content) whole_link;
};

struct asset {
    uint64_t id;
    content_t *current;
    content_t *retired;
    hold_list_t unopened; /* holds that wait for a content */
    uint32_t keepers;
    streamd_kind kind;
    streamd_status failure; /* of the last open; the planner does not try again */
    int64_t opened_us;
    bool opening;
    bool changed_while_opening;
    bool was_resident;
    forecast_t forecast;
    char name[];
};

typedef enum hold_state {
    HOLD_UNOPENED,
    HOLD_AWAITING_ROOM,
    HOLD_ADMITTED,
    HOLD_REFUSED
} hold_state_t;

struct hold {
    asset_t *asset;
    content_t *content;
    void *token;
    LIST_ENTRY(hold) link;
    hold_state_t state;
    streamd_kind kind;
    latency_t latency;
    late_cause_t cause; /* the likeliest one, should it be late */
    bool is_cursor;
    bool waiting; /* for its first bytes, which are due at the deadline */
    bool late;    /* already reported, or never to be */
    int64_t deadline_us;
    queue_node_t review; /* in core.reviews, by when to look at it again */
    queue_node_t demand; /* in core.demands or core.room_queue, by deadline */
};

typedef struct job {
    core_job_t public;
    asset_t *asset;
    content_t *content;
    uint32_t first_block;
    bool continues; /* where the last job ended */
    bool planned;   /* by the planner, with no hold waiting */
    bool stalled;
    int64_t expected_us;
    int64_t stalls_at_us;
    TAILQ_ENTRY(job) link;
    struct iovec parts[];
} job_t;

typedef struct forgetting {
    size_t dropped; /* assets with no content, since the last pass began */
    size_t swept_left;
    size_t all_left;
} forgetting_t;

struct core {
    core_host_t host;
    core_policy_t policy;
    latency_classes_t latencies;
    int64_t now_us;
    int64_t wake_us; /* the earliest time asked for during this tick */
    core_counters_t counters;
    id_map_t assets;
    size_t name_bytes;
    forgetting_t forgetting;
    size_t hold_count;

    /* Room */
    heap_t heap;
    table_writer_t table;
    uint64_t granule;
    uint64_t budget;
    uint64_t used;
    uint64_t held;
    uint64_t promised;
    queue_t victims; /* contents with blocks, by a lower bound of their cheapest block's worth */
    struct course *courses; /* scratch */
    size_t course_capacity;
    content_t **set_aside;
    size_t set_aside_count, set_aside_capacity;
    TAILQ_HEAD(, content) wholes; /* flagged whole and not referenced, oldest first */
    queue_t room_queue;
    bool room_changed;

    /* Compaction */
    block_t *moving;
    uint64_t move_target;
    uint64_t move_allowance; /* what is left of this tick's */
    block_t **pinned;        /* found so during this tick */
    size_t pinned_count, pinned_capacity;
    int64_t last_change_us;

    /* Loading */
    speed_t speed;
    queue_t reviews;
    queue_t demands;
    TAILQ_HEAD(, job) jobs;
    size_t job_count;
    size_t stalled_opens;
    int64_t last_open_stall_us;
    bool preparing;
    queue_t unsaved;   /* contents that a cursor plays and the cache lacks, smallest first */
    int64_t queued_us; /* the expected time of the running jobs that have not stalled */
    const asset_t *last_read_asset;
    uint64_t last_read_end;

    planner_t planner;
    double gdsf_floor;
};

static inline void core_wake_by(core_t *core, int64_t when_us)
{
    core->wake_us = when_us < core->wake_us ? when_us : core->wake_us;
}

static inline uint64_t core_round_up(const core_t *core, uint64_t bytes)
{
    return (bytes + core->granule - 1) & ~(core->granule - 1);
}

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint32_t format_byte_rate(const asset_format_t *format)
{
    return format->sample_rate * format->channels * 2;
}

static inline bool format_is_long_sound(const asset_format_t *format)
{
    return format->kind == STREAMD_KIND_SOUND && format->bytes > LONG_SOUND_BYTES;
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

static inline uint32_t content_block_bytes(const content_t *content, uint32_t index)
{
    return (uint32_t)(block_end(&content->facts, index) - block_start(&content->facts, index));
}

#endif

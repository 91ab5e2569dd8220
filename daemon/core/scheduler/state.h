/* The scheduler layer: holds, their deadlines, and the jobs that serve them.
 *
 * Every hold on a content that is flagged whole is admitted, because a client may be reading it
 * already. */
#ifndef STREAMD_CORE_SCHEDULER_STATE_H
#define STREAMD_CORE_SCHEDULER_STATE_H

#include "daemon/core/scheduler/speed.h"
#include "daemon/core/storage/content.h"

typedef struct asset {
    stored_asset_t stored;
    hold_list_t unopened; /* holds that wait for a content */
    latency_t latency;    /* what a use can wait, as far as is known; set from above */
    streamd_kind kind;
    streamd_status failure; /* of the last open; the planner does not try again */
    int64_t opened_us;
    bool opening;
    bool changed_while_opening;
    bool was_resident;
    bool planned; /* the planner has yet to load some of it; set from above */
} asset_t;

typedef enum hold_state {
    HOLD_UNOPENED,
    HOLD_AWAITING_ROOM,
    HOLD_ADMITTED,
    HOLD_REFUSED
} hold_state_t;

typedef struct hold {
    asset_t *asset;
    content_t *content;
    void *token;
    LIST_ENTRY(hold) link;
    hold_state_t state;
    streamd_kind kind;
    streamd_store store;
    latency_t latency;
    late_cause_t cause; /* the likeliest one, should it be late */
    bool is_cursor;
    bool pages;       /* it is a cursor that can read the paged variant */
    bool is_internal; /* no client's: see hold_keep */
    bool waiting;     /* for its first bytes, which are due at the deadline */
    bool late;        /* already reported, or never to be */
    int64_t deadline_us;
    uint64_t no_room_at; /* a cursor's position, plus one, when its look-ahead last found no room */
    queue_node_t review; /* in `reviews`, by when to look at it again */
    queue_node_t demand; /* in `demands` or `room_queue`, by deadline */
} hold_t;

typedef struct running_job {
    core_job_t public;
    asset_t *asset;
    content_t *content;
    uint32_t first_block;
    bool continues; /* where the last job ended */
    bool planned;   /* by the planner, with no hold waiting */
    bool stalled;
    int64_t expected_us;
    int64_t stalls_at_us;
    TAILQ_ENTRY(running_job) link;
    struct iovec parts[];
} running_job_t;

typedef struct scheduler {
    environment_t *env;
    storage_t *storage;
    speed_t speed;
    bool game_connected; /* the planner loads ahead only while one is */

    size_t hold_count; /* of clients */
    size_t internal_hold_count;
    size_t cursor_count;
    queue_t room_queue;
    queue_t reviews;
    queue_t demands;
    cursor_path_t *paths; /* scratch, with room for every cursor */
    size_t path_capacity;

    TAILQ_HEAD(, running_job) jobs;
    size_t job_count;
    size_t stalled_opens;
    int64_t last_open_stall_us;
    bool preparing;
    queue_t unprepared; /* contents that a cursor plays and the cache lacks, smallest first */
    int64_t queued_us;  /* the expected time of the running jobs that have not stalled */
    const asset_t *last_read_asset;
    uint64_t last_read_end;
    uint64_t unbroken_bytes; /* read since the last seek */
} scheduler_t;

static inline asset_t *asset_of(const content_t *content)
{
    return CONTAINER_OF(content->asset, asset_t, stored);
}

/* What an open asks for, as in core_job_t. */
typedef struct open_request {
    streamd_kind kind;
    variant_t variant;
    bool paged;
} open_request_t;

/* A hold with no kind of its own takes the file's bytes if those are current in any variant. */
static inline open_request_t hold_request(const hold_t *hold)
{
    const stored_asset_t *asset = &hold->asset->stored;
    const content_t *any = content_any(asset);
    return (open_request_t){!hold->kind && any && !any->format.sample_rate ? any->format.kind
                                                                           : hold->kind,
                            store_variant(hold->store, asset->default_variant), hold->pages};
}

/* Has the hold looked at in the next tick, or in this one if that has not finished loading. */
static inline void hold_review_soon(scheduler_t *scheduler, hold_t *hold)
{
    queue_put(&scheduler->reviews, &hold->review, (double)scheduler->env->now_us);
}

#endif

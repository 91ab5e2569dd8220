/* The planner layer gives every asset a worth, by which blocks are evicted, and loads ahead what is
 * worth its room: the list. No call takes time in proportion to the number of assets. */
#ifndef STREAMD_CORE_PLANNER_STATE_H
#define STREAMD_CORE_PLANNER_STATE_H

#include "base/id_map.h"
#include "daemon/core/planner/ranking.h"
#include "daemon/core/planner/trust.h"
#include "daemon/core/scheduler/state.h"
#include "daemon/core/types/plan.h"
#include "daemon/core/types/profile.h"

/* The worth of what a rule keeps resident. */
#define WORTH_ALWAYS 1e12

/* The list's order is tier, then time of need in tenths of a second, then rate. */
enum {
    TIER_ALWAYS,
    TIER_BATCH, /* heads that the heads file has, by their place in it */
    TIER_LOW,
    TIER_OTHER,
    TIER_CACHE
};
#define TIER_STEP 1e6

#define SWEEP_PERIOD_US 400000
#define FINEST_RANKING_STEP 2.0

/* Bytes and loads that a list has, and still lacks. */
typedef struct list_share {
    uint64_t bytes;
    uint64_t missing_bytes;
    uint64_t missing_loads;
} list_share_t;

/* One row of a profile, linked to its asset. */
typedef struct row_link {
    struct row_link *next; /* of the same asset */
    struct linked_profile *statistics;
    asset_t *asset;
    list_share_t share;
} row_link_t;

/* A profile in use. Its rows are linked to their assets, ranked and unlinked a slice at a time. */
typedef struct linked_profile {
    profile_t *profile;
    row_link_t *rows; /* parallel to profile->assets */
    size_t linked;
    size_t rare_rows;        /* of those linked, how many were used about once */
    struct context *context; /* NULL once it is being unlinked */
    size_t ranked;
    unsigned passes; /* of ranking still to do */
    bool busy;
    TAILQ_ENTRY(linked_profile) link;
    streamd_box bounds;
    list_share_t share;
} linked_profile_t;

typedef struct context {
    uint64_t id; /* zero for all contexts together */
    linked_profile_t *statistics;
    int64_t requested_us;
    bool requested;
    bool outdated; /* its profile lacks declarations that have come since */
    uint32_t entries;
    int64_t entered_us;
    int64_t hint_due_us; /* zero for no hint */
    float weight;        /* how much its statistics count now; it is live if they do */
    float ranked_weight;
    float next_weight;
    float lead_s; /* until it is entered; negative after that */
    TAILQ_ENTRY(context) link;
} context_t;

/* An asset, with the planner's part of it. */
typedef struct forecast {
    asset_t asset;
    uint32_t keep_count;
    row_link_t *rows;
    asset_t *sibling; /* the one that was heard, if this one is only expected */
    uint64_t bytes;   /* as last known; zero if never */
    uint32_t byte_rate;
    uint32_t heads_file_bytes; /* how much of it the heads file had when it was last linked */
    latency_t latency;         /* the strictest that games have asked for */
    latency_t declared_latency;
    streamd_latency rule_latency;
    residency_t rule_residency;
    streamd_store asked_store; /* by its latest tracked hold */

    uint32_t uses; /* in this run, in all and fading at two speeds */
    float lately;
    float just_now;
    int64_t last_use_us;

    float rate;
    claims_t claims;
    ranked_t head;
    ranked_t body;
    plan_form_t form;
    queue_node_t wanted;
    queue_node_t unprepared;
    queue_node_t sweep;
    int64_t ranked_us;
    int64_t evicted_us;
    bool urgent;             /* its head, or all of it if it has none, is worth loading again */
    bool displaced;          /* evicted since its context was entered */
    plan_form_t paused_form; /* it found no room in this form, and is not tried again for a while */
    int64_t paused_until_us;
    bool lacking;       /* its form is not met yet */
    bool under_way;     /* the device is at it, so it goes next */
    bool wanted_by_use; /* it was a use that put it in the list, and it is not loaded yet */
    bool spare_room_only;
    bool batched; /* counted in `batch_count` */
    bool siblings_sought;
    bool used_paged;   /* by a cursor that can page, in this run or the last to load it */
    bool used_whole;   /* by any other hold */
    hold_t *rule_hold; /* what keeps it always resident */
    char name[];
} forecast_t;

typedef struct viewer {
    bool known;
    float position[3];
    float velocity[3];
    float sampled[3];
    int64_t sampled_us;
} viewer_t;

typedef struct asset_list {
    asset_t **items;
    size_t count;
    size_t capacity;
    size_t next; /* for a pass over it */
} asset_list_t;

typedef struct forgetting {
    size_t dropped; /* assets with no content, since the last pass began */
    size_t left;
} forgetting_t;

typedef struct planner {
    environment_t *env;
    storage_t *storage;
    scheduler_t *scheduler;
    unsigned features_off;
    variant_t default_variant;
    streamd_store game_store; /* what the game asks for, where it has not asked yet */
    int64_t began_us;         /* the first use */
    int64_t last_use_us;
    viewer_t viewer;
    trust_t trust;
    rule_set_t rules;

    id_map_t contexts;
    TAILQ_HEAD(context_list, context) by_age; /* live ones first, then the most recently live */
    TAILQ_HEAD(, linked_profile) busy_profiles;
    size_t profile_rows;
    bool contexts_changed;

    id_map_t assets;
    size_t name_bytes;
    forgetting_t forgetting;
    asset_list_t all;
    queue_t sweep; /* assets whose worth changes with time, by when to rank them again */
    int64_t next_sweep_us;
    double ranking_step; /* the factor by which the time to or from a moment may change unranked */
    ranking_t everything;
    ranking_t heads;
    unsigned best_left_out; /* the highest bin that was below the cut, since the last full pass */
    double crowding;        /* the chance that a read makes another use late */
    double list_s;          /* the time that the whole list takes to load */
    queue_t wanted;
    size_t batch_count; /* of those, how many are in TIER_BATCH */
    bool in_batch;      /* the last load was from the heads file */
    queue_t unprepared;
    double gdsf_floor;
} planner_t;

static inline forecast_t *forecast_of(const asset_t *asset)
{
    return CONTAINER_OF(asset, forecast_t, asset);
}

static inline content_t *kept_content(const asset_t *asset)
{
    return content_kept(&asset->stored);
}

static inline bool row_is_only_declared(const row_link_t *link)
{
    const profile_t *profile = link->statistics->profile;
    return (size_t)(link - link->statistics->rows) >=
           profile->asset_count - profile->declared_count;
}

#endif

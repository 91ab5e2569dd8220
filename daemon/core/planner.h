/* The planner gives every asset a worth, which residency evicts by, and loads ahead what is worth
 * its room. It is incremental throughout: no call takes time in proportion to the number of assets.
 *
 *   contexts.c      which statistics apply now, and how much
 *   expectations.c  designers' rules, and siblings of what has been heard
 *   forecast.c      how often and how soon one asset will be used
 *   planner.c       worth, and the list
 *   prefetch.c      loading the list */
#ifndef STREAMD_CORE_PLANNER_H
#define STREAMD_CORE_PLANNER_H

#include "base/id_map.h"
#include "daemon/core/inspect.h"
#include "daemon/core/queue.h"
#include "daemon/core/ranking.h"

#include <sys/queue.h>

/* The worth of what a rule keeps resident. */
#define WORTH_ALWAYS 1e12

/* The list's order is tier, then time of need in tenths of a second, then rate. */
enum {
    TIER_ALWAYS,
    TIER_LOW,
    TIER_OTHER,
    TIER_CACHE
};
#define TIER_STEP 1e6

/* Bytes and loads that a list has, and still lacks. */
typedef struct list_share {
    uint64_t bytes;
    uint64_t missing_bytes;
    uint64_t missing_loads;
} list_share_t;

/* One row of a lesson, linked to its asset. */
typedef struct interest {
    struct interest *next; /* of the same asset */
    struct lesson *lesson;
    struct asset *asset;
    list_share_t share;
} interest_t;

/* A profile in use. Its rows are linked to their assets, ranked and unlinked a slice at a time. */
typedef struct lesson {
    profile_t *profile;
    interest_t *interests; /* parallel to profile->assets */
    size_t linked;
    struct context *context; /* NULL once it is being unlinked */
    size_t ranked;
    unsigned passes; /* of ranking still to do */
    bool busy;
    TAILQ_ENTRY(lesson) link;
    streamd_box bounds;
    list_share_t share;
} lesson_t;

typedef struct context {
    uint64_t id; /* zero for all contexts together */
    lesson_t *lesson;
    int64_t requested_us;
    bool requested;
    uint32_t entries;
    int64_t entered_us;
    int64_t hint_due_us; /* zero for no hint */
    float weight;        /* how much its statistics count now; it is live if they do */
    float ranked_weight;
    float next_weight;
    float lead_s; /* until it is entered; negative after that */
    TAILQ_ENTRY(context) link;
} context_t;

/* The planner's part of an asset. */
typedef struct forecast {
    interest_t *interests;
    struct asset *sibling; /* the one that was heard, if this one is only expected */
    uint64_t bytes;        /* as last known; zero if never */
    uint32_t byte_rate;
    latency_t latency; /* the strictest that games have asked for */
    streamd_latency rule_latency;
    residency_t rule_residency;

    uint32_t uses; /* in this run, in all and fading at two speeds */
    float lately;
    float just_now;
    int64_t last_use_us;

    float rate;
    double head_worth;
    double body_worth;
    ranked_t head;
    ranked_t body;
    plan_form_t form;
    queue_node_t wanted;
    queue_node_t unprepared;
    int64_t ranked_us;
    int64_t evicted_us;
    bool urgent;             /* its head, or all of it if it has none, is worth loading again */
    bool displaced;          /* evicted since its context was entered */
    plan_form_t paused_form; /* it found no room in this form, and is not tried again for a while */
    int64_t paused_until_us;
    bool lacking;       /* its form is not met yet */
    bool under_way;     /* the device is at it, so it goes next */
    bool wanted_by_use; /* it was a use that put it in the list, and it is not loaded yet */
    bool swept;
    bool siblings_sought;
    bool held_by_rule;
} forecast_t;

typedef struct viewer {
    bool known;
    float position[3];
    float velocity[3];
    float sampled[3];
    int64_t sampled_us;
} viewer_t;

typedef struct asset_list {
    struct asset **items;
    size_t count;
    size_t capacity;
    size_t next; /* for a pass over it */
} asset_list_t;

typedef struct planner {
    unsigned features_off;
    bool audience;
    int64_t began_us; /* the first use */
    int64_t last_use_us;
    viewer_t viewer;
    rule_t *rules;
    size_t rule_count;

    id_map_t contexts;
    TAILQ_HEAD(context_list, context) by_age; /* live ones first, then the most recently live */
    TAILQ_HEAD(, lesson) busy_lessons;
    size_t lesson_rows;
    bool contexts_changed;

    asset_list_t all;
    asset_list_t swept; /* assets whose worth changes with time */
    int64_t next_sweep_us;
    ranking_t everything;
    ranking_t heads;
    double seek_price; /* in bytes, like worth */
    double list_s;     /* the time that the whole list takes to load */
    queue_t wanted;
    queue_t unprepared;
} planner_t;

void planner_init(core_t *core, unsigned features_off);
void planner_free(core_t *core);
void planner_tick(core_t *core);

/* Starts one job for the list, if there is one to start. */
bool planner_start_next(core_t *core, bool only_low_latency);

/* Works out the asset's worth and its place in the list anew. */
void planner_rank(core_t *core, struct asset *asset);

/* Has the rules applied to every asset again, and each ranked, over the next ticks. */
void planner_rank_all(core_t *core);

/* Describes an asset of the list, which it has reached in this form. */
plan_entry_t planner_describe(const core_t *core, const struct asset *asset, plan_form_t form);

/* What a use of the asset can wait, as far as is known: a rule beats what games have asked. */
latency_t planner_latency(const core_t *core, const struct asset *asset);

/* Learns from a hold's latency, and returns the one that applies to it. */
latency_t planner_note_hold(core_t *core, struct asset *asset, latency_t latency);

void planner_note_new_asset(core_t *core, struct asset *asset);
void planner_note_opened(core_t *core, struct asset *asset, bool planned);
void planner_note_loaded(core_t *core, struct asset *asset, bool planned);
void planner_note_eviction(core_t *core, struct asset *asset);

/* Ends the reference that an always-resident rule has on the current content. */
void planner_release_rule(core_t *core, struct asset *asset);

/* Whether the asset is in the list, and still to be loaded. */
bool planner_wants(const struct asset *asset);

#endif

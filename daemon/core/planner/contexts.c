#include "daemon/core/planner/contexts.h"

#include "daemon/core/planner/forecast.h"
#include "daemon/core/planner/names.h"
#include "daemon/core/planner/siblings.h"
#include "daemon/core/planner/worth.h"
#include "schema/names.h"

#include <stdlib.h>

#define KEPT_CONTEXTS 64
#define KEPT_ROWS 65536
#define ROWS_FREED_AT_ONCE 2048
/* A context that is entered again after this long is read anew, with what has been learned since.
 */
#define PROFILE_LIFE_US 30000000
#define HINT_GRACE_US 10000000
#define MAX_HINTS 256 /* past this, the oldest lapse */
#define MAX_SUCCESSORS 4
#define LEAST_SUCCESSOR_SHARE 0.1F
#define EARLY_SUCCESSOR_WEIGHT 0.1F
/* A successor counts fully once the usual visit is this close to its end. */
#define SUCCESSOR_LEAD_S 8.0F
#define ALL_CONTEXTS_WEIGHT 0.25F

static void request_profile(planner_t *planner, context_t *context)
{
    bool stale = !context->statistics || context->outdated ||
                 planner->env->now_us - context->requested_us > PROFILE_LIFE_US;
    if (context->requested || !stale || planner->env->policy != POLICY_LEARNED)
        return;
    context->requested = true;
    context->requested_us = planner->env->now_us;
    planner->env->host.request_profile(planner->env->host.user, context->id);
}

/* Finds or adds a context, and puts it among the live ones. NULL if memory runs out. */
static context_t *raise_context(planner_t *planner, uint64_t id)
{
    context_t *context = id_map_find(&planner->contexts, id);
    if (context)
        TAILQ_REMOVE(&planner->by_age, context, link);
    else if (!(context = id_map_add_new(&planner->contexts, id, sizeof *context)))
        return NULL;
    TAILQ_INSERT_HEAD(&planner->by_age, context, link);
    return context;
}

static void make_busy(planner_t *planner, linked_profile_t *statistics, unsigned passes)
{
    if (statistics->busy)
        TAILQ_REMOVE(&planner->busy_profiles, statistics, link);
    statistics->busy = true;
    statistics->passes = passes;
    if (statistics->context && statistics->context->entries)
        TAILQ_INSERT_HEAD(&planner->busy_profiles, statistics, link);
    else
        TAILQ_INSERT_TAIL(&planner->busy_profiles, statistics, link);
}

/* The first pass finds each row's worth, and the second where the list is cut. */
static void rank_profile(planner_t *planner, context_t *context)
{
    context->ranked_weight = context->weight;
    if (!context->statistics)
        return;
    context->statistics->ranked = 0;
    make_busy(planner, context->statistics, context->weight > 0 ? 2 : 1);
}

static void drop_profile(planner_t *planner, context_t *context)
{
    linked_profile_t *statistics = context->statistics;
    if (!statistics)
        return;
    planner->profile_rows -= statistics->profile->asset_count;
    context->statistics = NULL;
    statistics->context = NULL;
    make_busy(planner, statistics, 0);
}

context_t *contexts_enter(planner_t *planner, uint64_t id)
{
    context_t *context = raise_context(planner, id);
    if (context && !context->entries++) {
        context->entered_us = planner->env->now_us;
        context->hint_due_us = 0;
        request_profile(planner, context);
        contexts_weigh(planner);
        rank_profile(planner, context);
    }
    return context;
}

void contexts_leave(planner_t *planner, context_t *context)
{
    assert(context->entries);
    planner->contexts_changed |= --context->entries == 0;
}

void contexts_hint(planner_t *planner, uint64_t id, int64_t due_us)
{
    if (planner->features_off & FEATURE_HINTS)
        return;
    context_t *context = raise_context(planner, id);
    if (!context)
        return;
    context->hint_due_us = due_us > 0 ? due_us : 1;
    request_profile(planner, context);
    planner->contexts_changed = true;
}

static void request_all_profiles(planner_t *planner)
{
    contexts_refresh_profiles(planner);
    context_t *all = planner->scheduler->game_connected ? raise_context(planner, 0) : NULL;
    if (all)
        request_profile(planner, all);
}

void contexts_set_game_connected(planner_t *planner, bool connected)
{
    if (connected == planner->scheduler->game_connected)
        return;
    planner->scheduler->game_connected = connected;
    planner->viewer.known = false;
    planner->contexts_changed = true;
    if (connected)
        request_all_profiles(planner);
}

void contexts_ask_again(planner_t *planner)
{
    context_t *context;
    TAILQ_FOREACH (context, &planner->by_age, link)
        context->requested = false;
    planner->contexts_changed = true;
    request_all_profiles(planner);
}

void contexts_give_profile(planner_t *planner, profile_t *profile)
{
    context_t *context = id_map_find(&planner->contexts, profile->context);
    linked_profile_t *statistics = context ? NEW(linked_profile_t) : NULL;
    if (!statistics || !(statistics->rows = NEW_ARRAY(row_link_t, profile->asset_count))) {
        memory_free(statistics);
        profile_free(profile);
        return;
    }
    statistics->profile = profile;
    statistics->context = context;
    statistics->bounds =
        (streamd_box){{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
    /* The new profile is queued before the old one goes, so no asset is worthless in between. */
    make_busy(planner, statistics, 1);
    drop_profile(planner, context);
    context->statistics = statistics;
    context->requested = context->outdated = false;
    planner->profile_rows += profile->asset_count;
    contexts_weigh(planner);
}

void contexts_refresh_profiles(planner_t *planner)
{
    context_t *context;
    TAILQ_FOREACH (context, &planner->by_age, link) {
        context->requested_us = planner->env->now_us - PROFILE_LIFE_US - 1;
        if (context->weight > 0)
            request_profile(planner, context);
    }
}

void contexts_outdate_profiles(planner_t *planner, bool (*lacks)(void *user, uint64_t context),
                               void *user)
{
    context_t *context;
    TAILQ_FOREACH (context, &planner->by_age, link) {
        context->outdated |= lacks(user, context->id);
        if (context->outdated && (context->weight > 0 || context->hint_due_us))
            request_profile(planner, context);
    }
}

static float seconds_until(const planner_t *planner, int64_t when_us)
{
    return (float)(when_us - planner->env->now_us) * 1e-6F;
}

static void weigh_successors(planner_t *planner, const context_t *context)
{
    const profile_t *profile = context->statistics->profile;
    float left_s = fmaxf(profile->visit_s + context->lead_s, 0);
    float ramp = fmaxf(fminf(SUCCESSOR_LEAD_S / (left_s + 0.01F), 1), EARLY_SUCCESSOR_WEIGHT);
    for (size_t i = 0; i < profile->successor_count && i < MAX_SUCCESSORS; i++) {
        const profile_successor_t *successor = &profile->successors[i];
        uint64_t id = name_id(successor->name);
        context_t *next = id_map_find(&planner->contexts, id);
        if (successor->share < LEAST_SUCCESSOR_SHARE || (next && next->entries))
            continue;
        if (!(next = raise_context(planner, id)))
            continue;
        if (!next->statistics || next->outdated)
            request_profile(planner, next);
        if (successor->share * ramp > next->next_weight) {
            next->next_weight = successor->share * ramp;
            next->lead_s = left_s;
        }
    }
}

/* Sets what the game itself has said. True if an entered context has statistics of its own. */
static bool weigh_announced(planner_t *planner)
{
    bool informed = false;
    unsigned hints = 0;
    context_t *context;
    TAILQ_FOREACH (context, &planner->by_age, link) {
        if (context->hint_due_us + HINT_GRACE_US < planner->env->now_us ||
            !planner->scheduler->game_connected || hints == MAX_HINTS)
            context->hint_due_us = 0;
        hints += context->hint_due_us != 0;
        context->next_weight = context->entries || context->hint_due_us ? 1 : 0;
        context->lead_s = context->entries ? seconds_until(planner, context->entered_us)
                                           : fmaxf(seconds_until(planner, context->hint_due_us), 0);
        informed |= context->entries && context->statistics &&
                    context->statistics->profile->asset_count >
                        context->statistics->profile->declared_count;
    }
    return informed;
}

static void forget_old_contexts(planner_t *planner)
{
    context_t *oldest = TAILQ_LAST(&planner->by_age, context_list);
    while (oldest &&
           (planner->contexts.count > KEPT_CONTEXTS || planner->profile_rows > KEPT_ROWS)) {
        context_t *newer = TAILQ_PREV(oldest, context_list, link);
        if (oldest->weight <= 0) {
            drop_profile(planner, oldest);
            TAILQ_REMOVE(&planner->by_age, oldest, link);
            memory_free(id_map_remove(&planner->contexts, oldest->id));
        }
        oldest = newer;
    }
}

void contexts_weigh(planner_t *planner)
{
    planner->contexts_changed = false;
    bool informed = weigh_announced(planner);
    context_t *context;
    /* Successors move to the head of the list, where this walk has already been. */
    TAILQ_FOREACH (context, &planner->by_age, link)
        if (context->entries && context->statistics && !(planner->features_off & FEATURE_NEXT))
            weigh_successors(planner, context);
    TAILQ_FOREACH (context, &planner->by_age, link) {
        if (!context->id && planner->scheduler->game_connected)
            context->next_weight = informed ? ALL_CONTEXTS_WEIGHT : 1;
        context->weight = context->next_weight;
        /* The profile of all contexts is long, and its weight changes with many an entry. The sweep
         * can follow that at its own pace. */
        float tolerance = context->id ? 1.5F : 2 / ALL_CONTEXTS_WEIGHT;
        if (context->weight > tolerance * context->ranked_weight ||
            context->ranked_weight > tolerance * context->weight)
            rank_profile(planner, context);
    }
    forget_old_contexts(planner);
}

static void link_row(planner_t *planner, linked_profile_t *statistics)
{
    profile_asset_t *row = &statistics->profile->assets[statistics->linked];
    row_link_t *link = &statistics->rows[statistics->linked++];
    streamd_status status;
    asset_t *asset = name_is_valid_asset(row->name) ? names_add(planner, row->name, &status) : NULL;
    memory_free(row->name);
    row->name = NULL;
    if (!asset)
        return;
    forecast_t *forecast = forecast_of(asset);
    *link = (row_link_t){forecast->rows, statistics, asset, {0}};
    forecast->rows = link;
    if (!forecast->bytes) {
        forecast->bytes = row->bytes;
        forecast->byte_rate = row->byte_rate;
    }
    if (row->paged && !forecast->used_paged) {
        forecast->used_paged = true;
        names_choose_variant(planner, asset);
    }
    const core_host_t *host = &planner->env->host;
    head_record_t record;
    bool found = host->find_head &&
                 host->find_head(host->user, asset->stored.id, asset->stored.variant, &record);
    forecast->heads_file_bytes = found ? record.bytes : 0;
    bool declared = row_is_only_declared(link);
    statistics->rare_rows += !declared && row->rate * statistics->profile->played_s < 1.5F;
    if (!kept_content(asset) && !asset->opening) {
        asset->kind = declared || content_any(&asset->stored) ? asset->kind : row->kind;
        asset->failure = STREAMD_OK; /* it may have been installed since */
    }
    if (host->note_listed)
        host->note_listed(host->user, statistics->profile->context, asset->stored.id, asset->kind);
    (declared ? forecast_declare_latency : forecast_note_latency)(planner, asset, row->latency);
    for (int i = 0; row->has_box && i < 3; i++) {
        statistics->bounds.min[i] = fminf(statistics->bounds.min[i], row->box.min[i]);
        statistics->bounds.max[i] = fmaxf(statistics->bounds.max[i], row->box.max[i]);
    }
    worth_rank(planner, asset);
    siblings_guess(planner, asset);
}

static void unlink_row(planner_t *planner, linked_profile_t *statistics)
{
    row_link_t *link = &statistics->rows[--statistics->linked];
    if (!link->asset)
        return;
    row_link_t **place = &forecast_of(link->asset)->rows;
    while (*place != link)
        place = &(*place)->next;
    *place = link->next;
    worth_rank(planner, link->asset);
}

static void free_statistics(void *object)
{
    linked_profile_t *statistics = object;
    profile_free(statistics->profile);
    memory_free(statistics->rows);
    memory_free(statistics);
}

void contexts_work(planner_t *planner, size_t at_most)
{
    linked_profile_t *statistics = TAILQ_FIRST(&planner->busy_profiles);
    size_t count = statistics->profile->asset_count;
    if (!statistics->context) {
        for (; at_most && statistics->linked; at_most--)
            unlink_row(planner, statistics);
        if (statistics->linked)
            return;
    } else if (statistics->linked < count) {
        for (at_most /= 2; at_most && statistics->linked < count; at_most--)
            link_row(planner, statistics);
        return;
    } else {
        for (; at_most && statistics->ranked < count; at_most--) {
            asset_t *asset = statistics->rows[statistics->ranked++].asset;
            if (asset)
                worth_rank(planner, asset);
        }
        if (statistics->ranked < count)
            return;
        statistics->ranked = 0;
        if (--statistics->passes)
            return;
    }
    TAILQ_REMOVE(&planner->busy_profiles, statistics, link);
    statistics->busy = false;
    const core_host_t *host = &planner->env->host;
    if (!statistics->context && count > ROWS_FREED_AT_ONCE && host->discard)
        host->discard(host->user, free_statistics, statistics);
    else if (!statistics->context)
        free_statistics(statistics);
}

bool contexts_are_ranking(const planner_t *planner)
{
    const linked_profile_t *first = TAILQ_FIRST(&planner->busy_profiles);
    return first && first->context && first->context->entries;
}

bool contexts_are_live(const planner_t *planner)
{
    const context_t *context;
    TAILQ_FOREACH (context, &planner->by_age, link)
        if (context->id && context->weight > 0)
            return true;
    return false;
}

core_progress_t contexts_progress(const planner_t *planner, const context_t *context)
{
    const linked_profile_t *statistics = context->statistics;
    if (!statistics || statistics->busy || context->outdated)
        return (core_progress_t){.complete = planner->env->policy != POLICY_LEARNED};
    const list_share_t *share = &statistics->share;
    /* Loads for other lists are mixed in with this one's. */
    double loads = fmax((double)share->missing_loads, (double)planner->wanted.count);
    double us = loads * planner->scheduler->speed.seek_us +
                (double)share->missing_bytes * planner->scheduler->speed.us_per_byte;
    return (core_progress_t){share->bytes - share->missing_bytes, share->bytes,
                             (uint32_t)fmin(ceil(us / 1000), UINT32_MAX), !share->missing_loads};
}

static void free_context(void *object)
{
    context_t *context = object;
    if (context->statistics)
        free_statistics(context->statistics);
    memory_free(context);
}

void contexts_free(planner_t *planner)
{
    for (linked_profile_t *statistics = TAILQ_FIRST(&planner->busy_profiles), *next; statistics;
         statistics = next) {
        next = TAILQ_NEXT(statistics, link);
        if (!statistics->context)
            free_statistics(statistics);
    }
    id_map_clear(&planner->contexts, free_context);
}

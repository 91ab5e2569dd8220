#include "daemon/core/contexts.h"

#include "daemon/core/expectations.h"
#include "daemon/core/forecast.h"
#include "schema/names.h"

#include <stdlib.h>

#define KEPT_CONTEXTS 64
#define KEPT_ROWS 65536
/* A context that is entered again after this long is read anew, with what has been learned since.
 */
#define LESSON_LIFE_US 30000000
#define HINT_GRACE_US 10000000
#define MAX_HINTS 256 /* past this, the oldest lapse */
#define MAX_SUCCESSORS 4
#define LEAST_SUCCESSOR_SHARE 0.1F
#define EARLY_SUCCESSOR_WEIGHT 0.1F
/* A successor counts fully once the usual visit is this close to its end. */
#define SUCCESSOR_LEAD_S 8.0F
#define ALL_CONTEXTS_WEIGHT 0.25F

static void request_lesson(core_t *core, context_t *context)
{
    bool stale = !context->lesson || core->now_us - context->requested_us > LESSON_LIFE_US;
    if (context->requested || !stale || core->policy != POLICY_LEARNED)
        return;
    context->requested = true;
    context->requested_us = core->now_us;
    core->host.request_profile(core->host.user, context->id);
}

/* Finds or adds a context, and puts it among the live ones. */
static context_t *raise_context(core_t *core, uint64_t id)
{
    planner_t *planner = &core->planner;
    context_t *context = id_map_find(&planner->contexts, id);
    if (context) {
        TAILQ_REMOVE(&planner->by_age, context, link);
    } else {
        context = NEW(context_t);
        context->id = id;
        id_map_add(&planner->contexts, context);
    }
    TAILQ_INSERT_HEAD(&planner->by_age, context, link);
    return context;
}

static void make_busy(planner_t *planner, lesson_t *lesson, unsigned passes)
{
    if (lesson->busy)
        TAILQ_REMOVE(&planner->busy_lessons, lesson, link);
    lesson->busy = true;
    lesson->passes = passes;
    if (lesson->context && lesson->context->entries)
        TAILQ_INSERT_HEAD(&planner->busy_lessons, lesson, link);
    else
        TAILQ_INSERT_TAIL(&planner->busy_lessons, lesson, link);
}

/* The first pass finds each row's worth, and the second where the list is cut. */
static void rank_lesson(planner_t *planner, context_t *context)
{
    context->ranked_weight = context->weight;
    if (!context->lesson)
        return;
    context->lesson->ranked = 0;
    make_busy(planner, context->lesson, context->weight > 0 ? 2 : 1);
}

static void drop_lesson(planner_t *planner, context_t *context)
{
    lesson_t *lesson = context->lesson;
    if (!lesson)
        return;
    planner->lesson_rows -= lesson->profile->asset_count;
    context->lesson = NULL;
    lesson->context = NULL;
    make_busy(planner, lesson, 0);
}

core_context_t *core_enter(core_t *core, uint64_t id)
{
    context_t *context = raise_context(core, id);
    if (!context->entries++) {
        context->entered_us = core->now_us;
        context->hint_due_us = 0;
        request_lesson(core, context);
        contexts_weigh(core);
        rank_lesson(&core->planner, context);
    }
    return context;
}

void core_leave(core_t *core, core_context_t *context)
{
    assert(context->entries);
    core->planner.contexts_changed |= --context->entries == 0;
}

void core_hint(core_t *core, uint64_t id, int64_t due_us)
{
    if (core->planner.features_off & FEATURE_HINTS)
        return;
    context_t *context = raise_context(core, id);
    context->hint_due_us = due_us > 0 ? due_us : 1;
    request_lesson(core, context);
    core->planner.contexts_changed = true;
}

void core_set_audience(core_t *core, bool present)
{
    planner_t *planner = &core->planner;
    if (present == planner->audience)
        return;
    planner->audience = present;
    planner->viewer.known = false;
    planner->contexts_changed = true;
    if (present) {
        core_refresh_profiles(core);
        request_lesson(core, raise_context(core, 0));
    }
}

void core_give_profile(core_t *core, profile_t *profile)
{
    planner_t *planner = &core->planner;
    context_t *context = id_map_find(&planner->contexts, profile->context);
    if (!context) {
        profile_free(profile);
        return;
    }
    lesson_t *lesson = NEW(lesson_t);
    lesson->profile = profile;
    lesson->interests = NEW_ARRAY(interest_t, profile->asset_count);
    lesson->context = context;
    lesson->bounds =
        (streamd_box){{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
    /* The new lesson is queued before the old one goes, so no asset is worthless in between. */
    make_busy(planner, lesson, 1);
    drop_lesson(planner, context);
    context->lesson = lesson;
    context->requested = false;
    planner->lesson_rows += profile->asset_count;
    contexts_weigh(core);
}

void core_refresh_profiles(core_t *core)
{
    context_t *context;
    TAILQ_FOREACH (context, &core->planner.by_age, link) {
        context->requested_us = core->now_us - LESSON_LIFE_US - 1;
        if (context->weight > 0)
            request_lesson(core, context);
    }
}

static float seconds_until(const core_t *core, int64_t when_us)
{
    return (float)(when_us - core->now_us) * 1e-6F;
}

static void weigh_successors(core_t *core, const context_t *context)
{
    const profile_t *profile = context->lesson->profile;
    float left_s = fmaxf(profile->visit_s + context->lead_s, 0);
    float ramp = fmaxf(fminf(SUCCESSOR_LEAD_S / (left_s + 0.01F), 1), EARLY_SUCCESSOR_WEIGHT);
    for (size_t i = 0; i < profile->successor_count && i < MAX_SUCCESSORS; i++) {
        const profile_successor_t *successor = &profile->successors[i];
        uint64_t id = name_id(successor->name);
        context_t *next = id_map_find(&core->planner.contexts, id);
        if (successor->share < LEAST_SUCCESSOR_SHARE || (next && next->entries))
            continue;
        next = raise_context(core, id);
        if (!next->lesson)
            request_lesson(core, next);
        if (successor->share * ramp > next->next_weight) {
            next->next_weight = successor->share * ramp;
            next->lead_s = left_s;
        }
    }
}

/* Sets what the game itself has said. True if an entered context has statistics of its own. */
static bool weigh_declared(core_t *core)
{
    bool informed = false;
    unsigned hints = 0;
    context_t *context;
    TAILQ_FOREACH (context, &core->planner.by_age, link) {
        if (context->hint_due_us + HINT_GRACE_US < core->now_us || !core->planner.audience ||
            hints == MAX_HINTS)
            context->hint_due_us = 0;
        hints += context->hint_due_us != 0;
        context->next_weight = context->entries || context->hint_due_us ? 1 : 0;
        context->lead_s = context->entries ? seconds_until(core, context->entered_us)
                                           : fmaxf(seconds_until(core, context->hint_due_us), 0);
        informed |= context->entries && context->lesson && context->lesson->profile->asset_count;
    }
    return informed;
}

static void forget_old_contexts(planner_t *planner)
{
    context_t *oldest = TAILQ_LAST(&planner->by_age, context_list);
    while (oldest &&
           (planner->contexts.count > KEPT_CONTEXTS || planner->lesson_rows > KEPT_ROWS)) {
        context_t *newer = TAILQ_PREV(oldest, context_list, link);
        if (oldest->weight <= 0) {
            drop_lesson(planner, oldest);
            TAILQ_REMOVE(&planner->by_age, oldest, link);
            free(id_map_remove(&planner->contexts, oldest->id));
        }
        oldest = newer;
    }
}

void contexts_weigh(core_t *core)
{
    planner_t *planner = &core->planner;
    planner->contexts_changed = false;
    bool informed = weigh_declared(core);
    context_t *context;
    /* Successors move to the head of the list, where this walk has already been. */
    TAILQ_FOREACH (context, &planner->by_age, link)
        if (context->entries && context->lesson && !(planner->features_off & FEATURE_NEXT))
            weigh_successors(core, context);
    TAILQ_FOREACH (context, &planner->by_age, link) {
        if (!context->id && planner->audience)
            context->next_weight = informed ? ALL_CONTEXTS_WEIGHT : 1;
        context->weight = context->next_weight;
        /* The lesson of all contexts is long, and its weight changes with many an entry. The sweep
         * can follow that at its own pace. */
        float tolerance = context->id ? 1.5F : 2 / ALL_CONTEXTS_WEIGHT;
        if (context->weight > tolerance * context->ranked_weight ||
            context->ranked_weight > tolerance * context->weight)
            rank_lesson(planner, context);
    }
    forget_old_contexts(planner);
}

static void link_row(core_t *core, lesson_t *lesson)
{
    profile_asset_t *row = &lesson->profile->assets[lesson->linked];
    interest_t *interest = &lesson->interests[lesson->linked++];
    streamd_status status;
    asset_t *asset = name_is_valid_asset(row->name) ? core_asset(core, row->name, &status) : NULL;
    free(row->name);
    row->name = NULL;
    if (!asset)
        return;
    forecast_t *forecast = &asset->forecast;
    *interest = (interest_t){forecast->interests, lesson, asset, {0}};
    forecast->interests = interest;
    if (!forecast->bytes) {
        forecast->bytes = row->bytes;
        forecast->byte_rate = row->byte_rate;
    }
    if (!asset->current && !asset->opening) {
        asset->kind = row->kind;
        asset->failure = STREAMD_OK; /* it may have been installed since */
    }
    forecast_note_latency(core, asset, row->latency);
    for (int i = 0; row->has_box && i < 3; i++) {
        lesson->bounds.min[i] = fminf(lesson->bounds.min[i], row->box.min[i]);
        lesson->bounds.max[i] = fmaxf(lesson->bounds.max[i], row->box.max[i]);
    }
    planner_rank(core, asset);
    expect_siblings(core, asset);
}

static void unlink_row(core_t *core, lesson_t *lesson)
{
    interest_t *interest = &lesson->interests[--lesson->linked];
    if (!interest->asset)
        return;
    interest_t **link = &interest->asset->forecast.interests;
    while (*link != interest)
        link = &(*link)->next;
    *link = interest->next;
    planner_rank(core, interest->asset);
}

static void free_lesson(lesson_t *lesson)
{
    profile_free(lesson->profile);
    free(lesson->interests);
    free(lesson);
}

void contexts_work(core_t *core, size_t rows)
{
    lesson_t *lesson = TAILQ_FIRST(&core->planner.busy_lessons);
    size_t count = lesson->profile->asset_count;
    if (!lesson->context) {
        for (; rows && lesson->linked; rows--)
            unlink_row(core, lesson);
        if (lesson->linked)
            return;
    } else if (lesson->linked < count) {
        for (rows /= 2; rows && lesson->linked < count; rows--)
            link_row(core, lesson);
        return;
    } else {
        for (; rows && lesson->ranked < count; rows--) {
            asset_t *asset = lesson->interests[lesson->ranked++].asset;
            if (asset)
                planner_rank(core, asset);
        }
        if (lesson->ranked < count)
            return;
        lesson->ranked = 0;
        if (--lesson->passes)
            return;
    }
    TAILQ_REMOVE(&core->planner.busy_lessons, lesson, link);
    lesson->busy = false;
    if (!lesson->context)
        free_lesson(lesson);
}

bool contexts_are_ranking(const core_t *core)
{
    const lesson_t *first = TAILQ_FIRST(&core->planner.busy_lessons);
    return first && first->context && first->context->entries;
}

bool contexts_are_live(const core_t *core)
{
    const context_t *context;
    TAILQ_FOREACH (context, &core->planner.by_age, link)
        if (context->id && context->weight > 0)
            return true;
    return false;
}

core_progress_t core_get_progress(const core_t *core, const core_context_t *context)
{
    const lesson_t *lesson = context->lesson;
    if (!lesson || lesson->busy)
        return (core_progress_t){.complete = core->policy != POLICY_LEARNED};
    const list_share_t *share = &lesson->share;
    /* Loads for other lists are mixed in with this one's. */
    double loads = fmax((double)share->missing_loads, (double)core->planner.wanted.count);
    double us =
        loads * core->speed.seek_us + (double)share->missing_bytes * core->speed.us_per_byte;
    return (core_progress_t){share->bytes - share->missing_bytes, share->bytes,
                             (uint32_t)fmin(ceil(us / 1000), UINT32_MAX), !share->missing_loads};
}

static void free_context(void *object)
{
    context_t *context = object;
    if (context->lesson)
        free_lesson(context->lesson);
    free(context);
}

void contexts_free(core_t *core)
{
    for (lesson_t *lesson = TAILQ_FIRST(&core->planner.busy_lessons), *next; lesson;
         lesson = next) {
        next = TAILQ_NEXT(lesson, link);
        if (!lesson->context)
            free_lesson(lesson);
    }
    id_map_clear(&core->planner.contexts, free_context);
}

#include "daemon/core/holds.h"

#include "daemon/core/content.h"
#include "daemon/core/course.h"
#include "daemon/core/demand.h"
#include "daemon/core/residency.h"

#include <stdlib.h>

/* A release rings no doorbell, so the host must look for one while holds wait for room. */
#define ROOM_POLL_US 2000
#define URGENT_RESERVE_SHARE 64
#define LARGEST_URGENT_RESERVE (256U << 10)

static void report_late(core_t *core, hold_t *hold, late_cause_t cause)
{
    if (hold->late)
        return;
    hold->late = true;
    core->counters.late[cause]++;
    if (core->host.report_late)
        core->host.report_late(core->host.user, hold->token, cause);
}

static bool has_first_bytes(const core_t *core, const hold_t *hold)
{
    const content_t *content = hold->content;
    if (!content || content->entry == TABLE_NONE)
        return false;
    if (content->whole || !hold->is_cursor)
        return content->whole;
    uint32_t block = course_of(core, hold).window[0];
    return block == TABLE_NONE || block_is_ready(content->blocks[block]);
}

void hold_judge(core_t *core, hold_t *hold)
{
    if (!hold->waiting)
        return;
    if (core->now_us > hold->deadline_us)
        report_late(core, hold, hold->state == HOLD_AWAITING_ROOM ? LATE_NO_ROOM : hold->cause);
    hold->waiting = !has_first_bytes(core, hold);
}

/* A large block that nobody waits for any more is not read to its end. */
static void cancel_unwanted(core_t *core, content_t *content)
{
    block_t *block = content->present_count ? content->blocks[0] : NULL;
    if (LIST_EMPTY(&content->holds) && !content->references && block && block_is_absent(block) &&
        !(core->planner.audience && planner_wants(content->asset)))
        residency_discard(core, block);
}

/* Takes the hold out of every list and count. Its content is left for the caller to tidy. */
static content_t *detach(core_t *core, hold_t *hold)
{
    content_t *content = hold->content;
    if (hold->state == HOLD_REFUSED)
        return NULL;
    LIST_REMOVE(hold, link);
    queue_remove(&core->reviews, &hold->review);
    queue_remove(hold->state == HOLD_AWAITING_ROOM ? &core->room_queue : &core->demands,
                 &hold->demand);
    if (hold->state == HOLD_ADMITTED) {
        *(hold->is_cursor ? &content->cursors : &content->references) -= 1;
        content_account(core, content);
    }
    hold->content = NULL;
    hold->state = HOLD_REFUSED;
    if (content) {
        cancel_unwanted(core, content);
        residency_rank(core, content);
    }
    return content;
}

static void refuse_detached(core_t *core, hold_t *hold, streamd_status status)
{
    bool for_room = status == STREAMD_ERROR_NO_ROOM || status == STREAMD_ERROR_TOO_LARGE;
    core->counters.refusals++;
    report_late(core, hold, for_room ? LATE_NO_ROOM : LATE_MISSING_FILE);
    core->host.refuse(core->host.user, hold->token, status);
}

void hold_refuse(core_t *core, hold_t *hold, streamd_status status)
{
    content_t *content = detach(core, hold);
    refuse_detached(core, hold, status);
    if (content)
        content_tidy(core, content);
}

static bool has_room_for(core_t *core, const hold_t *hold)
{
    const content_t *content = hold->content;
    uint64_t holding = content_holding(core, content, content->references + !hold->is_cursor,
                                       content->cursors + hold->is_cursor);
    if (holding <= content->promised)
        return true;
    bool urgent = hold->latency.level == STREAMD_LATENCY_LOW;
    uint64_t reserve = min_u64(core->budget / URGENT_RESERVE_SHARE, LARGEST_URGENT_RESERVE);
    uint64_t limit = core->budget - (urgent || core->held == content->held ? 0 : reserve);
    return core->held + holding - content->held <= limit &&
           content_make_promisable(core, holding - content->promised);
}

static bool try_admit(core_t *core, hold_t *hold)
{
    content_t *content = hold->content;
    /* Only a cursor's share depends on how the asset is cut. */
    if (hold->is_cursor && content->entry == TABLE_NONE) {
        if (content != content->asset->current)
            return false;
        content_publish(core, content);
    }
    if (!has_room_for(core, hold)) {
        content_tidy(core, content);
        return false;
    }
    content_publish(core, content);
    queue_remove(&core->room_queue, &hold->demand);
    hold->state = HOLD_ADMITTED;
    *(hold->is_cursor ? &content->cursors : &content->references) += 1;
    content_account(core, content);
    if (hold->is_cursor && !content->prepared)
        queue_put(&core->unsaved, &content->unsaved, (double)content->format.bytes);
    content_offer_whole(core, content);
    residency_rank(core, content);
    demand_review(core, hold);
    return true;
}

static void attach(core_t *core, hold_t *hold, content_t *content)
{
    bool needs_all = !hold->is_cursor || content->format.kind != STREAMD_KIND_SOUND;
    if (needs_all && !content->whole && content_extent(core, content) > core->budget) {
        refuse_detached(core, hold, STREAMD_ERROR_TOO_LARGE);
        return;
    }
    hold->content = content;
    hold->state = HOLD_AWAITING_ROOM;
    LIST_INSERT_HEAD(&content->holds, hold, link);
    /* A client may already be using an asset that is flagged whole, so that cannot queue. */
    if (content->whole && try_admit(core, hold))
        return;
    /* Even one that is overdue waits a tick: the release that makes room for it may have come just
     * after the host looked at that hold. */
    queue_put(&core->room_queue, &hold->demand,
              fmax((double)hold->deadline_us, (double)core->now_us));
    core->room_changed = true;
}

static uint32_t bound_serial(const core_t *core, const hold_t *hold)
{
    return core->host.bound_serial ? core->host.bound_serial(core->host.user, hold->token) : 0;
}

static content_t *find_bound_content(const core_t *core, const hold_t *hold)
{
    content_t *content = hold->asset->retired;
    uint32_t serial = content ? bound_serial(core, hold) : 0;
    while (content && (content->entry == TABLE_NONE || content->serial != serial))
        content = content->older;
    return content ? content : hold->asset->current;
}

/* Finds a detached hold its content, or has one opened. */
static void route(core_t *core, hold_t *hold)
{
    asset_t *asset = hold->asset;
    content_t *content = find_bound_content(core, hold);
    if (content && !kind_serves(content->format.kind, hold->kind)) {
        if (!LIST_EMPTY(&content->holds) || content != asset->current) {
            refuse_detached(core, hold, STREAMD_ERROR_WRONG_KIND);
            return;
        }
        content_retire(core, content);
        content_tidy(core, content);
        content = NULL;
    }
    if (content) {
        attach(core, hold, content);
        return;
    }
    hold->state = HOLD_UNOPENED;
    LIST_INSERT_HEAD(&asset->unopened, hold, link);
    demand_review(core, hold);
}

static late_cause_t likeliest_cause(const core_t *core, const hold_t *hold)
{
    const asset_t *asset = hold->asset;
    /* The use may have been reported ahead of its hold, and so have put the asset in the list. */
    bool was_queued =
        planner_wants(asset) && !asset->forecast.wanted_by_use && !asset->forecast.displaced;
    if (speed_chance_late(&core->speed, 0, hold->latency.ms) < 0.5 || was_queued)
        return LATE_DEVICE_BUSY;
    return asset->was_resident || asset->forecast.interests ? LATE_EVICTED : LATE_NEVER_SEEN;
}

core_hold_t *core_open_hold(core_t *core, const core_hold_request_t *request)
{
    hold_t *hold = NEW(hold_t);
    hold->asset = request->asset;
    hold->token = request->token;
    hold->kind = request->kind;
    hold->is_cursor = request->is_cursor;
    hold->state = HOLD_REFUSED;
    hold->late = request->untracked;
    hold->latency = request->untracked ? request->latency
                                       : planner_note_hold(core, hold->asset, request->latency);
    hold->deadline_us =
        (request->was_hit ? core->now_us : request->since_us) + (int64_t)hold->latency.ms * 1000;
    hold->cause = request->was_hit ? LATE_DEVICE_BUSY : likeliest_cause(core, hold);
    core->hold_count++;
    core->counters.misses += !request->was_hit;
    route(core, hold);
    /* The bytes may have come between the client's look and this call, and that is not late. Nor
     * is a cursor that started on a head, and has already read ahead to its end. */
    bool has_started = request->was_hit && request->is_cursor && !request->untracked;
    hold->waiting = !has_started && !has_first_bytes(core, hold);
    if (hold->state != HOLD_REFUSED)
        demand_review(core, hold);
    return hold;
}

void core_close_hold(core_t *core, core_hold_t *hold)
{
    /* Releases are noticed some time after they happen, so this one cannot be judged late. */
    core->counters.cancelled_loads += hold->waiting && hold->state != HOLD_REFUSED;
    content_t *content = detach(core, hold);
    if (content)
        content_tidy(core, content);
    core->hold_count--;
    free(hold);
}

void core_review_hold(core_t *core, core_hold_t *hold)
{
    if (hold->state == HOLD_REFUSED)
        return;
    if (find_bound_content(core, hold) == hold->content) {
        demand_review(core, hold);
        return;
    }
    content_t *left = detach(core, hold);
    if (left)
        content_tidy(core, left);
    route(core, hold);
}

void core_hold_waits(core_t *core, core_hold_t *hold, int64_t since_us)
{
    hold->deadline_us = since_us + (int64_t)hold->latency.ms * 1000;
    hold->waiting = !has_first_bytes(core, hold);
    core_review_hold(core, hold);
}

void core_hold_ran_dry(core_t *core, core_hold_t *hold)
{
    report_late(core, hold, hold->state == HOLD_ADMITTED ? LATE_DEVICE_BUSY : LATE_NO_ROOM);
    core_review_hold(core, hold);
}

void holds_admit_waiting(core_t *core)
{
    if (core->room_changed) {
        queue_t *queue = &core->room_queue;
        queue_item_t *kept = NULL;
        size_t count = 0, capacity = 0;
        for (queue_node_t *first; (first = queue_first(queue));) {
            queue_item_t item = {queue_first_key(queue), first};
            queue_remove(queue, first);
            if (try_admit(core, CONTAINER_OF(first, hold_t, demand)))
                continue;
            RESERVE(kept, capacity, count + 1);
            kept[count++] = item;
        }
        for (size_t i = 0; i < count; i++)
            queue_put(queue, kept[i].node, kept[i].key);
        free(kept);
        /* A flag that could not be withdrawn just now may be in a moment. */
        core->room_changed = count && core->promised > core->held;
    }
    while (queue_first_key(&core->room_queue) < (double)core->now_us)
        hold_refuse(core, CONTAINER_OF(queue_first(&core->room_queue), hold_t, demand),
                    STREAMD_ERROR_NO_ROOM);
    if (core->room_queue.count)
        core_wake_by(core, core->now_us + ROOM_POLL_US);
}

void holds_note_opened(core_t *core, asset_t *asset, streamd_status status)
{
    /* Holds that want the file as another kind go last. They have it opened anew unless it is held,
     * and two kinds would otherwise undo each other's opens for ever. */
    hold_list_t served = LIST_HEAD_INITIALIZER(served), others = LIST_HEAD_INITIALIZER(others);
    for (hold_t *hold; (hold = LIST_FIRST(&asset->unopened));) {
        detach(core, hold);
        bool fits = asset->current && kind_serves(asset->current->format.kind, hold->kind);
        LIST_INSERT_HEAD(fits ? &served : &others, hold, link);
    }
    for (hold_t *hold; (hold = LIST_FIRST(LIST_EMPTY(&served) ? &others : &served));) {
        LIST_REMOVE(hold, link);
        if (status < 0 && status != STREAMD_ERROR_CHANGED && hold->kind == asset->kind)
            refuse_detached(core, hold, status);
        else
            route(core, hold);
    }
}

void holds_note_loaded(core_t *core, content_t *content)
{
    content_offer_whole(core, content);
    hold_t *hold;
    LIST_FOREACH (hold, &content->holds, link) {
        if (hold->state == HOLD_AWAITING_ROOM && content->whole)
            try_admit(core, hold);
        hold_judge(core, hold);
    }
    demand_review_all(core, content);
    cancel_unwanted(core, content);
}

void holds_retire_content(core_t *core, content_t *content, streamd_status failure)
{
    if (content == content->asset->current)
        content_retire(core, content);
    for (hold_t *hold = LIST_FIRST(&content->holds), *next; hold; hold = next) {
        next = LIST_NEXT(hold, link);
        bool stays = find_bound_content(core, hold) == content;
        if (stays && (failure == STREAMD_OK || content->whole))
            continue;
        detach(core, hold);
        if (stays || (failure < 0 && failure != STREAMD_ERROR_CHANGED))
            refuse_detached(core, hold, failure);
        else
            route(core, hold);
    }
    content_tidy(core, content);
}

#include "daemon/core/scheduler/holds.h"

#include "daemon/core/scheduler/pacing.h"
#include "daemon/core/storage/eviction.h"

#include <stdlib.h>

/* A release rings no doorbell, so the host must look for one while holds wait for room. */
#define ROOM_POLL_US 2000
#define WAITING_HOLDS_PER_TICK 256
#define URGENT_RESERVE_SHARE 64
#define LARGEST_URGENT_RESERVE (256U << 10)

static void report_late(scheduler_t *scheduler, hold_t *hold, late_cause_t cause)
{
    if (hold->late)
        return;
    hold->late = true;
    scheduler->env->counters.late[cause]++;
    if (scheduler->env->host.report_late)
        scheduler->env->host.report_late(scheduler->env->host.user, hold->token, cause);
}

static bool has_first_bytes(const scheduler_t *scheduler, const hold_t *hold)
{
    const content_t *content = hold->content;
    if (!content_is_published(content))
        return false;
    if (content->whole || !hold->is_cursor)
        return content->whole;
    uint32_t block = pacing_path(scheduler, hold).window[0];
    return block == TABLE_NONE || block_is_ready(content->blocks[block]);
}

void hold_check_deadline(scheduler_t *scheduler, hold_t *hold)
{
    if (!hold->waiting)
        return;
    if (scheduler->env->now_us > hold->deadline_us)
        report_late(scheduler, hold,
                    hold->state == HOLD_AWAITING_ROOM ? LATE_NO_ROOM : hold->cause);
    hold->waiting = !has_first_bytes(scheduler, hold);
}

/* A large block that nobody waits for any more is not read to its end. */
static void cancel_unwanted(scheduler_t *scheduler, content_t *content)
{
    block_t *block = content->present_count ? content->blocks[0] : NULL;
    if (LIST_EMPTY(&content->holds) && block && block_is_absent(block) &&
        !(scheduler->game_connected && asset_of(content)->planned))
        eviction_discard(scheduler->storage, block);
}

/* Takes the hold out of every list and count. Its content is left for the caller to tidy. */
static content_t *detach(scheduler_t *scheduler, hold_t *hold)
{
    content_t *content = hold->content;
    if (hold->state == HOLD_REFUSED)
        return NULL;
    LIST_REMOVE(hold, link);
    queue_remove(&scheduler->reviews, &hold->review);
    queue_remove(hold->state == HOLD_AWAITING_ROOM ? &scheduler->room_queue : &scheduler->demands,
                 &hold->demand);
    if (hold->state == HOLD_ADMITTED) {
        *(hold->is_cursor ? &content->cursors : &content->references) -= 1;
        if (!content->cursors)
            queue_remove(&scheduler->unprepared, &content->unprepared);
        content_account(scheduler->storage, content);
    }
    hold->content = NULL;
    hold->state = HOLD_REFUSED;
    if (content) {
        cancel_unwanted(scheduler, content);
        content_rank(scheduler->storage, content);
    }
    return content;
}

static void refuse_detached(scheduler_t *scheduler, hold_t *hold, streamd_status status)
{
    bool for_room = status == STREAMD_ERROR_NO_ROOM || status == STREAMD_ERROR_TOO_LARGE ||
                    status == STREAMD_ERROR_NO_MEMORY;
    scheduler->env->counters.refusals++;
    report_late(scheduler, hold, for_room ? LATE_NO_ROOM : LATE_MISSING_FILE);
    scheduler->env->host.refuse(scheduler->env->host.user, hold->token, status);
}

void hold_refuse(scheduler_t *scheduler, hold_t *hold, streamd_status status)
{
    content_t *content = detach(scheduler, hold);
    refuse_detached(scheduler, hold, status);
    if (content)
        content_tidy(scheduler->storage, content);
}

static bool has_room_for(scheduler_t *scheduler, const hold_t *hold)
{
    const content_t *content = hold->content;
    uint64_t holding =
        content_holding(scheduler->storage, content, content->references + !hold->is_cursor,
                        content->cursors + hold->is_cursor);
    if (holding <= content->promised)
        return true;
    bool urgent = hold->latency.level == STREAMD_LATENCY_LOW;
    uint64_t reserve =
        min_u64(scheduler->storage->budget / URGENT_RESERVE_SHARE, LARGEST_URGENT_RESERVE);
    uint64_t limit = scheduler->storage->budget -
                     (urgent || scheduler->storage->held == content->held ? 0 : reserve);
    return scheduler->storage->held + holding - content->held <= limit &&
           content_make_promisable(scheduler->storage, holding - content->promised);
}

static bool try_admit(scheduler_t *scheduler, hold_t *hold)
{
    content_t *content = hold->content;
    /* Only a cursor's share depends on how the asset is cut. */
    if (hold->is_cursor && !content_is_published(content) &&
        !(content_is_current(content) && pacing_publish(scheduler, content)))
        return false;
    if (!has_room_for(scheduler, hold) || !pacing_publish(scheduler, content)) {
        content_tidy(scheduler->storage, content);
        return false;
    }
    queue_remove(&scheduler->room_queue, &hold->demand);
    hold->state = HOLD_ADMITTED;
    *(hold->is_cursor ? &content->cursors : &content->references) += 1;
    content_account(scheduler->storage, content);
    if (hold->is_cursor && !content->prepared)
        queue_put(&scheduler->unprepared, &content->unprepared, (double)content->format.bytes);
    content_offer_whole(scheduler->storage, content);
    content_rank(scheduler->storage, content);
    hold_review_soon(scheduler, hold);
    return true;
}

static void attach(scheduler_t *scheduler, hold_t *hold, content_t *content)
{
    bool needs_all =
        !hold->is_cursor || !(content->format.sample_rate || content_is_paged(content));
    if (needs_all && !content->whole &&
        content_room(scheduler->storage, content) > scheduler->storage->budget) {
        refuse_detached(scheduler, hold, STREAMD_ERROR_TOO_LARGE);
        return;
    }
    hold->content = content;
    hold->state = HOLD_AWAITING_ROOM;
    LIST_INSERT_HEAD(&content->holds, hold, link);
    /* A client may already be using an asset that is flagged whole, so that cannot queue. */
    if (content->whole && try_admit(scheduler, hold))
        return;
    /* Even one that is overdue waits a tick: the release that makes room for it may have come just
     * after the host looked at that hold. */
    queue_put(&scheduler->room_queue, &hold->demand,
              fmax((double)hold->deadline_us, (double)scheduler->env->now_us));
    scheduler->storage->room_changed = true;
}

static uint32_t bound_serial(const scheduler_t *scheduler, const hold_t *hold)
{
    return scheduler->env->host.bound_serial
               ? scheduler->env->host.bound_serial(scheduler->env->host.user, hold->token)
               : 0;
}

static content_t *find_wanted_content(const hold_t *hold)
{
    open_request_t request = hold_request(hold);
    return content_for(&hold->asset->stored, request.variant, request.paged);
}

/* The content that the client has bound the hold to, or else the one that it will. */
static content_t *find_bound_content(const scheduler_t *scheduler, const hold_t *hold)
{
    const stored_asset_t *asset = &hold->asset->stored;
    content_t *exact = asset->current[VARIANT_EXACT];
    /* See entry_suits. */
    if (hold->pages && content_is_published(exact) && !exact->format.sample_rate &&
        exact->serial == bound_serial(scheduler, hold))
        return exact;
    content_t *content = asset->retired;
    uint32_t serial = content ? bound_serial(scheduler, hold) : 0;
    while (content && (!content_is_published(content) || content->serial != serial))
        content = content->older;
    return content ? content : find_wanted_content(hold);
}

static bool is_held_by_client(const content_t *content)
{
    const hold_t *hold = LIST_FIRST(&content->holds);
    return hold && (!hold->is_internal || LIST_NEXT(hold, link));
}

static void retire(scheduler_t *scheduler, content_t *content)
{
    content_retire(scheduler->storage, content);
    hold_t *hold = LIST_FIRST(&content->holds);
    while (hold && !hold->is_internal)
        hold = LIST_NEXT(hold, link);
    if (hold)
        detach(scheduler, hold);
}

/* Retires the asset's current contents, for a hold of another kind. False if a client holds one. */
static bool retire_unheld(scheduler_t *scheduler, stored_asset_t *asset)
{
    for (variant_t variant = 0; variant < VARIANT_COUNT; variant++)
        if (asset->current[variant] && is_held_by_client(asset->current[variant]))
            return false;
    for (content_t *content; (content = content_any(asset));) {
        retire(scheduler, content);
        content_tidy(scheduler->storage, content);
    }
    return true;
}

/* Finds a detached hold its content, or has one opened. */
static void route(scheduler_t *scheduler, hold_t *hold)
{
    asset_t *asset = hold->asset;
    content_t *content = find_bound_content(scheduler, hold);
    const content_t *model = content ? content : content_any(&asset->stored);
    if (model && !kind_serves(model->format.kind, hold->kind)) {
        if (!content_is_current(model) || !retire_unheld(scheduler, &asset->stored)) {
            refuse_detached(scheduler, hold, STREAMD_ERROR_WRONG_KIND);
            return;
        }
        content = NULL;
    }
    if (content) {
        attach(scheduler, hold, content);
        return;
    }
    hold->state = HOLD_UNOPENED;
    LIST_INSERT_HEAD(&asset->unopened, hold, link);
    hold_review_soon(scheduler, hold);
}

/* With its place in every queue, so that nothing that happens to it later needs memory. */
static hold_t *new_hold(scheduler_t *scheduler, bool is_cursor)
{
    size_t holds = scheduler->hold_count + scheduler->internal_hold_count + 1;
    size_t cursors = scheduler->cursor_count + is_cursor;
    bool reserved = queue_reserve(&scheduler->room_queue, holds) &&
                    queue_reserve(&scheduler->reviews, holds) &&
                    queue_reserve(&scheduler->demands, holds) &&
                    queue_reserve(&scheduler->unprepared, cursors) &&
                    RESERVE(scheduler->paths, scheduler->path_capacity, cursors);
    return reserved ? NEW(hold_t) : NULL;
}

hold_t *hold_open(scheduler_t *scheduler, const core_hold_request_t *request, late_cause_t cause)
{
    hold_t *hold = new_hold(scheduler, request->is_cursor);
    if (!hold)
        return NULL;
    hold->asset = request->asset;
    hold->token = request->token;
    hold->kind = request->kind;
    hold->store = request->store;
    hold->is_cursor = request->is_cursor;
    hold->pages = request_pages(request);
    hold->state = HOLD_REFUSED;
    hold->late = request->untracked;
    hold->latency = request->latency;
    hold->deadline_us = (request->was_hit ? scheduler->env->now_us : request->since_us) +
                        (int64_t)hold->latency.ms * 1000;
    hold->cause = cause;
    scheduler->hold_count++;
    scheduler->cursor_count += hold->is_cursor;
    scheduler->env->counters.misses += !request->was_hit;
    route(scheduler, hold);
    /* The bytes may have come between the client's look and this call, and that is not late. Nor
     * is a cursor that started on a head, and has already read ahead to its end. */
    bool has_started = request->was_hit && request->is_cursor && !request->untracked;
    hold->waiting = !has_started && !has_first_bytes(scheduler, hold);
    if (hold->state != HOLD_REFUSED)
        hold_review_soon(scheduler, hold);
    return hold;
}

hold_t *hold_keep(scheduler_t *scheduler, content_t *content)
{
    hold_t *hold = new_hold(scheduler, false);
    if (!hold)
        return NULL;
    scheduler->internal_hold_count++;
    *hold = (hold_t){asset_of(content), .is_internal = true, .late = true};
    attach(scheduler, hold, content);
    assert(hold->state == HOLD_ADMITTED);
    return hold;
}

void hold_close(scheduler_t *scheduler, hold_t *hold)
{
    /* Releases are noticed some time after they happen, so this one cannot be judged late. */
    scheduler->env->counters.cancelled_loads += hold->waiting && hold->state != HOLD_REFUSED;
    content_t *content = detach(scheduler, hold);
    if (content)
        content_tidy(scheduler->storage, content);
    *(hold->is_internal ? &scheduler->internal_hold_count : &scheduler->hold_count) -= 1;
    scheduler->cursor_count -= hold->is_cursor;
    memory_free(hold);
}

void hold_review(scheduler_t *scheduler, hold_t *hold)
{
    if (hold->state == HOLD_REFUSED)
        return;
    if (find_bound_content(scheduler, hold) == hold->content) {
        hold_review_soon(scheduler, hold);
        return;
    }
    content_t *left = detach(scheduler, hold);
    if (left)
        content_tidy(scheduler->storage, left);
    route(scheduler, hold);
}

void hold_wait_again(scheduler_t *scheduler, hold_t *hold, int64_t since_us)
{
    hold->deadline_us = since_us + (int64_t)hold->latency.ms * 1000;
    hold->waiting = !has_first_bytes(scheduler, hold);
    hold_review(scheduler, hold);
}

void hold_ran_dry(scheduler_t *scheduler, hold_t *hold)
{
    report_late(scheduler, hold, hold->state == HOLD_ADMITTED ? LATE_DEVICE_BUSY : LATE_NO_ROOM);
    hold_review(scheduler, hold);
}

/* Tries the most urgent of the waiting holds. False if it should go on with more of them. */
static bool admit_some(scheduler_t *scheduler)
{
    queue_t *queue = &scheduler->room_queue;
    queue_item_t kept[WAITING_HOLDS_PER_TICK];
    size_t tried = 0, count = 0;
    for (; tried < WAITING_HOLDS_PER_TICK && queue->count; tried++) {
        queue_item_t item = {queue_first_key(queue), queue_first(queue)};
        queue_remove(queue, item.node);
        hold_t *hold = CONTAINER_OF(item.node, hold_t, demand);
        memory_mark_t mark = memory_mark();
        if (try_admit(scheduler, hold))
            continue;
        if (memory_failed_since(mark))
            hold_refuse(scheduler, hold, STREAMD_ERROR_NO_MEMORY);
        else
            kept[count++] = item;
    }
    bool untried = queue->count > 0;
    for (size_t i = 0; i < count; i++)
        if (CONTAINER_OF(kept[i].node, hold_t, demand)->state == HOLD_AWAITING_ROOM)
            queue_put(queue, kept[i].node, kept[i].key);
    /* A flag that could not be withdrawn just now may be in a moment. */
    storage_t *storage = scheduler->storage;
    storage->room_changed = untried || (count && storage->promised > storage->held);
    return !untried || count == tried;
}

void holds_admit_waiting(scheduler_t *scheduler)
{
    queue_t *queue = &scheduler->room_queue;
    int64_t now_us = scheduler->env->now_us;
    bool finished = !scheduler->storage->room_changed || admit_some(scheduler);
    for (unsigned i = 0; finished && queue_first_key(queue) < (double)now_us; i++) {
        hold_refuse(scheduler, CONTAINER_OF(queue_first(queue), hold_t, demand),
                    STREAMD_ERROR_NO_ROOM);
        finished = i + 1 < WAITING_HOLDS_PER_TICK;
    }
    if (queue->count)
        wake_by(scheduler->env, finished ? now_us + ROOM_POLL_US : now_us);
}

static bool asks_the_same(const hold_t *hold, const core_job_t *open)
{
    open_request_t request = hold_request(hold);
    return request.kind == open->asset_kind && request.variant == open->variant &&
           request.paged == open->paged;
}

void holds_note_opened(scheduler_t *scheduler, asset_t *asset, const core_job_t *open)
{
    streamd_status status = open->status;
    /* Holds that want the file as another kind go last. They have it opened anew unless it is held,
     * and two kinds would otherwise undo each other's opens for ever. */
    hold_list_t served = LIST_HEAD_INITIALIZER(served), others = LIST_HEAD_INITIALIZER(others);
    for (hold_t *hold; (hold = LIST_FIRST(&asset->unopened));) {
        detach(scheduler, hold);
        const content_t *content = content_any(&asset->stored);
        bool fits = content && kind_serves(content->format.kind, hold->kind);
        LIST_INSERT_HEAD(fits ? &served : &others, hold, link);
    }
    for (hold_t *hold; (hold = LIST_FIRST(LIST_EMPTY(&served) ? &others : &served));) {
        LIST_REMOVE(hold, link);
        if (status < 0 && status != STREAMD_ERROR_CHANGED && asks_the_same(hold, open))
            refuse_detached(scheduler, hold, status);
        else
            route(scheduler, hold);
    }
}

void holds_note_whole(scheduler_t *scheduler, content_t *content)
{
    hold_t *hold;
    LIST_FOREACH (hold, &content->holds, link)
        if (hold->state == HOLD_AWAITING_ROOM)
            try_admit(scheduler, hold);
}

void holds_review_soon(scheduler_t *scheduler, content_t *content)
{
    hold_t *hold;
    LIST_FOREACH (hold, &content->holds, link)
        hold_review_soon(scheduler, hold);
}

void holds_note_loaded(scheduler_t *scheduler, content_t *content)
{
    content_offer_whole(scheduler->storage, content);
    hold_t *hold;
    LIST_FOREACH (hold, &content->holds, link)
        hold_check_deadline(scheduler, hold);
    holds_review_soon(scheduler, content);
    cancel_unwanted(scheduler, content);
    content_rank(scheduler->storage, content);
}

void holds_retire_content(scheduler_t *scheduler, content_t *content, streamd_status failure)
{
    if (content_is_current(content))
        retire(scheduler, content);
    for (hold_t *hold = LIST_FIRST(&content->holds), *next; hold; hold = next) {
        next = LIST_NEXT(hold, link);
        bool stays = find_bound_content(scheduler, hold) == content;
        if (stays && (failure == STREAMD_OK || content->whole))
            continue;
        detach(scheduler, hold);
        if (stays || (failure < 0 && failure != STREAMD_ERROR_CHANGED))
            refuse_detached(scheduler, hold, failure);
        else
            route(scheduler, hold);
    }
    content_tidy(scheduler->storage, content);
}

void holds_retire_asset(scheduler_t *scheduler, asset_t *asset)
{
    /* All of them first, or a hold might move from one to another. */
    content_t *retired[VARIANT_COUNT];
    for (variant_t variant = 0; variant < VARIANT_COUNT; variant++)
        if ((retired[variant] = asset->stored.current[variant]))
            retire(scheduler, retired[variant]);
    for (variant_t variant = 0; variant < VARIANT_COUNT; variant++)
        if (retired[variant])
            holds_retire_content(scheduler, retired[variant], STREAMD_OK);
}

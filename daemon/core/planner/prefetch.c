#include "daemon/core/planner/prefetch.h"

#include "daemon/core/planner/contexts.h"
#include "daemon/core/planner/worth.h"
#include "daemon/core/scheduler/jobs.h"
#include "daemon/core/scheduler/pacing.h"
#include "daemon/core/storage/eviction.h"

/* How much more a load must be worth than what it evicts. */
#define HEAD_MARGIN 2.0
#define BODY_MARGIN 4.0
#define NO_ROOM_PAUSE_US 2000000
#define STALLED_OPEN_PAUSE_US 1000000
#define SMALLEST_BATCH 6
#define TRIES_PER_TICK 32

/* What the list may evict for a block of this asset. */
static double worth_to_list(const scheduler_t *scheduler, const void *user, uint32_t block)
{
    const storage_t *storage = scheduler->storage;
    const asset_t *asset = user;
    const forecast_t *forecast = forecast_of(asset);
    if (block && forecast->form != FORM_WHOLE)
        return RUN_ENDS;
    double worth = block ? asset->stored.body_worth : asset->stored.head_worth;
    bool prevents_lateness =
        worth >= WORTH_ALWAYS || (forecast->urgent && (!block || !forecast->head.bytes));
    /* Anything else would load in time on use. Once it has lost its room it waits for free room, or
     * for its context to be entered again, since taking the room back would only trade loads. */
    worth = prevents_lateness                                  ? worth / HEAD_MARGIN
            : forecast->displaced || forecast->spare_room_only ? 0
                                                               : worth / BODY_MARGIN;
    /* The last of the free room is compaction's, and would only be taken back. */
    bool is_full = storage->used + block_stored_bytes(&kept_content(asset)->layout, block) >
                   storage->budget - eviction_slack(storage);
    return is_full && queue_first_key(&storage->victims) >= worth ? RUN_ENDS : worth;
}

static bool start_read(planner_t *planner, asset_t *asset, const head_record_t *head)
{
    forecast_t *forecast = forecast_of(asset);
    content_t *content = kept_content(asset);
    if (!pacing_publish(planner->scheduler, content))
        return false;
    run_t run = {content,     content_first_absent(content), worth_to_list, asset, .planned = true,
                 .head = head};
    if (run.first_block == TABLE_NONE || (run.first_block && forecast->form != FORM_WHOLE))
        return false; /* it is on its way, and is ranked again when it arrives */
    if (jobs_start_read(planner->scheduler, &run))
        return true;
    content_tidy(planner->storage, content);
    forecast->paused_form = run.first_block ? FORM_WHOLE : FORM_HEAD;
    forecast->paused_until_us =
        planner->env->now_us + (planner->storage->moving ? 1 : NO_ROOM_PAUSE_US);
    worth_note_loaded(planner, asset, false);
    return false;
}

/* Opens that decode, or that read a slow source, must not pile up in front of a miss. */
static bool may_open(planner_t *planner)
{
    int64_t resume_us = planner->scheduler->last_open_stall_us + STALLED_OPEN_PAUSE_US;
    if (!planner->scheduler->stalled_opens || planner->env->now_us >= resume_us)
        return true;
    wake_by(planner->env, resume_us);
    return false;
}

/* A few heads are better read from their own files, with what follows them. So is the very first,
 * which shows how slow the device is. */
static bool batch_pays(const planner_t *planner)
{
    const speed_t *speed = &planner->scheduler->speed;
    return (speed->opens.count || speed->seeks.count) &&
           (planner->in_batch || planner->batch_count >= SMALLEST_BATCH);
}

bool prefetch_start_next(planner_t *planner, bool only_low_latency)
{
    int last_tier = !planner->scheduler->game_connected ? TIER_ALWAYS
                    : only_low_latency                  ? TIER_LOW
                                                        : TIER_CACHE;
    if (contexts_are_ranking(planner))
        return false;
    for (unsigned tries = 0; queue_first_key(&planner->wanted) < (last_tier + 1) * TIER_STEP;) {
        asset_t *asset = &CONTAINER_OF(queue_first(&planner->wanted), forecast_t, wanted)->asset;
        if (!kept_content(asset) && !may_open(planner))
            return false;
        if (++tries > TRIES_PER_TICK) {
            wake_by(planner->env, planner->env->now_us);
            return false;
        }
        queue_remove(&planner->wanted, &forecast_of(asset)->wanted);
        head_record_t record;
        planner->in_batch = batch_pays(planner) && worth_find_head(planner, asset, &record);
        const head_record_t *head = planner->in_batch ? &record : NULL;
        open_request_t request = {asset->kind, asset->stored.variant, asset->stored.paged};
        if (kept_content(asset)
                ? forecast_of(asset)->form >= FORM_HEAD && start_read(planner, asset, head)
                : !asset->opening &&
                      jobs_start_open(planner->scheduler, asset, request, true, head))
            return true;
    }
    if (last_tier != TIER_CACHE || !planner->unprepared.count || planner->scheduler->preparing)
        return false;
    asset_t *asset =
        &CONTAINER_OF(queue_first(&planner->unprepared), forecast_t, unprepared)->asset;
    queue_remove(&planner->unprepared, &forecast_of(asset)->unprepared);
    if (kept_content(asset))
        jobs_start_prepare(planner->scheduler, kept_content(asset));
    return true;
}

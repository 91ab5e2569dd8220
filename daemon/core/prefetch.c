/* Loads the planner's list, from its front, into whatever room is worth less. */
#include "daemon/core/content.h"
#include "daemon/core/contexts.h"
#include "daemon/core/residency.h"
#include "daemon/core/scheduler.h"

/* How much more a load must be worth than what it evicts. */
#define HEAD_MARGIN 2.0
#define BODY_MARGIN 4.0
#define NO_ROOM_PAUSE_US 2000000
#define STALLED_OPEN_PAUSE_US 1000000
#define TRIES_PER_TICK 32

/* What the list may evict for a block of this asset. */
static double worth_to_list(const core_t *core, const void *user, uint32_t block)
{
    const asset_t *asset = user;
    const forecast_t *forecast = &asset->forecast;
    if (block && forecast->form != FORM_WHOLE)
        return RUN_ENDS;
    double worth = block ? forecast->body_worth : forecast->head_worth;
    bool prevents_lateness =
        worth >= WORTH_ALWAYS || (forecast->urgent && (!block || !forecast->head.bytes));
    /* Anything else would load in time on use. Once it has lost its room it waits for free room, or
     * for its context to be entered again, since taking the room back would only trade loads. */
    worth = prevents_lateness ? worth / HEAD_MARGIN : forecast->displaced ? 0 : worth / BODY_MARGIN;
    /* The last of the free room is compaction's, and would only be taken back. */
    bool is_full = core->used + content_block_bytes(asset->current, block) >
                   core->budget - residency_slack(core);
    return is_full && queue_first_key(&core->victims) >= worth ? RUN_ENDS : worth;
}

static bool start_read(core_t *core, asset_t *asset)
{
    forecast_t *forecast = &asset->forecast;
    content_t *content = asset->current;
    content_publish(core, content);
    run_t run = {content, scheduler_first_absent(content), worth_to_list, asset, .planned = true};
    if (run.first_block == TABLE_NONE || (run.first_block && forecast->form != FORM_WHOLE))
        return false; /* it is on its way, and is ranked again when it arrives */
    if (scheduler_start_read(core, &run))
        return true;
    content_tidy(core, content);
    forecast->paused_form = run.first_block ? FORM_WHOLE : FORM_HEAD;
    forecast->paused_until_us = core->now_us + (core->moving ? 1 : NO_ROOM_PAUSE_US);
    planner_note_loaded(core, asset, false);
    return false;
}

/* Opens that decode, or that read a slow source, must not pile up in front of a miss. */
static bool may_open(core_t *core)
{
    int64_t resume_us = core->last_open_stall_us + STALLED_OPEN_PAUSE_US;
    if (!core->stalled_opens || core->now_us >= resume_us)
        return true;
    core_wake_by(core, resume_us);
    return false;
}

bool planner_start_next(core_t *core, bool only_low_latency)
{
    planner_t *planner = &core->planner;
    int last_tier = !planner->audience ? TIER_ALWAYS : only_low_latency ? TIER_LOW : TIER_CACHE;
    if (contexts_are_ranking(core))
        return false;
    for (unsigned tries = 0; queue_first_key(&planner->wanted) < (last_tier + 1) * TIER_STEP;) {
        asset_t *asset = CONTAINER_OF(queue_first(&planner->wanted), asset_t, forecast.wanted);
        if (!asset->current && !may_open(core))
            return false;
        if (++tries > TRIES_PER_TICK) {
            core_wake_by(core, core->now_us);
            return false;
        }
        queue_remove(&planner->wanted, &asset->forecast.wanted);
        if (asset->current
                ? asset->forecast.form >= FORM_HEAD && start_read(core, asset)
                : !asset->opening && scheduler_start_open(core, asset, asset->kind, true))
            return true;
    }
    if (last_tier != TIER_CACHE || !planner->unprepared.count || core->preparing)
        return false;
    asset_t *asset = CONTAINER_OF(queue_first(&planner->unprepared), asset_t, forecast.unprepared);
    queue_remove(&planner->unprepared, &asset->forecast.unprepared);
    if (asset->current)
        scheduler_start_prepare(core, asset->current);
    return true;
}

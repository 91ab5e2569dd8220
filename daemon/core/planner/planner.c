#include "daemon/core/planner/planner.h"

#include "daemon/core/planner/baselines.h"
#include "daemon/core/planner/contexts.h"
#include "daemon/core/planner/forecast.h"
#include "daemon/core/planner/names.h"
#include "daemon/core/planner/siblings.h"
#include "daemon/core/planner/worth.h"
#include "daemon/core/scheduler/holds.h"

#define ROWS_PER_TICK 128
#define SHORTEST_SWEEP_STEP_US 10000
#define SWEEP_AFTER_USE_US 10000000
#define RANK_INTERVAL_US 100000

void planner_init(planner_t *planner, scheduler_t *scheduler, unsigned features_off,
                  variant_t default_variant)
{
    *planner = (planner_t){scheduler->env,
                           scheduler->storage,
                           scheduler,
                           features_off,
                           .default_variant = default_variant,
                           .ranking_step = FINEST_RANKING_STEP};
    TAILQ_INIT(&planner->by_age);
    TAILQ_INIT(&planner->busy_profiles);
}

void planner_free(planner_t *planner)
{
    contexts_free(planner);
    names_free(planner);
    rule_set_clear(&planner->rules);
    queue_free(&planner->sweep);
    queue_free(&planner->wanted);
    queue_free(&planner->unprepared);
}

void planner_rank_all(planner_t *planner)
{
    planner->all.next = 0;
    planner->best_left_out = 0;
}

void planner_set_rules(planner_t *planner, const rule_t *rules, size_t count)
{
    rule_set_replace(&planner->rules, rules, count);
    planner_rank_all(planner);
}

static late_cause_t likeliest_cause(const planner_t *planner, const core_hold_request_t *request)
{
    const asset_t *asset = request->asset;
    const forecast_t *forecast = forecast_of(asset);
    /* The use may have been reported ahead of its hold, and so have put the asset in the list. */
    bool was_queued = asset->planned && !forecast->wanted_by_use && !forecast->displaced;
    if (request->was_hit || was_queued ||
        speed_chance_late(&planner->scheduler->speed, 0, request->latency.ms) < 0.5)
        return LATE_DEVICE_BUSY;
    return asset->was_resident || forecast->rows ? LATE_EVICTED : LATE_NEVER_SEEN;
}

hold_t *planner_open_hold(planner_t *planner, core_hold_request_t request)
{
    if (!request.untracked) {
        forecast_t *forecast = forecast_of(request.asset);
        bool *used = request_pages(&request) ? &forecast->used_paged : &forecast->used_whole;
        if (forecast->asked_store != request.store || !*used) {
            forecast->asked_store = request.store;
            *used = true;
            names_choose_variant(planner, request.asset);
        }
        forecast_note_latency(planner, request.asset, request.latency);
        if (forecast->rule_latency)
            request.latency = request.asset->latency;
    }
    return hold_open(planner->scheduler, &request, likeliest_cause(planner, &request));
}

void planner_note_use(planner_t *planner, asset_t *asset, latency_t latency, uint32_t count)
{
    forecast_note_latency(planner, asset, latency);
    forecast_count_uses(planner, asset, count);
    if (planner->env->policy != POLICY_LEARNED) {
        baseline_rank(planner, asset);
    } else if (forecast_of(asset)->uses == count ||
               planner->env->now_us - forecast_of(asset)->ranked_us >= RANK_INTERVAL_US) {
        forecast_of(asset)->wanted_by_use |= !asset->planned;
        worth_rank(planner, asset);
        if (kept_content(asset))
            siblings_guess(planner, asset);
    }
}

void planner_note_opened(planner_t *planner, asset_t *asset, bool planned)
{
    if (kept_content(asset)) {
        forecast_of(asset)->bytes = max_u64(kept_content(asset)->format.bytes, 1);
        forecast_of(asset)->byte_rate = format_byte_rate(&kept_content(asset)->format);
    }
    if (planner->env->policy != POLICY_LEARNED) {
        baseline_rank(planner, asset);
        return;
    }
    worth_note_loaded(planner, asset, planned);
    if (kept_content(asset))
        siblings_guess(planner, asset);
}

void planner_note_eviction(planner_t *planner, const content_t *evicted, double worth)
{
    asset_t *asset = asset_of(evicted);
    if (planner->env->policy == POLICY_GDSF && !content_is_long_sound(evicted))
        planner->gdsf_floor = fmax(planner->gdsf_floor, worth);
    /* The rest waits for the sweep, but a head should be back as soon as there is room. */
    const content_t *content = kept_content(asset);
    forecast_of(asset)->evicted_us = planner->env->now_us;
    forecast_of(asset)->displaced = true;
    if (forecast_of(asset)->head.bytes && content && content->block_count && !content->blocks[0])
        worth_rank(planner, asset);
}

/* Ranks the assets that are due, and those that nearly are, which spares a wake-up. */
static void sweep(planner_t *planner)
{
    contexts_weigh(planner);
    worth_cut_list(planner);
    double now_us = (double)planner->env->now_us;
    queue_t *queue = &planner->sweep;
    for (size_t rows = ROWS_PER_TICK;
         rows && queue_first_key(queue) <= now_us + SWEEP_PERIOD_US / 2.0; rows--)
        worth_rank(planner, &CONTAINER_OF(queue_first(queue), forecast_t, sweep)->asset);
    double step_us = fmax(queue_first_key(queue) - now_us, SHORTEST_SWEEP_STEP_US);
    planner->next_sweep_us = (int64_t)(now_us + fmin(step_us, SWEEP_PERIOD_US));
}

void planner_tick(planner_t *planner)
{
    if (planner->env->policy != POLICY_LEARNED)
        return;
    if (planner->contexts_changed)
        contexts_weigh(planner);
    asset_list_t *all = &planner->all;
    if (all->next == all->count && worth_list_has_grown(planner))
        planner_rank_all(planner);
    if (!TAILQ_EMPTY(&planner->busy_profiles) || all->next < all->count) {
        worth_cut_list(planner);
        if (!TAILQ_EMPTY(&planner->busy_profiles))
            contexts_work(planner, ROWS_PER_TICK);
        for (size_t rows = ROWS_PER_TICK / 2; rows && all->next < all->count; rows--) {
            asset_t *asset = all->items[all->next++];
            forecast_of(asset)->paused_until_us = 0; /* a new rule or budget may give it room */
            if (asset->failure == STREAMD_ERROR_NO_MEMORY)
                asset->failure = STREAMD_OK;
            names_apply_rules(planner, asset);
            worth_rank(planner, asset);
        }
        wake_by(planner->env, planner->env->now_us);
    } else if (planner->scheduler->game_connected) {
        if (planner->env->now_us >= planner->next_sweep_us)
            sweep(planner);
        if (contexts_are_live(planner) ||
            planner->env->now_us - planner->last_use_us < SWEEP_AFTER_USE_US)
            wake_by(planner->env, planner->next_sweep_us);
    }
}

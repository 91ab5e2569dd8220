/* Joins the layers: passes each call to the one that it concerns, hands a lower layer's events to
 * those above, and sets the order of work in a tick. */
#include "daemon/core/core.h"

#include "daemon/core/layers.h"
#include "daemon/core/planner/contexts.h"
#include "daemon/core/planner/forecast.h"
#include "daemon/core/planner/names.h"
#include "daemon/core/planner/planner.h"
#include "daemon/core/planner/prefetch.h"
#include "daemon/core/planner/worth.h"
#include "daemon/core/scheduler/demand.h"
#include "daemon/core/scheduler/holds.h"
#include "daemon/core/scheduler/jobs.h"
#include "daemon/core/scheduler/pacing.h"
#include "daemon/core/storage/compactor.h"
#include "daemon/core/storage/eviction.h"
#include "schema/region.h"

#include <stdlib.h>

#define STARTS_PER_TICK 48
#define REVIEWS_PER_TICK 512

static void on_whole(void *core, content_t *content)
{
    holds_note_whole(&((core_t *)core)->scheduler, content);
}

static void on_eviction(void *user, content_t *content, double worth)
{
    core_t *core = user;
    holds_review_soon(&core->scheduler, content);
    planner_note_eviction(&core->planner, content, worth);
}

static const cursor_path_t *find_paths(void *core, const content_t *content)
{
    return pacing_all_paths(&((core_t *)core)->scheduler, content);
}

core_t *core_create(const core_options_t *options, int64_t now_us)
{
    core_t *core = NEW(core_t);
    if (!core)
        return NULL;
    core->env =
        (environment_t){options->host, options->policy, options->latencies, .now_us = now_us};
    storage_t *storage = &core->storage;
    storage->env = &core->env;
    storage->events = (storage_events_t){core, on_whole, on_eviction, find_paths};
    storage->granule = table_granule(options->heap_bytes);
    heap_init(&storage->heap, options->heap_bytes / storage->granule * storage->granule);
    table_init(&storage->table, options->table, options->heap, options->heap_bytes,
               options->first_serial);
    TAILQ_INIT(&storage->wholes);
    core->scheduler = (scheduler_t){&core->env, .storage = storage};
    TAILQ_INIT(&core->scheduler.jobs);
    speed_init(&core->scheduler.speed);
    planner_init(&core->planner, &core->scheduler, options->features_off,
                 store_variant(options->store, VARIANT_EXACT));
    core_set_budget(core, options->heap_bytes);
    return core;
}

void core_destroy(core_t *core)
{
    scheduler_t *scheduler = &core->scheduler;
    assert(!scheduler->hold_count);
    for (running_job_t *job = TAILQ_FIRST(&scheduler->jobs), *next; job; job = next) {
        next = TAILQ_NEXT(job, link);
        if (job->public.kind == JOB_OPEN && job->public.source)
            core->env.host.close_source(core->env.host.user, job->public.source);
        memory_free(job);
    }
    planner_free(&core->planner);
    queue_free(&scheduler->room_queue);
    queue_free(&scheduler->reviews);
    queue_free(&scheduler->demands);
    queue_free(&scheduler->unprepared);
    memory_free(scheduler->paths);
    queue_free(&core->storage.victims);
    table_free(&core->storage.table);
    memory_free(core);
}

void core_set_time(core_t *core, int64_t now_us)
{
    core->env.now_us = now_us;
}

/* Holds get the device by deadline, and the planner's list gets it when no hold waits. Its
 * low-latency loads also go ahead of a miss, unless that is due within half of the `high` latency:
 * 500 ms by default. */
static void start_jobs(core_t *core)
{
    scheduler_t *scheduler = &core->scheduler;
    jobs_note_stalls(scheduler);
    unsigned starts = 0, reviews = REVIEWS_PER_TICK;
    for (; starts < STARTS_PER_TICK; starts++) {
        demand_run_reviews(scheduler, &reviews);
        if (!jobs_have_room(scheduler))
            break;
        double spare_us = queue_first_key(&scheduler->demands) - (double)core->env.now_us;
        if (spare_us > core->env.latencies.high_ms * 500.0 &&
            prefetch_start_next(&core->planner, scheduler->demands.count > 0))
            continue;
        if (!scheduler->demands.count)
            break;
        demand_serve_first(scheduler);
        /* That hold may be waiting for compaction, which is quicker than seeking away and back. */
        if (core->storage.moving && speed_seeks_slowly(&scheduler->speed))
            break;
    }
    jobs_prepare_playing(scheduler);
    if (starts == STARTS_PER_TICK)
        wake_by(&core->env, core->env.now_us);
    if (scheduler->reviews.count)
        wake_by(&core->env, (int64_t)queue_first_key(&scheduler->reviews));
    jobs_note_stalls(scheduler);
}

int64_t core_tick(core_t *core, int64_t now_us)
{
    core->env.now_us = now_us;
    core->env.wake_us = CORE_NEVER;
    compactor_begin_tick(&core->storage);
    holds_admit_waiting(&core->scheduler);
    eviction_begin_tick(&core->storage);
    planner_tick(&core->planner);
    start_jobs(core);
    compactor_end_tick(&core->storage, core->scheduler.job_count > 0);
    POKE(core->storage.table.table.header->used_bytes, core->storage.used);
    return core->env.wake_us;
}

/* An asset's current contents are of one kind, and it has one for each variant at most. */
static void make_way_for(core_t *core, asset_t *asset, const asset_format_t *opened)
{
    for (variant_t variant = 0; variant < VARIANT_COUNT; variant++) {
        content_t *other = asset->stored.current[variant];
        if (other && (variant == opened->variant || !kind_serves(other->format.kind, opened->kind)))
            holds_retire_content(&core->scheduler, other, STREAMD_OK);
    }
}

void core_finish_job(core_t *core, core_job_t *finished)
{
    running_job_t *job = CONTAINER_OF(finished, running_job_t, public);
    if (finished->kind == JOB_OPEN && finished->status == STREAMD_OK) {
        if (finished->paged && !finished->format.sample_rate)
            finished->format.variant = VARIANT_PAGED;
        make_way_for(core, job->asset, &finished->format);
    }
    jobs_finish(&core->scheduler, job);
    if (finished->kind == JOB_OPEN) {
        planner_note_opened(&core->planner, job->asset, job->planned);
        holds_note_opened(&core->scheduler, job->asset, finished);
    } else {
        /* A sound plays on without the copy in the cache that there was no memory to make. */
        bool harmless =
            finished->kind == JOB_PREPARE && finished->status == STREAMD_ERROR_NO_MEMORY;
        if (finished->status != STREAMD_OK && !harmless)
            holds_retire_content(&core->scheduler, job->content, finished->status);
        else if (finished->kind == JOB_READ)
            holds_note_loaded(&core->scheduler, job->content);
        if (finished->status == STREAMD_OK)
            content_tidy(&core->storage, job->content);
        worth_note_loaded(&core->planner, job->asset, job->planned && !finished->from_heads);
    }
    memory_free(job);
}

void core_set_budget(core_t *core, uint64_t bytes)
{
    storage_t *storage = &core->storage;
    table_header_t *header = storage->table.table.header;
    bytes = max_u64(min_u64(bytes, header->heap_bytes), storage->granule);
    POKE(header->budget_bytes, bytes);
    storage->budget = bytes / storage->granule * storage->granule;
    storage->room_changed = true;
    content_make_promisable(storage, 0);
    planner_rank_all(&core->planner);
}

void core_note_client(core_t *core, bool extended, bool tracked)
{
    if (!extended)
        table_fill_full_indexes(&core->storage.table);
    streamd_store store = extended ? STREAMD_STORE_DEFAULT : STREAMD_STORE_EXACT;
    if (tracked && store != core->planner.game_store) {
        core->planner.game_store = store;
        planner_rank_all(&core->planner);
    }
}

void core_asset_changed(core_t *core, core_asset_t *asset)
{
    asset->failure = STREAMD_OK;
    asset->changed_while_opening = asset->opening;
    holds_retire_asset(&core->scheduler, asset);
    worth_note_loaded(&core->planner, asset, false);
}

void core_all_assets_changed(core_t *core)
{
    for (size_t i = 0; i < core->planner.all.count; i++)
        core_asset_changed(core, core->planner.all.items[i]);
}

core_asset_t *core_asset(core_t *core, const char *name, streamd_status *status)
{
    return names_add(&core->planner, name, status);
}

void core_respell_asset(core_t *core, core_asset_t *asset, const char *name)
{
    if (names_respell(asset, name) && (asset->opening || core_asset_is_missing(asset)))
        core_asset_changed(core, asset);
}

core_asset_t *core_find_asset(const core_t *core, uint64_t id)
{
    return id_map_find(&core->planner.assets, id);
}

uint64_t core_asset_id(const core_asset_t *asset)
{
    return asset->stored.id;
}

const char *core_asset_name(const core_asset_t *asset)
{
    return asset->stored.name;
}

void core_keep_asset(core_asset_t *asset)
{
    forecast_of(asset)->keep_count++;
}

void core_drop_asset(core_t *core, core_asset_t *asset)
{
    core->planner.forgetting.dropped += !--forecast_of(asset)->keep_count && !kept_content(asset);
}

bool core_asset_is_missing(const core_asset_t *asset)
{
    return asset->failure == STREAMD_ERROR_NOT_FOUND && !content_next(&asset->stored, NULL);
}

bool core_forget_names(core_t *core)
{
    return names_forget(&core->planner);
}

core_hold_t *core_open_hold(core_t *core, const core_hold_request_t *request)
{
    return planner_open_hold(&core->planner, *request);
}

void core_close_hold(core_t *core, core_hold_t *hold)
{
    hold_close(&core->scheduler, hold);
}

void core_review_hold(core_t *core, core_hold_t *hold)
{
    hold_review(&core->scheduler, hold);
}

void core_hold_waits(core_t *core, core_hold_t *hold, int64_t since_us)
{
    hold_wait_again(&core->scheduler, hold, since_us);
}

void core_hold_ran_dry(core_t *core, core_hold_t *hold)
{
    hold_ran_dry(&core->scheduler, hold);
}

void core_set_game_connected(core_t *core, bool connected)
{
    contexts_set_game_connected(&core->planner, connected);
}

void core_note_use(core_t *core, core_asset_t *asset, latency_t latency, uint32_t count)
{
    planner_note_use(&core->planner, asset, latency, count);
}

void core_prefetch_asset(const core_asset_t *asset)
{
    __builtin_prefetch(&forecast_of(asset)->latency);
    __builtin_prefetch(&forecast_of(asset)->last_use_us);
    __builtin_prefetch(&forecast_of(asset)->ranked_us);
}

void core_set_viewer(core_t *core, const float position[3])
{
    forecast_set_viewer(&core->planner, position);
}

core_context_t *core_enter(core_t *core, uint64_t id)
{
    return contexts_enter(&core->planner, id);
}

void core_leave(core_t *core, core_context_t *context)
{
    contexts_leave(&core->planner, context);
}

void core_hint(core_t *core, uint64_t id, int64_t due_us)
{
    contexts_hint(&core->planner, id, due_us);
}

void core_give_profile(core_t *core, profile_t *profile)
{
    contexts_give_profile(&core->planner, profile);
}

void core_plan_again(core_t *core)
{
    contexts_ask_again(&core->planner);
    planner_rank_all(&core->planner);
}

void core_refresh_profiles(core_t *core)
{
    contexts_refresh_profiles(&core->planner);
}

void core_outdate_profiles(core_t *core, bool (*lacks)(void *user, uint64_t context), void *user)
{
    contexts_outdate_profiles(&core->planner, lacks, user);
}

void core_set_rules(core_t *core, const rule_t *rules, size_t count)
{
    planner_set_rules(&core->planner, rules, count);
}

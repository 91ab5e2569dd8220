/* The core's life, its assets, and the order of work in a tick. */
#include "daemon/core/compactor.h"
#include "daemon/core/content.h"
#include "daemon/core/holds.h"
#include "daemon/core/residency.h"
#include "daemon/core/scheduler.h"
#include "schema/names.h"
#include "schema/region.h"

#include <stdlib.h>

core_t *core_create(const core_options_t *options, int64_t now_us)
{
    core_t *core = NEW(core_t);
    core->host = options->host;
    core->policy = options->policy;
    core->latencies = options->latencies;
    core->now_us = now_us;
    core->granule = table_granule(options->heap_bytes);
    heap_init(&core->heap, options->heap_bytes / core->granule * core->granule);
    table_init(&core->table, options->table, options->heap, options->heap_bytes,
               options->first_serial);
    TAILQ_INIT(&core->wholes);
    TAILQ_INIT(&core->jobs);
    speed_init(&core->speed);
    planner_init(core, options->features_off);
    core_set_budget(core, options->heap_bytes);
    return core;
}

static void destroy_contents(void *object, void *user)
{
    asset_t *asset = object;
    if (asset->current)
        content_destroy(user, asset->current);
    for (content_t *content = asset->retired, *older; content; content = older) {
        older = content->older;
        content_destroy(user, content);
    }
}

void core_destroy(core_t *core)
{
    assert(!core->hold_count);
    for (job_t *job = TAILQ_FIRST(&core->jobs), *next; job; job = next) {
        next = TAILQ_NEXT(job, link);
        if (job->public.kind == JOB_OPEN && job->public.source)
            core->host.close_source(core->host.user, job->public.source);
        free(job);
    }
    planner_free(core);
    id_map_each(&core->assets, destroy_contents, core);
    id_map_clear(&core->assets, free);
    queue_free(&core->victims);
    queue_free(&core->room_queue);
    queue_free(&core->reviews);
    queue_free(&core->demands);
    queue_free(&core->unsaved);
    table_free(&core->table);
    free(core->courses);
    free(core->set_aside);
    free(core->pinned);
    free(core);
}

void core_set_time(core_t *core, int64_t now_us)
{
    core->now_us = now_us;
}

int64_t core_tick(core_t *core, int64_t now_us)
{
    core->now_us = now_us;
    core->wake_us = CORE_NEVER;
    compactor_begin_tick(core);
    holds_admit_waiting(core);
    residency_begin_tick(core);
    planner_tick(core);
    scheduler_tick(core);
    compactor_end_tick(core);
    POKE(core->table.table.header->used_bytes, core->used);
    return core->wake_us;
}

void core_set_budget(core_t *core, uint64_t bytes)
{
    table_header_t *header = core->table.table.header;
    bytes = max_u64(min_u64(bytes, header->heap_bytes), core->granule);
    POKE(header->budget_bytes, bytes);
    core->budget = bytes / core->granule * core->granule;
    core->room_changed = true;
    content_make_promisable(core, 0);
    planner_rank_all(core);
}

core_asset_t *core_find_asset(const core_t *core, uint64_t id)
{
    return id_map_find(&core->assets, id);
}

core_asset_t *core_asset(core_t *core, const char *name, streamd_status *status)
{
    uint64_t id = name_id(name);
    asset_t *asset = core_find_asset(core, id);
    *status = STREAMD_OK;
    if (asset && names_equal(asset->name, name))
        return asset;
    size_t bytes = strlen(name) + 1;
    if (asset || core->assets.count >= CORE_MAX_ASSETS ||
        core->name_bytes + bytes > CORE_MAX_NAME_BYTES) {
        *status = asset ? STREAMD_ERROR_ID_CLASH : STREAMD_ERROR_TOO_MANY_NAMES;
        return NULL;
    }
    core->name_bytes += bytes;
    asset = memory_zeroed(1, sizeof *asset + bytes);
    asset->id = id;
    memcpy(asset->name, name, bytes);
    id_map_add(&core->assets, asset);
    planner_note_new_asset(core, asset);
    return asset;
}

uint64_t core_asset_id(const core_asset_t *asset)
{
    return asset->id;
}

const char *core_asset_name(const core_asset_t *asset)
{
    return asset->name;
}

void core_asset_changed(core_t *core, core_asset_t *asset)
{
    asset->failure = STREAMD_OK;
    asset->changed_while_opening = asset->opening;
    if (asset->current)
        holds_retire_content(core, asset->current, STREAMD_OK);
    planner_note_loaded(core, asset, false);
}

void core_all_assets_changed(core_t *core)
{
    for (size_t i = 0; i < core->planner.all.count; i++)
        core_asset_changed(core, core->planner.all.items[i]);
}

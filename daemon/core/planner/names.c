#include "daemon/core/planner/names.h"

#include "daemon/core/planner/forecast.h"
#include "daemon/core/planner/worth.h"
#include "daemon/core/scheduler/holds.h"
#include "schema/names.h"

#include <stdlib.h>
#include <string.h>

#define WORTH_A_PASS 4096
#define ASSETS_PER_CALL 128

asset_t *names_add(planner_t *planner, const char *name, streamd_status *status)
{
    uint64_t id = name_id(name);
    asset_t *asset = id_map_find(&planner->assets, id);
    *status = STREAMD_OK;
    if (asset && names_equal(asset->stored.name, name))
        return asset;
    size_t bytes = strlen(name) + 1;
    if (asset || planner->assets.count >= CORE_MAX_ASSETS ||
        planner->name_bytes + bytes > CORE_MAX_NAME_BYTES) {
        *status = asset ? STREAMD_ERROR_ID_CLASH : STREAMD_ERROR_TOO_MANY_NAMES;
        return NULL;
    }
    asset_list_t *all = &planner->all;
    forecast_t *forecast = RESERVE(all->items, all->capacity, all->count + 1)
                               ? id_map_add_new(&planner->assets, id, sizeof *forecast + bytes)
                               : NULL;
    if (!forecast) {
        *status = STREAMD_ERROR_NO_MEMORY;
        return NULL;
    }
    planner->name_bytes += bytes;
    asset = &forecast->asset;
    asset->stored.name = memcpy(forecast->name, name, bytes);
    all->next += all->next == all->count;
    all->items[all->count++] = asset;
    names_apply_rules(planner, asset);
    if (forecast->rule_latency || forecast->rule_residency)
        worth_rank(planner, asset);
    return asset;
}

static bool is_respelled(const asset_t *asset)
{
    return asset->stored.name != forecast_of(asset)->name;
}

/* A job may be reading the first spelling, so that stays. */
bool names_respell(asset_t *asset, const char *name)
{
    if (is_respelled(asset) || content_next(&asset->stored, NULL) ||
        !strcmp(asset->stored.name, name))
        return false;
    const char *copy = text_copy(name);
    if (copy)
        asset->stored.name = copy;
    return copy;
}

static void free_asset(void *record)
{
    asset_t *asset = record;
    if (is_respelled(asset))
        memory_free((char *)asset->stored.name);
    memory_free(asset);
}

void names_apply_rules(planner_t *planner, asset_t *asset)
{
    rule_t applied = rule_set_apply(&planner->rules, asset->stored.name);
    forecast_of(asset)->rule_latency = applied.latency;
    forecast_of(asset)->rule_residency = applied.residency;
    forecast_resolve_latency(planner, asset);
    variant_t variant = store_variant(applied.store, planner->default_variant);
    if (variant != asset->stored.default_variant) {
        /* Entries say whether they are the default, so they are replaced as for a new file. */
        const content_t *content = content_next(&asset->stored, NULL);
        if (content && content->format.sample_rate)
            holds_retire_asset(planner->scheduler, asset);
        asset->stored.default_variant = variant;
    }
    names_choose_variant(planner, asset);
}

void names_choose_variant(planner_t *planner, asset_t *asset)
{
    stored_asset_t *stored = &asset->stored;
    stored->variant = store_variant(forecast_of(asset)->asked_store,
                                    store_variant(planner->game_store, stored->default_variant));
    /* The one block serves cursors too, so it is kept if anything else asks for it. */
    const forecast_t *forecast = forecast_of(asset);
    stored->paged = forecast->used_paged && !forecast->used_whole && !planner->game_store &&
                    forecast->rule_residency != RESIDENCY_ALWAYS;
    for (content_t *content = NULL; (content = content_next(stored, content));)
        content_rank(planner->storage, content);
}

static bool is_only_a_name(const asset_t *asset)
{
    const forecast_t *forecast = forecast_of(asset);
    rule_t rule = {NULL, forecast->rule_latency, .residency = forecast->rule_residency};
    return !forecast->keep_count && !content_next(&asset->stored, NULL) && !asset->opening &&
           LIST_EMPTY(&asset->unopened) && !forecast->rows && !forecast->sibling &&
           !forecast->siblings_sought && (!rule_expects(rule) || asset->failure != STREAMD_OK);
}

static void forget(planner_t *planner, asset_t *asset)
{
    /* Ranked as missing, it leaves the rankings and the queues for loading. */
    asset->failure = STREAMD_ERROR_NOT_FOUND;
    worth_rank(planner, asset);
    queue_remove(&planner->sweep, &forecast_of(asset)->sweep);
    planner->name_bytes -= strlen(asset->stored.name) + 1;
    free_asset(id_map_remove(&planner->assets, asset->stored.id));
}

bool names_forget(planner_t *planner)
{
    asset_list_t *all = &planner->all;
    forgetting_t *pass = &planner->forgetting;
    if (pass->dropped >= WORTH_A_PASS)
        *pass = (forgetting_t){0, all->count};
    if (!pass->left || all->next < all->count)
        return false;
    /* Down the list, which a removal does not disturb. */
    for (size_t looked = 0; pass->left && looked < ASSETS_PER_CALL; looked++) {
        asset_t *asset = all->items[--pass->left];
        if (!is_only_a_name(asset))
            continue;
        all->items[pass->left] = all->items[--all->count];
        forget(planner, asset);
    }
    all->next = all->count;
    return true;
}

void names_free(planner_t *planner)
{
    for (size_t i = 0; i < planner->all.count; i++) {
        asset_t *asset = planner->all.items[i];
        if (forecast_of(asset)->rule_hold)
            hold_close(planner->scheduler, forecast_of(asset)->rule_hold);
    }
    for (size_t i = 0; i < planner->all.count; i++)
        content_destroy_all(planner->storage, &planner->all.items[i]->stored);
    id_map_clear(&planner->assets, free_asset);
    memory_free(planner->all.items);
}

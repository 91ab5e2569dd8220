/* Frees assets that were only ever names: nobody refers to them, and no file was found for them.
 * Otherwise a game that makes names up would fill the table for every later one. A pass waits until
 * there are many, and goes over the planner's two lists a slice at a time. */
#include "daemon/core/model.h"

#include <stdlib.h>
#include <string.h>

#define WORTH_A_PASS 4096
#define ASSETS_PER_CALL 1024

void core_keep_asset(core_asset_t *asset)
{
    asset->keepers++;
}

void core_drop_asset(core_t *core, core_asset_t *asset)
{
    core->forgetting.dropped += !--asset->keepers && !asset->current;
}

static bool is_only_a_name(const asset_t *asset)
{
    const forecast_t *forecast = &asset->forecast;
    rule_t rule = {NULL, forecast->rule_latency, forecast->rule_residency};
    return !asset->keepers && !asset->current && !asset->retired && !asset->opening &&
           LIST_EMPTY(&asset->unopened) && !forecast->interests && !forecast->sibling &&
           !forecast->siblings_sought && (!rule_expects(rule) || asset->failure != STREAMD_OK);
}

static void forget(core_t *core, asset_t *asset)
{
    /* Ranked as missing, it leaves the rankings and the queues; as swept, it joins no list. */
    asset->failure = STREAMD_ERROR_NOT_FOUND;
    asset->forecast.swept = true;
    planner_rank(core, asset);
    core->name_bytes -= strlen(asset->name) + 1;
    free(id_map_remove(&core->assets, asset->id));
}

/* Goes down a list from `*left`, which a removal does not disturb. */
static void thin_out(core_t *core, asset_list_t *list, size_t *left)
{
    bool is_swept_list = list == &core->planner.swept;
    *left = min_u64(*left, list->count);
    for (size_t looked = 0; *left && looked < ASSETS_PER_CALL; looked++) {
        asset_t *asset = list->items[--*left];
        if (!is_only_a_name(asset) || asset->forecast.swept != is_swept_list)
            continue;
        list->items[*left] = list->items[--list->count];
        if (is_swept_list)
            asset->forecast.swept = false;
        else
            forget(core, asset);
    }
}

bool core_forget_names(core_t *core)
{
    planner_t *planner = &core->planner;
    forgetting_t *pass = &core->forgetting;
    if (pass->dropped >= WORTH_A_PASS)
        *pass = (forgetting_t){0, planner->swept.count, planner->all.count};
    if (!pass->all_left || planner->all.next < planner->all.count)
        return false;
    if (pass->swept_left)
        thin_out(core, &planner->swept, &pass->swept_left);
    else
        thin_out(core, &planner->all, &pass->all_left);
    planner->all.next = planner->all.count;
    return true;
}

#include "daemon/core/planner/baselines.h"

void baseline_rank(planner_t *planner, asset_t *asset)
{
    content_t *content = kept_content(asset);
    if (!content)
        return;
    forecast_t *forecast = forecast_of(asset);
    double worth =
        planner->env->policy == POLICY_LRU
            ? (double)planner->env->counters.uses
            : planner->gdsf_floor + forecast->uses / ((double)content->layout.stored_bytes + 1);
    /* What a long sound has played is dropped first, so that it does not flush the cache. */
    asset->stored.head_worth = asset->stored.body_worth =
        content_is_long_sound(content) ? 0 : worth;
    content_rank(planner->storage, content);
}

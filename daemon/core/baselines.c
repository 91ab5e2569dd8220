#include "daemon/core/baselines.h"

#include "daemon/core/residency.h"

void baseline_rank(core_t *core, asset_t *asset)
{
    content_t *content = asset->current;
    if (!content)
        return;
    forecast_t *forecast = &asset->forecast;
    double worth = core->policy == POLICY_LRU
                       ? (double)core->counters.uses
                       : core->gdsf_floor + forecast->uses / ((double)content->format.bytes + 1);
    /* What a long sound has played is dropped first, so that it does not flush the cache. */
    forecast->head_worth = forecast->body_worth =
        format_is_long_sound(&content->format) ? 0 : worth;
    residency_rank(core, content);
}

void baseline_note_eviction(core_t *core, double worth)
{
    core->gdsf_floor = fmax(core->gdsf_floor, worth);
}

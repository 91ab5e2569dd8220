/* How often, and how soon, one asset is expected to be used: from the live contexts' lessons, the
 * run so far, where the viewer is heading, and what is expected of it unheard. */
#ifndef STREAMD_CORE_FORECAST_H
#define STREAMD_CORE_FORECAST_H

#include "daemon/core/model.h"

typedef struct outlook {
    double rate;         /* uses a second */
    double need_s;       /* until it is usually first needed; infinite if that is unknown or past */
    double context_rate; /* as learned in the entered contexts, before any weighting */
    int64_t entered_us;  /* the latest entry into one of its contexts; zero for none */
    plan_reason_t reason;
    bool nearby; /* it belongs to a place, which the viewer is in or heading for */
} outlook_t;

outlook_t forecast_outlook(const core_t *core, const asset_t *asset);

void forecast_note_latency(const core_t *core, asset_t *asset, latency_t latency);
void forecast_count_uses(core_t *core, asset_t *asset, uint32_t count);

#endif

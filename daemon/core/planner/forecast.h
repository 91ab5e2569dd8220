/* How often, and how soon, one asset is expected to be used: from the live contexts' profiles, the
 * run so far, where the viewer is heading, and what is expected of it unheard. */
#ifndef STREAMD_CORE_FORECAST_H
#define STREAMD_CORE_FORECAST_H

#include "daemon/core/planner/state.h"

typedef struct prediction {
    double rate;         /* uses a second */
    double need_s;       /* until it is usually first needed; infinite if that is unknown or past */
    double context_rate; /* as learned in the entered contexts, before any weighting */
    int64_t entered_us;  /* the latest entry into one of its contexts; zero for none */
    double steady_s;     /* for how long it will hardly change, unless the asset is used */
    claims_t claims;
    plan_reason_t reason;
    bool nearby; /* it belongs to a place, which the viewer is in or heading for */
} prediction_t;

/* `batchable` says that its head can come from the heads file. */
prediction_t forecast_predict(const planner_t *planner, const asset_t *asset, bool batchable);

/* Sets the asset's latency: a rule beats what games have asked. */
void forecast_resolve_latency(const planner_t *planner, asset_t *asset);

void forecast_set_viewer(planner_t *planner, const float position[3]);
/* Keeps a new prediction, having counted the time for which the last one stood. */
void forecast_adopt(planner_t *planner, asset_t *asset, const prediction_t *prediction);

/* A declaration counts only until a use has said what it can wait. Without a latency it is low. */
void forecast_declare_latency(const planner_t *planner, asset_t *asset, latency_t latency);
void forecast_note_latency(const planner_t *planner, asset_t *asset, latency_t latency);
void forecast_count_uses(planner_t *planner, asset_t *asset, uint32_t count);

#endif

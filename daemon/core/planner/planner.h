/* The planner's life, its tick, and what it is told of uses and of the layers below. */
#ifndef STREAMD_CORE_PLANNER_H
#define STREAMD_CORE_PLANNER_H

#include "daemon/core/planner/state.h"

void planner_init(planner_t *planner, scheduler_t *scheduler, unsigned features_off,
                  variant_t default_variant);
void planner_free(planner_t *planner);
void planner_tick(planner_t *planner);

/* Has the rules applied to every asset again, and each ranked, over the next ticks. */
void planner_rank_all(planner_t *planner);
void planner_set_rules(planner_t *planner, const rule_t *rules, size_t count);

/* Learns from the request's latency, applies the rules to it, and opens the hold. */
hold_t *planner_open_hold(planner_t *planner, core_hold_request_t request);

void planner_note_use(planner_t *planner, asset_t *asset, latency_t latency, uint32_t count);
void planner_note_opened(planner_t *planner, asset_t *asset, bool planned);
void planner_note_eviction(planner_t *planner, const content_t *evicted, double worth);

#endif

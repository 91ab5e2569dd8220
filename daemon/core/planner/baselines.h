/* The plain caches that the planner is measured against: they rank whole assets, and load nothing
 * ahead. The simulator adds hand-pinning on top of them, with references. */
#ifndef STREAMD_CORE_BASELINES_H
#define STREAMD_CORE_BASELINES_H

#include "daemon/core/planner/state.h"

/* Ranks an asset that has just been used, or opened for a use. */
void baseline_rank(planner_t *planner, asset_t *asset);

#endif

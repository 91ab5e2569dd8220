/* The plain caches that the planner is measured against: they rank whole assets, and load nothing
 * ahead. The simulator adds hand-pinning on top of them, with references. */
#ifndef STREAMD_CORE_BASELINES_H
#define STREAMD_CORE_BASELINES_H

#include "daemon/core/model.h"

/* The window of a long sound beats any cached asset. */
#define BASELINE_WORTH_AHEAD 1e30

/* Ranks an asset that has just been used, or opened for a use. */
void baseline_rank(core_t *core, asset_t *asset);

void baseline_note_eviction(core_t *core, double worth);

#endif

/* Loads the planner's list, from its front, into whatever room is worth less. */
#ifndef STREAMD_CORE_PREFETCH_H
#define STREAMD_CORE_PREFETCH_H

#include "daemon/core/planner/state.h"

/* Starts one job, if there is one to start. */
bool prefetch_start_next(planner_t *planner, bool only_low_latency);

#endif

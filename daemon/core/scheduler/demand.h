/* Works out what each hold needs from the device next, and by when. A hold is in `demands` while
 * it needs a job now, and in `reviews` while it may need one later. Loads follow from that state
 * alone, so one that nobody wants any more is simply never started. */
#ifndef STREAMD_CORE_DEMAND_H
#define STREAMD_CORE_DEMAND_H

#include "daemon/core/scheduler/state.h"

/* Looks at the holds that are due, taking each from `allowance`. */
void demand_run_reviews(scheduler_t *scheduler, unsigned *allowance);

/* Starts the job that the most urgent hold needs, or sets that hold aside for a moment. */
void demand_serve_first(scheduler_t *scheduler);

#endif

/* Works out what each hold needs from the device next, and by when. A hold is in core.demands while
 * it needs a job now, and in core.reviews while it may need one later. Loads follow from that state
 * alone, so one that nobody wants any more is simply never started. */
#ifndef STREAMD_CORE_DEMAND_H
#define STREAMD_CORE_DEMAND_H

#include "daemon/core/model.h"

/* Has the hold looked at in the next tick, or in this one if that has not finished loading. */
void demand_review(core_t *core, hold_t *hold);
void demand_review_all(core_t *core, content_t *content);

void demand_run_reviews(core_t *core);

/* Starts the job that the most urgent hold needs, or sets that hold aside for a moment. */
void demand_serve_first(core_t *core);

#endif

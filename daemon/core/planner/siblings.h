/* Expects the other variations of a sound that has been heard: step2 after step1. */
#ifndef STREAMD_CORE_SIBLINGS_H
#define STREAMD_CORE_SIBLINGS_H

#include "daemon/core/planner/state.h"

/* Guesses the names next to a low-latency sound's. Each that turns out to exist is passed in again,
 * so a whole set is found without a listing of the files. */
void siblings_guess(planner_t *planner, asset_t *asset);

#endif

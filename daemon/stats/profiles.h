/* Turns stored statistics into what the planner sees. These calls only read, and may wait for the
 * disk; the daemon reaches them through service.h. docs/statistics.md has the rules of ageing. */
#ifndef STREAMD_STATS_PROFILES_H
#define STREAMD_STATS_PROFILES_H

#include "daemon/core/types/profile.h"
#include "daemon/stats/store.h"

#include <stdatomic.h>

#define PROFILE_ALL_MAX_ASSETS 8192

/* Any of these may be NULL. */
typedef struct sources {
    store_t *unsaved; /* what could not be written to `local` */
    store_t *local;
    store_t *shipped;          /* older than all local play; a run in both counts once */
    const atomic_bool *cancel; /* once true, a profile of all contexts ends early, incomplete */
    const uint64_t *left_out;  /* runs that do not count; none may be part of a roll-up */
    size_t left_out_count;
} sources_t;

/* The profile of a context, or of all contexts if `context` is zero. That of an unknown context is
 * empty. NULL on failure; otherwise the caller passes it to profile_free. */
profile_t *profile_read(const sources_t *sources, uint64_t context, failure_t *failure);

#endif

/* Gives back idle memory and descriptors, on a loader thread, once loading has been quiet, and
 * brings the heads file up to date while it stays so.
 * Free pages of malloc go back while loading goes on too, in at most a thousandth of the time. */
#ifndef STREAMD_SERVER_TRIM_H
#define STREAMD_SERVER_TRIM_H

#include "base/worker.h"
#include "daemon/assets/heads_update.h"

/* The owner fills in the first four. */
typedef struct trim {
    assets_t *assets;
    worker_t *loader;
    bool owns_process; /* otherwise it is a game's, whose allocator is not ours to stall */
    heads_update_t *heads;
    task_t task;
    heads_state_t heads_state;
    int64_t due_us; /* zero if there is nothing to give back */
    bool again;
    bool quiet;            /* whether the running one is the full trim */
    int64_t next_light_us; /* the earliest time for one that is not */
} trim_t;

/* Puts the next trim off until three seconds from now. */
void trim_later(trim_t *trim);

/* Asks for one at once, unless one is planned. */
void trim_soon(trim_t *trim);

/* Returns when to call it again, or INT64_MAX. */
int64_t trim_tick(trim_t *trim, int64_t now_us);

#endif

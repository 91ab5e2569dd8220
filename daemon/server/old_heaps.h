/* Closes the heaps and tables of dead daemons, which games hand over because freeing them takes
 * long. A game closes its own handles just after sending them, so this waits a moment first. */
#ifndef STREAMD_SERVER_OLD_HEAPS_H
#define STREAMD_SERVER_OLD_HEAPS_H

#include "base/worker.h"
#include "platform/transport.h"

/* The owner fills in `loader`. */
typedef struct old_heaps {
    worker_t *loader;
    task_t task;
    int64_t due_us;
    bool closing; /* the rest is then a loader thread's */
    size_t count;
    os_handle_t handles[16][TRANSPORT_HANDLES];
} old_heaps_t;

/* Takes over the handles. */
void old_heaps_take(old_heaps_t *heaps, os_handle_t handles[TRANSPORT_HANDLES]);

/* Returns when to call it again, or INT64_MAX. */
int64_t old_heaps_tick(old_heaps_t *heaps, int64_t now_us);

void old_heaps_close(old_heaps_t *heaps);

#endif

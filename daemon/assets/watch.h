/* Reports changed files: in every subfolder of the folder roots, behind links, and inside changed
 * archives, indexes and packs. A change is reported once, after the file has been closed and left
 * alone for a moment. Nothing wakes the loop while no file changes. */
#ifndef STREAMD_ASSETS_WATCH_H
#define STREAMD_ASSETS_WATCH_H

#include "daemon/assets/assets.h"

#include <uv.h>

typedef struct watch watch_t;

/* Called on the loop for a file that was written, made or removed. NULL means that changes were
 * missed, so any asset may have changed. Reopen the asset and compare stamps to be sure. */
typedef void (*watch_callback_t)(const char *name, void *user);

/* On the loop's thread; never waits for a disk. If the system will not watch, it logs why and
 * reports nothing. */
watch_t *watch_start(uv_loop_t *loop, assets_t *assets, watch_callback_t changed, void *user);

/* Folders are registered in the background. True once that has ended, well or not. Any thread. */
bool watch_is_ready(const watch_t *watch);

/* True while no change can go unseen: it is ready, and nothing has failed. Any thread. */
bool watch_sees_all(const watch_t *watch);

/* On the loop's thread, and before assets_destroy. No callback follows. The loop must run once
 * more for the watch to be freed. NULL is allowed. */
void watch_stop(watch_t *watch);

#endif

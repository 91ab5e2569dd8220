/* Turns inotify events under the roots into settled changes. It blocks, so it has a thread to
 * itself. libuv's own watching cannot tell when a writer has closed a file. */
#ifndef STREAMD_ASSETS_WATCHER_H
#define STREAMD_ASSETS_WATCHER_H

#include "daemon/assets/roots.h"
#include "daemon/assets/watch.h"

typedef struct watcher_options {
    roots_t *roots;
    const logger_t *logger;
    int stop_fd; /* turns readable once `stopping` is set */
    const _Atomic bool *stopping;
    _Atomic bool *ready;      /* set once every folder is registered */
    watch_callback_t changed; /* called on the watcher's thread */
    void *user;
} watcher_options_t;

/* Returns when told to stop. */
void watcher_run(const watcher_options_t *options);

#endif

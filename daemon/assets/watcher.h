/* Turns file events under the roots into settled changes. It blocks, so it has its own thread. */
#ifndef STREAMD_ASSETS_WATCHER_H
#define STREAMD_ASSETS_WATCHER_H

#include "daemon/assets/roots/roots.h"
#include "platform/handle.h"

typedef struct watcher_options {
    roots_t *roots;
    const logger_t *logger;
    os_handle_t wakeup; /* signalled once `stopping` is set */
    const _Atomic bool *stopping;
    _Atomic bool *failed;                          /* set once something could not be watched */
    _Atomic bool *ready;                           /* set once every folder is registered */
    void (*changed)(const char *name, void *user); /* called on the watcher's thread */
    void *user;
} watcher_options_t;

/* Returns when told to stop. */
void watcher_run(const watcher_options_t *options);

#endif

/* Runs the watcher on a thread, and carries its reports to the loop. */
#include "daemon/assets/watch.h"

#include "base/memory.h"
#include "daemon/assets/source.h"
#include "daemon/assets/watcher.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/queue.h>
#include <unistd.h>

#define REPORTS_PER_TURN 64

typedef struct report {
    STAILQ_ENTRY(report) link;
    char *name;
} report_t;

struct watch {
    uv_async_t wake;
    watch_callback_t changed;
    void *user;
    watcher_options_t watcher;
    pthread_t thread;
    bool running;
    _Atomic bool stopping;
    _Atomic bool ready;
    pthread_mutex_t lock; /* held only to link or unlink a report */
    STAILQ_HEAD(, report) reports;
};

static void post(const char *name, void *user)
{
    watch_t *watch = user;
    report_t *report = NEW(report_t);
    report->name = name ? text_copy(name) : NULL;
    pthread_mutex_lock(&watch->lock);
    STAILQ_INSERT_TAIL(&watch->reports, report, link);
    pthread_mutex_unlock(&watch->lock);
    uv_async_send(&watch->wake);
}

/* False if there was none. After a stop, reports are only freed. */
static bool deliver_one(watch_t *watch)
{
    pthread_mutex_lock(&watch->lock);
    report_t *report = STAILQ_FIRST(&watch->reports);
    if (report)
        STAILQ_REMOVE_HEAD(&watch->reports, link);
    pthread_mutex_unlock(&watch->lock);
    if (!report)
        return false;
    if (!watch->stopping)
        watch->changed(report->name, watch->user);
    free(report->name);
    free(report);
    return true;
}

static void on_wake(uv_async_t *wake)
{
    watch_t *watch = CONTAINER_OF(wake, watch_t, wake);
    for (int i = 0; i < REPORTS_PER_TURN; i++)
        if (!deliver_one(watch))
            return;
    if (!watch->stopping)
        uv_async_send(wake);
}

static void *run_watcher(void *options)
{
    pthread_setname_np(pthread_self(), "streamd-watch");
    watcher_run(options);
    return NULL;
}

watch_t *watch_start(uv_loop_t *loop, assets_t *assets, watch_callback_t changed, void *user)
{
    watch_t *watch = NEW(watch_t);
    watch->changed = changed;
    watch->user = user;
    pthread_mutex_init(&watch->lock, NULL);
    STAILQ_INIT(&watch->reports);
    uv_async_init(loop, &watch->wake, on_wake);
    watch->watcher = (watcher_options_t){.roots = &assets->roots,
                                         .logger = &assets->logger,
                                         .stop_fd = eventfd(0, EFD_CLOEXEC),
                                         .stopping = &watch->stopping,
                                         .ready = &watch->ready,
                                         .changed = post,
                                         .user = watch};
    int error = watch->watcher.stop_fd < 0
                    ? errno
                    : pthread_create(&watch->thread, NULL, run_watcher, &watch->watcher);
    watch->running = !error;
    if (error) {
        log_line(&assets->logger, "changed files will not be reloaded: %s", strerror(error));
        watch->ready = true;
    }
    return watch;
}

bool watch_is_ready(const watch_t *watch)
{
    return watch->ready;
}

static void on_closed(uv_handle_t *wake)
{
    watch_t *watch = CONTAINER_OF(wake, watch_t, wake);
    while (deliver_one(watch))
        continue;
    pthread_mutex_destroy(&watch->lock);
    free(watch);
}

void watch_stop(watch_t *watch)
{
    if (!watch)
        return;
    watch->stopping = true;
    if (watch->running) {
        eventfd_write(watch->watcher.stop_fd, 1);
        pthread_join(watch->thread, NULL);
    }
    if (watch->watcher.stop_fd >= 0)
        close(watch->watcher.stop_fd);
    uv_close((uv_handle_t *)&watch->wake, on_closed);
}

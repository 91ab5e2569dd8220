/* Runs the watcher on a thread, and carries its reports to the loop. */
#include "daemon/assets/watch.h"

#include "base/memory.h"
#include "base/worker.h"
#include "daemon/assets/source.h"
#include "daemon/assets/watcher.h"
#include "platform/wakeup.h"

#include <stdlib.h>

struct watch {
    task_t task;
    worker_t *worker;
    watch_callback_t changed;
    void *user;
    watcher_options_t watcher;
    _Atomic bool stopping;
    _Atomic bool ready;
    _Atomic bool failed;
};

typedef struct report {
    task_t task;
    watch_t *watch;
    char *name;
} report_t;

static void deliver(task_t *task)
{
    report_t *report = CONTAINER_OF(task, report_t, task);
    if (!report->watch->stopping)
        report->watch->changed(report->name, report->watch->user);
    memory_free(report);
}

static void post(const char *name, void *user)
{
    size_t name_bytes = name ? strlen(name) + 1 : 0;
    report_t *report = memory_zeroed(1, sizeof *report + name_bytes);
    if (!report)
        return;
    *report =
        (report_t){{.finish = deliver}, user, name ? memcpy(report + 1, name, name_bytes) : NULL};
    worker_post(report->watch->worker, &report->task);
}

static void run_watcher(task_t *task)
{
    watcher_run(&CONTAINER_OF(task, watch_t, task)->watcher);
}

watch_t *watch_start(uv_loop_t *loop, assets_t *assets, watch_callback_t changed, void *user)
{
    watch_t *watch = NEW(watch_t);
    if (!watch)
        return NULL;
    *watch = (watch_t){{.run = run_watcher}, .changed = changed, .user = user};
    watch->watcher = (watcher_options_t){.roots = &assets->roots,
                                         .logger = &assets->logger,
                                         .wakeup = wakeup_create(),
                                         .stopping = &watch->stopping,
                                         .failed = &watch->failed,
                                         .ready = &watch->ready,
                                         .changed = post,
                                         .user = watch};
    memory_mark_t mark = memory_mark();
    if (os_handle_is_open(watch->watcher.wakeup) &&
        (watch->worker = worker_start(loop, "streamd-watch", 1))) {
        worker_submit(watch->worker, &watch->task);
    } else {
        log_line(&assets->logger, "changed files will not be reloaded: %s",
                 memory_failed_since(mark) ? OUT_OF_MEMORY : worker_refusal());
        watch->failed = true;
        watch->ready = true;
    }
    return watch;
}

bool watch_is_ready(const watch_t *watch)
{
    return watch->ready;
}

bool watch_sees_all(const watch_t *watch)
{
    return watch->ready && !watch->failed;
}

void watch_stop(watch_t *watch)
{
    if (!watch)
        return;
    watch->stopping = true;
    wakeup_signal(watch->watcher.wakeup);
    worker_stop(watch->worker);
    os_handle_close(&watch->watcher.wakeup);
    memory_free(watch);
}

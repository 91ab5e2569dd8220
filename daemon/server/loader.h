/* The threads that wait on disks, so that the loop never does. All calls are for the loop's thread.
 * It starts with few threads, and adds one whenever all are stuck and a task is waiting. */
#ifndef STREAMD_SERVER_LOADER_H
#define STREAMD_SERVER_LOADER_H

#include <stdbool.h>
#include <uv.h>

#define LOADER_MAX_TASKS 255

typedef struct loader loader_t;

typedef struct task {
    void (*run)(struct task *task); /* on a loader thread */
    /* On the loop. `ran` is false only for a task that loader_stop found waiting. */
    void (*done)(struct task *task);
    bool ran;
} task_t;

/* `wake` is sent when tasks have finished. NULL if the system refuses a thread. */
loader_t *loader_start(uv_async_t *wake);

/* Tasks start in the order of their submission. */
void loader_submit(loader_t *loader, task_t *task);

/* Calls `done` for what has finished. */
void loader_collect(loader_t *loader);

/* Wakes threads for what was submitted, and returns when to call it again at the latest. */
int64_t loader_dispatch(loader_t *loader, int64_t now_us);

bool loader_is_idle(const loader_t *loader);

/* Waits for the running tasks, collects all, and frees the loader. False, with nothing freed, if
 * one is still running after `patience_us`. */
bool loader_stop(loader_t *loader, int64_t patience_us);

#endif

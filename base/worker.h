/* Threads that do a loop's blocking work, so that the loop never waits. Tasks start in the order of
 * their submission. Every call but worker_post is for the loop's thread.
 *
 * A worker with one thread runs one task at a time. A worker that may have more uses two, and adds
 * one whenever all are stuck and a task is waiting. A thread ends after 200 ms without work, which
 * gives back its stack and what malloc keeps for it; only a worker with several keeps one for good.
 */
#ifndef STREAMD_BASE_WORKER_H
#define STREAMD_BASE_WORKER_H

#include <stdbool.h>
#include <uv.h>

typedef struct worker worker_t;

typedef struct task {
    void (*run)(struct task *task);    /* on a thread */
    void (*finish)(struct task *task); /* on the loop, unless NULL; may free it and submit more */
    /* On the loop, just before a thread may take the task: with one thread, once the task before it
     * has run. May be NULL. */
    void (*prepare)(struct task *task);
    struct task *next;
} task_t;

/* Says which limit has refused a thread. Call it before any other thread is stopped. */
const char *worker_refusal(void);

/* `name` is not copied. The threads share the caller's source of memory. NULL if the system refuses
 * a thread, or memory runs out. */
worker_t *worker_start(uv_loop_t *loop, const char *name, unsigned max_threads);

void worker_submit(worker_t *worker, task_t *task);

/* From a running task: has the loop call `finish` for another task, which has no `run`. */
void worker_post(worker_t *worker, task_t *task);

/* False again by the time that the last task's `finish` is called. */
bool worker_busy(const worker_t *worker);

/* Waits for the running tasks and finishes all, without running those that had not begun. On its
 * next turn the loop frees the worker, which may be NULL. */
void worker_stop(worker_t *worker);

/* The same, but then calls `stopped`, and waits no longer than `patience_us`. After false, the rest
 * happens when the stuck task ends, and the worker does not keep the loop running for that. */
bool worker_stop_within(worker_t *worker, int64_t patience_us, void (*stopped)(void *user),
                        void *user);

#endif

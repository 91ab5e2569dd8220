/* A thread that does a loop's jobs one at a time, in order. Waiting jobs stay with the loop, so a
 * job can decide what it carries only when its turn comes. All calls are for the loop's thread. */
#ifndef STREAMD_STATS_WORKER_H
#define STREAMD_STATS_WORKER_H

#include <stdbool.h>
#include <uv.h>

typedef struct worker worker_t;

typedef struct job {
    void (*prepare)(struct job *job); /* on the loop, when its turn comes */
    void (*run)(struct job *job);     /* on the thread */
    void (*finish)(struct job *job);  /* on the loop; may free the job and submit others */
    struct job *next;
} job_t;

/* NULL if the system refuses a thread. */
worker_t *worker_start(uv_loop_t *loop, const char *name);
void worker_submit(worker_t *worker, job_t *job);

/* False again by the time that the last job's `finish` is called. */
bool worker_busy(const worker_t *worker);

/* For a worker that is not busy, or NULL. The loop frees it on its next turn. */
void worker_stop(worker_t *worker);

#endif

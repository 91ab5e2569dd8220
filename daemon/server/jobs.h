/* Does the core's jobs with the asset library: on loader threads, or at once where the bytes are
 * known to be in the kernel's page cache. */
#ifndef STREAMD_SERVER_JOBS_H
#define STREAMD_SERVER_JOBS_H

#include "base/worker.h"
#include "daemon/assets/assets.h"
#include "daemon/core/core.h"

/* The owner fills in all that comes before `in_place`. */
typedef struct jobs {
    assets_t *assets;
    worker_t *loader;
    /* `problem` is NULL unless the job failed in a way that is worth a message. */
    void (*finished)(void *user, core_job_t *job, const char *problem);
    void *user;

    core_job_t *in_place[CORE_MAX_JOBS]; /* ended during this tick, on the loop itself */
    size_t in_place_count;
    uint64_t in_place_bytes;
} jobs_t;

/* Never calls `finished` itself. */
void jobs_start(jobs_t *jobs, core_job_t *job);

/* Calls `finished` for the jobs that were done at once. False if there were none. */
bool jobs_finish_in_place(jobs_t *jobs);

/* Has a loader call `destroy`, or calls it now if there is no memory for that. */
void jobs_discard(jobs_t *jobs, void (*destroy)(void *object), void *object);

#endif

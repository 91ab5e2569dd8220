#include "daemon/server/jobs.h"

#include "base/clock.h"
#include "base/memory.h"

#include <stdlib.h>

/* Copying this much takes less time than waking a loader and being woken by it. */
#define IN_PLACE_BYTES (256U << 10)
#define IN_PLACE_BYTES_PER_TICK (1U << 20)

typedef struct load {
    task_t task;
    jobs_t *jobs;
    core_job_t *job;
    char *problem;
} load_t;

static bool load_from_heads(assets_t *assets, core_job_t *job)
{
    if (job->kind == JOB_READ)
        return assets_read_head(assets, job->source, job->offset, job->parts, (int)job->part_count,
                                &job->heads_bytes_read);
    if (job->asset_kind != STREAMD_KIND_AUTO && job->asset_kind != STREAMD_KIND_SOUND)
        return false;
    job->source =
        assets_open_head(assets, job->name, job->variant, &job->format, &job->heads_bytes_read);
    job->prepared = true;
    return job->source;
}

static void run_load(task_t *task)
{
    load_t *load = CONTAINER_OF(task, load_t, task);
    core_job_t *job = load->job;
    assets_t *assets = load->jobs->assets;
    failure_t failure;
    int64_t start = clock_now_us();
    if (job->from_heads && load_from_heads(assets, job)) {
        job->status = STREAMD_OK;
    } else if (job->kind == JOB_OPEN) {
        source_t *source = NULL;
        job->status = assets_open(assets, job->name, job->asset_kind, job->variant, &source,
                                  &job->format, &failure);
        job->source = job->status == STREAMD_OK ? source : NULL;
        job->prepared = job->source && source_is_prepared(source);
    } else if (job->kind == JOB_READ) {
        job->status = assets_read(assets, job->source, job->offset, job->parts,
                                  (int)job->part_count, &failure);
    } else {
        job->status = assets_prepare(assets, job->source, &job->prepared, &failure);
    }
    job->elapsed_us = clock_now_us() - start;
    bool expected = job->status == STREAMD_ERROR_CHANGED ||
                    (job->guessed && job->status == STREAMD_ERROR_NOT_FOUND);
    if (job->status < 0 && !expected)
        load->problem = text_copy(failure.text);
}

static void finish_load(task_t *task)
{
    load_t *load = CONTAINER_OF(task, load_t, task);
    load->jobs->finished(load->jobs->user, load->job, load->problem);
    memory_free(load->problem);
    memory_free(load);
}

static bool read_in_place(jobs_t *jobs, core_job_t *job)
{
    int64_t start = clock_now_us();
    if (job->kind != JOB_READ || job->from_heads || job->bytes > IN_PLACE_BYTES ||
        jobs->in_place_bytes >= IN_PLACE_BYTES_PER_TICK ||
        !assets_try_read(jobs->assets, job->source, job->offset, job->parts, (int)job->part_count))
        return false;
    job->elapsed_us = clock_now_us() - start;
    jobs->in_place_bytes += job->bytes;
    jobs->in_place[jobs->in_place_count++] = job;
    return true;
}

void jobs_start(jobs_t *jobs, core_job_t *job)
{
    if (read_in_place(jobs, job))
        return;
    load_t *load = NEW(load_t);
    if (!load) {
        job->status = STREAMD_ERROR_NO_MEMORY;
        jobs->in_place[jobs->in_place_count++] = job;
        return;
    }
    *load = (load_t){{.run = run_load, .finish = finish_load}, jobs, .job = job};
    worker_submit(jobs->loader, &load->task);
}

bool jobs_finish_in_place(jobs_t *jobs)
{
    size_t count = jobs->in_place_count;
    for (size_t i = 0; i < count; i++)
        jobs->finished(jobs->user, jobs->in_place[i], NULL);
    jobs->in_place_count = 0;
    jobs->in_place_bytes = 0;
    return count > 0;
}

typedef struct discarded {
    task_t task;
    void (*destroy)(void *object);
    void *object;
} discarded_t;

static void run_discard(task_t *task)
{
    discarded_t *discarded = CONTAINER_OF(task, discarded_t, task);
    if (discarded->object)
        discarded->destroy(discarded->object);
    discarded->object = NULL;
}

static void finish_discard(task_t *task)
{
    run_discard(task); /* a loader that is stopping runs nothing */
    memory_free(CONTAINER_OF(task, discarded_t, task));
}

void jobs_discard(jobs_t *jobs, void (*destroy)(void *object), void *object)
{
    discarded_t *discarded = NEW(discarded_t);
    if (!discarded) {
        destroy(object);
        return;
    }
    *discarded = (discarded_t){{run_discard, .finish = finish_discard}, destroy, object};
    worker_submit(jobs->loader, &discarded->task);
}

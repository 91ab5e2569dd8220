#include "daemon/stats/worker.h"

#include "base/channel.h"
#include "base/memory.h"

#include <assert.h>
#include <stdlib.h>

struct worker {
    uv_async_t finished;
    uv_thread_t thread;
    uv_sem_t wake; /* with no job in the channel, it ends the thread */
    channel_t *to_thread;
    channel_t *to_loop;
    job_t *first; /* the one that the thread has */
    job_t *last;
};

static void work(void *argument)
{
    worker_t *worker = argument;
    for (;;) {
        uv_sem_wait(&worker->wake);
        job_t *job = channel_receive(worker->to_thread);
        if (!job)
            return;
        job->run(job);
        channel_send(worker->to_loop, job);
        uv_async_send(&worker->finished);
    }
}

static void dispatch(worker_t *worker)
{
    worker->first->prepare(worker->first);
    channel_send(worker->to_thread, worker->first);
    uv_sem_post(&worker->wake);
}

static void on_finished(uv_async_t *async)
{
    worker_t *worker = async->data;
    job_t *job = channel_receive(worker->to_loop);
    if (!job)
        return;
    worker->first = job->next;
    if (worker->first)
        dispatch(worker);
    job->finish(job);
}

static void free_worker(uv_handle_t *handle)
{
    worker_t *worker = handle->data;
    uv_sem_destroy(&worker->wake);
    channel_destroy(worker->to_thread);
    channel_destroy(worker->to_loop);
    free(worker);
}

worker_t *worker_start(uv_loop_t *loop, const char *name)
{
    worker_t *worker = NEW(worker_t);
    if (uv_async_init(loop, &worker->finished, on_finished)) {
        free(worker);
        return NULL;
    }
    worker->finished.data = worker;
    uv_sem_init(&worker->wake, 0);
    worker->to_thread = channel_create(4);
    worker->to_loop = channel_create(4);
    const uv_thread_options_t options = {UV_THREAD_HAS_STACK_SIZE, 1 << 20};
    if (uv_thread_create_ex(&worker->thread, &options, work, worker)) {
        uv_close((uv_handle_t *)&worker->finished, free_worker);
        return NULL;
    }
    pthread_setname_np(worker->thread, name);
    return worker;
}

void worker_submit(worker_t *worker, job_t *job)
{
    bool idle = !worker->first;
    job->next = NULL;
    *(idle ? &worker->first : &worker->last->next) = job;
    worker->last = job;
    if (idle)
        dispatch(worker);
}

bool worker_busy(const worker_t *worker)
{
    return worker->first;
}

void worker_stop(worker_t *worker)
{
    if (!worker)
        return;
    assert(!worker->first);
    uv_sem_post(&worker->wake);
    uv_thread_join(&worker->thread);
    uv_close((uv_handle_t *)&worker->finished, free_worker);
}

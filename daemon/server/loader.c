#include "daemon/server/loader.h"

#include "base/channel.h"
#include "base/clock.h"
#include "base/memory.h"

#include <assert.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/prctl.h>

#define FIRST_THREADS 2
#define MAX_THREADS 24
#define STUCK_US 3000

typedef struct worker {
    loader_t *loader;
    uv_thread_t thread;
    channel_t *finished;
} worker_t;

struct loader {
    uv_async_t *wake;
    channel_t *tasks;
    uv_sem_t work;
    atomic_bool stopping;
    atomic_uint taken; /* tasks that a thread has begun, ever */
    atomic_int asleep; /* threads at the semaphore that nobody has posted for */
    unsigned submitted;
    unsigned collected;
    unsigned taken_before;
    int64_t progress_us; /* when a task was last seen to begin */
    worker_t workers[MAX_THREADS];
    unsigned worker_count;
};

static bool claim_sleeper(loader_t *loader)
{
    int asleep = atomic_load(&loader->asleep);
    while (asleep > 0 && !atomic_compare_exchange_weak(&loader->asleep, &asleep, asleep - 1))
        continue;
    return asleep > 0;
}

static task_t *next_task(loader_t *loader)
{
    for (;;) {
        task_t *task = channel_receive(loader->tasks);
        if (task || atomic_load(&loader->stopping))
            return task;
        /* The loop sends and then looks for sleepers; this announces sleep and then looks again. */
        atomic_fetch_add(&loader->asleep, 1);
        task = channel_receive(loader->tasks);
        if (!task || !claim_sleeper(loader))
            uv_sem_wait(&loader->work);
        if (task)
            return task;
    }
}

static void work(void *user)
{
    worker_t *worker = user;
    loader_t *loader = worker->loader;
    prctl(PR_SET_NAME, "streamd-loader");
    prctl(PR_SET_TIMERSLACK, 1); /* for the sleeps of a modelled device */
    for (task_t *task; (task = next_task(loader));) {
        atomic_fetch_add(&loader->taken, 1);
        task->ran = !atomic_load(&loader->stopping);
        if (task->ran)
            task->run(task);
        channel_send(worker->finished, task);
        uv_async_send(loader->wake);
    }
}

static bool add_worker(loader_t *loader)
{
    worker_t *worker = &loader->workers[loader->worker_count];
    *worker = (worker_t){loader, .finished = channel_create(LOADER_MAX_TASKS + 1)};
    /* Vorbis and Opus decode on the stack. */
    uv_thread_options_t options = {UV_THREAD_HAS_STACK_SIZE, 2U << 20};
    if (uv_thread_create_ex(&worker->thread, &options, work, worker)) {
        channel_destroy(worker->finished);
        return false;
    }
    loader->worker_count++;
    return true;
}

loader_t *loader_start(uv_async_t *wake)
{
    loader_t *loader = NEW(loader_t);
    loader->wake = wake;
    loader->tasks = channel_create(LOADER_MAX_TASKS + 1);
    uv_sem_init(&loader->work, 0);
    while (loader->worker_count < FIRST_THREADS)
        if (!add_worker(loader)) {
            loader_stop(loader, 0);
            return NULL;
        }
    return loader;
}

void loader_submit(loader_t *loader, task_t *task)
{
    assert(loader->submitted - loader->collected < LOADER_MAX_TASKS);
    if (loader->submitted++ == atomic_load(&loader->taken))
        loader->progress_us = 0;
    channel_send(loader->tasks, task);
}

void loader_collect(loader_t *loader)
{
    for (unsigned i = 0; i < loader->worker_count; i++)
        for (task_t *task; (task = channel_receive(loader->workers[i].finished));) {
            loader->collected++;
            task->done(task);
        }
}

int64_t loader_dispatch(loader_t *loader, int64_t now_us)
{
    atomic_thread_fence(memory_order_seq_cst);
    unsigned taken = atomic_load(&loader->taken);
    unsigned waiting = loader->submitted - taken;
    if (!waiting)
        return INT64_MAX;
    if (taken != loader->taken_before || !loader->progress_us)
        loader->progress_us = now_us;
    loader->taken_before = taken;

    /* More threads than this only get in each other's way, unless they are stuck. */
    bool stuck = now_us - loader->progress_us >= STUCK_US;
    int awake = (int)loader->worker_count - atomic_load(&loader->asleep);
    int running = (int)(taken - loader->collected);
    int wanted = running + (int)waiting < FIRST_THREADS ? running + (int)waiting : FIRST_THREADS;
    if (stuck && running >= awake) {
        wanted = awake + 1;
        loader->progress_us = now_us;
    }
    for (awake = awake > running ? awake : running; awake < wanted; awake++)
        if (claim_sleeper(loader))
            uv_sem_post(&loader->work);
        else if (stuck && loader->worker_count < MAX_THREADS)
            add_worker(loader);
    return now_us + STUCK_US;
}

bool loader_is_idle(const loader_t *loader)
{
    return loader->submitted == loader->collected;
}

bool loader_stop(loader_t *loader, int64_t patience_us)
{
    atomic_store(&loader->stopping, true);
    for (unsigned i = 0; i < loader->worker_count; i++)
        uv_sem_post(&loader->work);
    int64_t give_up = clock_now_us() + patience_us;
    for (loader_collect(loader); !loader_is_idle(loader); loader_collect(loader)) {
        if (clock_now_us() > give_up)
            return false;
        clock_sleep_until_us(clock_now_us() + 500);
    }
    for (unsigned i = 0; i < loader->worker_count; i++) {
        uv_thread_join(&loader->workers[i].thread);
        channel_destroy(loader->workers[i].finished);
    }
    uv_sem_destroy(&loader->work);
    channel_destroy(loader->tasks);
    free(loader);
    return true;
}

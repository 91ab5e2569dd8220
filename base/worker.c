/* A task passes through four places: `waiting` on the loop, the channel, the stack `posted`, and
 * `ended` on the loop again. */
#include "base/worker.h"

#include "base/channel.h"
#include "base/clock.h"
#include "base/memory.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/prctl.h>

/* More threads than this only get in each other's way, unless they are stuck. */
#define USUAL_THREADS 2U
#define STUCK_MS 3
#define CHANNEL_SLOTS 256
#define FINISHES_PER_TURN 64
/* Vorbis and Opus decode on the stack. */
#define STACK_BYTES (2U << 20)

struct worker {
    const char *name;
    uv_async_t wake;
    uv_timer_t stuck_timer;
    channel_t *channel;
    uv_sem_t work;
    task_t *_Atomic posted; /* newest first */
    atomic_bool stopping;
    atomic_uint taken; /* tasks that a thread has begun, ever */
    atomic_int asleep; /* threads at the semaphore that nobody has posted for */

    task_t *waiting, *last_waiting;
    task_t *ended;
    unsigned sent;
    unsigned collected;
    unsigned taken_before; /* when the timer was started */
    void (*stopped)(void *user);
    void *user;
    unsigned thread_count, max_threads;
    uv_thread_t threads[];
};

static bool claim_sleeper(worker_t *worker)
{
    int asleep = atomic_load(&worker->asleep);
    while (asleep > 0 && !atomic_compare_exchange_weak(&worker->asleep, &asleep, asleep - 1))
        continue;
    return asleep > 0;
}

static task_t *next_task(worker_t *worker)
{
    for (;;) {
        bool stopping = atomic_load(&worker->stopping); /* after which nothing more is sent */
        task_t *task = channel_receive(worker->channel);
        if (task || stopping)
            return task;
        /* The loop sends and then looks for sleepers; this announces sleep and then looks again. */
        atomic_fetch_add(&worker->asleep, 1);
        task = channel_receive(worker->channel);
        if (!task || !claim_sleeper(worker))
            uv_sem_wait(&worker->work);
        if (task)
            return task;
    }
}

void worker_post(worker_t *worker, task_t *task)
{
    task->next = atomic_load(&worker->posted);
    while (!atomic_compare_exchange_weak(&worker->posted, &task->next, task))
        continue;
    uv_async_send(&worker->wake);
}

static void work(void *user)
{
    worker_t *worker = user;
    prctl(PR_SET_NAME, worker->name);
    prctl(PR_SET_TIMERSLACK, 1); /* for the sleeps of a modelled device */
    for (task_t *task; (task = next_task(worker));) {
        atomic_fetch_add(&worker->taken, 1);
        if (!atomic_load(&worker->stopping))
            task->run(task);
        worker_post(worker, task);
    }
}

static bool add_thread(worker_t *worker)
{
    uv_thread_options_t options = {UV_THREAD_HAS_STACK_SIZE, STACK_BYTES};
    if (worker->thread_count == worker->max_threads ||
        uv_thread_create_ex(&worker->threads[worker->thread_count], &options, work, worker))
        return false;
    worker->thread_count++;
    return true;
}

static void on_stuck_timer(uv_timer_t *timer);

/* `stuck` says that no task has begun for STUCK_MS. */
static void wake_threads(worker_t *worker, bool stuck)
{
    atomic_thread_fence(memory_order_seq_cst);
    unsigned taken = atomic_load(&worker->taken);
    if (worker->sent == taken) {
        uv_timer_stop(&worker->stuck_timer);
        return;
    }
    int awake = (int)worker->thread_count - atomic_load(&worker->asleep);
    int running = (int)(taken - worker->collected);
    int wanted = stuck && running >= awake
                     ? awake + 1
                     : (int)MIN(worker->sent - worker->collected, USUAL_THREADS);
    for (awake = stuck ? awake : MAX(awake, running); awake < wanted; awake++)
        if (claim_sleeper(worker))
            uv_sem_post(&worker->work);
        else if (stuck)
            add_thread(worker);
    if (worker->max_threads == 1 ||
        (uv_is_active((uv_handle_t *)&worker->stuck_timer) && taken == worker->taken_before))
        return;
    worker->taken_before = taken;
    uv_update_time(worker->wake.loop);
    uv_timer_start(&worker->stuck_timer, on_stuck_timer, STUCK_MS, 0);
}

static void on_stuck_timer(uv_timer_t *timer)
{
    worker_t *worker = timer->data;
    wake_threads(worker, atomic_load(&worker->taken) == worker->taken_before);
}

static void dispatch(worker_t *worker)
{
    unsigned limit = worker->max_threads == 1 ? 1 : CHANNEL_SLOTS - 1;
    while (worker->waiting && worker->sent - worker->collected < limit) {
        task_t *task = worker->waiting;
        worker->waiting = task->next;
        worker->sent++;
        if (task->prepare)
            task->prepare(task);
        if (!atomic_load(&worker->stopping)) {
            channel_send(worker->channel, task);
            continue;
        }
        atomic_fetch_add(&worker->taken, 1);
        worker_post(worker, task);
    }
    wake_threads(worker, false);
}

void worker_submit(worker_t *worker, task_t *task)
{
    task->next = NULL;
    *(worker->waiting ? &worker->last_waiting->next : &worker->waiting) = task;
    worker->last_waiting = task;
    dispatch(worker);
}

bool worker_busy(const worker_t *worker)
{
    return worker->waiting || worker->sent != worker->collected;
}

/* False if no task had ended. */
static bool finish_one(worker_t *worker)
{
    task_t *posted = worker->ended ? NULL : atomic_exchange(&worker->posted, NULL);
    for (task_t *next; posted; posted = next) {
        next = posted->next;
        posted->next = worker->ended;
        worker->ended = posted;
    }
    task_t *task = worker->ended;
    if (!task)
        return false;
    worker->ended = task->next;
    worker->collected += task->run != NULL;
    dispatch(worker);
    if (task->finish)
        task->finish(task);
    return true;
}

static void on_closed(uv_handle_t *handle)
{
    worker_t *worker = handle->data;
    if (handle == (uv_handle_t *)&worker->wake) {
        uv_close((uv_handle_t *)&worker->stuck_timer, on_closed);
        return;
    }
    if (worker->stopped)
        worker->stopped(worker->user);
    uv_sem_destroy(&worker->work);
    channel_destroy(worker->channel);
    free(worker);
}

static bool close_if_done(worker_t *worker)
{
    if (worker_busy(worker))
        return false;
    while (worker->thread_count)
        uv_thread_join(&worker->threads[--worker->thread_count]);
    if (!uv_is_closing((uv_handle_t *)&worker->wake))
        uv_close((uv_handle_t *)&worker->wake, on_closed);
    return true;
}

static void on_wake(uv_async_t *wake)
{
    worker_t *worker = wake->data;
    int finished = 0;
    while (finished < FINISHES_PER_TURN && finish_one(worker))
        finished++;
    if (!(atomic_load(&worker->stopping) && close_if_done(worker)) && finished == FINISHES_PER_TURN)
        uv_async_send(wake);
}

worker_t *worker_start(uv_loop_t *loop, const char *name, unsigned max_threads)
{
    worker_t *worker = memory_zeroed(1, sizeof *worker + max_threads * sizeof(uv_thread_t));
    worker->name = name;
    worker->max_threads = max_threads;
    worker->channel = channel_create(max_threads == 1 ? 4 : CHANNEL_SLOTS);
    uv_sem_init(&worker->work, 0);
    uv_async_init(loop, &worker->wake, on_wake); /* cannot fail: a loop has one of its own */
    uv_timer_init(loop, &worker->stuck_timer);
    worker->wake.data = worker->stuck_timer.data = worker;
    while (worker->thread_count < MIN(max_threads, USUAL_THREADS))
        if (!add_thread(worker)) {
            worker_stop(worker);
            return NULL;
        }
    return worker;
}

bool worker_stop_within(worker_t *worker, int64_t patience_us, void (*stopped)(void *user),
                        void *user)
{
    worker->stopped = stopped;
    worker->user = user;
    atomic_store(&worker->stopping, true);
    for (unsigned i = 0; i < worker->thread_count; i++)
        uv_sem_post(&worker->work);
    for (int64_t start = clock_now_us(); !close_if_done(worker);) {
        if (finish_one(worker))
            continue;
        if (clock_now_us() - start > patience_us) {
            uv_unref((uv_handle_t *)&worker->wake);
            uv_unref((uv_handle_t *)&worker->stuck_timer);
            return false;
        }
        clock_sleep_until_us(clock_now_us() + 200);
    }
    return true;
}

void worker_stop(worker_t *worker)
{
    if (worker)
        worker_stop_within(worker, INT64_MAX, NULL, NULL);
}

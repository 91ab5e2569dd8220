/* A task passes through four places: `waiting` on the loop, the channel, the stack `posted`, and
 * `ended` on the loop again. */
#include "base/worker.h"

#include "base/channel.h"
#include "base/clock.h"
#include "base/memory.h"
#include "platform/poll.h"
#include "platform/process.h"
#include "platform/shared_memory.h"
#include "platform/thread.h"
#include "platform/wakeup.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>

/* More threads than this only get in each other's way, unless they are stuck. */
#define USUAL_THREADS 2U
#define STUCK_MS 3
#define IDLE_NS 200000000
#define CHANNEL_SLOTS 256
#define FINISHES_PER_TURN 32
/* Vorbis and Opus decode on the stack. */
#define STACK_BYTES (2U << 20)

typedef struct thread {
    worker_t *worker;
    os_thread_t system;
    atomic_bool running;
} thread_t;

struct worker {
    const char *name;
    memory_source_t *memory;
    /* Not a uv_async_t: before libuv 1.45, the loop spins for as long as a sender is preempted. */
    os_handle_t wakeup;
    os_poll_t wake;
    atomic_bool woken;
    uv_timer_t stuck_timer;
    channel_t *channel;
    sem_t work;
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
    unsigned max_threads;
    unsigned used_threads; /* none past these has ever been started */
    thread_t threads[];
};

static bool claim_sleeper(worker_t *worker)
{
    int asleep = atomic_load(&worker->asleep);
    while (asleep > 0 && !atomic_compare_exchange_weak(&worker->asleep, &asleep, asleep - 1))
        continue;
    return asleep > 0;
}

/* False if the thread has had no work for IDLE_NS, and no longer counts as asleep. */
static bool await_work(worker_t *worker, bool may_end)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_sec += (until.tv_nsec + IDLE_NS) / 1000000000;
    until.tv_nsec = (until.tv_nsec + IDLE_NS) % 1000000000;
    if (may_end && !sem_clockwait(&worker->work, CLOCK_MONOTONIC, &until))
        return true;
    if (may_end && claim_sleeper(worker))
        return false;
    while (sem_wait(&worker->work))
        continue;
    return true;
}

static task_t *next_task(worker_t *worker, bool may_end)
{
    for (;;) {
        bool stopping = atomic_load(&worker->stopping); /* after which nothing more is sent */
        task_t *task = channel_receive(worker->channel);
        if (task || stopping)
            return task;
        /* The loop sends and then looks for sleepers; this announces sleep and then looks again. */
        atomic_fetch_add(&worker->asleep, 1);
        task = channel_receive(worker->channel);
        if (task && !claim_sleeper(worker))
            await_work(worker, false);
        if (task || !await_work(worker, may_end))
            return task;
    }
}

static void wake_loop(worker_t *worker)
{
    if (!atomic_exchange(&worker->woken, true))
        wakeup_signal(worker->wakeup);
}

void worker_post(worker_t *worker, task_t *task)
{
    task->next = atomic_load(&worker->posted);
    while (!atomic_compare_exchange_weak(&worker->posted, &task->next, task))
        continue;
    wake_loop(worker);
}

static void run_task(worker_t *worker, task_t *task)
{
    atomic_fetch_add(&worker->taken, 1);
    if (!atomic_load(&worker->stopping))
        task->run(task);
    worker_post(worker, task);
}

static void *work(void *user)
{
    thread_t *thread = user;
    worker_t *worker = thread->worker;
    memory_use(worker->memory);
    thread_set_name(worker->name);
    thread_wake_on_time(); /* for the sleeps of a modelled device */
    bool may_end = worker->max_threads == 1 || thread != worker->threads;
    for (task_t *task; (task = next_task(worker, may_end));)
        run_task(worker, task);
    atomic_store(&thread->running, false);
    wake_loop(worker);
    return NULL;
}

/* Frees the stacks of threads that have ended. False if one is still ending. */
static bool reap(worker_t *worker)
{
    bool all = true;
    for (thread_t *each = worker->threads; each < worker->threads + worker->used_threads; each++)
        all &= atomic_load(&each->running) || os_thread_join(&each->system, false);
    return all;
}

static int count_threads(const worker_t *worker)
{
    int count = 0;
    for (unsigned i = 0; i < worker->used_threads; i++)
        count += atomic_load(&worker->threads[i].running);
    return count;
}

static bool add_thread(worker_t *worker)
{
    thread_t *thread = worker->threads;
    while (atomic_load(&thread->running))
        if (++thread == worker->threads + worker->max_threads)
            return false;
    worker->used_threads += thread == worker->threads + worker->used_threads;
    os_thread_join(&thread->system, true);
    *thread = (thread_t){worker, .running = true};
    bool started = os_thread_start(&thread->system, STACK_BYTES, work, thread);
    if (!started)
        atomic_store(&thread->running, false);
    return started;
}

static void on_stuck_timer(uv_timer_t *timer);

/* `stuck` says that no task has begun for STUCK_MS. */
static void wake_threads(worker_t *worker, bool stuck)
{
    atomic_thread_fence(memory_order_seq_cst);
    unsigned taken = atomic_load(&worker->taken);
    bool reaped = reap(worker);
    if (worker->sent == taken) {
        worker->taken_before = taken - 1; /* no task has been waiting */
        if (reaped)
            uv_timer_stop(&worker->stuck_timer);
        else
            uv_timer_start(&worker->stuck_timer, on_stuck_timer, STUCK_MS, 0);
        return;
    }
    int threads = count_threads(worker);
    int awake = threads - atomic_load(&worker->asleep);
    int running = (int)(taken - worker->collected);
    int wanted = stuck && running >= awake
                     ? awake + 1
                     : (int)MIN(worker->sent - worker->collected, USUAL_THREADS);
    for (awake = stuck ? awake : MAX(awake, running); awake < wanted; awake++)
        if (claim_sleeper(worker))
            sem_post(&worker->work);
        else if (stuck || threads < (int)USUAL_THREADS)
            threads += add_thread(worker);
    /* The system refuses a thread now. To make the loop wait is better than to lose the work. */
    task_t *task = threads ? NULL : channel_receive(worker->channel);
    if (task)
        run_task(worker, task);
    if (uv_is_active((uv_handle_t *)&worker->stuck_timer) && taken == worker->taken_before)
        return;
    worker->taken_before = taken;
    uv_update_time(worker->stuck_timer.loop);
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
        if (atomic_load(&worker->stopping))
            run_task(worker, task);
        else
            channel_send(worker->channel, task);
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
    os_handle_close(&worker->wakeup);
    sem_destroy(&worker->work);
    channel_destroy(worker->channel);
    memory_free(worker);
}

static bool close_if_done(worker_t *worker)
{
    if (worker_busy(worker))
        return false;
    for (unsigned i = 0; i < worker->max_threads; i++)
        os_thread_join(&worker->threads[i].system, true);
    uv_timer_stop(&worker->stuck_timer);
    if (!uv_is_closing((uv_handle_t *)&worker->wake))
        os_poll_close(&worker->wake, on_closed);
    return true;
}

static void on_wake(os_poll_t *wake, bool failed)
{
    (void)failed;
    worker_t *worker = wake->data;
    wakeup_clear(worker->wakeup);
    atomic_store(&worker->woken, false);
    int finished = 0;
    while (finished < FINISHES_PER_TURN && finish_one(worker))
        finished++;
    if (atomic_load(&worker->stopping) && close_if_done(worker))
        return;
    if (finished == FINISHES_PER_TURN)
        wake_loop(worker);
    else if (!finished)
        wake_threads(worker, false); /* a thread has ended */
}

/* By trying each, since pthread_create gives EAGAIN for any cause. */
const char *worker_refusal(void)
{
    if (!process_can_open(1))
        return "cannot start a thread: raise the limit on open files (ulimit -n)";
    void *stack = pages_reserve(STACK_BYTES);
    if (!stack)
        return "cannot start a thread: raise the limit on address space (ulimit -v)";
    pages_release(stack, STACK_BYTES);
    return "cannot start a thread: raise the limit on processes (ulimit -u)";
}

worker_t *worker_start(uv_loop_t *loop, const char *name, unsigned max_threads)
{
    worker_t *worker = memory_zeroed(1, sizeof *worker + max_threads * sizeof(thread_t));
    if (!worker || !(worker->channel = channel_create(max_threads == 1 ? 4 : CHANNEL_SLOTS))) {
        memory_free(worker);
        return NULL;
    }
    worker->wakeup = wakeup_create();
    if (!os_handle_is_open(worker->wakeup) || !os_poll_init(&worker->wake, loop, worker->wakeup)) {
        os_handle_close(&worker->wakeup);
        channel_destroy(worker->channel);
        memory_free(worker);
        return NULL;
    }
    worker->name = name;
    worker->memory = memory_source();
    worker->max_threads = max_threads;
    sem_init(&worker->work, 0, 0);
    os_poll_start(&worker->wake, POLL_READABLE, on_wake);
    uv_timer_init(loop, &worker->stuck_timer);
    worker->wake.data = worker->stuck_timer.data = worker;
    if (add_thread(worker))
        return worker;
    worker_stop(worker);
    return NULL;
}

bool worker_stop_within(worker_t *worker, int64_t patience_us, void (*stopped)(void *user),
                        void *user)
{
    worker->stopped = stopped;
    worker->user = user;
    atomic_store(&worker->stopping, true);
    for (unsigned i = 0; i < worker->max_threads; i++)
        sem_post(&worker->work);
    for (int64_t start = clock_now_us(); !close_if_done(worker);) {
        /* A thread that ended for lack of work may have missed the last task. */
        task_t *unstarted = channel_receive(worker->channel);
        if (unstarted)
            run_task(worker, unstarted);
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

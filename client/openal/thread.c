#include "client/openal/thread.h"

#include "base/clock.h"
#include "platform/thread.h"

#include <AL/alext.h>
#include <errno.h>

static void sleep_for(thread_t *thread, int64_t us, int64_t next_round_us)
{
    int64_t when = us >= 0 ? clock_now_us() + us : next_round_us;
    struct timespec until = {.tv_sec = when / 1000000, .tv_nsec = (long)(when % 1000000 * 1000)};
    if (us == THREAD_UNTIL_WOKEN)
        sem_wait(&thread->wake);
    else
        sem_clockwait(&thread->wake, CLOCK_MONOTONIC, &until);
    while (sem_trywait(&thread->wake) == 0) {
    }
}

/* The game may switch the process's context, or have one for each thread. */
static void set_context(ALCcontext *context)
{
    if (!alcIsExtensionPresent(NULL, "ALC_EXT_thread_local_context"))
        return;
    ((PFNALCSETTHREADCONTEXTPROC)alcGetProcAddress(NULL, "alcSetThreadContext"))(context);
}

static void *run(void *argument)
{
    thread_t *thread = argument;
    int64_t next_round_us = 0;
    thread_set_name("streamd-openal");
    thread_wake_on_time();
    set_context(thread->context);
    while (!atomic_load(&thread->closing)) {
        int64_t now = clock_now_us();
        bool thorough = now >= next_round_us;
        if (thorough)
            next_round_us = now + thread->round_us;
        sleep_for(thread, thread->work(thread->user, thorough), next_round_us);
    }
    set_context(NULL);
    return NULL;
}

bool thread_start(thread_t *thread, thread_work_t work, void *user, int64_t round_us)
{
    *thread = (thread_t){
        .work = work, .user = user, .round_us = round_us, .context = alcGetCurrentContext()};
    sem_init(&thread->wake, 0, 0);
    int error = thread_create_for_game(&thread->id, 0, run, thread);
    thread->running = error == 0;
    if (error)
        sem_destroy(&thread->wake);
    errno = error;
    return thread->running;
}

void thread_wake(thread_t *thread)
{
    if (thread->running)
        sem_post(&thread->wake);
}

void thread_stop(thread_t *thread)
{
    if (!thread->running)
        return;
    atomic_store(&thread->closing, true);
    thread_wake(thread);
    pthread_join(thread->id, NULL);
    sem_destroy(&thread->wake);
}

#include "platform/thread.h"

#include "platform/shared_memory.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#define GUARD_BYTES (64U << 10) /* a whole number of pages, of any size in use */

/* The C library would keep a stack of its own, and the pages in it, after the thread's end. */
bool os_thread_start(os_thread_t *thread, size_t stack_bytes, void *(*run)(void *), void *user)
{
    char *stack = pages_reserve(stack_bytes);
    *thread = (os_thread_t){.joinable = stack, .stack_bytes = stack_bytes};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    bool started =
        stack && !mprotect(stack, GUARD_BYTES, PROT_NONE) &&
        !pthread_attr_setstack(&attributes, stack + GUARD_BYTES, stack_bytes - GUARD_BYTES) &&
        !pthread_create(&thread->id, &attributes, run, user);
    pthread_attr_destroy(&attributes);
    if (!started) {
        pages_release(stack, stack_bytes);
        thread->joinable = NULL;
    }
    return started;
}

bool os_thread_join(os_thread_t *thread, bool wait)
{
    if (thread->joinable && (wait ? pthread_join : pthread_tryjoin_np)(thread->id, NULL))
        return false;
    pages_release(thread->joinable, thread->stack_bytes);
    thread->joinable = NULL;
    return true;
}

/* Every later thread inherits the mask. Faults stay unblocked, or they would bypass the game's
 * crash handler. */
int thread_create_for_game(pthread_t *id, size_t stack_bytes, void *(*run)(void *), void *user)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&blocked, faults[i]);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (stack_bytes)
        pthread_attr_setstacksize(&attributes, stack_bytes);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    int error = pthread_create(id, &attributes, run, user);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return error;
}

void thread_set_name(const char *name)
{
    prctl(PR_SET_NAME, name);
}

void thread_wake_on_time(void)
{
    prctl(PR_SET_TIMERSLACK, 1UL);
}

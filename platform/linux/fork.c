#include "platform/fork.h"

#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static fork_guard_t *guards;

static void lock(void)
{
    pthread_mutex_lock(&mutex);
}

static void unlock(void)
{
    pthread_mutex_unlock(&mutex);
}

static void close_in_child(void)
{
    for (fork_guard_t *guard = guards; guard; guard = guard->next)
        os_handle_close(guard->handle);
    unlock();
}

static void install(void)
{
    pthread_atfork(lock, unlock, close_in_child);
}

void fork_guard_begin(fork_guard_t *guard, os_handle_t *handle)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install);
    lock();
    *guard = (fork_guard_t){handle, guards};
    guards = guard;
    unlock();
}

void fork_guard_end(fork_guard_t *guard)
{
    if (!guard->handle)
        return;
    lock();
    fork_guard_t **place = &guards;
    while (*place != guard)
        place = &(*place)->next;
    *place = guard->next;
    unlock();
}

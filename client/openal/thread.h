/* The thread of a player or a feeder. It keeps the OpenAL context that was current at its start,
 * and works in rounds, and between them whenever it is woken or has asked to. */
#ifndef STREAMD_CLIENT_OPENAL_THREAD_H
#define STREAMD_CLIENT_OPENAL_THREAD_H

#include <AL/alc.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define THREAD_UNTIL_ROUND (-1)
#define THREAD_UNTIL_WOKEN (-2)

/* `thorough` is whether a round is due. Returns how many microseconds to sleep, or one of the
 * above.
 */
typedef int64_t (*thread_work_t)(void *user, bool thorough);

/* Zeroed, it is not running, and waking or stopping it does nothing. */
typedef struct thread {
    bool running;
    thread_work_t work;
    void *user;
    int64_t round_us;
    ALCcontext *context;
    pthread_t id;
    sem_t wake;
    atomic_bool closing;
} thread_t;

/* False sets errno. */
bool thread_start(thread_t *thread, thread_work_t work, void *user, int64_t round_us);
void thread_wake(thread_t *thread);
void thread_stop(thread_t *thread);

#endif

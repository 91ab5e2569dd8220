/* Threads, and what the hot path needs to know of its own thread and processor without a call. */
#ifndef STREAMD_PLATFORM_THREAD_H
#define STREAMD_PLATFORM_THREAD_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Never zero, and no two living threads have the same. A later thread may get a dead one's. */
static inline uintptr_t thread_identity(void)
{
#ifdef _WIN32
    uintptr_t environment_block;
    __asm__("movq %%gs:0x30, %0" : "=r"(environment_block));
    return environment_block;
#else
    return (uintptr_t)__builtin_thread_pointer();
#endif
}

/* The order for a store that must be sequentially consistent, where the thread makes a
 * compare-and-exchange before the loads that matter. On x86 that exchange is a full fence already,
 * and such a store would be a second exchange. */
#ifdef __x86_64__
#define ORDER_BEFORE_EXCHANGE memory_order_relaxed
#else
#define ORDER_BEFORE_EXCHANGE memory_order_seq_cst
#endif

/* A thread that gives all its memory back when it is joined. It must not move until then. */
typedef struct os_thread {
    void *joinable; /* NULL unless there is a thread to join */
    pthread_t id;
    size_t stack_bytes;
    void *(*run)(void *user);
    void *user;
} os_thread_t;

bool os_thread_start(os_thread_t *thread, size_t stack_bytes, void *(*run)(void *), void *user);

/* False if it has not ended, and `wait` is false. A zeroed or joined one is left alone. */
bool os_thread_join(os_thread_t *thread, bool wait);

/* As pthread_create, for a thread in a game's process: it takes none of the game's signals. A size
 * of zero is the usual one. */
int thread_create_for_game(pthread_t *id, size_t stack_bytes, void *(*run)(void *), void *user);

/* Both are for the calling thread. The second has its timed waits end as punctually as they can. */
void thread_set_name(const char *name);
void thread_wake_on_time(void);

#endif

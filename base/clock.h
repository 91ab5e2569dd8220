/* Monotonic time, in the microseconds that the whole project counts in. */
#ifndef STREAMD_BASE_CLOCK_H
#define STREAMD_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline int64_t clock_now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* The CPU time of the calling thread, which a busy machine does not inflate. A system call. */
static inline int64_t clock_thread_cpu_us(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (int64_t)used.tv_sec * 1000000 + used.tv_nsec / 1000;
}

static inline void clock_sleep_until_us(int64_t when)
{
    struct timespec until = {.tv_sec = when / 1000000, .tv_nsec = (long)(when % 1000000 * 1000)};
    while (clock_now_us() < when)
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

#endif

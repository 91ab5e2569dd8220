/* Checks and waits that also work outside Criterion: in benchmarks, child processes and threads. */
#ifndef STREAMD_TESTS_CHECK_H
#define STREAMD_TESTS_CHECK_H

#include "base/clock.h"

#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition)                                                                           \
    ((condition)                                                                                   \
         ? (void)0                                                                                 \
         : (fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition), abort()))

/* Evaluates `condition` until it holds. The limit only turns a hang into a failure. */
#define WAIT_UNTIL(condition)                                                                      \
    for (int64_t give_up = clock_now_us() + 60000000; !(condition);                                \
         clock_sleep_until_us(clock_now_us() + 200))                                               \
    CHECK(clock_now_us() < give_up && #condition)

/* SplitMix64: seeded, and the same on every machine. */
static inline uint64_t random_next(uint64_t *state)
{
    uint64_t z = *state += 0x9e3779b97f4a7c15U;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9U;
    z = (z ^ z >> 27) * 0x94d049bb133111ebU;
    return z ^ z >> 31;
}

static inline uint64_t random_below(uint64_t *state, uint64_t limit)
{
    return random_next(state) % limit;
}

#endif

/* Arithmetic that C's library lacks. */
#ifndef STREAMD_BASE_NUMBERS_H
#define STREAMD_BASE_NUMBERS_H

#include <stdint.h>

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

#endif

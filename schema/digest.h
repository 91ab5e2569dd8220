/* A running 64-bit hash of numbers, from zero. Databases keep its results as the IDs of imported
 * runs, so it can never change. It tells contents apart, and is no defence against forgery. */
#ifndef STREAMD_SCHEMA_DIGEST_H
#define STREAMD_SCHEMA_DIGEST_H

#include <stdint.h>
#include <string.h>

static inline uint64_t digest_add(uint64_t digest, uint64_t word)
{
    digest = (digest ^ word) + 0x9e3779b97f4a7c15U;
    for (int round = 0; round < 2; round++)
        digest = (digest ^ digest >> 32) * 0xd6e8feb86659fd93U;
    return digest ^ digest >> 32;
}

static inline uint64_t digest_add_real(uint64_t digest, double value)
{
    uint64_t bits;
    value += 0.0; /* turns -0 into 0 */
    memcpy(&bits, &value, sizeof bits);
    return digest_add(digest, bits);
}

#endif

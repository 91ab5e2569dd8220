/* Outside memory: what a client keeps outside the heap, as given to streamd_report_memory. */
#ifndef STREAMD_SCHEMA_OUTSIDE_H
#define STREAMD_SCHEMA_OUTSIDE_H

#include <stdatomic.h>
#include <stdint.h>

/* Arrays are indexed by streamd_kind less STREAMD_KIND_SOUND. */
#define OUTSIDE_KINDS 4

/* A count is read as at most this, so sums over kinds and clients cannot overflow. */
#define OUTSIDE_MAX_BYTES (INT64_C(1) << 44)

/* In a client's region. All zero for a client of release 1.0. */
typedef struct outside_counts {
    _Atomic int64_t game_bytes[OUTSIDE_KINDS];
    _Atomic int64_t gpu_bytes[OUTSIDE_KINDS];
} outside_counts_t;

typedef struct outside_memory {
    uint64_t game_bytes[OUTSIDE_KINDS];
    uint64_t gpu_bytes[OUTSIDE_KINDS];
} outside_memory_t;

static inline const char *outside_kind_name(int index)
{
    static const char *const names[OUTSIDE_KINDS] = {"sound", "animation", "terrain", "other"};
    return names[index];
}

static inline uint64_t outside_clamp(int64_t bytes)
{
    return (uint64_t)(bytes < 0 ? 0 : bytes < OUTSIDE_MAX_BYTES ? bytes : OUTSIDE_MAX_BYTES);
}

static inline void outside_add(outside_memory_t *sum, const outside_counts_t *counts)
{
    for (int i = 0; i < OUTSIDE_KINDS; i++) {
        sum->game_bytes[i] += outside_clamp(atomic_load(&counts->game_bytes[i]));
        sum->gpu_bytes[i] += outside_clamp(atomic_load(&counts->gpu_bytes[i]));
    }
}

static inline uint64_t outside_sum(const uint64_t bytes[OUTSIDE_KINDS])
{
    uint64_t sum = 0;
    for (int i = 0; i < OUTSIDE_KINDS; i++)
        sum += bytes[i];
    return sum;
}

static inline uint64_t outside_total(const outside_memory_t *memory)
{
    return outside_sum(memory->game_bytes) + outside_sum(memory->gpu_bytes);
}

#endif

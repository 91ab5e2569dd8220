/* Allocation for the daemon and the tools. Sizes that come from files or clients are checked
 * against their limits first, so running out is fatal here rather than an error for every caller.
 */
#ifndef STREAMD_BASE_MEMORY_H
#define STREAMD_BASE_MEMORY_H

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define NEW(type) ((type *)memory_zeroed(1, sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)memory_zeroed((count), sizeof(type)))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* Makes room for `needed` elements in a growing array, updating `array` and `capacity`. */
#define RESERVE(array, capacity, needed)                                                           \
    ((array) = memory_reserve((array), &(capacity), (needed), sizeof *(array)))

/* The same, and the new room is zeroed. */
#define RESERVE_ZEROED(array, capacity, needed)                                                    \
    ((array) = memory_reserve_zeroed((array), &(capacity), (needed), sizeof *(array)))

void *memory_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_reserve(void *array, size_t *capacity, size_t needed, size_t size);
void *memory_reserve_zeroed(void *array, size_t *capacity, size_t needed, size_t size);
char *text_copy(const char *text) __attribute__((returns_nonnull));
char *text_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

#endif

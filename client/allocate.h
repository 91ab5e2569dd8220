/* How the libraries on top of the client allocate: through a copy of streamd_get_allocator's
 * result. Each call returns NULL if the allocator refuses. */
#ifndef STREAMD_CLIENT_ALLOCATE_H
#define STREAMD_CLIENT_ALLOCATE_H

#include <streamd/streamd.h>

#include <stdlib.h>
#include <string.h>

static inline bool allocator_is_valid(const streamd_allocator *allocator)
{
    return !allocator->allocate == !allocator->free;
}

static inline void *allocate_zeroed(const streamd_allocator *allocator, size_t count, size_t size)
{
    if (size && count > SIZE_MAX / size)
        return NULL;
    size_t bytes = count && size ? count * size : 1;
    if (!allocator->allocate)
        return calloc(1, bytes);
    void *memory = allocator->allocate(allocator->user, bytes, _Alignof(max_align_t));
    return memory ? memset(memory, 0, bytes) : NULL;
}

/* `allocator` may lie inside `memory`, which may be NULL. */
static inline void allocate_free(const streamd_allocator *allocator, void *memory)
{
    if (!allocator->free)
        free(memory);
    else if (memory)
        allocator->free(allocator->user, memory);
}

/* As realloc: the old memory stays if this fails. New bytes are zeroed. */
static inline void *allocate_resized(const streamd_allocator *allocator, void *old,
                                     size_t old_bytes, size_t new_bytes)
{
    void *memory = allocate_zeroed(allocator, 1, new_bytes);
    if (memory && old) {
        memcpy(memory, old, old_bytes < new_bytes ? old_bytes : new_bytes);
        allocate_free(allocator, old);
    }
    return memory;
}

#endif

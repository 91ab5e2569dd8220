/* The public structs that begin with `size` may grow. These copy one between the caller's version
 * and ours. `first` is the struct's size in version 1.0, for which a `size` of zero stands. */
#ifndef STREAMD_SCHEMA_SIZED_H
#define STREAMD_SCHEMA_SIZED_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* The size of a struct up to and including a field. */
#define SIZE_THROUGH(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))

static inline size_t sized_common_bytes(const void *theirs, size_t ours, size_t first)
{
    uint32_t size = *(const uint32_t *)theirs;
    return !size ? first : size < ours ? size : ours;
}

/* Fields that the caller lacks become zero, as do all of them if `theirs` is NULL. */
static inline void *sized_take(void *ours, size_t size, const void *theirs, size_t first)
{
    memset(ours, 0, size);
    if (theirs)
        memcpy(ours, theirs, sized_common_bytes(theirs, size, first));
    return ours;
}

/* Leaves the caller's `size` as it is. */
static inline void sized_give(void *theirs, const void *ours, size_t size, size_t first)
{
    size_t bytes = sized_common_bytes(theirs, size, first);
    if (bytes > sizeof(uint32_t))
        memcpy((uint32_t *)theirs + 1, (const uint32_t *)ours + 1, bytes - sizeof(uint32_t));
}

/* For `view = SIZED_TAKE(streamd_crowd_view, view, lod_scale)`: our version of the caller's struct,
 * which lasts to the end of the block, or NULL for NULL. `last` is version 1.0's last field. */
#define SIZED_TAKE(type, theirs, last)                                                             \
    ((theirs) ? sized_take(&(type){0}, sizeof(type), theirs, SIZE_THROUGH(type, last)) : NULL)

#define SIZED_GIVE(theirs, ours, last)                                                             \
    sized_give(theirs, &(ours), sizeof(ours), SIZE_THROUGH(__typeof__(ours), last))

#endif

/* Memory from the game's allocator, counted so that it can be reported to the daemon. A zeroed
 * account uses the system's allocator. */
#ifndef STREAMD_CROWD_ACCOUNT_H
#define STREAMD_CROWD_ACCOUNT_H

#include "client/allocate.h"

typedef struct account {
    streamd_allocator allocator;
    size_t bytes;
} account_t;

typedef union account_header {
    size_t bytes;
    max_align_t alignment;
} account_header_t;

/* Zeroed, or NULL. */
static inline void *account_new(account_t *account, size_t count, size_t size)
{
    if (size && count > (SIZE_MAX - sizeof(account_header_t)) / size)
        return NULL;
    size_t bytes = sizeof(account_header_t) + count * size;
    account_header_t *header = allocate_zeroed(&account->allocator, 1, bytes);
    if (!header)
        return NULL;
    header->bytes = bytes;
    account->bytes += bytes;
    return header + 1;
}

/* `memory` may be NULL, and may hold the account. */
static inline void account_free(account_t *account, void *memory)
{
    if (!memory)
        return;
    account_header_t *header = (account_header_t *)memory - 1;
    account->bytes -= header->bytes;
    allocate_free(&account->allocator, header);
}

/* As realloc: the old memory stays if this fails. */
static inline void *account_resize(account_t *account, void *old, size_t count, size_t size)
{
    void *memory = account_new(account, count, size);
    if (memory && old) {
        size_t had = ((account_header_t *)old - 1)->bytes - sizeof(account_header_t);
        memcpy(memory, old, had < count * size ? had : count * size);
        account_free(account, old);
    }
    return memory;
}

static inline void *account_copy(account_t *account, const void *from, size_t bytes)
{
    void *copy = account_new(account, 1, bytes);
    return copy ? memcpy(copy, from, bytes) : NULL;
}

#endif

/* A forked process inherits every handle, and would keep a connection alive after its owner has
 * closed it or died. A guard has the child close its copy. */
#ifndef STREAMD_PLATFORM_FORK_H
#define STREAMD_PLATFORM_FORK_H

#include "platform/handle.h"

typedef struct fork_guard {
    os_handle_t *handle;
    struct fork_guard *next;
} fork_guard_t;

/* Until the guard ends, `*handle` is closed in every child, whatever it holds at the fork. Both
 * calls take a lock. Ending a zeroed guard does nothing. */
void fork_guard_begin(fork_guard_t *guard, os_handle_t *handle);
void fork_guard_end(fork_guard_t *guard);

#endif

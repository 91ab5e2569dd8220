/* There is no fork, and no handle of ours is inherited. */
#include "platform/fork.h"

void fork_guard_begin(fork_guard_t *guard, os_handle_t *handle)
{
    (void)guard, (void)handle;
}

void fork_guard_end(fork_guard_t *guard)
{
    (void)guard;
}

/* A handle is something that the operating system keeps open for us: shared memory, a wake-up or a
 * connection. A zeroed handle is none.
 *
 * Everything in platform/ gives the cause of a failure in errno. Each system has a folder with the
 * sources. Those for Linux never allocate. */
#ifndef STREAMD_PLATFORM_HANDLE_H
#define STREAMD_PLATFORM_HANDLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct os_handle {
    intptr_t value; /* on Linux, the descriptor plus one */
} os_handle_t;

static inline bool os_handle_is_open(os_handle_t handle)
{
    return handle.value != 0;
}

/* Linux only, as are the next two: the descriptor, or -1 for none. */
static inline int os_handle_native(os_handle_t handle)
{
    return (int)(handle.value - 1);
}

static inline os_handle_t os_handle_from_native(int native)
{
    return (os_handle_t){(intptr_t)native + 1};
}

/* For a handle that the system has just made, or -1. Moves it out of the place of a standard stream
 * that the program has closed, where the program's next printf would write to it. */
os_handle_t os_handle_adopt(int native);

/* Returns the handle, and leaves none in its place. */
static inline os_handle_t os_handle_take(os_handle_t *handle)
{
    os_handle_t taken = *handle;
    handle->value = 0;
    return taken;
}

/* Closes the handle if it is open, and leaves none in its place. Keeps errno. */
void os_handle_close(os_handle_t *handle);

#endif

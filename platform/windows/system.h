/* What the sources for Windows share: errors as errno, wide paths, and the objects behind those
 * handles that are not the system's own. */
#ifndef STREAMD_PLATFORM_WINDOWS_SYSTEM_H
#define STREAMD_PLATFORM_WINDOWS_SYSTEM_H

#include "platform/handle.h"

#include <windows.h>

#define SHARE_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)

/* Sets errno from GetLastError, and returns false. */
bool system_failed(void);

/* 0, or -1 with errno set. */
#define system_result(succeeded) ((succeeded) || system_failed() ? 0 : -1)

/* Absolute, and in the form \\?\ that has no limit of 260 characters. */
typedef struct wide_path {
    wchar_t text[PATH_MAX + 32];
} wide_path_t;

bool path_widen(const char *path, wide_path_t *wide);

/* To UTF-8 with forward slashes, and without the \\?\. */
bool path_narrow(const wchar_t *wide, size_t length, char *path, size_t size);

/* Opens a file or folder that exists, and shares it fully. NULL on failure. */
HANDLE system_open(const wchar_t *path, DWORD access);

/* An object starts a private page. The system's own handles are even, and one for an object is its
 * address plus one. */
typedef struct object {
    void (*destroy)(struct object *object);
    bool (*is_ready)(struct object *object, bool to_write);
    HANDLE changed; /* an event that is set whenever it may have become ready */
    HANDLE peer;    /* a process whose end makes it ready, or NULL */
} object_t;

/* Zeroed but for those, or NULL. Closing its handle calls `destroy`, and then frees it, with its
 * two handles. Neither takes the lock of the process's heap. */
void *object_create(size_t size, void (*destroy)(object_t *), bool (*is_ready)(object_t *, bool));

static inline os_handle_t handle_of_object(void *object)
{
    return (os_handle_t){object ? (intptr_t)object + 1 : 0};
}

/* NULL if the handle is the system's own. */
static inline void *object_of(os_handle_t handle)
{
    return handle.value & 1 ? (void *)(handle.value - 1) : NULL; // NOLINT(*-no-int-to-ptr)
}

static inline os_handle_t handle_of_system(HANDLE handle)
{
    return (os_handle_t){(intptr_t)handle};
}

static inline HANDLE system_handle(os_handle_t handle)
{
    return (HANDLE)handle.value; // NOLINT(performance-no-int-to-ptr)
}

#endif

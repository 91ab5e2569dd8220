#include "platform/handle.h"

#include <errno.h>
#include <unistd.h>

void os_handle_close(os_handle_t *handle)
{
    int cause = errno;
    if (os_handle_is_open(*handle))
        close(os_handle_native(os_handle_take(handle)));
    errno = cause;
}

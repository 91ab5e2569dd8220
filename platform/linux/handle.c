#include "platform/handle.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

os_handle_t os_handle_adopt(int native)
{
    os_handle_t handle = os_handle_from_native(native);
    if (native < 0 || native > STDERR_FILENO)
        return handle;
    int moved = fcntl(native, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (moved < 0)
        errno = EMFILE; /* it is EINVAL if the limit is below 4 */
    os_handle_close(&handle);
    return os_handle_from_native(moved);
}

void os_handle_close(os_handle_t *handle)
{
    int cause = errno;
    if (os_handle_is_open(*handle))
        close(os_handle_native(os_handle_take(handle)));
    errno = cause;
}

#include "platform/wakeup.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <sys/uio.h>
#include <unistd.h>

os_handle_t wakeup_create(void)
{
    return os_handle_adopt(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC));
}

void wakeup_signal(os_handle_t wakeup)
{
    eventfd_write(os_handle_native(wakeup), 1);
}

bool wakeup_clear(os_handle_t wakeup)
{
    uint64_t signals;
    struct iovec into = {&signals, sizeof signals};
    /* The other process shares this descriptor's flags, and could have made it blocking. */
    ssize_t got = preadv2(os_handle_native(wakeup), &into, 1, -1, RWF_NOWAIT);
    if (got < 0 && errno == EOPNOTSUPP)
        got = read(os_handle_native(wakeup), &signals, sizeof signals);
    return got == sizeof signals || (got < 0 && errno == EAGAIN);
}

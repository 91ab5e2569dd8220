#include "tests/support/bad_disk.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#pragma GCC visibility push(default)

static bool order_path(const char *order, char path[PATH_MAX])
{
    const char *folder = getenv(BAD_DISK_VARIABLE);
    return folder && snprintf(path, PATH_MAX, "%s/%s", folder, order) < PATH_MAX;
}

static bool is_ordered(const char *order)
{
    char path[PATH_MAX];
    return order_path(order, path) && !access(path, F_OK);
}

static ssize_t fail_with(int error)
{
    errno = error;
    return -1;
}

/* streamd's own reads and writes. */

ssize_t preadv2(int fp, const struct iovec *iovec, int count, off_t offset, int flags)
{
    char path[PATH_MAX];
    while (offset >= 0 && is_ordered(BAD_DISK_HANGING) && order_path(BAD_DISK_HUNG, path)) {
        if (flags & RWF_NOWAIT)
            return fail_with(EAGAIN);
        close(open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
        usleep(2000);
    }
    if (offset >= 0 && is_ordered(BAD_DISK_UNREADABLE))
        return fail_with(EIO);
    ssize_t got = syscall(SYS_preadv2, fp, iovec, count, offset, 0, flags);
    if (got >= 0 || errno != ENOSYS)
        return got;
    /* As the C library does where the call is missing, as it is under qemu. */
    return flags ? fail_with(EOPNOTSUPP) : syscall(SYS_preadv, fp, iovec, count, offset, 0);
}

ssize_t preadv(int fd, const struct iovec *iovec, int count, off_t offset)
{
    return preadv2(fd, iovec, count, offset, 0);
}

ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset)
{
    return is_ordered(BAD_DISK_FULL) ? fail_with(ENOSPC)
                                     : syscall(SYS_pwrite64, fd, buf, n, offset);
}

/* SQLite's. */

ssize_t pread64(int fd, void *buf, size_t nbytes, off64_t offset)
{
    return is_ordered(BAD_DISK_UNREADABLE) ? fail_with(EIO)
                                           : syscall(SYS_pread64, fd, buf, nbytes, offset);
}

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset)
{
    return pwrite(fd, buf, n, offset);
}

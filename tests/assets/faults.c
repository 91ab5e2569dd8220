#include "tests/assets/faults.h"

#include "tests/support/check.h"

#include <errno.h>
#include <sys/uio.h>

faults_t faults;

ssize_t __real_preadv(int fd, const struct iovec *parts, int count, off_t offset);
ssize_t __real_preadv2(int fd, const struct iovec *parts, int count, off_t offset, int flags);
ssize_t __real_pwrite(int fd, const void *buffer, size_t bytes, off_t offset);
int __real_inotify_add_watch(int fd, const char *path, uint32_t mask);

static int fail_with(int error)
{
    errno = error;
    return -1;
}

ssize_t __wrap_preadv(int fd, const struct iovec *parts, int count, off_t offset)
{
    if (atomic_exchange(&faults.stall_next_read, false)) {
        faults.stalled = true;
        WAIT_UNTIL(!faults.stalled);
    }
    if (faults.read_error)
        return fail_with(faults.read_error);
    ssize_t got = __real_preadv(fd, parts, count, offset);
    faults.bytes_read += got > 0 ? got : 0;
    return got;
}

/* Only reads that must not wait come this way. */
ssize_t __wrap_preadv2(int fd, const struct iovec *parts, int count, off_t offset, int flags)
{
    if (faults.stall_next_read || faults.read_error)
        return fail_with(EAGAIN);
    ssize_t got = __real_preadv2(fd, parts, count, offset, flags);
    size_t wanted = 0;
    for (int i = 0; i < count; i++)
        wanted += parts[i].iov_len;
    faults.bytes_read += got == (ssize_t)wanted ? got : 0;
    return got;
}

ssize_t __wrap_pwrite(int fd, const void *buffer, size_t bytes, off_t offset)
{
    faults.disk_room -= (int64_t)bytes;
    if (faults.disk_is_limited && faults.disk_room < 0)
        return fail_with(ENOSPC);
    return __real_pwrite(fd, buffer, bytes, offset);
}

int __wrap_inotify_add_watch(int fd, const char *path, uint32_t mask)
{
    return faults.out_of_watches ? fail_with(ENOSPC) : __real_inotify_add_watch(fd, path, mask);
}

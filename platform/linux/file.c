#include "platform/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

const int file_yielding_flag = 0;

/* A read lease is refused while anyone has the file open for writing. Should a writer arrive in the
 * instant that we hold one, the kernel signals us: SIGURG is ignored by default, unlike SIGIO. */
file_writers_t file_writers(int fd)
{
    if (fcntl(fd, F_SETSIG, SIGURG))
        return FILE_WRITERS_UNKNOWN;
    if (fcntl(fd, F_SETLEASE, F_RDLCK))
        return errno == EAGAIN ? FILE_HAS_WRITER : FILE_WRITERS_UNKNOWN;
    fcntl(fd, F_SETLEASE, F_UNLCK);
    return FILE_NO_WRITER;
}

/* openat2 would do this in one call, but needs Linux 5.6, and refuses every absolute link. */
int file_open_inside(const char *folder, const char *path, int flags)
{
    char top[PATH_MAX], real[PATH_MAX];
    if (!realpath(folder, top) || !realpath(path, real))
        return -1;
    size_t length = top[1] ? strlen(top) : 0;
    if (strncmp(real, top, length) != 0 || real[length] != '/') {
        errno = EXDEV;
        return -1;
    }
    const int folder_flags = O_PATH | O_DIRECTORY | O_CLOEXEC;
    int fd = open(top, folder_flags);
    for (char *rest = real + length + 1; fd >= 0 && rest;) {
        const char *part = strsep(&rest, "/");
        int next = openat(fd, part, (rest ? folder_flags : flags) | O_NOFOLLOW), error = errno;
        close(fd);
        errno = error;
        fd = next;
    }
    return fd;
}

bool file_try_read(int fd, uint64_t offset, const struct iovec *parts, int count)
{
    size_t bytes = 0;
    for (int i = 0; i < count; i++)
        bytes += parts[i].iov_len;
    return preadv2(fd, parts, count, (off_t)offset, RWF_NOWAIT) == (ssize_t)bytes;
}

void file_read_ahead(int fd, uint64_t offset, uint64_t bytes)
{
    readahead(fd, (off_t)offset, bytes);
}

/* To the kernel, a length of zero means the whole file. */
static off_t length_to(uint64_t end)
{
    return end > INT64_MAX ? 0 : (off_t)end;
}

void file_write_back(int fd, uint64_t end, bool wait)
{
    unsigned waits = SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WAIT_AFTER;
    sync_file_range(fd, 0, length_to(end), SYNC_FILE_RANGE_WRITE | (wait ? waits : 0));
}

void file_drop_pages(int fd, uint64_t end)
{
    posix_fadvise(fd, 0, length_to(end), POSIX_FADV_DONTNEED);
}

uint64_t file_size_limit(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) ? UINT64_MAX : limit.rlim_cur;
}

uint64_t file_descriptor_limit(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) ? UINT64_MAX : limit.rlim_cur;
}

#include "platform/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>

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

#include "platform/file.h"

#include "platform/windows/posix/descriptors.h"

const int file_yielding_flag = O_YIELDING;

/* Opening it so that nobody may write is refused while anyone has it open for that. */
file_writers_t file_writers(int fd)
{
    HANDLE file = descriptor_borrow(fd, 0);
    HANDLE probe = file ? ReOpenFile(file, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE, 0)
                        : INVALID_HANDLE_VALUE;
    bool refused = GetLastError() == ERROR_SHARING_VIOLATION;
    if (probe != INVALID_HANDLE_VALUE)
        CloseHandle(probe);
    descriptor_return(fd, file);
    return probe != INVALID_HANDLE_VALUE ? FILE_NO_WRITER
           : refused                     ? FILE_HAS_WRITER
                                         : FILE_WRITERS_UNKNOWN;
}

/* It is the opened file that is asked where it lies. */
int file_open_inside(const char *folder, const char *path, int flags)
{
    char top[PATH_MAX], real[PATH_MAX];
    int fd = realpath(folder, top) ? open(path, flags) : -1;
    if (fd < 0)
        return -1;
    wide_path_t wide;
    HANDLE file = descriptor_borrow(fd, 0);
    DWORD got = file ? GetFinalPathNameByHandleW(file, wide.text, PATH_MAX, 0) : 0;
    descriptor_return(fd, file);
    size_t length = strlen(top) - (top[strlen(top) - 1] == '/');
    bool known = got ? got < PATH_MAX && path_narrow(wide.text, got, real, sizeof real)
                     : realpath(path, real) != NULL;
    if (known && !strncmp(real, top, length) && real[length] == '/')
        return fd;
    close(fd);
    errno = EXDEV;
    return -1;
}

/* Windows does not say what is in its file cache, and takes no advice on it. */
bool file_try_read(int fd, uint64_t offset, const struct iovec *parts, int count)
{
    (void)fd, (void)offset, (void)parts, (void)count;
    return false;
}

void file_read_ahead(int fd, uint64_t offset, uint64_t bytes)
{
    (void)fd, (void)offset, (void)bytes;
}

void file_write_back(int fd, uint64_t end, bool wait)
{
    (void)fd, (void)end, (void)wait;
}

void file_drop_pages(int fd, uint64_t end)
{
    (void)fd, (void)end;
}

uint64_t file_size_limit(void)
{
    return UINT64_MAX;
}

uint64_t file_descriptor_limit(void)
{
    return MAX_DESCRIPTORS;
}

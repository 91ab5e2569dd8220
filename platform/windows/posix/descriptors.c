#include "platform/windows/posix/descriptors.h"

#include <stdatomic.h>

#define FIRST_YIELDING 0x10000
#define TICKS_A_SECOND 10000000
#define TICKS_BEFORE_1970 116444736000000000
#define MOST_AT_ONCE (1U << 30)

typedef struct yielding {
    struct stat opened;
    wchar_t path[];
} yielding_t;

static yielding_t *_Atomic yieldings[MAX_DESCRIPTORS];

static const yielding_t *yielding_of(int fd)
{
    return fd >= FIRST_YIELDING ? yieldings[fd - FIRST_YIELDING] : NULL;
}

static struct timespec time_of(LARGE_INTEGER ticks)
{
    int64_t since = ticks.QuadPart > TICKS_BEFORE_1970 ? ticks.QuadPart - TICKS_BEFORE_1970 : 0;
    return (struct timespec){since / TICKS_A_SECOND, (long)(since % TICKS_A_SECOND * 100)};
}

bool stat_handle(HANDLE handle, struct stat *info)
{
    BY_HANDLE_FILE_INFORMATION file;
    FILE_BASIC_INFO times;
    *info = (struct stat){.st_mode = S_IFCHR | 0666, .st_nlink = 1};
    if (GetFileType(handle) != FILE_TYPE_DISK)
        return true;
    if (!GetFileInformationByHandle(handle, &file) ||
        !GetFileInformationByHandleEx(handle, FileBasicInfo, &times, sizeof times))
        return system_failed();
    *info = (struct stat){
        .st_dev = file.dwVolumeSerialNumber,
        .st_ino = (uint64_t)file.nFileIndexHigh << 32 | file.nFileIndexLow,
        .st_mode = file.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY  ? S_IFDIR | 0777
                   : file.dwFileAttributes & FILE_ATTRIBUTE_READONLY ? S_IFREG | 0444
                                                                     : S_IFREG | 0666,
        .st_nlink = file.nNumberOfLinks,
        .st_size = (int64_t)file.nFileSizeHigh << 32 | file.nFileSizeLow,
        .st_atim = time_of(times.LastAccessTime),
        .st_mtim = time_of(times.LastWriteTime),
        /* FAT keeps no time of change. */
        .st_ctim = time_of(times.ChangeTime.QuadPart ? times.ChangeTime : times.LastWriteTime)};
    return true;
}

static int open_yielding(const wchar_t *path)
{
    size_t path_bytes = (wcslen(path) + 1) * sizeof *path;
    yielding_t *file = malloc(sizeof *file + path_bytes);
    HANDLE handle = file ? system_open(path, GENERIC_READ) : NULL;
    bool found = handle && stat_handle(handle, &file->opened);
    if (handle)
        CloseHandle(handle);
    if (found) {
        memcpy(file->path, path, path_bytes);
        for (int i = 0; i < MAX_DESCRIPTORS; i++)
            if (!yieldings[i] &&
                atomic_compare_exchange_strong(&yieldings[i], &(yielding_t *){NULL}, file))
                return FIRST_YIELDING + i;
        errno = EMFILE;
    }
    free(file);
    return -1;
}

int open(const char *path, int flags, ...)
{
    wide_path_t wide;
    if (!path_widen(path, &wide))
        return -1;
    if (flags & O_YIELDING)
        return open_yielding(wide.text);
    DWORD access = flags & O_RDWR     ? GENERIC_READ | GENERIC_WRITE
                   : flags & O_WRONLY ? GENERIC_WRITE | FILE_READ_ATTRIBUTES
                                      : GENERIC_READ;
    DWORD making = !(flags & O_CREAT) ? OPEN_EXISTING
                   : flags & O_EXCL   ? CREATE_NEW
                   : flags & O_TRUNC  ? CREATE_ALWAYS
                                      : OPEN_ALWAYS;
    HANDLE handle = CreateFileW(wide.text, access, SHARE_ALL, NULL, making, 0, NULL);
    if (handle == INVALID_HANDLE_VALUE)
        return system_result(false);
    int fd = _open_osfhandle((intptr_t)handle, O_BINARY | O_NOINHERIT);
    if (fd < 0)
        CloseHandle(handle);
    return fd;
}

/* For the modes "r" and "w", with 'x' if the file must be new. */
FILE *fopen(const char *path, const char *mode)
{
    int writing = O_WRONLY | O_CREAT | (strchr(mode, 'x') ? O_EXCL : O_TRUNC);
    int fd = open(path, *mode == 'w' ? writing : O_RDONLY);
    FILE *file = fd < 0 ? NULL : _fdopen(fd, *mode == 'w' ? "wb" : "rb");
    if (fd >= 0 && !file)
        close(fd);
    return file;
}

int close(int fd)
{
    if (fd < FIRST_YIELDING)
        return _close(fd);
    free(atomic_exchange(&yieldings[fd - FIRST_YIELDING], NULL));
    return 0;
}

static HANDLE own_handle(int fd)
{
    return system_handle((os_handle_t){_get_osfhandle(fd)});
}

static HANDLE open_again(const yielding_t *file, DWORD access, struct stat *now)
{
    HANDLE handle = system_open(file->path, access | FILE_READ_ATTRIBUTES);
    if (!handle || (stat_handle(handle, now) && now->st_ino == file->opened.st_ino))
        return handle;
    CloseHandle(handle);
    errno = ENOENT;
    return NULL;
}

HANDLE descriptor_borrow(int fd, DWORD access)
{
    const yielding_t *file = yielding_of(fd);
    return file ? open_again(file, access, &(struct stat){0}) : own_handle(fd);
}

void descriptor_return(int fd, HANDLE handle)
{
    if (handle && yielding_of(fd))
        CloseHandle(handle);
}

bool descriptor_join(int folder, const char *name, char path[PATH_MAX])
{
    const wchar_t *start = yielding_of(folder)->path;
    if (!path_narrow(start, wcslen(start), path, PATH_MAX))
        return false;
    size_t length = strlen(path);
    errno = ENAMETOOLONG;
    return (size_t)snprintf(path + length, PATH_MAX - length, "/%s", name) < PATH_MAX - length;
}

/* A yielding descriptor's file that is gone looks deleted and empty, and so changed. */
int fstat(int fd, struct stat *info)
{
    const yielding_t *file = yielding_of(fd);
    if (!file)
        return stat_handle(own_handle(fd), info) ? 0 : -1;
    HANDLE handle = open_again(file, 0, info);
    if (!handle)
        *info = (struct stat){.st_mode = file->opened.st_mode};
    descriptor_return(fd, handle);
    return 0;
}

static OVERLAPPED at_offset(int64_t offset)
{
    return (OVERLAPPED){.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
}

static DWORD at_once(size_t size)
{
    return size < MOST_AT_ONCE ? (DWORD)size : MOST_AT_ONCE;
}

ssize_t preadv(int fd, const struct iovec *parts, int count, int64_t offset)
{
    HANDLE handle = descriptor_borrow(fd, GENERIC_READ);
    ssize_t total = handle ? 0 : -1;
    for (int i = 0; handle && i < count; i++) {
        OVERLAPPED at = at_offset(offset + total);
        DWORD got = 0;
        if (!ReadFile(handle, parts[i].iov_base, at_once(parts[i].iov_len), &got, &at) &&
            GetLastError() != ERROR_HANDLE_EOF && !total)
            total = system_result(false);
        total += got;
        if (got < parts[i].iov_len)
            break;
    }
    descriptor_return(fd, handle);
    return total;
}

static ssize_t write_at(int fd, const void *bytes, size_t size, OVERLAPPED *at)
{
    DWORD put;
    return WriteFile(own_handle(fd), bytes, at_once(size), &put, at) ? (ssize_t)put
                                                                     : system_result(false);
}

ssize_t pwrite(int fd, const void *bytes, size_t size, int64_t offset)
{
    OVERLAPPED at = at_offset(offset);
    return write_at(fd, bytes, size, &at);
}

ssize_t write(int fd, const void *bytes, size_t size)
{
    return write_at(fd, bytes, size, NULL);
}

int ftruncate(int fd, int64_t size)
{
    FILE_END_OF_FILE_INFO end = {.EndOfFile.QuadPart = size};
    return system_result(
        SetFileInformationByHandle(own_handle(fd), FileEndOfFileInfo, &end, sizeof end));
}

static const FILETIME *file_time(struct timespec time, FILETIME *result)
{
    if (time.tv_nsec == UTIME_OMIT)
        return NULL;
    int64_t ticks = TICKS_BEFORE_1970 + time.tv_sec * TICKS_A_SECOND + time.tv_nsec / 100;
    *result = (FILETIME){(DWORD)ticks, (DWORD)(ticks >> 32)};
    if (time.tv_nsec == UTIME_NOW)
        GetSystemTimeAsFileTime(result);
    return result;
}

/* A handle that has written must set the times itself, or closing it could set them again. */
int futimens(int fd, const struct timespec times[2])
{
    FILETIME room[2];
    const FILETIME *used = file_time(times[0], room), *changed = file_time(times[1], room + 1);
    if (SetFileTime(own_handle(fd), NULL, used, changed))
        return 0;
    HANDLE handle = ReOpenFile(own_handle(fd), FILE_WRITE_ATTRIBUTES, SHARE_ALL, 0);
    if (handle == INVALID_HANDLE_VALUE)
        return system_result(false);
    int result = system_result(SetFileTime(handle, NULL, used, changed));
    CloseHandle(handle);
    return result;
}

/* Locks here keep readers out too, so this one is on a byte far past the end. */
int flock(int fd, int operation)
{
    OVERLAPPED at = at_offset(INT64_MAX - 1);
    return system_result(operation == LOCK_UN
                             ? UnlockFileEx(own_handle(fd), 0, 1, 0, &at)
                             : LockFileEx(own_handle(fd), LOCKFILE_EXCLUSIVE_LOCK, 0, 1, 0, &at));
}

int isatty(int fd)
{
    DWORD mode;
    return GetConsoleMode(own_handle(fd), &mode) != 0;
}

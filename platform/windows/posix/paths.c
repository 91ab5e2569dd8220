/* The calls that take a path, and open no descriptor. */
#include "platform/windows/posix/descriptors.h"

int stat(const char *path, struct stat *info)
{
    wide_path_t wide;
    HANDLE handle = path_widen(path, &wide) ? system_open(wide.text, FILE_READ_ATTRIBUTES) : NULL;
    bool found = handle && stat_handle(handle, info);
    if (handle)
        CloseHandle(handle);
    return found ? 0 : -1;
}

int fstatat(int folder, const char *name, struct stat *info, int flags)
{
    (void)flags;
    char path[PATH_MAX];
    return descriptor_join(folder, name, path) ? stat(path, info) : -1;
}

int access(const char *path, int wanted)
{
    wide_path_t wide;
    DWORD rights = (wanted & W_OK ? FILE_WRITE_DATA : 0U) | (wanted & R_OK ? FILE_READ_DATA : 0U);
    HANDLE handle = path_widen(path, &wide) ? system_open(wide.text, rights) : NULL;
    if (handle)
        CloseHandle(handle);
    return handle || errno == EBUSY ? 0 : -1;
}

/* For a drive, a server or a share, Windows gives other errors than that it exists. */
int mkdir(const char *path, unsigned mode)
{
    (void)mode;
    wide_path_t wide;
    if (!path_widen(path, &wide))
        return -1;
    if (!system_result(CreateDirectoryW(wide.text, NULL)))
        return 0;
    bool is_server = !strncmp(path, "//", 2) && !strchr(path + 2, '/');
    if (is_server || GetFileAttributesW(wide.text) != INVALID_FILE_ATTRIBUTES)
        errno = EEXIST;
    return -1;
}

int unlink(const char *path)
{
    wide_path_t wide;
    return path_widen(path, &wide) ? system_result(DeleteFileW(wide.text)) : -1;
}

int unlinkat(int folder, const char *name, int flags)
{
    (void)flags;
    char path[PATH_MAX];
    return descriptor_join(folder, name, path) ? unlink(path) : -1;
}

/* A target that is open cannot be replaced, but it can be moved aside and deleted. */
int rename(const char *from, const char *to)
{
    wide_path_t source, target, aside;
    if (!path_widen(from, &source) || !path_widen(to, &target))
        return -1;
    if (!system_result(MoveFileExW(source.text, target.text, MOVEFILE_REPLACE_EXISTING)))
        return 0;
    if ((errno != EACCES && errno != EBUSY) ||
        GetFileAttributesW(target.text) & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_READONLY))
        return -1;
    LARGE_INTEGER now;
    QueryPerformanceCounter(&now);
    swprintf(aside.text, sizeof aside.text / sizeof *aside.text, L"%ls.%llx", target.text,
             now.QuadPart);
    if (system_result(MoveFileW(target.text, aside.text)))
        return -1;
    int result = system_result(MoveFileW(source.text, target.text));
    if (result)
        MoveFileW(aside.text, target.text);
    else
        DeleteFileW(aside.text);
    return result;
}

ssize_t readlink(const char *path, char *target, size_t size) // NOLINT(*-non-const-parameter)
{
    (void)target, (void)size;
    if (!access(path, F_OK))
        errno = EINVAL;
    return -1;
}

/* Into `path`, or into a new text if that is NULL. */
static char *narrowed(const wide_path_t *wide, DWORD length, char *path, size_t size)
{
    char own[PATH_MAX];
    if (!length || length >= PATH_MAX) {
        errno = length ? ENAMETOOLONG : ENOENT;
        return NULL;
    }
    if (!path_narrow(wide->text, length, path ? path : own, path ? size : sizeof own))
        return NULL;
    return path ? path : _strdup(own);
}

char *realpath(const char *path, char *resolved)
{
    wide_path_t wide, final;
    HANDLE handle = path_widen(path, &wide) ? system_open(wide.text, 0) : NULL;
    if (!handle)
        return NULL;
    DWORD length = GetFinalPathNameByHandleW(handle, final.text, PATH_MAX, 0);
    CloseHandle(handle);
    /* Some RAM disks cannot say. */
    return length ? narrowed(&final, length, resolved, PATH_MAX)
                  : narrowed(&wide, (DWORD)wcslen(wide.text), resolved, PATH_MAX);
}

char *getcwd(char *path, size_t size)
{
    wide_path_t wide;
    return narrowed(&wide, GetCurrentDirectoryW(PATH_MAX, wide.text), path, size);
}

char *basename(const char *path)
{
    const char *name = path + strlen(path);
    while (name > path && !strchr("/\\:", name[-1]))
        name--;
    return (char *)name;
}

char *dirname(char *path)
{
    char *name = basename(path);
    if (name == path)
        return ".";
    bool at_top = name - 1 == path || name[-1] == ':' || name[-2] == ':';
    name[at_top ? 0 : -1] = '\0';
    return path;
}

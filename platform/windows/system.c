#include "platform/windows/system.h"

#include "platform/shared_memory.h"

#define LONG_PREFIX L"\\\\?\\"
#define NETWORK_PREFIX L"\\\\?\\UNC\\"

static int errno_of(DWORD error)
{
    switch (error) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_NAME:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_PATHNAME:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_NET_NAME:
    case ERROR_DELETE_PENDING:
        return ENOENT;
    case ERROR_DIRECTORY:
        return ENOTDIR;
    case ERROR_ACCESS_DENIED:
        return EACCES;
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
        return EBUSY;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
        return EEXIST;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
        return ENOSPC;
    case 1295: /* ERROR_DISK_QUOTA_EXCEEDED */
        return EDQUOT;
    case ERROR_WRITE_PROTECT:
        return EROFS;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
    case ERROR_COMMITMENT_LIMIT:
    case ERROR_NO_SYSTEM_RESOURCES:
        return ENOMEM;
    case ERROR_TOO_MANY_OPEN_FILES:
        return EMFILE;
    case ERROR_FILENAME_EXCED_RANGE:
    case ERROR_INSUFFICIENT_BUFFER:
        return ENAMETOOLONG;
    case ERROR_NO_UNICODE_TRANSLATION:
        return EILSEQ;
    case ERROR_NOT_SAME_DEVICE:
        return EXDEV;
    case ERROR_INVALID_HANDLE:
        return EBADF;
    case ERROR_INVALID_PARAMETER:
        return EINVAL;
    default:
        return EIO;
    }
}

bool system_failed(void)
{
    errno = errno_of(GetLastError());
    return false;
}

static bool starts_with(const wchar_t *text, const wchar_t *start)
{
    return !wcsncmp(text, start, wcslen(start));
}

/* Code that takes a path apart puts a slash before its drive, and none after it. */
bool path_widen(const char *path, wide_path_t *wide)
{
    path += path[0] == '/' && path[1] && path[2] == ':';
    wchar_t given[PATH_MAX + 1];
    if (!MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, given, PATH_MAX))
        return system_failed();
    if (given[0] && given[1] == ':' && !given[2])
        memcpy(given + 2, L"/", sizeof L"/");
    wchar_t *full = wide->text + wcslen(NETWORK_PREFIX);
    DWORD length = GetFullPathNameW(given, PATH_MAX, full, NULL);
    if (!length || length >= PATH_MAX) {
        errno = length ? ENAMETOOLONG : ENOENT;
        return false;
    }
    bool is_final = starts_with(full, LONG_PREFIX) || starts_with(full, L"\\\\.\\");
    bool on_network = !is_final && starts_with(full, L"\\\\");
    const wchar_t *prefix = is_final ? L"" : on_network ? NETWORK_PREFIX : LONG_PREFIX;
    full += on_network ? 2 : 0;
    wmemmove(wide->text + wcslen(prefix), full, wcslen(full) + 1);
    wmemcpy(wide->text, prefix, wcslen(prefix));
    return true;
}

bool path_narrow(const wchar_t *wide, size_t length, char *path, size_t size)
{
    bool on_network = length > 8 && starts_with(wide, NETWORK_PREFIX);
    size_t skipped = on_network ? 6 : length > 4 && starts_with(wide, LONG_PREFIX) ? 4 : 0;
    int bytes = WideCharToMultiByte(CP_UTF8, 0, wide + skipped, (int)(length - skipped), path,
                                    (int)size - 1, NULL, NULL);
    path[bytes] = '\0';
    for (int i = 0; i < bytes; i++)
        if (path[i] == '\\' || (on_network && !i))
            path[i] = '/';
    return bytes || system_failed();
}

HANDLE system_open(const wchar_t *path, DWORD access)
{
    HANDLE file =
        CreateFileW(path, access, SHARE_ALL, NULL, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, NULL);
    return file != INVALID_HANDLE_VALUE || system_failed() ? file : NULL;
}

void *object_create(size_t size, void (*destroy)(object_t *), bool (*is_ready)(object_t *, bool))
{
    object_t *object = pages_reserve(size);
    if (object)
        *object = (object_t){.destroy = destroy, .is_ready = is_ready};
    return object;
}

void os_handle_close(os_handle_t *handle)
{
    int cause = errno;
    os_handle_t taken = os_handle_take(handle);
    object_t *object = object_of(taken);
    if (object) {
        object->destroy(object);
        os_handle_close(&(os_handle_t){(intptr_t)object->changed});
        os_handle_close(&(os_handle_t){(intptr_t)object->peer});
        pages_release(object, sizeof *object);
    } else if (os_handle_is_open(taken)) {
        CloseHandle(system_handle(taken));
    }
    errno = cause;
}

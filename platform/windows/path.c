#include "platform/path.h"

#include "platform/windows/system.h"

const char path_home_variable[] = "USERPROFILE";

const user_folder_t user_folders[USER_FOLDER_KINDS] = {
    [USER_DATA] = {"LOCALAPPDATA", "AppData/Local", "streamd"},
    [USER_CACHE] = {"LOCALAPPDATA", "AppData/Local", "streamd-cache"},
    [USER_CONFIG] = {"LOCALAPPDATA", "AppData/Local", "streamd"}};

const char path_separators[] = "/\\:";

const char *const path_sqlite_vfs = "win32-longpath";
const char *const path_sqlite_vfs_without_locks = "win32-longpath-none";

bool path_is_absolute(const char *path)
{
    return *path == '/' || *path == '\\' || strchr(path, ':');
}

char *path_use_slashes(char *path)
{
    wide_path_t wide;
    char plain[PATH_MAX];
    if (path && !strncmp(path, "\\\\?\\", 4) && path_widen(path, &wide) &&
        path_narrow(wide.text, wcslen(wide.text), plain, sizeof plain))
        memcpy(path, plain, strlen(plain) + 1); /* which is shorter */
    for (char *at = path; at && (at = strchr(at, '\\'));)
        *at = '/';
    return path;
}

bool path_for_sqlite(const char *path, char *result, size_t size)
{
    wide_path_t wide;
    return path_widen(path, &wide) &&
           (WideCharToMultiByte(CP_UTF8, 0, wide.text, -1, result, (int)size, NULL, NULL) ||
            system_failed());
}

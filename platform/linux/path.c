#include "platform/path.h"

#include <stdio.h>

const char path_home_variable[] = "HOME";

const user_folder_t user_folders[USER_FOLDER_KINDS] = {
    [USER_DATA] = {"XDG_DATA_HOME", ".local/share", "streamd"},
    [USER_CACHE] = {"XDG_CACHE_HOME", ".cache", "streamd"},
    [USER_CONFIG] = {"XDG_CONFIG_HOME", ".config", "streamd"}};

const char path_separators[] = "/";

const char *const path_sqlite_vfs = NULL;
const char *const path_sqlite_vfs_without_locks = "unix-none";

bool path_is_absolute(const char *path)
{
    return *path == '/';
}

char *path_use_slashes(char *path)
{
    return path;
}

bool path_for_sqlite(const char *path, char *result, size_t size)
{
    return (size_t)snprintf(result, size, "%s%s", *path == '/' ? "" : "./", path) < size;
}

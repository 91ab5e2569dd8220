/* How this system writes paths, and where a user's files go. Any thread. */
#ifndef STREAMD_PLATFORM_PATH_H
#define STREAMD_PLATFORM_PATH_H

#include <stdbool.h>
#include <stddef.h>

/* The defaults, as a program's help shows them. */
#ifdef _WIN32
#define HELP_SOCKET "streamd:GAME"
#define HELP_DATA "%LOCALAPPDATA%/streamd"
#define HELP_CACHE "%LOCALAPPDATA%/streamd-cache"
#define HELP_CONFIG HELP_DATA
#else
#define HELP_SOCKET "$XDG_RUNTIME_DIR/streamd/GAME.sock"
#define HELP_DATA "$XDG_DATA_HOME/streamd"
#define HELP_CACHE "$XDG_CACHE_HOME/streamd"
#define HELP_CONFIG "$XDG_CONFIG_HOME/streamd"
#endif

typedef enum user_folder_kind {
    USER_DATA,
    USER_CACHE,
    USER_CONFIG,
    USER_FOLDER_KINDS
} user_folder_kind_t;

/* Ours is `name`, in the folder that `variable` gives, or else in `under_home`. */
typedef struct user_folder {
    const char *variable;
    const char *under_home;
    const char *name;
} user_folder_t;

extern const user_folder_t user_folders[USER_FOLDER_KINDS];
extern const char path_home_variable[];

/* The characters that end a part of a path. */
extern const char path_separators[];

bool path_is_absolute(const char *path);

/* Respells a path that a user gave, in place, with '/' between its parts. `path` may be NULL. */
char *path_use_slashes(char *path);

/* The name of the SQLite VFS for long paths, or NULL for its default; and of the same without
 * locks. */
extern const char *const path_sqlite_vfs, *const path_sqlite_vfs_without_locks;

/* Spells it so that SQLite takes it for a file's name, whatever its start and length. */
bool path_for_sqlite(const char *path, char *result, size_t size);

#endif

#include "base/paths.h"

#include "base/memory.h"
#include "platform/path.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define GAME_MAX_BYTES 64

bool paths_check_game(const char *game, failure_t *failure)
{
    if (*game && *game != '.' && !strpbrk(game, path_separators) && strlen(game) <= GAME_MAX_BYTES)
        return true;
    return FAIL(failure,
                "'%s' cannot name a game: use 1 to %d characters, with no slash and no leading dot",
                game, GAME_MAX_BYTES);
}

static char *game_path(user_folder_kind_t kind, const char *game, const char *suffix,
                       failure_t *failure)
{
    game = game ? game : PATHS_DEFAULT_GAME;
    if (!paths_check_game(game, failure))
        return NULL;
    const user_folder_t *folder = &user_folders[kind];
    const char *base = getenv(folder->variable);
    const char *home = getenv(path_home_variable);
    bool has_base = base && path_is_absolute(base);
    if (!has_base && !(home && *home)) {
        failure_set(failure, "neither %s nor %s is set: set one, or give --db and --cache",
                    path_home_variable, folder->variable);
        return NULL;
    }
    char *path = has_base ? text_format("%s/%s/%s%s", base, folder->name, game, suffix)
                          : text_format("%s/%s/%s/%s%s", home, folder->under_home, folder->name,
                                        game, suffix);
    if (!path)
        failure_set(failure, OUT_OF_MEMORY);
    return path;
}

char *paths_database(const char *game, failure_t *failure)
{
    return game_path(USER_DATA, game, "/stats.db", failure);
}

char *paths_cache(const char *game, failure_t *failure)
{
    return game_path(USER_CACHE, game, "", failure);
}

char *paths_config(const char *game, failure_t *failure)
{
    return game_path(USER_CONFIG, game, ".ini", failure);
}

bool paths_make_parents_as(const char *path, unsigned mode)
{
    char *copy = path_use_slashes(text_copy(path));
    if (!copy) {
        errno = ENOMEM;
        return false;
    }
    bool made = true;
    for (char *slash = strchr(copy, '/'); made && slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        made = slash == copy || mkdir(copy, mode) == 0 || errno == EEXIST;
        *slash = '/';
    }
    memory_free(copy);
    return made;
}

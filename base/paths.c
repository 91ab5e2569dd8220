#include "base/paths.h"

#include "base/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define GAME_MAX_BYTES 64

bool paths_check_game(const char *game, failure_t *failure)
{
    if (*game && *game != '.' && !strchr(game, '/') && strlen(game) <= GAME_MAX_BYTES)
        return true;
    return FAIL(failure,
                "'%s' cannot name a game: use 1 to %d characters, with no slash and no leading dot",
                game, GAME_MAX_BYTES);
}

static char *game_path(const char *variable, const char *under_home, const char *game,
                       const char *suffix, failure_t *failure)
{
    game = game ? game : PATHS_DEFAULT_GAME;
    if (!paths_check_game(game, failure))
        return NULL;
    const char *base = getenv(variable);
    const char *home = getenv("HOME");
    bool has_base = base && *base == '/';
    if (!has_base && !(home && *home)) {
        failure_set(failure, "neither HOME nor %s is set: set one, or give --db and --cache",
                    variable);
        return NULL;
    }
    char *path = has_base ? text_format("%s/streamd/%s%s", base, game, suffix)
                          : text_format("%s/%s/streamd/%s%s", home, under_home, game, suffix);
    if (!path)
        failure_set(failure, OUT_OF_MEMORY);
    return path;
}

char *paths_database(const char *game, failure_t *failure)
{
    return game_path("XDG_DATA_HOME", ".local/share", game, "/stats.db", failure);
}

char *paths_cache(const char *game, failure_t *failure)
{
    return game_path("XDG_CACHE_HOME", ".cache", game, "", failure);
}

char *paths_config(const char *game, failure_t *failure)
{
    return game_path("XDG_CONFIG_HOME", ".config", game, ".ini", failure);
}

bool paths_make_parents_as(const char *path, unsigned mode)
{
    char *copy = text_copy(path);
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

/* Where a game's files go by default, by the XDG conventions, or under %LOCALAPPDATA%. */
#ifndef STREAMD_BASE_PATHS_H
#define STREAMD_BASE_PATHS_H

#include "base/message.h"

#define PATHS_DEFAULT_GAME "default"

/* A game's name becomes a folder's name, so it is short and has no slash. */
bool paths_check_game(const char *game, failure_t *failure);

/* $XDG_DATA_HOME/streamd/GAME/stats.db and $XDG_CACHE_HOME/streamd/GAME, which the caller frees, or
 * NULL if there is no home folder. `game` may be NULL for the default. Nothing is created. */
char *paths_database(const char *game, failure_t *failure);
char *paths_cache(const char *game, failure_t *failure);

/* Likewise $XDG_CONFIG_HOME/streamd/GAME.ini. */
char *paths_config(const char *game, failure_t *failure);

/* Creates the folders above `path`. Sets errno on failure. */
bool paths_make_parents_as(const char *path, unsigned mode);
#define paths_make_parents(path) paths_make_parents_as(path, 0700)

#endif

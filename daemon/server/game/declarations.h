/* Follows the list of declarations in a game's region, from its start at each connection. */
#ifndef STREAMD_SERVER_GAME_DECLARATIONS_H
#define STREAMD_SERVER_GAME_DECLARATIONS_H

#include "daemon/server/declarer.h"
#include "daemon/server/game/region.h"

typedef struct game_declarations {
    game_region_t *region;
    declarer_t *declarer; /* NULL to ignore them */
    uint32_t last;        /* the link to the last that was read */
    uint32_t count;
} game_declarations_t;

/* Takes a bounded number, and returns true if it wants the next turn at once. */
bool game_declarations_sync(game_declarations_t *declarations);

bool game_declarations_are_unread(const game_declarations_t *declarations);

#endif

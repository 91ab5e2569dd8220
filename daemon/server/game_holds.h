/* Mirrors a game's holds into the core, and answers the core's questions about them. */
#ifndef STREAMD_SERVER_GAME_HOLDS_H
#define STREAMD_SERVER_GAME_HOLDS_H

#include "daemon/server/game.h"

/* A reference changes without a new state only when the game rings. */
void game_holds_sync(game_t *game, bool rung);
void game_holds_close_all(game_t *game);

/* Fills in the calls that concern holds. `host->user` is the server. */
void game_holds_serve(core_host_t *host);

#endif

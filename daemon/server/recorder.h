/* Turns live play into traces. A game's frames say what was used and where, and its region says
 * when and for how long, so the recorder watches the holds there and pairs each with its use. A row
 * is written when its hold has ended.
 *
 * Without the `record` setting, and for a game that is not tracked, every call does nothing. */
#ifndef STREAMD_SERVER_RECORDER_H
#define STREAMD_SERVER_RECORDER_H

#include "daemon/server/game.h"

bool recorder_start(server_t *server, failure_t *failure);
void recorder_stop(server_t *server);

/* Looks at every game's region, and returns when to do so again. */
int64_t recorder_tick(server_t *server, int64_t now_us);

/* Each is called while the game counts in tracked_game_count. */
void recorder_add_game(game_t *game);
void recorder_remove_game(game_t *game);

/* Before the frame's uses and crossings. */
void recorder_begin_frame(game_t *game, int64_t frame_us);

void recorder_note_use(game_t *game, const wire_use_t *wire, const tally_use_t *use);
void recorder_note_crossing(game_t *game, const char *context, bool enters, int64_t time_us);
void recorder_note_hint(game_t *game, const char *context, int64_t due_us);

#endif

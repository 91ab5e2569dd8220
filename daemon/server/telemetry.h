/* Counts a game's frames into the statistics and the planner. */
#ifndef STREAMD_SERVER_TELEMETRY_H
#define STREAMD_SERVER_TELEMETRY_H

#include "daemon/server/game.h"
#include "daemon/server/messages.h"

/* Starts on a frame, whose bytes must stay until it is finished. May reorder its uses. */
void telemetry_begin(game_t *game, const frame_t *frame);

/* True once the frame is finished, which may leave the game damaged. Otherwise it has made some
 * progress, and `until_us` has passed. */
bool telemetry_continue(game_t *game, int64_t until_us);

/* Leaves every context that the game is in. */
void telemetry_end(game_t *game);

/* The numbers are as in a wire_use_t. Makes no call into the core. */
void telemetry_late(game_t *game, uint32_t name, uint32_t context, uint32_t latency,
                    late_cause_t cause);

/* Resolves a latency as the region and the wire have it. */
latency_t telemetry_latency(const server_t *server, uint32_t latency);

#endif

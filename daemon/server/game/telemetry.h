/* Counts a game's frames into the statistics and the planner. */
#ifndef STREAMD_SERVER_GAME_TELEMETRY_H
#define STREAMD_SERVER_GAME_TELEMETRY_H

#include "daemon/server/game/recorder.h"
#include "daemon/server/journal.h"
#include "daemon/server/messages.h"

/* Where the uses of all games are counted. */
typedef struct usage {
    tally_t *tally;
    journal_t *journal;
    size_t tracked_games;
    uint64_t dropped_uses;
} usage_t;

typedef struct telemetry telemetry_t;

/* NULL if memory runs out. */
telemetry_t *telemetry_create(game_region_t *region, usage_t *usage);

/* `recording` may be NULL. */
void telemetry_record_to(telemetry_t *telemetry, recording_t *recording);

/* Leaves every context that the game is in. NULL is allowed. */
void telemetry_destroy(telemetry_t *telemetry);

/* Starts on a frame, whose bytes must stay until it is finished. May reorder its uses. */
void telemetry_begin(telemetry_t *telemetry, const frame_t *frame);

/* True once the frame is finished, which may leave the region damaged. Otherwise it has made some
 * progress, and `until_us` has passed. */
bool telemetry_continue(telemetry_t *telemetry, int64_t until_us);

/* The numbers are as in a wire_use_t. Makes no call into the core. */
void telemetry_late(telemetry_t *telemetry, uint32_t name, uint32_t context, uint32_t latency,
                    late_cause_t cause);

#endif

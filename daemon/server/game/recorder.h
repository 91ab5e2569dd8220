/* Turns live play into traces. A game's frames say what was used and where, and its region says
 * when and for how long, so the recorder watches the holds there and pairs each with its use. A row
 * is written when its hold has ended.
 *
 * Every call does nothing if its recorder or recording is NULL. */
#ifndef STREAMD_SERVER_GAME_RECORDER_H
#define STREAMD_SERVER_GAME_RECORDER_H

#include "daemon/server/game/region.h"
#include "daemon/stats/tally.h"
#include "schema/wire.h"

#include <uv.h>

typedef struct recorder recorder_t;
typedef struct recording recording_t; /* one game's part */

/* NULL if the system refuses a thread. */
recorder_t *recorder_start(uv_loop_t *loop, const char *folder, const logger_t *logger);
void recorder_stop(recorder_t *recorder);

/* Looks at every game's region, and returns when to do so again. */
int64_t recorder_tick(recorder_t *recorder, int64_t now_us);

/* A trace is named after `run`, and lasts from the first game's start to the last one's end. */
recording_t *recording_start(recorder_t *recorder, const game_region_t *region, uint64_t run);
void recording_end(recording_t *recording);

/* Before the frame's uses and crossings. */
void recording_begin_frame(recording_t *recording, int64_t frame_us);

void recording_note_use(recording_t *recording, const wire_use_t *wire, const tally_use_t *use);
void recording_note_crossing(recording_t *recording, const char *context, bool enters,
                             int64_t time_us);
void recording_note_hint(recording_t *recording, const char *context, int64_t due_us);

#endif

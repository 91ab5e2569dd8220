/* The uses that a replay has open: each is read at playback speed, and judged.
 *
 * A play has one deadline, the time at which it needs its next byte: at first the open plus the
 * latency, and from then on the time at which what it has read is played out. It is late if a look
 * at or after the deadline finds nothing. Deadlines count from when the replay really acted, so its
 * own delays are never blamed on the daemon. */
#ifndef STREAMD_STREAMCTL_PLAYS_H
#define STREAMD_STREAMCTL_PLAYS_H

#include "tools/streamctl/replay/replay.h"

#define REPLAY_FRAME_US 16667

typedef struct plays plays_t;

plays_t *plays_create(replay_t *replay);
void plays_destroy(plays_t *plays);

bool plays_open(plays_t *plays, const trace_event_t *use, failure_t *failure);

/* Serves the plays that are short of bytes, and on a new frame all of them. Returns when to call
 * again if no frame comes first. */
int64_t plays_serve(plays_t *plays, bool new_frame);

size_t plays_count(const plays_t *plays);

/* Whether some play is still within its latency, waiting for its first bytes. */
bool plays_await_verdict(const plays_t *plays);

#endif

/* The uses that a replay has open: each is read at playback speed, and judged.
 *
 * A play has one deadline, the time at which it needs its next byte: at first the open plus the
 * latency, and from then on the time at which what it has read is played out. It is late if a look
 * at or after the deadline finds nothing. Deadlines count from when the replay really acted, so its
 * own delays are never blamed on the daemon. */
#ifndef STREAMD_STREAMCTL_PLAYS_H
#define STREAMD_STREAMCTL_PLAYS_H

#include "tools/streamctl/replay/mixer.h"
#include "tools/streamctl/score.h"
#include "tools/trace/trace.h"

/* What to play, and the results. */
typedef struct replay {
    streamd_client *client;
    const trace_t *trace;
    mixer_t *mixer;    /* NULL for none */
    double speed;      /* scales the trace's time and playback, but not latencies */
    int64_t length_us; /* of trace time, from the first event; zero for all of it */

    /* Results. Of the score, only the uses and their lateness. The caller frees score.missing. */
    score_t score;
    uint64_t unjudged; /* on time by default: the bytes came, but the replay looked too late */
    uint64_t peak_plays;
    int64_t max_lag_us; /* from an event's time to acting on it */
    int64_t mean_lag_us;
} replay_t;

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
bool plays_any_undecided(const plays_t *plays);

#endif

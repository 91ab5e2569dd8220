/* Acts out a trace against a live daemon, as the game that it was recorded from would. */
#ifndef STREAMD_STREAMCTL_REPLAY_H
#define STREAMD_STREAMCTL_REPLAY_H

#include "tools/streamctl/replay/mixer.h"
#include "tools/streamctl/score.h"
#include "tools/trace/trace.h"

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

/* Fails if the daemon goes away, or if the client has no room for the trace. */
bool replay_run(replay_t *replay, failure_t *failure);

#endif

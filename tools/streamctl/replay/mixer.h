/* What a replay sounds like: its uses mixed through OpenAL's loopback device into a WAV file, in
 * the trace's own time. The mixer's voices are untracked, so no use is counted twice. */
#ifndef STREAMD_STREAMCTL_MIXER_H
#define STREAMD_STREAMCTL_MIXER_H

#include "tools/trace/trace.h"

typedef struct mixer mixer_t;

/* NULL on failure. */
mixer_t *mixer_open(streamd_client *client, const trace_t *trace, const char *path,
                    failure_t *failure);
void mixer_close(mixer_t *mixer);

/* Mixes and writes up to a time since the trace's first event. */
bool mixer_advance(mixer_t *mixer, int64_t time_us, failure_t *failure);

void mixer_set_listener(mixer_t *mixer, const float position[3]);

/* Returns a number for mixer_stop, or zero if the sound got no voice. */
uint64_t mixer_play(mixer_t *mixer, const trace_event_t *use, bool loop);
void mixer_stop(mixer_t *mixer, uint64_t voice);

/* The most that the voices and their queues have taken. */
uint64_t mixer_peak_bytes(const mixer_t *mixer);

#endif

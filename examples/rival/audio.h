/* A way to play a game's sounds. walk.c is the game; each program links it with one of silent.c,
 * vorbis.c and streamed.c, which define these calls. Only the game's thread makes them. */
#ifndef STREAMD_RIVAL_AUDIO_H
#define STREAMD_RIVAL_AUDIO_H

#include "tools/trace/trace.h"

/* The same for every program. */
enum {
    AUDIO_VOICES = 64,
    AUDIO_QUEUE_MS = 160,
    AUDIO_QUEUE_BUFFERS = 4
};
#define AUDIO_GAIN 0.25F
#define AUDIO_REFERENCE_DISTANCE 10.0F

typedef struct audio audio_t;

typedef enum zone_change {
    ZONE_APPROACH, /* the player is near its border */
    ZONE_ENTER,
    ZONE_LEAVE
} zone_change_t;

typedef struct audio_faults {
    uint64_t gaps;   /* a playing sound's queue ran empty */
    uint64_t failed; /* a play had no voice or no room, or its file was unreadable */
} audio_faults_t;

static inline int64_t audio_latency_us(const trace_event_t *use)
{
    latency_t given = use->latency;
    return 1000 * (int64_t)latency_resolve(&LATENCY_CLASSES_DEFAULT, given.level, given.ms).ms;
}

/* With an OpenAL context current. `arguments` follow the trace's name, and end with NULL. */
audio_t *audio_open(const char *const *arguments);
audio_faults_t audio_close(audio_t *audio);

void audio_change_zone(audio_t *audio, zone_change_t change, const trace_name_t *zone);
void audio_end_frame(audio_t *audio, const float listener[3]);

/* Returns a number for the play, or zero after a failure. A use with a duration loops until it is
 * stopped. */
uint64_t audio_play(audio_t *audio, const trace_event_t *event);
void audio_stop(audio_t *audio, uint64_t play);

/* Whether the play's OpenAL source has yet to be started. */
bool audio_is_waiting(audio_t *audio, uint64_t play);

#endif

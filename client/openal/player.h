/* A player is a fixed pool of voices, each with a feed. `lock` orders the game's threads among
 * themselves and guards all that they keep here; the pump never takes it. */
#ifndef STREAMD_CLIENT_OPENAL_PLAYER_H
#define STREAMD_CLIENT_OPENAL_PLAYER_H

#include <streamd/openal.h>

#include "client/openal/feed.h"
#include "client/openal/thread.h"

#define VOICE_INDEX_BITS 12
#define MAX_VOICES (1U << VOICE_INDEX_BITS)

typedef struct voice {
    uint64_t id; /* the number of the play, then the voice's index; zero once stopped */
    streamd_handle cursor;
    streamd_status opened; /* stands in for the feed's status until the pump has the cursor */
    int32_t priority;
    bool exposed; /* the game has had the source, and may have changed anything */
    feed_t feed;
} voice_t;

struct streamd_player {
    feed_common_t common;
    ALCdevice *device; /* NULL if OpenAL cannot tell when it is lost */
    thread_t thread;

    pthread_mutex_t lock;
    uint64_t plays;
    uint64_t stolen;
    uint64_t refused;
    uint32_t peak_voices;
    uint32_t voice_count;
    voice_t *voices;
};

#endif

/* A real daemon, a client, and a player on the loopback device. Sounds go under "assets/" in the
 * scratch folder. */
#ifndef STREAMD_TESTS_RIG_H
#define STREAMD_TESTS_RIG_H

#include "tests/openal/loopback.h"
#include "tests/support/daemon.h"

#include <streamd/openal.h>

typedef struct rig {
    daemon_t daemon;
    streamd_client *client;
    loopback_t loopback;
    streamd_player *player;
    uint32_t latency_ms; /* of rig_play_direct; at first so long that no start is late */
} rig_t;

#define THREADLESS (&(streamd_player_options){.threadless = true})

rig_t rig_open(const char *const *daemon_arguments, const streamd_player_options *options);
void rig_close(rig_t *rig);

streamd_use rig_use(rig_t *rig, const char *name);
streamd_player_counters rig_counters(rig_t *rig);

/* Plays a stereo sound straight to the output. It starts when the player is next pumped. */
streamd_voice rig_play_direct(rig_t *rig, const char *name, streamd_playback playback);

/* Pumps until every voice has its bytes. */
void rig_settle(rig_t *rig);

/* Settles, and then renders. */
void rig_render(rig_t *rig, slice_t *slice);

/* Where a playing sound is expected to be. A loop_end of zero is no loop. */
typedef struct expectation {
    uint64_t seed;
    uint64_t frames;
    uint64_t position;
    uint64_t loop_start;
    uint64_t loop_end;
} expectation_t;

/* Checks that a slice is the sound's next frames, or silence after its end, and advances. */
void expect_slice(const slice_t *slice, expectation_t *expected);

/* Renders and checks that many slices. */
void rig_expect(rig_t *rig, expectation_t *expected, size_t slices);

/* Lets a sound that was cut off die away: newer versions of OpenAL fade it out. */
void rig_fade(rig_t *rig);

/* Seeks while paused, so that the old position's fade does not overlap the new one. */
void rig_seek(rig_t *rig, streamd_voice voice, expectation_t *expected, uint64_t frame);

#endif

/* OpenAL's loopback device, set up so that a stereo sound at its rate comes out unchanged. */
#ifndef STREAMD_TESTS_LOOPBACK_H
#define STREAMD_TESTS_LOOPBACK_H

#define AL_ALEXT_PROTOTYPES
#include <AL/alext.h>
#include <stddef.h>
#include <stdint.h>

#define LOOPBACK_RATE 48000
#define SLICE_FRAMES 480

typedef struct loopback {
    ALCdevice *device;
    ALCcontext *context;
} loopback_t;

typedef struct slice {
    float samples[SLICE_FRAMES][2];
} slice_t;

/* The new context becomes the current one. The second is no loopback device, but mixes in real time
 * on OpenAL's own thread, and discards the result. */
loopback_t loopback_open(void);
loopback_t loopback_open_real_time(void);

void loopback_close(loopback_t *loopback);
void loopback_render(loopback_t *loopback, slice_t *slice);

/* A static buffer, in the current context, with what scratch_write_wav writes. */
ALuint pattern_buffer(uint64_t seed, size_t frames, unsigned channels, unsigned sample_rate);

#endif

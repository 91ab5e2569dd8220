/* What the two stand-in games share: a fixed set of sounds, and a loopback device. */
#ifndef STREAMD_TESTS_DROPIN_SOUNDS_H
#define STREAMD_TESTS_DROPIN_SOUNDS_H

#define AL_ALEXT_PROTOTYPES
#include "schema/drop_in.h"

#include <AL/alext.h>

#define SOUNDS 20
/* The first ones are plain PCM, and long enough to be paged. */
#define PAGED_SOUNDS 16

typedef struct sound {
    ALenum format;
    ALsizei rate;
    ALsizei frames;
    ALsizei bytes;
    void *data;
} sound_t;

const sound_t *sound_get(unsigned number);
void sound_upload(ALuint buffer, const sound_t *sound);

/* Float stereo at `rate`, so that equal input gives equal bits. */
ALCcontext *loopback_context(ALCdevice *device, ALCint rate);
bool loopback_reset(ALCdevice *device, ALCint rate);

/* Renders at most 8192 frames, and returns a hash of them. */
uint64_t render(ALCdevice *device, ALCsizei frames);

/* The drop-in's counters, or NULL on the real library. */
const drop_in_shared_t *counters(void);

/* Returns once the drop-in has paged or passed through that many uploads of paged sounds. */
void await_stored(unsigned uploads);

#endif

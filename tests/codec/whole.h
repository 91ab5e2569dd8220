/* Whole sounds through the codec, for tests and benchmarks. */
#ifndef STREAMD_TESTS_CODEC_WHOLE_H
#define STREAMD_TESTS_CODEC_WHOLE_H

#include "codec/codec.h"

#include <math.h>

static inline const uint8_t *packet_of(codec_sound_t sound, const uint8_t *stored, uint64_t frame)
{
    return stored + compact_stored_bytes(frame - frame % COMPACT_PACKET_FRAMES, sound.channels);
}

/* Decodes in reads of `piece` frames. `state` may be NULL. */
static inline void decode_whole(codec_sound_t sound, const uint8_t *stored, size_t piece,
                                int16_t *pcm, codec_state_t *state)
{
    for (uint64_t at = 0; at < sound.frames;)
        at += codec_decode(sound, packet_of(sound, stored, at), at, piece - at % piece,
                           pcm + at * sound.channels, state);
}

/* Signal to noise in dB, of every `stride`th sample. Infinite for an exact copy. */
static inline double signal_to_noise(const int16_t *source, const int16_t *copy, size_t count,
                                     size_t stride)
{
    double signal = 0, noise = 0;
    for (size_t i = 0; i < count * stride; i += stride) {
        signal += (double)source[i] * source[i];
        noise += (double)(source[i] - copy[i]) * (source[i] - copy[i]);
    }
    return noise > 0 ? 10 * log10(signal / noise) : INFINITY;
}

#endif

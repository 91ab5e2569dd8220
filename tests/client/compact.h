/* What a compact sound should read as, worked out with the codec alone and in one piece. */
#ifndef STREAMD_TESTS_COMPACT_H
#define STREAMD_TESTS_COMPACT_H

#include "codec/codec.h"
#include "tests/support/scratch.h"

#include <stdlib.h>

/* For the sound that scratch_write_wav writes. It lives until the test exits. */
static inline const uint8_t *pattern_when_compact(uint64_t seed, size_t frames, unsigned channels)
{
    size_t frame_bytes = 2 * (size_t)channels;
    uint8_t *pcm = scratch_keep(malloc(frames * frame_bytes));
    uint8_t *stored = malloc(compact_stored_bytes(frames, channels));
    for (size_t i = 0; i < frames * frame_bytes; i++)
        pcm[i] = pattern_byte(seed, i);
    codec_encode((int16_t *)pcm, frames, channels, stored);
    for (size_t at = 0; at < frames; at += COMPACT_PACKET_FRAMES)
        codec_decode((codec_sound_t){frames, channels}, stored + compact_stored_bytes(at, channels),
                     at, COMPACT_PACKET_FRAMES, pcm + at * frame_bytes, NULL);
    free(stored);
    return pcm;
}

#endif

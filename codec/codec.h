/* The compact codec: lossy, fixed-rate coding of 16-bit PCM in a fifth of its size.
 *
 * A sound is a row of packets of COMPACT_PACKET_FRAMES frames, and only the last may be shorter. A
 * packet's bytes depend on its own frames alone, and decode without any other packet. Any bytes
 * decode safely, and zero bytes decode to silence. Unless it is stereo, a packet is a mono packet
 * for each channel in turn. docs/compact.md has the format.
 *
 * Every call may be made from any thread. None blocks, allocates or makes a system call. */
#ifndef STREAMD_CODEC_H
#define STREAMD_CODEC_H

#include "schema/compact.h"

#include <stddef.h>
#include <stdint.h>

/* Encodes interleaved frames into compact_stored_bytes(frames, channels) bytes. They begin at a
 * packet, and are whole packets unless they end the sound. Uses about 16 KiB of stack. */
void codec_encode(const int16_t *pcm, size_t frames, uint32_t channels, void *stored);

typedef struct codec_sound {
    uint64_t frames;
    uint32_t channels;
} codec_sound_t;

typedef struct codec_position {
    int16_t history[8];
    uint16_t bit;
    uint16_t mode;
} codec_position_t;

/* Where a reader of one sound stopped, so that it need not decode a packet's start again. Zero it
 * before the first use and when the sound changes. A seek needs nothing. Only mono and stereo
 * sounds use it, and the samples are the same with or without it. */
typedef struct codec_state {
    uint64_t frame;
    codec_position_t channels[2];
} codec_state_t;

/* Decodes up to `count` interleaved frames from `frame` on, and returns how many: it stops at the
 * end of the packet. `packet` is the one that holds `frame`, and must not change during the call.
 * `state` may be NULL. Neither buffer needs alignment. Uses about 6 KiB of stack. */
size_t codec_decode(codec_sound_t sound, const void *packet, uint64_t frame, size_t count,
                    void *pcm, codec_state_t *state);

#endif

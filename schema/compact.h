/* The sizes of a compact sound: a row of packets, of which only the last may be shorter. codec/
 * makes and reads the packets. */
#ifndef STREAMD_SCHEMA_COMPACT_H
#define STREAMD_SCHEMA_COMPACT_H

#include <stdint.h>

enum {
    COMPACT_VERSION = 1, /* packets do not carry it: whatever stores them does */
    COMPACT_PACKET_FRAMES = 640,
    COMPACT_PACKET_BYTES = 256, /* for each channel */
};

/* The stored size of a sound, or of any part of one that begins at a packet. */
static inline uint64_t compact_stored_bytes(uint64_t frames, uint32_t channels)
{
    uint64_t rest = frames % COMPACT_PACKET_FRAMES;
    /* A short packet has room for a whole header, so it sounds as good as the others. */
    uint64_t last = rest ? 16 + (rest * 3 + 7) / 8 : 0;
    return (frames / COMPACT_PACKET_FRAMES * COMPACT_PACKET_BYTES + last) * channels;
}

#endif

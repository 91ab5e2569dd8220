/* How one content of an asset is stored. A game sees logical bytes: for a sound, interleaved 16-bit
 * PCM. The heap, the cache and the device hold stored bytes. Code that has a layout needs to know
 * neither format.
 *
 * The stored bytes are a row of packets, each of which can be read alone. Only the last may be
 * short. A block is a whole number of packets: first a head, then body blocks of one size. */
#ifndef STREAMD_SCHEMA_LAYOUT_H
#define STREAMD_SCHEMA_LAYOUT_H

#include "schema/compact.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum variant {
    VARIANT_EXACT,   /* the logical bytes themselves, so a packet is one byte */
    VARIANT_COMPACT, /* only a sound can be */
    VARIANT_PAGED,   /* anything but a sound, exact and in many blocks, for cursors */
    VARIANT_COUNT
} variant_t;

#define SOUND_VARIANT_COUNT (VARIANT_COMPACT + 1)

typedef struct layout {
    uint64_t bytes; /* logical, like every size here that is not called stored */
    uint64_t stored_bytes;
    uint32_t frame_bytes; /* the unit of a cursor's position */
    uint32_t packet_bytes;
    uint32_t stored_packet_bytes;
    uint32_t head_bytes;
    uint8_t body_shift; /* a body block has 1 << body_shift packets */
} layout_t;

/* A layout that is not cut into blocks yet. `channels` is zero for anything but a sound. */
static inline layout_t layout_of(variant_t variant, uint64_t bytes, uint32_t channels)
{
    uint32_t frame_bytes = channels ? 2 * channels : 1;
    if (variant == VARIANT_EXACT || !channels)
        return (layout_t){bytes, bytes, frame_bytes, 1, .stored_packet_bytes = 1};
    return (layout_t){bytes, compact_stored_bytes(bytes / frame_bytes, channels), frame_bytes,
                      COMPACT_PACKET_FRAMES * frame_bytes,
                      .stored_packet_bytes = COMPACT_PACKET_BYTES * channels};
}

static inline uint64_t layout_frames(const layout_t *layout)
{
    return layout->bytes / layout->frame_bytes;
}

/* How many whole packets so many bytes are. The test spares exact reads a division. */
static inline uint64_t layout_packets(const layout_t *layout, uint64_t bytes)
{
    return layout->packet_bytes == 1 ? bytes : bytes / layout->packet_bytes;
}

/* Where the packet that has `offset` is stored. From the end on, that is `stored_bytes`. */
static inline uint64_t layout_stored_offset(const layout_t *layout, uint64_t offset)
{
    return offset < layout->bytes ? layout_packets(layout, offset) * layout->stored_packet_bytes
                                  : layout->stored_bytes;
}

static inline uint32_t block_at(const layout_t *layout, uint64_t offset)
{
    if (offset < layout->head_bytes)
        return 0;
    return 1 +
           (uint32_t)(layout_packets(layout, offset - layout->head_bytes) >> layout->body_shift);
}

static inline uint64_t block_start(const layout_t *layout, uint32_t block)
{
    uint64_t body_bytes = (uint64_t)layout->packet_bytes << layout->body_shift;
    return block ? layout->head_bytes + (block - 1) * body_bytes : 0;
}

static inline uint64_t block_end(const layout_t *layout, uint32_t block)
{
    uint64_t end = block_start(layout, block + 1);
    return end < layout->bytes ? end : layout->bytes;
}

static inline uint64_t block_stored_start(const layout_t *layout, uint32_t block)
{
    return layout_stored_offset(layout, block_start(layout, block));
}

static inline uint32_t block_stored_bytes(const layout_t *layout, uint32_t block)
{
    return (uint32_t)(block_stored_start(layout, block + 1) - block_stored_start(layout, block));
}

#endif

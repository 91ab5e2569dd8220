/* The heads file of the cache: the first moments of every sound, side by side in the order of their
 * folded names, so that a context's heads arrive in a few reads. A record is a sound's format and
 * then its first stored bytes. This header has the sizes and the way of reading, which the
 * simulator shares with the daemon. */
#ifndef STREAMD_SCHEMA_HEADS_H
#define STREAMD_SCHEMA_HEADS_H

#include "schema/layout.h"

/* Enough for a head of low or medium latency on a hard disk. */
#define HEADS_RECORD_MS 180
#define HEADS_FORMAT_BYTES 64
/* The file is read through one buffer of this size. */
#define HEADS_READ_BYTES (128U << 10)
/* Reading on through this much takes a hard disk less time than a seek. */
#define HEADS_LONGEST_GAP_BYTES (768U << 10)

/* How many of a sound's stored bytes its record has. */
static inline uint64_t heads_stored_bytes(const layout_t *layout, uint32_t sample_rate)
{
    uint64_t bytes = (uint64_t)sample_rate * HEADS_RECORD_MS / 1000 * layout->frame_bytes;
    return layout_stored_offset(layout, bytes + layout->packet_bytes - 1);
}

/* Where to read next, for a byte at `wanted` that is not in the buffer, which ends at `end`. */
static inline uint64_t heads_next_read(uint64_t end, uint64_t wanted)
{
    return wanted >= end && wanted - end <= HEADS_LONGEST_GAP_BYTES ? end : wanted / 4096 * 4096;
}

#endif

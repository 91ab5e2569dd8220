/* The heads file of the cache: the first moments of every sound, side by side in the order of their
 * folded names, so that a context's heads arrive in a few reads. A record is a sound's format and
 * then its first stored bytes. The simulator shares the sizes and the way of reading with the
 * daemon.
 *
 * It is a cache file (schema/cache_file.h) with the key CACHE_HEADS_KEY and no channels. Its
 * payload is the records, exact ones first, each padded to a multiple of HEADS_FORMAT_BYTES; and
 * then the index, by ID. In the header, `loop_start` is where the index begins, `loop_end` tells
 * this file from any other, and `source_stamp` is a fingerprint of the cache that it was made from.
 */
#ifndef STREAMD_SCHEMA_HEADS_H
#define STREAMD_SCHEMA_HEADS_H

#include "schema/digest.h"
#include "schema/layout.h"

/* Enough for a head of low or medium latency on a hard disk. */
#define HEADS_RECORD_MS 180
#define HEADS_FORMAT_BYTES 64
/* The file is read through one buffer of this size. */
#define HEADS_READ_BYTES (128U << 10)
/* Reading on through this much takes a hard disk less time than a seek. */
#define HEADS_LONGEST_GAP_BYTES (768U << 10)

#define HEADS_MAX_RECORDS (1U << 21)
#define HEADS_MAX_STORED_BYTES (1U << 20)

/* As in the header of the sound's own cache file. */
typedef struct heads_format {
    uint64_t key;
    uint64_t pcm_bytes;
    uint64_t loop_start;
    uint64_t loop_end;
    uint64_t source_stamp;
    uint32_t sample_rate;
    uint32_t channels;
    uint32_t source_crc;
    float snr_db;
    uint8_t zeros[8];
} heads_format_t;

_Static_assert(sizeof(heads_format_t) == HEADS_FORMAT_BYTES, "the size is part of the format");

typedef struct heads_entry {
    uint64_t id;    /* heads_id() */
    uint32_t place; /* of the record, in units of HEADS_FORMAT_BYTES */
    uint32_t bytes; /* how many stored bytes it has */
} heads_entry_t;

static inline uint64_t heads_id(uint64_t asset, variant_t variant)
{
    return digest_add(asset, variant);
}

static inline uint64_t heads_position(const heads_entry_t *entry)
{
    return (uint64_t)entry->place * HEADS_FORMAT_BYTES;
}

static inline int heads_compare_entries(const void *a, const void *b)
{
    const heads_entry_t *first = a, *second = b;
    return (first->id > second->id) - (first->id < second->id);
}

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

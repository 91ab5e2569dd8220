/* A file of the decoded cache, version 1. Integers are little-endian.
 *
 *     cache_header_t | payload | one CRC-32 for each CACHE_CHUNK_BYTES of the payload
 *
 * It is named KEY.sdcache, where KEY is cache_key() in 16 hex digits. The key says nothing of where
 * or when the source was stored, so a cache can be copied; the header says which content it is for.
 * When a source changes but keeps its key, the old file is renamed KEY-SOURCECRC.sdcache.
 *
 * A compact sound is a file of its own, under cache_compact_key(), which the first release never
 * asks for. Its payload is the packets of schema/compact.h. A sound that was mixed
 * down to one channel is another, under cache_mixed_key() of either key.
 *
 * A finished file is given the modification time CACHE_SEAL_TIME, so any later write shows. */
#ifndef STREAMD_SCHEMA_CACHE_FILE_H
#define STREAMD_SCHEMA_CACHE_FILE_H

#include "schema/compact.h"
#include "schema/digest.h"
#include "schema/names.h"

#define CACHE_MAGIC "streamdC"
#define CACHE_VERSION 1
#define CACHE_DECODER_VERSION 1
#define CACHE_SUFFIX ".sdcache"
#define CACHE_PARTIAL_SUFFIX ".sdpart"
#define CACHE_HEADS_NAME "heads.sdheads" /* see schema/heads.h */
#define CACHE_HEADS_KEY 1
#define CACHE_CHUNK_BYTES 32768
#define CACHE_SEAL_TIME 1000000000

/* In `flags`: these plain bytes were examined, and are not a sound. */
#define CACHE_NOT_A_SOUND 1U
/* In `flags`: the payload is compact, and the header's CRC goes on over `compact`. */
#define CACHE_COMPACT 2U

/* The signal-to-noise ratio of a sound that lost nothing. */
#define CACHE_LOSSLESS_DB 99

typedef struct cache_compact {
    uint64_t pcm_bytes;
    uint32_t version; /* COMPACT_VERSION */
    float snr_db;     /* of the whole sound, against its 16-bit samples */
} cache_compact_t;

typedef struct cache_header {
    char magic[8];
    uint32_t version;
    uint32_t flags;
    uint64_t key;
    uint64_t payload_bytes;
    uint64_t loop_start;
    uint64_t loop_end;
    uint32_t sample_rate; /* zero, like channels, if the payload is the source's own bytes */
    uint32_t channels;
    uint32_t source_crc; /* CRC-32 of the whole source file */
    uint32_t header_crc; /* CRC-32 of everything above */
    /* The stamp of the last source seen to have source_crc, which saves reading it again. Only this
     * and `decoder_version` are ever rewritten, and any value is valid. */
    uint64_t source_stamp;
    cache_compact_t compact; /* zeros without CACHE_COMPACT */
    /* Zero from the first release, which misread some sounds, until a later one has checked the
     * length, loop and channels against the source. */
    uint32_t decoder_version;
    uint8_t zeros[36];
} cache_header_t;

_Static_assert(sizeof(cache_header_t) == 128, "the header's size is part of the format");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "cache files are read as structs");

static inline uint64_t cache_key(const char *name, uint64_t source_bytes, bool sound)
{
    return digest_add(digest_add(name_id(name), source_bytes), CACHE_VERSION * 2 + sound);
}

static inline uint64_t cache_compact_key(const char *name, uint64_t source_bytes)
{
    return digest_add(cache_key(name, source_bytes, true), COMPACT_VERSION);
}

static inline uint64_t cache_mixed_key(uint64_t key)
{
    return digest_add(key, name_id("mono"));
}

static inline uint64_t cache_chunk_count(uint64_t payload_bytes)
{
    return (payload_bytes + CACHE_CHUNK_BYTES - 1) / CACHE_CHUNK_BYTES;
}

#endif

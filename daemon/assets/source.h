/* A source, and what all sources share.
 *
 * A source says only which bytes are meant and where they may be found. Its descriptors and
 * decoders wait in pools under its serial number, and are made again when missing. Payload comes
 * from a finished cache file, in place from the asset's own file, or through a transcoder. */
#ifndef STREAMD_ASSETS_SOURCE_H
#define STREAMD_ASSETS_SOURCE_H

#include "base/text.h"
#include "daemon/assets/cache_reader.h"
#include "daemon/assets/device.h"
#include "daemon/assets/heads.h"
#include "daemon/assets/mono_rules.h"
#include "daemon/assets/reader.h"
#include "daemon/assets/roots/roots.h"
#include "daemon/assets/turns.h"
#include "schema/layout.h"
#include "schema/ranges.h"

#include <pthread.h>

typedef struct assets {
    roots_t roots;
    cache_t cache;
    heads_t heads;
    mono_rules_t mono;
    idle_pool_t descriptors;
    idle_pool_t transcoders;
    idle_pool_t partials;
    turns_t turns;
    _Atomic int64_t next_release_us;
    device_t *device;
    device_t *cache_device; /* `device`, unless the cache has its own */
    uint64_t max_asset_bytes;
    uint32_t cache_longest_ms;
    bool watch;
    logger_t logger;
    _Atomic uint64_t last_serial;
} assets_t;

/* A range of a file's bytes, by which to tell a chmod from a write that put the file's time back.
 */
typedef struct sample {
    uint64_t start, end;
    uint32_t crc;
} sample_t;

typedef struct source {
    assets_t *assets;
    uint64_t serial;
    asset_format_t format;
    byte_range_t range; /* if only that is served; all else here is about the whole file */
    uint64_t key;
    uint64_t exact_key; /* of a cache file from which a compact sound is encoded, or zero */
    uint64_t content;   /* as in found_file_t */
    sample_t sample;
    _Atomic uint64_t touched_stamp; /* a later stamp of the same content */
    _Atomic float snr_db;           /* of a compact sound, once `cached` */
    uint64_t start;                 /* of the payload within the file, if `plain` */
    _Atomic bool plain;             /* the payload can be read from the file as it lies */
    bool not_a_sound;
    bool mixed;        /* down to one channel, from a file that has more */
    bool cache_wanted; /* whether or not there is a cache */
    _Atomic bool cached;
    _Atomic bool to_cache; /* false if there is nothing to gain, or after a failure */
    _Atomic bool shipped_is_damaged;
    _Atomic uint32_t crc; /* of the file, once `cached` or with an `exact_key` */
    pthread_mutex_t transcoding;
    char name[];
} source_t;

/* An open cache file, or the asset's own. */
typedef struct descriptor {
    idle_item_t idle;
    bool cached;
    union {
        cache_reader_t file;
        open_file_t opened;
    };
} descriptor_t;

/* The CRC-32 of a range of a file. */
sample_t sample_take(reader_t *reader, uint64_t start, uint64_t end);

source_t *source_create(assets_t *assets, const char *name);
void source_set_key(source_t *source, uint64_t key);
void source_destroy(source_t *source);

static inline bool source_awaits_cache(const source_t *source)
{
    return source->to_cache && !source->cached;
}

static inline bool source_is_sound(const source_t *source)
{
    return source->format.kind == STREAMD_KIND_SOUND;
}

static inline bool source_is_compact(const source_t *source)
{
    return source->format.variant == VARIANT_COMPACT;
}

static inline layout_t source_layout(const source_t *source)
{
    return layout_of(source->format.variant, source->format.bytes, source->format.channels);
}

/* How much of a payload of this size the source serves. */
static inline uint64_t source_served_bytes(const source_t *source, uint64_t bytes)
{
    return source->range.bytes ? range_bytes_within(source->range, bytes) : bytes;
}

static inline bool source_exceeds_limit(const source_t *source, uint64_t bytes)
{
    return source_served_bytes(source, bytes) > source->assets->max_asset_bytes;
}

/* Whether it is a sound that the user wants left out of the cache. */
bool source_is_too_long(const source_t *source);

/* Opens a cache file of this source's content again. NOT_FOUND if none is left. */
streamd_status source_open_cache_file(source_t *source, uint64_t key, uint64_t payload_bytes,
                                      cache_reader_t *file, failure_t *failure);

/* Opens the asset's own file again. CHANGED if that has another content by now. */
streamd_status source_open_own_file(source_t *source, open_file_t *opened, failure_t *failure);

/* A sound that belongs in the cache gets there by being read. Anything else waits to be prepared.
 */
static inline bool source_reads_in_place(const source_t *source)
{
    return source->plain && !(source->to_cache && source_is_sound(source));
}

static inline streamd_status source_refuse_size(const source_t *source, failure_t *failure)
{
    return REFUSE(STREAMD_ERROR_TOO_LARGE, failure,
                  "%s is larger than the limit of %s for one asset; split it, or raise the limit",
                  source->name, text_of_size(source->assets->max_asset_bytes).text);
}

/* Both take over the file. NULL, which may be kept like any other, if memory runs out. */
descriptor_t *descriptor_of_cache_file(const cache_reader_t *file);
descriptor_t *descriptor_of_own_file(const open_file_t *opened);

/* Keeps a file open for the source's next read, which takes it, or gets NULL. */
void source_keep_descriptor(source_t *source, descriptor_t *descriptor);
descriptor_t *source_take_descriptor(source_t *source, bool cached);

/* The `destroy` of the pool of descriptors. */
void source_descriptor_destroy(void *item);

/* Now and then, lets go of files that have not been used lately: loading may never go quiet. */
void sources_release_stale(assets_t *assets);

/* True after PENDING, and for a while after SYSTEM, for which it closes idle files and waits for
 * other threads to close theirs. In the end, SYSTEM becomes READ. `*attempts` starts at zero. */
bool sources_should_retry(assets_t *assets, streamd_status *status, int *attempts);

#endif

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
#include "daemon/assets/roots.h"

#include <pthread.h>

typedef struct assets {
    roots_t roots;
    cache_t cache;
    idle_pool_t descriptors;
    idle_pool_t transcoders;
    device_t *device;
    device_t *cache_device; /* `device`, unless the cache has its own */
    uint64_t max_asset_bytes;
    bool watch;
    logger_t logger;
    _Atomic uint64_t last_serial;
} assets_t;

typedef struct source {
    assets_t *assets;
    uint64_t serial;
    asset_format_t format;
    uint64_t key;
    uint64_t start;     /* of the payload within the file, if `plain` */
    _Atomic bool plain; /* the payload can be read from the file as it lies */
    bool not_a_sound;
    _Atomic bool cached;
    _Atomic bool to_cache; /* false if there is nothing to gain, or after a failure */
    _Atomic bool shipped_is_damaged;
    _Atomic uint32_t crc; /* of the file, once `cached` */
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

/* Both take over the file. */
descriptor_t *descriptor_of_cache_file(const cache_reader_t *file);
descriptor_t *descriptor_of_own_file(const open_file_t *opened);

/* Keeps a file open for the source's next read, which takes it, or gets NULL. */
void source_keep_descriptor(source_t *source, descriptor_t *descriptor);
descriptor_t *source_take_descriptor(source_t *source, bool cached);

/* The `destroy` of the pool of descriptors. */
void source_descriptor_destroy(void *item);

#endif

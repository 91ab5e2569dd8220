/* The state behind assets.h, shared by the files that implement it.
 *
 * A source says only which bytes are meant and where they may be found. Descriptors and decoders
 * lie on shelves under its serial number, and are made again when missing. Payload comes by one of
 * three ways: from a finished cache file, in place from the asset's own file, or through a
 * transcoder. */
#ifndef STREAMD_ASSETS_SOURCE_H
#define STREAMD_ASSETS_SOURCE_H

#include "base/text.h"
#include "daemon/assets/cache_reader.h"
#include "daemon/assets/device.h"
#include "daemon/assets/roots.h"

#include <pthread.h>

struct assets {
    roots_t roots;
    cache_t cache;
    shelf_t descriptors;
    shelf_t transcoders;
    device_t *device;
    device_t *cache_device; /* `device`, unless the cache has its own */
    uint64_t max_asset_bytes;
    bool watch;
    logger_t logger;
    _Atomic uint64_t last_serial;
};

struct source {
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
};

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

/* Leave an open file for the source's next read. Both take over the descriptor. */
void source_keep_cache_file(source_t *source, const cache_reader_t *file);
void source_keep_own_file(source_t *source, const open_file_t *opened);

/* The `destroy` of the shelf of descriptors. */
void source_descriptor_destroy(void *item);

#endif

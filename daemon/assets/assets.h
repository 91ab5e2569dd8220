/* Asset files: finds them under the roots, decodes sounds through the cache, and reads payloads.
 *
 * A source is one content generation of one asset. Its reads give that generation's bytes or an
 * error, never a mixture. Calls marked [loader] may block, and any number of threads may make them
 * at once; a stalled one delays only calls on the same source. Calls marked [loop] never wait.
 *
 * A call that runs out of memory fails with NO_MEMORY. Nothing that it decoded is used or cached,
 * and the source stays as good as it was. A listing then lacks some names. */
#ifndef STREAMD_ASSETS_ASSETS_H
#define STREAMD_ASSETS_ASSETS_H

#include "base/message.h"
#include "daemon/core/types/vocabulary.h"

#include <streamd/embed.h>
#include <sys/uio.h>

#define ASSETS_DEFAULT_CACHE_BYTES (UINT64_C(4) << 30)
#define ASSETS_DEFAULT_MAX_ASSET_BYTES (UINT64_C(4) << 30)

typedef struct assets assets_t;
typedef struct source source_t;

/* Strings are copied. Zero in any field picks its default. */
typedef struct assets_options {
    const char *const *roots; /* folders, archives and indexes; later ones override earlier ones */
    size_t root_count;
    const char *cache_dir;              /* made when first needed; may be NULL or unwritable */
    const char *shipped_cache_dir;      /* only ever read; may be NULL */
    uint64_t cache_bytes;               /* the cap on cache_dir */
    uint64_t max_asset_bytes;           /* the cap on one payload */
    const device_model_t *device;       /* NULL for the real speed */
    const device_model_t *cache_device; /* NULL if the cache shares `device` */
    uint32_t cache_longest_ms;          /* longer sounds are left out of the cache, unless zero */
    bool watch;                         /* files may change while their sources are open */
    logger_t logger;
    const streamd_root *callback_roots; /* which come before `roots` */
    size_t callback_root_count;
} assets_options_t;

/* Blocks. NULL if a root is missing, or cannot be read as any kind of root. */
assets_t *assets_create(const assets_options_t *options, failure_t *failure);

/* Every source must be closed, and no other call running. */
void assets_destroy(assets_t *assets);

/* Sounds that are opened from now on are mixed down where these rules say `mono`. Returns whether
 * the rules about channels have changed. [loop] */
bool assets_set_rules(assets_t *assets, const rule_t *rules, size_t count);

/* Finds the file as it is now, and its format. Anything but a sound is exact, whatever the variant.
 * Fails with BAD_NAME, NOT_FOUND, ID_CLASH, BAD_FILE, TOO_LARGE or READ; or with CHANGED if the
 * file is still being written, in which case the watcher reports it once it has settled. [loader]
 */
streamd_status assets_open(assets_t *assets, const char *name, streamd_kind kind, variant_t variant,
                           source_t **source, asset_format_t *format, failure_t *failure);

/* The format that assets_open would give, from a header alone where that has the length. `format`
 * is left as it is after an error. [loader] */
streamd_status assets_describe(assets_t *assets, const char *name, streamd_kind kind,
                               variant_t variant, asset_format_t *format);

/* No other call on this source may be running. NULL is allowed. [loop] */
void source_close(source_t *source);

/* Fills every part with stored bytes from `offset` on, which must lie within the layout. Fails
 * with READ or BAD_FILE, or with CHANGED if this generation's bytes no longer exist. [loader] */
streamd_status assets_read(assets_t *assets, source_t *source, uint64_t offset,
                           const struct iovec *parts, int count, failure_t *failure);

/* The same, if the bytes are in the kernel's page cache behind a descriptor that is already open.
 * On false the parts hold anything: use assets_read. Always false with a modelled device. [loop] */
bool assets_try_read(assets_t *assets, source_t *source, uint64_t offset, const struct iovec *parts,
                     int count);

/* Does one short slice of getting the whole payload into the cache. It is also `finished` when
 * there is nothing to gain, or no cache to write to. [loader] */
streamd_status assets_prepare(assets_t *assets, source_t *source, bool *finished,
                              failure_t *failure);

/* True once assets_prepare has nothing left to do. [loop] */
bool source_is_prepared(const source_t *source);

typedef struct source_caching {
    bool wanted; /* it belongs in a cache, whether or not there is one */
    bool cached;
    bool too_long;
    uint64_t stored_bytes;
    float snr_db; /* of a compact sound that is cached */
} source_caching_t;

/* [loop] */
source_caching_t source_caching(const source_t *source);

/* Where the heads file has the asset's record, and how many stored bytes that has. [loop] */
bool assets_find_head(assets_t *assets, uint64_t asset, variant_t variant, uint64_t *position,
                      uint32_t *bytes);

/* As assets_open for a sound and as assets_read, from the heads file alone. On NULL or false, as
 * for a record that is missing, stale or damaged, use those. Both add what they read from the
 * device to
 * `*fetched`. [loader] */
source_t *assets_open_head(assets_t *assets, const char *name, variant_t variant,
                           asset_format_t *format, uint64_t *fetched);
bool assets_read_head(assets_t *assets, source_t *source, uint64_t offset,
                      const struct iovec *parts, int count, uint64_t *fetched);

/* NULL unless a cache has the sound in that variant. [loader] */
source_t *assets_open_cached(assets_t *assets, const char *name, variant_t variant);

/* A sound's signal-to-noise ratio when compact, if a cache has it so. Decodes nothing. [loader] */
bool assets_cached_snr(assets_t *assets, const char *name, float *snr_db);

/* Has the next write to the cache tried, however lately one has failed. [loop] */
void assets_retry_cache(assets_t *assets);

/* Gives back idle descriptors and buffers, and holds the cache to its cap. Call it when loading
 * goes quiet. Decoders are kept for three seconds, since a playing sound will be back for more:
 * while the result is true some remain, so call it again later. [loader] */
bool assets_trim(assets_t *assets);

/* Visits every file under the roots once, under the spelling of the root that serves it. [loader]
 */
void assets_each_name(assets_t *assets, void (*visit)(const char *name, void *user), void *user);

/* By its extension alone, in any letter case. [loop] */
bool name_has_sound_extension(const char *name);

#endif

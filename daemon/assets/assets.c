#include "daemon/assets/assets.h"

#include "base/clock.h"
#include "base/memory.h"
#include "daemon/assets/partial.h"
#include "daemon/assets/transcoder.h"
#include "platform/file.h"

#include <stdlib.h>

#define KEPT_FILES 32
#define KEPT_PARTIALS 512
/* Beside these, TURNS_AT_ONCE transcoders may be in use. */
#define KEPT_TRANSCODER_BYTES (1280 << 10)

static bool open_roots(assets_t *assets, const assets_options_t *options, failure_t *failure)
{
    roots_init(&assets->roots);
    for (size_t i = 0; i < options->callback_root_count; i++)
        if (!roots_add_callbacks(&assets->roots, &options->callback_roots[i], failure))
            return false;
    for (size_t i = 0; i < options->root_count; i++)
        if (!roots_add_path(&assets->roots, options->roots[i], &assets->logger, failure))
            return false;
    return true;
}

assets_t *assets_create(const assets_options_t *options, failure_t *failure)
{
    memory_mark_t mark = memory_mark();
    assets_t *assets = NEW(assets_t);
    if (!assets) {
        failure_set(failure, OUT_OF_MEMORY);
        return NULL;
    }
    cache_init(&assets->cache, options->cache_dir, options->shipped_cache_dir,
               options->cache_bytes ? options->cache_bytes : ASSETS_DEFAULT_CACHE_BYTES,
               options->logger);
    /* The descriptors of an embedded daemon are its game's too. */
    size_t kept_files = MAX(2, MIN(KEPT_FILES, file_descriptor_limit() / 8));
    idle_pool_init(&assets->descriptors, kept_files, 0, source_descriptor_destroy);
    idle_pool_init(&assets->transcoders, kept_files, KEPT_TRANSCODER_BYTES, transcoder_destroy);
    idle_pool_init(&assets->partials, KEPT_PARTIALS, 0, partial_destroy);
    turns_init(&assets->turns);
    mono_rules_init(&assets->mono);
    assets->cache_longest_ms = options->cache_longest_ms;
    assets->device = device_create(options->device);
    assets->cache_device =
        options->cache_device ? device_create(options->cache_device) : assets->device;
    assets->max_asset_bytes =
        options->max_asset_bytes ? options->max_asset_bytes : ASSETS_DEFAULT_MAX_ASSET_BYTES;
    assets->watch = options->watch;
    assets->logger = options->logger;
    heads_init(&assets->heads, &assets->cache, assets->cache_device);
    if (open_roots(assets, options, failure) && !memory_failed_since(mark))
        return assets;
    if (memory_failed_since(mark))
        failure_set(failure, OUT_OF_MEMORY);
    assets_destroy(assets);
    return NULL;
}

void assets_destroy(assets_t *assets)
{
    if (!assets)
        return;
    idle_pool_finish(&assets->transcoders);
    idle_pool_finish(&assets->partials);
    idle_pool_finish(&assets->descriptors);
    heads_finish(&assets->heads);
    turns_finish(&assets->turns);
    mono_rules_finish(&assets->mono);
    roots_close(&assets->roots);
    cache_finish(&assets->cache);
    if (assets->cache_device != assets->device)
        device_destroy(assets->cache_device);
    device_destroy(assets->device);
    memory_free(assets);
}

bool assets_set_rules(assets_t *assets, const rule_t *rules, size_t count)
{
    return mono_rules_set(&assets->mono, rules, count);
}

bool assets_trim(assets_t *assets)
{
    idle_pool_trim(&assets->descriptors, INT64_MAX);
    idle_pool_trim(&assets->roots.listings, INT64_MAX);
    heads_release(&assets->heads, INT64_MAX);
    cache_settle(&assets->cache);
    cache_drop_written(&assets->cache, INT64_MAX);
    int64_t before_us = clock_now_us() - TRANSCODER_KEEP_US;
    bool has_partials = idle_pool_trim(&assets->partials, before_us);
    return idle_pool_trim(&assets->transcoders, before_us) || has_partials;
}

bool assets_find_head(assets_t *assets, uint64_t asset, variant_t variant, uint64_t *position,
                      uint32_t *bytes)
{
    heads_entry_t entry;
    if (!heads_find(&assets->heads, heads_id(asset, variant), &entry))
        return false;
    *position = heads_position(&entry);
    *bytes = entry.bytes;
    return true;
}

void assets_retry_cache(assets_t *assets)
{
    cache_retry(&assets->cache);
}

void assets_each_name(assets_t *assets, void (*visit)(const char *name, void *user), void *user)
{
    roots_each_name(&assets->roots, visit, user);
}

bool name_has_sound_extension(const char *name)
{
    static const char *const extensions[] = {".wav",  ".wave", ".ogg", ".oga",  ".opus",
                                             ".flac", ".mp3",  ".aif", ".aiff", ".aifc",
                                             ".au",   ".caf",  ".w64", ".rf64", ".voc"};
    const char *extension = strrchr(name, '.');
    for (size_t i = 0; extension && i < COUNT_OF(extensions); i++)
        if (names_equal(extension, extensions[i]))
            return true;
    return false;
}

#include "daemon/assets/source.h"

#include "base/clock.h"
#include "base/memory.h"

#include <stdlib.h>
#include <zlib.h>

#define STALE_US 2000000
#define STALE_PARTIAL_US 20000000
#define DESCRIPTOR_WAIT_MS 500

source_t *source_create(assets_t *assets, const char *name)
{
    size_t name_bytes = strlen(name) + 1;
    source_t *source = memory_zeroed(1, sizeof *source + name_bytes);
    if (!source)
        return NULL;
    source->assets = assets;
    source->serial = ++assets->last_serial;
    pthread_mutex_init(&source->transcoding, NULL);
    memcpy(source->name, name, name_bytes);
    return source;
}

void source_set_key(source_t *source, uint64_t key)
{
    source->key = key;
    cache_pin(&source->assets->cache, key);
}

void source_destroy(source_t *source)
{
    if (!source)
        return;
    if (source->key)
        cache_unpin(&source->assets->cache, source->key);
    pthread_mutex_destroy(&source->transcoding);
    memory_free(source);
}

bool source_is_too_long(const source_t *source)
{
    const asset_format_t *format = &source->format;
    uint64_t longest_ms = source->assets->cache_longest_ms;
    return longest_ms && source_is_sound(source) &&
           format->bytes / 2 / format->channels > longest_ms * format->sample_rate / 1000;
}

streamd_status source_open_cache_file(source_t *source, uint64_t key, uint64_t payload_bytes,
                                      cache_reader_t *file, failure_t *failure)
{
    for (cache_place_t place = 0; place < CACHE_PLACES; place++) {
        if (place == CACHE_SHIPPED && source->shipped_is_damaged)
            continue;
        if (!cache_reader_open(file, &source->assets->cache, place, key, source->crc,
                               source->name)) {
            if (disk_is_out_of_descriptors(errno))
                return disk_refuse_read(source->name, errno, failure);
            continue;
        }
        if (file->header.source_crc == source->crc && file->header.payload_bytes == payload_bytes)
            return STREAMD_OK;
        cache_reader_close(file);
    }
    return STREAMD_ERROR_NOT_FOUND;
}

sample_t sample_take(reader_t *reader, uint64_t start, uint64_t end)
{
    sample_t sample = {start, end, 0};
    uint8_t bytes[4096];
    for (size_t got; (got = reader_read(reader, start, bytes, MIN(sizeof bytes, end - start)));
         start += got)
        sample.crc = (uint32_t)crc32_z(sample.crc, bytes, got);
    return sample;
}

/* A chmod or a new link changes a file's stamp, as a write does, but not its size or time. */
streamd_status source_open_own_file(source_t *source, open_file_t *opened, failure_t *failure)
{
    found_file_t file;
    streamd_status status = roots_find(&source->assets->roots, source->name, &file, failure);
    if (status == STREAMD_ERROR_READ || status == STREAMD_ERROR_SYSTEM ||
        status == STREAMD_ERROR_NO_MEMORY)
        return status;
    if (status != STREAMD_OK)
        return disk_refuse_changed(source->name, failure);
    if (file.stamp == source->format.stamp || file.stamp == source->touched_stamp)
        return roots_open_file(&file, source->name, opened, failure);
    if (file.content != source->content)
        return disk_refuse_changed(source->name, failure);
    if ((status = roots_open_file(&file, source->name, opened, failure)) != STREAMD_OK)
        return status;

    reader_t *reader = reader_create(opened);
    if (!reader) {
        open_file_close(opened);
        return disk_refuse_memory(source->name, failure);
    }
    uint32_t crc = sample_take(reader, source->sample.start, source->sample.end).crc;
    status = reader_check(reader, source->name, failure);
    if (status == STREAMD_OK && crc == source->sample.crc) {
        source->touched_stamp = file.stamp;
        reader_detach(reader);
        return STREAMD_OK;
    }
    reader_destroy(reader);
    return status == STREAMD_OK ? disk_refuse_changed(source->name, failure) : status;
}

static uint64_t tag_of(const source_t *source, bool cached)
{
    return source->serial * 2 + cached;
}

descriptor_t *source_take_descriptor(source_t *source, bool cached)
{
    return idle_pool_take(&source->assets->descriptors, tag_of(source, cached));
}

void source_keep_descriptor(source_t *source, descriptor_t *descriptor)
{
    if (descriptor)
        idle_pool_put(&source->assets->descriptors, descriptor, tag_of(source, descriptor->cached),
                      0);
}

void source_descriptor_destroy(void *item)
{
    descriptor_t *descriptor = item;
    if (descriptor->cached)
        cache_reader_close(&descriptor->file);
    else
        open_file_close(&descriptor->opened);
    memory_free(descriptor);
}

descriptor_t *descriptor_of_cache_file(const cache_reader_t *file)
{
    descriptor_t *descriptor = NEW(descriptor_t);
    if (descriptor)
        *descriptor = (descriptor_t){.cached = true, .file = *file};
    else
        cache_reader_close(file);
    return descriptor;
}

descriptor_t *descriptor_of_own_file(const open_file_t *opened)
{
    descriptor_t *descriptor = NEW(descriptor_t);
    if (descriptor)
        descriptor->opened = *opened;
    else
        open_file_close(opened);
    return descriptor;
}

void sources_release_stale(assets_t *assets)
{
    int64_t now_us = clock_now_us(), due_us = assets->next_release_us;
    if (now_us < due_us ||
        !atomic_compare_exchange_strong(&assets->next_release_us, &due_us, now_us + STALE_US / 4))
        return;
    idle_pool_trim(&assets->descriptors, now_us - STALE_US);
    idle_pool_trim(&assets->partials, now_us - STALE_PARTIAL_US);
    heads_release(&assets->heads, now_us - STALE_US);
    cache_drop_written(&assets->cache, now_us - STALE_US);
}

bool sources_should_retry(assets_t *assets, streamd_status *status, int *attempts)
{
    if (*status == STREAMD_ERROR_SYSTEM && (*attempts)++ < DESCRIPTOR_WAIT_MS) {
        idle_pool_trim(&assets->descriptors, INT64_MAX);
        idle_pool_trim(&assets->transcoders, INT64_MAX);
        clock_sleep_until_us(clock_now_us() + (*attempts > 1 ? 1000 : 0));
        return true;
    }
    if (*status == STREAMD_ERROR_SYSTEM)
        *status = STREAMD_ERROR_READ;
    return *status == STREAMD_PENDING;
}

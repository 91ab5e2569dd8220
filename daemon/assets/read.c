/* Reading a source's payload, by whichever way is open to it. */
#include "base/clock.h"
#include "base/memory.h"
#include "daemon/assets/assets.h"
#include "daemon/assets/transcoder.h"

#include <assert.h>
#include <errno.h>

#define STALE_ATTEMPTS 4

/* After NOT_FOUND the source no longer counts as cached. */
static streamd_status read_cached(source_t *source, uint64_t offset, const struct iovec *parts,
                                  int count, failure_t *failure)
{
    assets_t *assets = source->assets;
    descriptor_t *descriptor = source_take_descriptor(source, true);
    if (!descriptor) {
        cache_reader_t file;
        streamd_status status = source_open_cache_file(
            source, source->key, source_layout(source).stored_bytes, &file, failure);
        if (status == STREAMD_ERROR_SYSTEM)
            return status;
        if (status == STREAMD_OK && !(descriptor = descriptor_of_cache_file(&file)))
            return STREAMD_ERROR_NO_MEMORY;
    }
    if (descriptor) {
        if (cache_reader_read(&descriptor->file, &assets->cache, offset, parts, count,
                              source->name)) {
            source_keep_descriptor(source, descriptor);
            return STREAMD_OK;
        }
        if (descriptor->file.place == CACHE_SHIPPED)
            source->shipped_is_damaged = true;
        idle_pool_discard(&assets->descriptors, descriptor);
        while ((descriptor = source_take_descriptor(source, true)))
            idle_pool_discard(&assets->descriptors, descriptor);
    }
    source->cached = false;
    return STREAMD_ERROR_NOT_FOUND;
}

static streamd_status read_in_place(source_t *source, uint64_t offset, const struct iovec *parts,
                                    int count, failure_t *failure)
{
    descriptor_t *descriptor = source_take_descriptor(source, false);
    if (!descriptor) {
        open_file_t reopened;
        streamd_status status = source_open_own_file(source, &reopened, failure);
        if (status != STREAMD_OK)
            return status;
        if (!(descriptor = descriptor_of_own_file(&reopened)))
            return STREAMD_ERROR_NO_MEMORY;
    }
    const open_file_t *opened = &descriptor->opened;
    streamd_status status = STREAMD_OK;
    if (opened->deflated) { /* the archive was packed again, with the same content */
        source->plain = false;
        status = STREAMD_PENDING;
    } else {
        bool whole = open_file_read(opened, source->start + offset, parts, count);
        int error = errno;
        if (!open_file_unchanged(opened))
            status = disk_refuse_changed(source->name, failure);
        else if (!whole)
            status = disk_refuse_read(source->name, error, failure);
    }
    if (status == STREAMD_OK)
        source_keep_descriptor(source, descriptor);
    else
        idle_pool_discard(&source->assets->descriptors, descriptor);
    return status;
}

/* PENDING means that the source has changed its way meanwhile. */
static streamd_status read_once(source_t *source, uint64_t offset, const struct iovec *parts,
                                int count, failure_t *failure)
{
    size_t bytes = parts_bytes(parts, count);
    device_read_t read = {source->serial, offset, offset + bytes, bytes, clock_now_us()};
    streamd_status status = source->cached ? read_cached(source, offset, parts, count, failure)
                                           : STREAMD_ERROR_NOT_FOUND;
    if (status == STREAMD_OK)
        device_charge(source->assets->cache_device, read);
    if (status != STREAMD_ERROR_NOT_FOUND)
        return status;
    if (!source_reads_in_place(source))
        return transcoder_read(source, offset, parts, count, failure);
    status = read_in_place(source, offset, parts, count, failure);
    if (status == STREAMD_OK)
        device_charge(source->assets->device, read);
    return status;
}

static bool is_within(const source_t *source, uint64_t offset, const struct iovec *parts, int count)
{
    uint64_t bytes = source_served_bytes(source, source_layout(source).stored_bytes);
    return offset <= bytes && parts_bytes(parts, count) <= bytes - offset;
}

/* A kept descriptor may be stale while the content lives on: after a chmod, or in an archive that
 * was packed again. Only a few attempts in a row show that the content is gone. */
static bool try_again(assets_t *assets, streamd_status *status, int *attempts)
{
    if (*status == STREAMD_ERROR_CHANGED)
        return (*attempts)++ < STALE_ATTEMPTS;
    return sources_should_retry(assets, status, attempts);
}

streamd_status assets_read(assets_t *assets, source_t *source, uint64_t offset,
                           const struct iovec *parts, int count, failure_t *failure)
{
    assert(source->assets == assets && is_within(source, offset, parts, count));
    streamd_status status;
    int attempts = 0;
    memory_mark_t mark = memory_mark();
    do
        status = read_once(source, source->range.offset + offset, parts, count, failure);
    while (try_again(assets, &status, &attempts));
    sources_release_stale(assets);
    return status < 0 && memory_failed_since(mark) ? disk_refuse_memory(source->name, failure)
                                                   : status;
}

bool assets_read_head(assets_t *assets, source_t *source, uint64_t offset,
                      const struct iovec *parts, int count, uint64_t *fetched)
{
    return source->cached &&
           heads_read(&assets->heads, heads_id(name_id(source->name), source->format.variant),
                      source->key, source->crc, offset, parts, count, fetched);
}

bool assets_try_read(assets_t *assets, source_t *source, uint64_t offset, const struct iovec *parts,
                     int count)
{
    if (assets->device || assets->cache_device || !is_within(source, offset, parts, count))
        return false;
    descriptor_t *descriptor = source_take_descriptor(source, source->cached);
    if (!descriptor)
        return false;
    offset += source->range.offset;
    bool done;
    if (descriptor->cached) {
        done = cache_reader_try_read(&descriptor->file, offset, parts, count);
    } else {
        done = open_file_try_read(&descriptor->opened, source->start + offset, parts, count);
    }
    source_keep_descriptor(source, descriptor);
    return done;
}

bool source_is_prepared(const source_t *source)
{
    return !source_awaits_cache(source);
}

source_caching_t source_caching(const source_t *source)
{
    return (source_caching_t){.cached = source->cached,
                              .too_long = !source->cached && source_is_too_long(source),
                              .wanted = source->cache_wanted,
                              .stored_bytes = source_layout(source).stored_bytes,
                              .snr_db = source->snr_db};
}

streamd_status assets_prepare(assets_t *assets, source_t *source, bool *finished,
                              failure_t *failure)
{
    assert(source->assets == assets);
    streamd_status status;
    int attempts = 0;
    do
        status = transcoder_prepare(source, failure);
    while (try_again(assets, &status, &attempts));
    sources_release_stale(assets);
    *finished = source_is_prepared(source);
    return status;
}

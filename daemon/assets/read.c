/* Reading a source's payload, by whichever way is open to it. */
#include "base/clock.h"
#include "daemon/assets/assets.h"
#include "daemon/assets/transcoder.h"
#include "platform/file.h"

#include <assert.h>
#include <errno.h>
#include <unistd.h>

static descriptor_t *reopen_cache_file(source_t *source)
{
    for (cache_place_t place = 0; place < CACHE_PLACES; place++) {
        cache_reader_t file;
        if ((place == CACHE_SHIPPED && source->shipped_is_damaged) ||
            !cache_reader_open(&file, &source->assets->cache, place, source->key, source->crc,
                               source->name))
            continue;
        if (file.header.source_crc == source->crc &&
            file.header.payload_bytes == source->format.bytes)
            return descriptor_of_cache_file(&file);
        close(file.fd);
    }
    return NULL;
}

/* On false the source no longer counts as cached. */
static bool read_cached(source_t *source, uint64_t offset, const struct iovec *parts, int count)
{
    assets_t *assets = source->assets;
    descriptor_t *descriptor = source_take_descriptor(source, true);
    if (!descriptor)
        descriptor = reopen_cache_file(source);
    if (descriptor) {
        if (cache_reader_read(&descriptor->file, &assets->cache, offset, parts, count,
                              source->name)) {
            source_keep_descriptor(source, descriptor);
            return true;
        }
        if (descriptor->file.place == CACHE_SHIPPED)
            source->shipped_is_damaged = true;
        idle_pool_discard(&assets->descriptors, descriptor);
        while ((descriptor = source_take_descriptor(source, true)))
            idle_pool_discard(&assets->descriptors, descriptor);
    }
    source->cached = false;
    return false;
}

static streamd_status read_in_place(source_t *source, uint64_t offset, const struct iovec *parts,
                                    int count, failure_t *failure)
{
    descriptor_t *descriptor = source_take_descriptor(source, false);
    if (!descriptor) {
        open_file_t reopened;
        streamd_status status = roots_reopen(&source->assets->roots, source->name,
                                             source->format.stamp, &reopened, failure);
        if (status != STREAMD_OK)
            return status;
        descriptor = descriptor_of_own_file(&reopened);
    }
    const open_file_t *opened = &descriptor->opened;
    streamd_status status = STREAMD_OK;
    if (opened->deflated) { /* the archive was packed again, with the same content */
        source->plain = false;
        status = STREAMD_PENDING;
    } else {
        bool whole =
            disk_read_parts(opened->fd, opened->start + source->start + offset, parts, count);
        int error = errno;
        if (!disk_unchanged(opened->fd, &opened->state))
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
    if (source->cached && read_cached(source, offset, parts, count)) {
        device_charge(source->assets->cache_device, read);
        return STREAMD_OK;
    }
    if (!source_reads_in_place(source))
        return transcoder_read(source, offset, parts, count, failure);
    streamd_status status = read_in_place(source, offset, parts, count, failure);
    if (status == STREAMD_OK)
        device_charge(source->assets->device, read);
    return status;
}

static bool is_within(const source_t *source, uint64_t offset, const struct iovec *parts, int count)
{
    return offset <= source->format.bytes &&
           parts_bytes(parts, count) <= source->format.bytes - offset;
}

streamd_status assets_read(assets_t *assets, source_t *source, uint64_t offset,
                           const struct iovec *parts, int count, failure_t *failure)
{
    assert(source->assets == assets && is_within(source, offset, parts, count));
    (void)assets;
    /* A kept descriptor may be stale while the content lives on, in an archive packed again. */
    for (int stale = 0;;) {
        streamd_status status = read_once(source, offset, parts, count, failure);
        if (status != STREAMD_PENDING && (status != STREAMD_ERROR_CHANGED || stale++))
            return status;
    }
}

bool assets_try_read(assets_t *assets, source_t *source, uint64_t offset, const struct iovec *parts,
                     int count)
{
    if (assets->device || assets->cache_device || !is_within(source, offset, parts, count))
        return false;
    descriptor_t *descriptor = source_take_descriptor(source, source->cached);
    if (!descriptor)
        return false;
    bool done;
    if (descriptor->cached) {
        const cache_reader_t *file = &descriptor->file;
        done = file->sealed &&
               file_try_read(file->fd, sizeof file->header + offset, parts, count) &&
               cache_reader_still_sealed(file);
    } else {
        const open_file_t *opened = &descriptor->opened;
        done = file_try_read(opened->fd, opened->start + source->start + offset, parts, count) &&
               disk_unchanged(opened->fd, &opened->state);
    }
    source_keep_descriptor(source, descriptor);
    return done;
}

bool source_is_prepared(const source_t *source)
{
    return !source_awaits_cache(source);
}

streamd_status assets_prepare(assets_t *assets, source_t *source, bool *finished,
                              failure_t *failure)
{
    assert(source->assets == assets);
    (void)assets;
    streamd_status status = transcoder_prepare(source, failure);
    *finished = source_is_prepared(source);
    return status;
}

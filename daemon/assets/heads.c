#include "daemon/assets/heads.h"

#include "base/clock.h"
#include "base/memory.h"
#include "daemon/assets/disk.h"

#include <stdlib.h>

#define NAME "the sounds' heads"
#define DEVICE_SOURCE UINT64_MAX /* no source has this serial number */

static void set_index(heads_t *heads, heads_entry_t *index, size_t count)
{
    heads_entry_t *old = heads->index;
    pthread_mutex_lock(&heads->index_lock);
    heads->index = index;
    heads->count = count;
    pthread_mutex_unlock(&heads->index_lock);
    memory_free(old);
}

static void close_file(heads_t *heads)
{
    if (heads->buffer)
        cache_reader_close(&heads->file);
    memory_free(heads->buffer);
    heads->buffer = NULL;
    heads->buffer_start = heads->buffer_end = 0;
}

static void forget_file(heads_t *heads)
{
    close_file(heads);
    set_index(heads, NULL, 0);
    heads->header = (cache_header_t){0};
}

static bool read_file(heads_t *heads, uint64_t offset, void *buffer, size_t bytes)
{
    if (cache_reader_read(&heads->file, heads->cache, offset, &(struct iovec){buffer, bytes}, 1,
                          NAME))
        return true;
    heads->cache->changes++; /* so that it is written again */
    heads->shipped_is_damaged |= heads->file.place == CACHE_SHIPPED;
    return false;
}

static bool read_index(heads_t *heads)
{
    const cache_header_t *header = &heads->file.header;
    uint64_t start = header->loop_start;
    uint64_t count = (header->payload_bytes - start) / sizeof(heads_entry_t);
    if (start > header->payload_bytes || count > HEADS_MAX_RECORDS)
        return false;
    heads_entry_t *index = NEW_ARRAY(heads_entry_t, count);
    if (!index || !read_file(heads, start, index, count * sizeof *index)) {
        memory_free(index);
        return false;
    }
    set_index(heads, index, count);
    heads->header = *header;
    return true;
}

/* Another daemon may have replaced the file since its index was read. */
static bool open_file(heads_t *heads)
{
    for (cache_place_t place = CACHE_CURRENT; place <= CACHE_SHIPPED; place++) {
        if (place == CACHE_SHIPPED && heads->shipped_is_damaged)
            break;
        if (!cache_reader_open(&heads->file, heads->cache, place, CACHE_HEADS_KEY, 0, NAME)) {
            if (disk_is_out_of_descriptors(errno))
                return false;
            heads->shipped_is_damaged |= place == CACHE_SHIPPED && errno == EBADMSG;
            continue;
        }
        memory_mark_t mark = memory_mark();
        if ((heads->header.header_crc == heads->file.header.header_crc || read_index(heads)) &&
            (heads->buffer = NEW_ARRAY(uint8_t, HEADS_READ_BYTES)))
            return true;
        cache_reader_close(&heads->file);
        if (memory_failed_since(mark))
            return false;
    }
    forget_file(heads);
    return false;
}

uint64_t heads_refresh(heads_t *heads)
{
    pthread_mutex_lock(&heads->lock);
    close_file(heads);
    uint64_t fingerprint = open_file(heads) ? heads->file.header.source_stamp : 0;
    close_file(heads);
    pthread_mutex_unlock(&heads->lock);
    return fingerprint;
}

void heads_init(heads_t *heads, cache_t *cache, device_t *device)
{
    heads->cache = cache;
    heads->device = device;
    pthread_mutex_init(&heads->index_lock, NULL);
    pthread_mutex_init(&heads->lock, NULL);
    heads_refresh(heads);
}

void heads_finish(heads_t *heads)
{
    forget_file(heads);
    pthread_mutex_destroy(&heads->lock);
    pthread_mutex_destroy(&heads->index_lock);
}

void heads_release(heads_t *heads, int64_t before_us)
{
    if (pthread_mutex_trylock(&heads->lock))
        return;
    if (heads->used_us <= before_us)
        close_file(heads);
    pthread_mutex_unlock(&heads->lock);
}

bool heads_find(heads_t *heads, uint64_t id, heads_entry_t *entry)
{
    pthread_mutex_lock(&heads->index_lock);
    const heads_entry_t *found = heads->count
                                     ? bsearch(&(heads_entry_t){.id = id}, heads->index,
                                               heads->count, sizeof *found, heads_compare_entries)
                                     : NULL;
    if (found)
        *entry = *found;
    pthread_mutex_unlock(&heads->index_lock);
    return found;
}

static bool fill_buffer(heads_t *heads, uint64_t wanted, uint64_t *fetched)
{
    uint64_t start = heads_next_read(heads->buffer_end, wanted);
    uint64_t end = MIN(start + HEADS_READ_BYTES, heads->header.payload_bytes);
    device_read_t read = {DEVICE_SOURCE, start, end, end - start, clock_now_us()};
    if (!read_file(heads, start, heads->buffer, read.bytes)) {
        forget_file(heads);
        return false;
    }
    heads->buffer_start = start;
    heads->buffer_end = end;
    *fetched += read.bytes;
    device_charge(heads->device, read);
    return true;
}

static bool copy(heads_t *heads, uint64_t at, void *to, size_t bytes, uint64_t *fetched)
{
    if (at + bytes > heads->header.payload_bytes)
        return false;
    for (size_t done = 0, step; done < bytes; done += step, at += step) {
        while (at < heads->buffer_start || at >= heads->buffer_end)
            if (!fill_buffer(heads, at, fetched))
                return false;
        step = MIN(bytes - done, heads->buffer_end - at);
        memcpy((char *)to + done, heads->buffer + (at - heads->buffer_start), step);
    }
    return true;
}

static bool read_format(heads_t *heads, uint64_t id, heads_entry_t *entry, heads_format_t *format,
                        uint64_t *fetched)
{
    if (!heads_find(heads, id, entry))
        return false;
    if (!heads->buffer) {
        device_read_t header = {DEVICE_SOURCE, DEVICE_HEADER, 0, sizeof(cache_header_t),
                                clock_now_us()};
        if (!open_file(heads) || !heads_find(heads, id, entry))
            return false;
        device_charge(heads->device, header);
    }
    heads->used_us = clock_now_us();
    return copy(heads, heads_position(entry), format, sizeof *format, fetched);
}

bool heads_read_format(heads_t *heads, uint64_t id, heads_format_t *format, uint64_t *fetched)
{
    heads_entry_t entry;
    pthread_mutex_lock(&heads->lock);
    bool done = read_format(heads, id, &entry, format, fetched);
    pthread_mutex_unlock(&heads->lock);
    return done;
}

bool heads_read(heads_t *heads, uint64_t id, uint64_t key, uint32_t source_crc, uint64_t offset,
                const struct iovec *parts, int count, uint64_t *fetched)
{
    heads_entry_t entry;
    heads_format_t format;
    pthread_mutex_lock(&heads->lock);
    bool done = read_format(heads, id, &entry, &format, fetched) && format.key == key &&
                format.source_crc == source_crc &&
                offset + parts_bytes(parts, count) <= entry.bytes;
    for (int i = 0; done && i < count; offset += parts[i++].iov_len)
        done = copy(heads, heads_position(&entry) + sizeof format + offset, parts[i].iov_base,
                    parts[i].iov_len, fetched);
    pthread_mutex_unlock(&heads->lock);
    return done;
}

#include "daemon/assets/cache_reader.h"

#include "daemon/assets/disk.h"
#include "platform/file.h"

#include <errno.h>
#include <math.h>
#include <time.h>
#include <unistd.h>
#include <zlib.h>

/* How stale a file's time of use may get. Setting it costs a journal entry. */
#define USE_TIME_GRAIN_S 600

#define DROP_EVERY_BYTES (UINT64_C(256) << 10)

uint32_t cache_header_crc(const cache_header_t *header)
{
    uLong crc = crc32_z(0, (const Bytef *)header, offsetof(cache_header_t, header_crc));
    if (header->flags & CACHE_COMPACT)
        crc = crc32_z(crc, (const Bytef *)&header->compact, sizeof header->compact);
    return (uint32_t)crc;
}

void cache_seal(int fd)
{
    futimens(fd, (struct timespec[]){{.tv_nsec = UTIME_NOW}, {.tv_sec = CACHE_SEAL_TIME}});
}

static bool is_sealed(const struct stat *info)
{
    return info->st_mtime == CACHE_SEAL_TIME;
}

static bool still_sealed(const cache_reader_t *reader)
{
    struct stat info;
    return reader->sealed && !fstat(reader->fd, &info) && is_sealed(&info);
}

static void report_damage(const cache_t *cache, cache_place_t place, const char *path,
                          const char *name)
{
    log_line(&cache->logger, "%s, the cached form of %s, is damaged; %s", path, name,
             place == CACHE_SHIPPED ? "using the source instead, until the game is installed again"
                                    : "making it again");
    if (place != CACHE_SHIPPED)
        unlink(path);
}

bool cache_format_is_valid(const cache_header_t *header)
{
    uint64_t bytes = header->payload_bytes, frame_bytes = 2 * (uint64_t)header->channels;
    if (!frame_bytes)
        return !header->sample_rate && !(header->flags & CACHE_COMPACT);
    if (header->flags & CACHE_COMPACT) {
        const cache_compact_t *compact = &header->compact;
        if (compact->version != COMPACT_VERSION || !isfinite(compact->snr_db) ||
            bytes != compact_stored_bytes(compact->pcm_bytes / frame_bytes, header->channels))
            return false;
        bytes = compact->pcm_bytes;
    }
    return header->sample_rate && header->channels <= UINT16_MAX && bytes % frame_bytes == 0 &&
           header->loop_start <= header->loop_end && header->loop_end <= bytes / frame_bytes;
}

static bool header_is_valid(const cache_header_t *header, uint64_t key, uint64_t file_bytes)
{
    uint64_t bytes = header->payload_bytes;
    if (memcmp(header->magic, CACHE_MAGIC, sizeof header->magic) != 0 ||
        header->version != CACHE_VERSION || header->key != key ||
        header->header_crc != cache_header_crc(header) || bytes > file_bytes ||
        file_bytes != sizeof *header + bytes + cache_chunk_count(bytes) * sizeof(uint32_t))
        return false;
    return cache_format_is_valid(header);
}

static bool read_header(cache_reader_t *reader, uint64_t file_bytes)
{
    struct iovec part = {&reader->header, sizeof reader->header};
    reader->used_disk = !file_try_read(reader->fd, 0, &part, 1);
    return !reader->used_disk ||
           disk_read_header(reader->fd, 0, file_bytes, part.iov_base, part.iov_len);
}

/* Trying first tells our own pages from those that another process has brought in. */
static bool read_parts(cache_reader_t *reader, uint64_t offset, const struct iovec *parts,
                       int count)
{
    if (!reader->used_disk && file_try_read(reader->fd, offset, parts, count))
        return true;
    reader->used_disk = true;
    return disk_read_parts(reader->fd, offset, parts, count);
}

bool cache_reader_open(cache_reader_t *reader, cache_t *cache, cache_place_t place, uint64_t key,
                       uint32_t source_crc, const char *name)
{
    char path[PATH_MAX];
    *reader = (cache_reader_t){.place = place};
    errno = ENOENT;
    if (!cache_path(cache, place, key, source_crc, path) ||
        (reader->fd = open(path, DISK_READ_FLAGS)) < 0)
        return false;
    struct stat info;
    if (fstat(reader->fd, &info) || !S_ISREG(info.st_mode) ||
        !read_header(reader, (uint64_t)info.st_size) ||
        !header_is_valid(&reader->header, key, (uint64_t)info.st_size)) {
        report_damage(cache, place, path, name);
        close(reader->fd);
        errno = EBADMSG;
        return false;
    }
    reader->sealed = place != CACHE_SHIPPED && is_sealed(&info);
    if (place != CACHE_SHIPPED && time(NULL) - info.st_atime > USE_TIME_GRAIN_S)
        futimens(reader->fd, (struct timespec[]){{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_OMIT}});
    return true;
}

void cache_reader_close(const cache_reader_t *reader)
{
    if (reader->used_disk)
        file_drop_pages(reader->fd, UINT64_MAX);
    close(reader->fd);
}

static bool read_chunk(cache_reader_t *reader, uint64_t index, uint8_t *chunk)
{
    uint64_t payload_bytes = reader->header.payload_bytes, start = index * CACHE_CHUNK_BYTES;
    size_t bytes = MIN(CACHE_CHUNK_BYTES, payload_bytes - start);
    uint32_t crc;
    return read_parts(reader, sizeof reader->header + start, &(struct iovec){chunk, bytes}, 1) &&
           disk_read(reader->fd, sizeof reader->header + payload_bytes + index * sizeof crc, &crc,
                     sizeof crc) &&
           crc == crc32_z(0, chunk, bytes);
}

static bool read_verified(cache_reader_t *reader, uint64_t offset, const struct iovec *parts,
                          int count)
{
    uint8_t chunk[CACHE_CHUNK_BYTES];
    uint64_t loaded = UINT64_MAX;
    for (const struct iovec *part = parts; part < parts + count; part++) {
        for (size_t done = 0; done < part->iov_len;) {
            uint64_t index = offset / sizeof chunk, skip = offset % sizeof chunk;
            if (index != loaded && !read_chunk(reader, index, chunk))
                return false;
            loaded = index;
            size_t bytes = MIN(part->iov_len - done, sizeof chunk - skip);
            memcpy((char *)part->iov_base + done, chunk + skip, bytes);
            done += bytes;
            offset += bytes;
        }
    }
    return true;
}

static bool own_path(const cache_reader_t *reader, const cache_t *cache, char *path)
{
    return cache_path(cache, reader->place, reader->header.key, reader->header.source_crc, path);
}

static bool is_due_to_drop(const cache_reader_t *reader, size_t more_bytes)
{
    return reader->used_disk && reader->undropped_bytes + more_bytes >= DROP_EVERY_BYTES;
}

/* A read that fails here has started the kernel's read-ahead. */
bool cache_reader_try_read(cache_reader_t *reader, uint64_t offset, const struct iovec *parts,
                           int count)
{
    size_t bytes = parts_bytes(parts, count);
    if (!reader->sealed || is_due_to_drop(reader, bytes))
        return false;
    if (!file_try_read(reader->fd, sizeof reader->header + offset, parts, count)) {
        reader->used_disk = true;
        return false;
    }
    reader->undropped_bytes += bytes;
    return still_sealed(reader);
}

bool cache_reader_read(cache_reader_t *reader, cache_t *cache, uint64_t offset,
                       const struct iovec *parts, int count, const char *name)
{
    reader->sealed = reader->sealed &&
                     read_parts(reader, sizeof reader->header + offset, parts, count) &&
                     still_sealed(reader);
    if (reader->sealed || read_verified(reader, offset, parts, count)) {
        size_t bytes = parts_bytes(parts, count);
        if (is_due_to_drop(reader, bytes)) {
            file_drop_pages(reader->fd, sizeof reader->header + offset + bytes);
            reader->undropped_bytes = 0;
        } else {
            reader->undropped_bytes += bytes;
        }
        return true;
    }
    char path[PATH_MAX];
    if (own_path(reader, cache, path))
        report_damage(cache, reader->place, path, name);
    return false;
}

void cache_reader_record_stamp(const cache_reader_t *reader, cache_t *cache, uint64_t stamp)
{
    char path[PATH_MAX];
    if (reader->place == CACHE_SHIPPED || file_size_limit() < sizeof reader->header ||
        !own_path(reader, cache, path))
        return;
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return;
    cache_header_t header; /* another daemon may have put other content at this path by now */
    if (disk_read(fd, 0, &header, sizeof header) &&
        header.header_crc == reader->header.header_crc) {
        header.source_stamp = stamp;
        header.decoder_version = CACHE_DECODER_VERSION;
        if (disk_write(fd, 0, &header, sizeof header) && reader->sealed)
            cache_seal(fd);
        cache->changes++;
        cache_note_written(cache, fd, path, UINT64_MAX, CACHE_DISK_BLOCK_BYTES);
    }
    close(fd);
}

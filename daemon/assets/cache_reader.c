#include "daemon/assets/cache_reader.h"

#include "daemon/assets/disk.h"

#include <time.h>
#include <unistd.h>
#include <zlib.h>

/* How stale a file's time of use may get. Setting it costs a journal entry. */
#define USE_TIME_GRAIN_S 600

uint32_t cache_header_crc(const cache_header_t *header)
{
    return (uint32_t)crc32_z(0, (const Bytef *)header, offsetof(cache_header_t, header_crc));
}

void cache_seal(int fd)
{
    futimens(fd, (struct timespec[]){{.tv_nsec = UTIME_NOW}, {.tv_sec = CACHE_SEAL_TIME}});
}

static bool is_sealed(const struct stat *info)
{
    return info->st_mtime == CACHE_SEAL_TIME;
}

bool cache_reader_still_sealed(const cache_reader_t *reader)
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

static bool header_is_valid(const cache_header_t *header, uint64_t key, uint64_t file_bytes)
{
    uint64_t bytes = header->payload_bytes, frame_bytes = 2 * (uint64_t)header->channels;
    if (memcmp(header->magic, CACHE_MAGIC, sizeof header->magic) != 0 ||
        header->version != CACHE_VERSION || header->key != key ||
        header->header_crc != cache_header_crc(header) || bytes > file_bytes ||
        file_bytes != sizeof *header + bytes + cache_chunk_count(bytes) * sizeof(uint32_t))
        return false;
    if (!frame_bytes)
        return !header->sample_rate;
    return header->sample_rate && bytes % frame_bytes == 0 &&
           header->loop_start <= header->loop_end && header->loop_end <= bytes / frame_bytes;
}

bool cache_reader_open(cache_reader_t *reader, cache_t *cache, cache_place_t place, uint64_t key,
                       uint32_t source_crc, const char *name)
{
    char path[PATH_MAX];
    if (!cache_path(cache, place, key, source_crc, path) ||
        (reader->fd = open(path, DISK_READ_FLAGS)) < 0)
        return false;
    struct stat info;
    if (fstat(reader->fd, &info) || !S_ISREG(info.st_mode) ||
        !disk_read_header(reader->fd, (uint64_t)info.st_size, &reader->header,
                          sizeof reader->header) ||
        !header_is_valid(&reader->header, key, (uint64_t)info.st_size)) {
        report_damage(cache, place, path, name);
        close(reader->fd);
        return false;
    }
    reader->place = place;
    reader->sealed = place != CACHE_SHIPPED && is_sealed(&info);
    if (place != CACHE_SHIPPED && time(NULL) - info.st_atime > USE_TIME_GRAIN_S)
        futimens(reader->fd, (struct timespec[]){{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_OMIT}});
    return true;
}

static bool read_chunk(const cache_reader_t *reader, uint64_t index, uint8_t *chunk)
{
    uint64_t payload_bytes = reader->header.payload_bytes, start = index * CACHE_CHUNK_BYTES;
    size_t bytes = MIN(CACHE_CHUNK_BYTES, payload_bytes - start);
    uint32_t crc;
    return disk_read(reader->fd, sizeof reader->header + start, chunk, bytes) &&
           disk_read(reader->fd, sizeof reader->header + payload_bytes + index * sizeof crc, &crc,
                     sizeof crc) &&
           crc == crc32_z(0, chunk, bytes);
}

static bool read_verified(const cache_reader_t *reader, uint64_t offset, const struct iovec *parts,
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

bool cache_reader_read(cache_reader_t *reader, cache_t *cache, uint64_t offset,
                       const struct iovec *parts, int count, const char *name)
{
    reader->sealed = reader->sealed &&
                     disk_read_parts(reader->fd, sizeof reader->header + offset, parts, count) &&
                     cache_reader_still_sealed(reader);
    if (reader->sealed || read_verified(reader, offset, parts, count))
        return true;
    char path[PATH_MAX];
    if (own_path(reader, cache, path))
        report_damage(cache, reader->place, path, name);
    return false;
}

void cache_reader_record_stamp(const cache_reader_t *reader, const cache_t *cache, uint64_t stamp)
{
    char path[PATH_MAX];
    if (reader->place == CACHE_SHIPPED || !own_path(reader, cache, path))
        return;
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return;
    cache_header_t header; /* another daemon may have put other content at this path by now */
    if (disk_read(fd, 0, &header, sizeof header) &&
        header.header_crc == reader->header.header_crc &&
        disk_write(fd, offsetof(cache_header_t, source_stamp), &stamp, sizeof stamp) &&
        reader->sealed)
        cache_seal(fd);
    close(fd);
}

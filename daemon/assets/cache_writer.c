#include "daemon/assets/cache_writer.h"

#include "base/memory.h"
#include "base/text.h"
#include "daemon/assets/cache_reader.h"
#include "daemon/assets/disk.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>
#include <zlib.h>

/* Stands for "larger than the cap" among the errors that have been reported. */
#define OVER_CAP (-1)

struct cache_writer {
    cache_t *cache;
    uint64_t key;
    int fd;
    char *path; /* NULL once published */
    uint64_t bytes;
    uint32_t *crcs;
    size_t crc_capacity;
};

static uint64_t file_bytes(uint64_t payload_bytes)
{
    return sizeof(cache_header_t) + payload_bytes +
           cache_chunk_count(payload_bytes) * sizeof(uint32_t);
}

static bool fits(cache_t *cache, uint64_t payload_bytes)
{
    if (file_bytes(payload_bytes) <= cache->cap_bytes)
        return true;
    if (atomic_exchange(&cache->reported_error, OVER_CAP) != OVER_CAP)
        log_line(&cache->logger,
                 "an asset of %s is larger than the whole cache (%s), so it bypasses it; raise the "
                 "cache's size",
                 text_of_size(payload_bytes).text, text_of_size(cache->cap_bytes).text);
    return false;
}

static bool failed(cache_writer_t *writer)
{
    cache_write_failed(writer->cache, errno);
    return false;
}

static int create_file(char *path)
{
    const int flags = O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC;
    int fd = open(path, flags, 0666);
    if (fd >= 0 || errno != ENOENT)
        return fd;
    int error = 0;
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (mkdir(path, 0777) && errno != EEXIST && !error)
            error = errno;
    }
    fd = open(path, flags, 0666);
    errno = error ? error : errno;
    return fd;
}

cache_writer_t *cache_writer_create(cache_t *cache, uint64_t key, uint64_t expected_bytes)
{
    if (!cache_is_writable(cache) || !fits(cache, expected_bytes))
        return NULL;
    uint32_t unique = 0;
    if (getrandom(&unique, sizeof unique, GRND_NONBLOCK) < 0)
        unique = (uint32_t)gettid();
    char *path =
        text_format("%s/%016" PRIx64 "-%08" PRIx32 CACHE_PARTIAL_SUFFIX, cache->dir, key, unique);
    int fd = create_file(path);
    if (fd < 0) {
        cache_write_failed(cache, errno);
        free(path);
        return NULL;
    }
    cache_writer_t *writer = NEW(cache_writer_t);
    *writer = (cache_writer_t){.cache = cache, .key = key, .fd = fd, .path = path};
    return writer;
}

void cache_writer_destroy(cache_writer_t *writer)
{
    if (!writer)
        return;
    if (writer->path)
        unlink(writer->path);
    close(writer->fd);
    free(writer->path);
    free(writer->crcs);
    free(writer);
}

bool cache_writer_append(cache_writer_t *writer, const uint8_t *bytes, size_t count)
{
    if (!fits(writer->cache, writer->bytes + count))
        return false;
    if (!disk_write(writer->fd, sizeof(cache_header_t) + writer->bytes, bytes, count))
        return failed(writer);
    while (count) {
        size_t chunk = writer->bytes / CACHE_CHUNK_BYTES,
               filled = writer->bytes % CACHE_CHUNK_BYTES;
        size_t step = MIN(count, CACHE_CHUNK_BYTES - filled);
        RESERVE(writer->crcs, writer->crc_capacity, chunk + 1);
        writer->crcs[chunk] = (uint32_t)crc32_z(filled ? writer->crcs[chunk] : 0, bytes, step);
        writer->bytes += step;
        bytes += step;
        count -= step;
    }
    return true;
}

bool cache_writer_read_back(cache_writer_t *writer, uint64_t offset, void *buffer, size_t bytes)
{
    return disk_read(writer->fd, sizeof(cache_header_t) + offset, buffer, bytes) || failed(writer);
}

/* Whoever is still playing the content that is about to be replaced will look for it there. */
static void retire_other_content(const cache_t *cache, const char *path, const cache_header_t *next)
{
    int fd = open(path, DISK_READ_FLAGS);
    if (fd < 0)
        return;
    cache_header_t old;
    char retired[PATH_MAX];
    if (disk_read(fd, 0, &old, sizeof old) && old.source_crc != next->source_crc &&
        cache_path(cache, CACHE_RETIRED, next->key, old.source_crc, retired))
        rename(path, retired);
    close(fd);
}

/* There is no fsync: a crash can leave the file short or without its header, and both show. */
bool cache_writer_publish(cache_writer_t *writer, cache_header_t header)
{
    memcpy(header.magic, CACHE_MAGIC, sizeof header.magic);
    header.version = CACHE_VERSION;
    header.key = writer->key;
    header.payload_bytes = writer->bytes;
    header.header_crc = cache_header_crc(&header);
    char path[PATH_MAX];
    if (!cache_path(writer->cache, CACHE_CURRENT, writer->key, 0, path))
        return false;
    if (!disk_write(writer->fd, sizeof header + writer->bytes, writer->crcs,
                    cache_chunk_count(writer->bytes) * sizeof *writer->crcs) ||
        !disk_write(writer->fd, 0, &header, sizeof header))
        return failed(writer);

    cache_seal(writer->fd);
    retire_other_content(writer->cache, path, &header);
    if (rename(writer->path, path))
        return failed(writer);
    free(writer->path);
    writer->path = NULL;
    cache_add(writer->cache, file_bytes(writer->bytes));
    return true;
}

#include "daemon/assets/cache_writer.h"

#include "base/memory.h"
#include "base/text.h"
#include "daemon/assets/cache_reader.h"
#include "daemon/assets/disk.h"
#include "platform/file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

/* These stand beside errno values, as the last error that was reported. */
#define OVER_CAP (-1)
#define OVER_SIZE_LIMIT (-2)

#define WRITE_BACK_BYTES (UINT64_C(256) << 10)

struct cache_writer {
    cache_t *cache;
    uint64_t key;
    int fd;     /* negative while paused */
    char *path; /* NULL once published */
    uint64_t bytes;
    uint64_t reserved_bytes; /* this and the next are of the file, not the payload */
    uint64_t written_back;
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
    uint64_t bytes = file_bytes(payload_bytes), limit = file_size_limit();
    if (bytes <= limit && roundup(bytes, CACHE_DISK_BLOCK_BYTES) <= cache->cap_bytes)
        return true;
    int error = bytes > limit ? OVER_SIZE_LIMIT : OVER_CAP;
    if (atomic_exchange(&cache->reported_error, error) != error)
        log_line(&cache->logger,
                 "an asset of %s is larger than %s (%s), so it is not cached; raise %s",
                 text_of_size(payload_bytes).text,
                 bytes > limit ? "the limit on file sizes" : "the whole cache",
                 text_of_size(bytes > limit ? limit : cache->cap_bytes).text,
                 bytes > limit ? "ulimit -f" : "the cache's size");
    errno = EFBIG;
    return false;
}

/* A partial file vanishes when another daemon needs its room, or the user clears the cache. */
static bool failed(cache_t *cache)
{
    int error = errno;
    if (error != ENOENT && !disk_is_out_of_descriptors(error))
        cache_write_failed(cache, error);
    errno = error;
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
    errno = EROFS;
    if (!cache_is_writable(cache) || !fits(cache, expected_bytes))
        return NULL;
    cache_writer_t *writer = NEW(cache_writer_t);
    char *path = writer ? cache_partial_path(cache, key) : NULL;
    if (!path) {
        memory_free(writer);
        return NULL;
    }
    int fd = create_file(path);
    if (fd < 0) {
        errno = errno == ENOENT ? ENOTDIR : errno; /* such as a link to nowhere */
        failed(cache);
        memory_free(path);
        memory_free(writer);
        return NULL;
    }
    *writer = (cache_writer_t){.cache = cache, .key = key, .fd = fd, .path = path};
    return writer;
}

void cache_writer_destroy(cache_writer_t *writer)
{
    if (!writer)
        return;
    if (writer->path)
        cache_commit(writer->cache, writer->reserved_bytes, writer->path, NULL);
    cache_writer_pause(writer);
    memory_free(writer->path);
    memory_free(writer->crcs);
    memory_free(writer);
}

void cache_writer_pause(cache_writer_t *writer)
{
    if (writer->fd >= 0)
        close(writer->fd);
    writer->fd = -1;
}

static bool reopen(cache_writer_t *writer)
{
    if (writer->fd < 0)
        writer->fd = open(writer->path, O_RDWR | O_CLOEXEC);
    return writer->fd >= 0 || failed(writer->cache);
}

/* Gets ready to write a file that has this much payload. */
static bool make_room(cache_writer_t *writer, uint64_t payload_bytes)
{
    if (!fits(writer->cache, payload_bytes) || !reopen(writer))
        return false;
    uint64_t more =
        roundup(file_bytes(payload_bytes), CACHE_DISK_BLOCK_BYTES) - writer->reserved_bytes;
    if (more && !cache_reserve(writer->cache, more)) {
        errno = ENOSPC;
        return false;
    }
    writer->reserved_bytes += more;
    return true;
}

bool cache_writer_has_room(const cache_writer_t *writer, uint64_t bytes)
{
    uint64_t total = roundup(file_bytes(writer->bytes + bytes), CACHE_DISK_BLOCK_BYTES);
    return total <= file_size_limit() &&
           cache_has_room(writer->cache, total - writer->reserved_bytes);
}

bool cache_writer_append(cache_writer_t *writer, const uint8_t *bytes, size_t count)
{
    if (!RESERVE(writer->crcs, writer->crc_capacity, cache_chunk_count(writer->bytes + count)))
        return false;
    if (!make_room(writer, writer->bytes + count))
        return false;
    if (!disk_write(writer->fd, sizeof(cache_header_t) + writer->bytes, bytes, count))
        return failed(writer->cache);
    uint64_t end = writer->bytes - writer->bytes % WRITE_BACK_BYTES;
    if (end > writer->written_back)
        cache_note_written(writer->cache, writer->fd, writer->path, end,
                           end - writer->written_back);
    writer->written_back = end;
    while (count) {
        size_t chunk = writer->bytes / CACHE_CHUNK_BYTES,
               filled = writer->bytes % CACHE_CHUNK_BYTES;
        size_t step = MIN(count, CACHE_CHUNK_BYTES - filled);
        writer->crcs[chunk] = (uint32_t)crc32_z(filled ? writer->crcs[chunk] : 0, bytes, step);
        writer->bytes += step;
        bytes += step;
        count -= step;
    }
    return true;
}

bool cache_writer_read_back(cache_writer_t *writer, uint64_t offset, void *buffer, size_t bytes)
{
    return reopen(writer) &&
           (disk_read(writer->fd, sizeof(cache_header_t) + offset, buffer, bytes) ||
            failed(writer->cache));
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
    header.decoder_version = CACHE_DECODER_VERSION;
    header.key = writer->key;
    header.payload_bytes = writer->bytes;
    header.header_crc = cache_header_crc(&header);
    char path[PATH_MAX];
    if (!cache_path(writer->cache, CACHE_CURRENT, writer->key, 0, path) ||
        !make_room(writer, writer->bytes))
        return false;
    if (!disk_write(writer->fd, sizeof header + writer->bytes, writer->crcs,
                    cache_chunk_count(writer->bytes) * sizeof *writer->crcs) ||
        !disk_write(writer->fd, 0, &header, sizeof header))
        return failed(writer->cache);

    cache_seal(writer->fd);
    retire_other_content(writer->cache, path, &header);
    bool renamed = cache_commit(writer->cache, writer->reserved_bytes, writer->path, path) ||
                   failed(writer->cache);
    memory_free(writer->path);
    writer->path = NULL;
    writer->cache->changes += renamed && writer->key != CACHE_HEADS_KEY;
    if (renamed)
        cache_note_written(writer->cache, writer->fd, path, UINT64_MAX,
                           writer->reserved_bytes - writer->written_back);
    return renamed;
}

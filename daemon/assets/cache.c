#include "daemon/assets/cache.h"

#include "base/clock.h"
#include "base/memory.h"
#include "daemon/assets/disk.h"
#include "platform/file.h"
#include "schema/cache_file.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <uv.h>

#define RETRY_AFTER_US 10000000
#define ABANDONED_AFTER_S 3600
#define KEY_DIGITS 16

/* Written files wait until the disk has most likely taken them, so that no load waits for that. */
#define WRITTEN_FILES 32
#define WRITTEN_BYTES (2 << 20)

typedef struct candidate {
    bool pinned;
    time_t used_at;
    uint64_t bytes;
    char name[40];
} candidate_t;

typedef struct contents {
    candidate_t *files;
    size_t count, capacity;
    uint64_t bytes;
} contents_t;

typedef struct written {
    idle_item_t idle;
    uint64_t end;
    char path[];
} written_t;

static void drop_written(void *item)
{
    written_t *written = item;
    int fd = open(written->path, DISK_READ_FLAGS);
    if (fd >= 0) {
        file_write_back(fd, written->end, true);
        file_drop_pages(fd, written->end);
        close(fd);
    }
    memory_free(written);
}

void cache_init(cache_t *cache, const char *dir, const char *shipped_dir, uint64_t cap_bytes,
                logger_t logger)
{
    cache->dir = dir ? disk_absolute_path(dir) : NULL;
    cache->shipped_dir = shipped_dir ? disk_absolute_path(shipped_dir) : NULL;
    cache->cap_bytes = cap_bytes;
    cache->logger = logger;
    if (uv_random(NULL, NULL, &cache->owner, sizeof cache->owner, 0, NULL))
        cache->owner = (uint32_t)getpid();
    pthread_mutex_init(&cache->lock, NULL);
    idle_pool_init(&cache->written, WRITTEN_FILES, WRITTEN_BYTES, drop_written);
}

void cache_finish(cache_t *cache)
{
    idle_pool_finish(&cache->written);
    pthread_mutex_destroy(&cache->lock);
    memory_free(cache->dir);
    memory_free(cache->shipped_dir);
}

bool cache_path(const cache_t *cache, cache_place_t place, uint64_t key, uint32_t source_crc,
                char *path)
{
    const char *dir = place == CACHE_SHIPPED ? cache->shipped_dir : cache->dir;
    if (!dir)
        return false;
    if (key == CACHE_HEADS_KEY)
        return snprintf(path, PATH_MAX, "%s/" CACHE_HEADS_NAME, dir) < PATH_MAX;
    int length = place == CACHE_RETIRED
                     ? snprintf(path, PATH_MAX, "%s/%016" PRIx64 "-%08" PRIx32 CACHE_SUFFIX, dir,
                                key, source_crc)
                     : snprintf(path, PATH_MAX, "%s/%016" PRIx64 CACHE_SUFFIX, dir, key);
    return length < PATH_MAX;
}

char *cache_partial_path(cache_t *cache, uint64_t key)
{
    return text_format("%s/%016" PRIx64 "-%08" PRIx32 "%04x" CACHE_PARTIAL_SUFFIX, cache->dir, key,
                       cache->owner, (unsigned)++cache->last_partial);
}

void cache_pin(cache_t *cache, uint64_t key)
{
    cache->pins[key % CACHE_PIN_BUCKETS]++;
}

void cache_unpin(cache_t *cache, uint64_t key)
{
    cache->pins[key % CACHE_PIN_BUCKETS]--;
}

/* The folder may hold the user's own files too, which are never counted or removed. */
static bool is_cache_file(const char *name, const char *suffix)
{
    const char *dot = strchr(name, '.');
    return strspn(name, "0123456789abcdef") == KEY_DIGITS && dot && !strcmp(dot, suffix) &&
           strlen(name) < sizeof((candidate_t){0}).name;
}

static void count_file(const cache_t *cache, contents_t *contents, int folder, const char *name)
{
    struct stat info;
    bool partial = is_cache_file(name, CACHE_PARTIAL_SUFFIX);
    bool heads = !strcmp(name, CACHE_HEADS_NAME);
    if ((!partial && !heads && !is_cache_file(name, CACHE_SUFFIX)) ||
        fstatat(folder, name, &info, 0))
        return;
    if (partial && strtoull(name + KEY_DIGITS + 1, NULL, 16) >> 16 == cache->owner)
        return;
    if (partial && time(NULL) - info.st_atime > ABANDONED_AFTER_S) {
        unlinkat(folder, name, 0);
        return;
    }
    uint64_t bytes = roundup((uint64_t)info.st_size, CACHE_DISK_BLOCK_BYTES);
    contents->bytes += bytes;
    if (!RESERVE(contents->files, contents->capacity, contents->count + 1))
        return;
    candidate_t *file = &contents->files[contents->count++];
    file->pinned = heads || (!partial && cache->pins[strtoull(name, NULL, 16) % CACHE_PIN_BUCKETS]);
    file->used_at = info.st_atime * 1000 + info.st_atim.tv_nsec / 1000000;
    file->bytes = bytes;
    memcpy(file->name, name, strlen(name) + 1);
}

static int compare_candidates(const void *a, const void *b)
{
    const candidate_t *first = a, *second = b;
    if (first->pinned != second->pinned)
        return first->pinned - second->pinned;
    return (first->used_at > second->used_at) - (first->used_at < second->used_at);
}

/* Goes a little under the cap, so that the next file does not need another count. */
static void remove_oldest(contents_t *contents, int folder, uint64_t room)
{
    qsort(contents->files, contents->count, sizeof *contents->files, compare_candidates);
    for (const candidate_t *file = contents->files; file < contents->files + contents->count;
         file++) {
        if (contents->bytes <= room - (file->pinned ? 0 : room / 8))
            break;
        if (!unlinkat(folder, file->name, 0) || errno == ENOENT)
            contents->bytes -= file->bytes;
    }
}

/* Counts the folder, and removes what does not fit beside our partial files. */
static void count_and_remove(cache_t *cache)
{
    DIR *folder = opendir(cache->dir);
    if (!folder && errno != ENOENT)
        return;
    contents_t contents = {0};
    if (folder) {
        for (const struct dirent *entry; (entry = readdir(folder));)
            count_file(cache, &contents, dirfd(folder), entry->d_name);
        uint64_t room = cache->cap_bytes - cache->partial_bytes;
        if (contents.bytes > room && contents.count)
            remove_oldest(&contents, dirfd(folder), room);
        closedir(folder);
    }
    memory_free(contents.files);
    cache->counted = true;
    cache->counted_bytes = contents.bytes;
    cache->added_bytes = 0;
}

/* Other daemons add files too, so our count is trusted for only a sixteenth of the cap. */
bool cache_reserve(cache_t *cache, uint64_t bytes)
{
    pthread_mutex_lock(&cache->lock);
    bool fits = cache->partial_bytes + bytes <= cache->cap_bytes;
    if (fits) {
        cache->partial_bytes += bytes;
        cache->added_bytes += bytes;
        if (!cache->counted || cache->added_bytes > cache->cap_bytes / 16 ||
            cache->counted_bytes + cache->partial_bytes > cache->cap_bytes)
            count_and_remove(cache);
    }
    pthread_mutex_unlock(&cache->lock);
    return fits;
}

bool cache_has_room(cache_t *cache, uint64_t bytes)
{
    pthread_mutex_lock(&cache->lock);
    bool fits = cache->counted_bytes + cache->partial_bytes + bytes <= cache->cap_bytes;
    pthread_mutex_unlock(&cache->lock);
    return fits;
}

uint64_t cache_fingerprint(const cache_t *cache)
{
    uint64_t sum = 0;
    DIR *folder = opendir(cache->dir);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (is_cache_file(entry->d_name, CACHE_SUFFIX))
            sum += digest_add(name_id(entry->d_name), entry->d_ino);
    if (folder)
        closedir(folder);
    char path[PATH_MAX];
    struct stat info;
    bool shipped = cache_path(cache, CACHE_SHIPPED, CACHE_HEADS_KEY, 0, path) && !stat(path, &info);
    return sum && shipped ? digest_add(sum, disk_state_of(&info).content) : sum;
}

bool cache_commit(cache_t *cache, uint64_t reserved_bytes, const char *path, const char *to)
{
    pthread_mutex_lock(&cache->lock);
    bool renamed = to && !rename(path, to);
    int error = errno;
    if (renamed)
        cache->counted_bytes += reserved_bytes;
    else
        unlink(path);
    cache->partial_bytes -= reserved_bytes;
    pthread_mutex_unlock(&cache->lock);
    errno = error;
    return renamed;
}

void cache_settle(cache_t *cache)
{
    pthread_mutex_lock(&cache->lock);
    if (cache->dir && !cache->counted)
        count_and_remove(cache);
    pthread_mutex_unlock(&cache->lock);
}

void cache_note_written(cache_t *cache, int fd, const char *path, uint64_t end, size_t new_bytes)
{
    file_write_back(fd, end, false);
    size_t path_bytes = strlen(path) + 1;
    written_t *written = memory_zeroed(1, sizeof *written + path_bytes);
    if (!written)
        return;
    written->idle.bytes = new_bytes;
    written->end = end;
    memcpy(written->path, path, path_bytes);
    idle_pool_put(&cache->written, written, 1, 0);
}

void cache_drop_written(cache_t *cache, int64_t before_us)
{
    idle_pool_trim(&cache->written, before_us);
}

bool cache_is_writable(const cache_t *cache)
{
    return cache->dir && clock_now_us() >= cache->retry_at_us;
}

void cache_write_failed(cache_t *cache, int error)
{
    cache->retry_at_us = clock_now_us() + RETRY_AFTER_US;
    if (atomic_exchange(&cache->reported_error, error) != error)
        log_line(&cache->logger,
                 "cannot write to the cache %s: %s; sounds are decoded at each load until there is "
                 "room there, or --cache names a writable folder",
                 cache->dir, strerror(error));
}

void cache_retry(cache_t *cache)
{
    cache->retry_at_us = 0;
    cache->reported_error = 0;
}

#include "daemon/assets/cache.h"

#include "base/clock.h"
#include "base/memory.h"
#include "daemon/assets/disk.h"
#include "schema/cache_file.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define RETRY_AFTER_US 10000000
#define ABANDONED_AFTER_S 3600
#define DISK_BLOCK_BYTES UINT64_C(4096)
#define KEY_DIGITS 16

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

void cache_init(cache_t *cache, const char *dir, const char *shipped_dir, uint64_t cap_bytes,
                logger_t logger)
{
    cache->dir = dir ? disk_absolute_path(dir) : NULL;
    cache->shipped_dir = shipped_dir ? disk_absolute_path(shipped_dir) : NULL;
    cache->cap_bytes = cap_bytes;
    cache->logger = logger;
}

void cache_finish(cache_t *cache)
{
    cache_settle(cache);
    free(cache->dir);
    free(cache->shipped_dir);
}

bool cache_path(const cache_t *cache, cache_place_t place, uint64_t key, uint32_t source_crc,
                char *path)
{
    const char *dir = place == CACHE_SHIPPED ? cache->shipped_dir : cache->dir;
    if (!dir)
        return false;
    int length = place == CACHE_RETIRED
                     ? snprintf(path, PATH_MAX, "%s/%016" PRIx64 "-%08" PRIx32 CACHE_SUFFIX, dir,
                                key, source_crc)
                     : snprintf(path, PATH_MAX, "%s/%016" PRIx64 CACHE_SUFFIX, dir, key);
    return length < PATH_MAX;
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
static bool is_ours(const char *name, const char *suffix)
{
    const char *dot = strchr(name, '.');
    return strspn(name, "0123456789abcdef") == KEY_DIGITS && dot && !strcmp(dot, suffix) &&
           strlen(name) < sizeof((candidate_t){0}).name;
}

static void count_file(const cache_t *cache, contents_t *contents, int folder, const char *name)
{
    struct stat info;
    bool partial = is_ours(name, CACHE_PARTIAL_SUFFIX);
    if ((!partial && !is_ours(name, CACHE_SUFFIX)) || fstatat(folder, name, &info, 0))
        return;
    if (partial) {
        if (time(NULL) - info.st_atime > ABANDONED_AFTER_S)
            unlinkat(folder, name, 0);
        return;
    }
    RESERVE(contents->files, contents->capacity, contents->count + 1);
    candidate_t *file = &contents->files[contents->count++];
    file->pinned = cache->pins[strtoull(name, NULL, 16) % CACHE_PIN_BUCKETS];
    file->used_at = info.st_atime * 1000 + info.st_atim.tv_nsec / 1000000;
    file->bytes = roundup((uint64_t)info.st_size, DISK_BLOCK_BYTES);
    memcpy(file->name, name, strlen(name) + 1);
    contents->bytes += file->bytes;
}

static int compare_candidates(const void *a, const void *b)
{
    const candidate_t *first = a, *second = b;
    if (first->pinned != second->pinned)
        return first->pinned - second->pinned;
    return (first->used_at > second->used_at) - (first->used_at < second->used_at);
}

/* Goes a little under the cap, so that the next file does not need another sweep. */
static void remove_oldest(const cache_t *cache, contents_t *contents, int folder)
{
    qsort(contents->files, contents->count, sizeof *contents->files, compare_candidates);
    for (const candidate_t *file = contents->files; file < contents->files + contents->count;
         file++) {
        if (contents->bytes <= cache->cap_bytes - (file->pinned ? 0 : cache->cap_bytes / 8))
            break;
        unlinkat(folder, file->name, 0);
        contents->bytes -= file->bytes;
    }
}

static void sweep(cache_t *cache)
{
    if (atomic_exchange(&cache->sweeping, true))
        return;
    cache->added_bytes = 0;
    contents_t contents = {0};
    DIR *folder = opendir(cache->dir);
    if (folder) {
        for (const struct dirent *entry; (entry = readdir(folder));)
            count_file(cache, &contents, dirfd(folder), entry->d_name);
        if (contents.bytes > cache->cap_bytes)
            remove_oldest(cache, &contents, dirfd(folder));
        closedir(folder);
    }
    free(contents.files);
    cache->counted_bytes = contents.bytes;
    cache->swept = true;
    cache->sweeping = false;
}

/* Other daemons add files too, so our count is trusted for only a sixteenth of the cap. */
void cache_add(cache_t *cache, uint64_t file_bytes)
{
    cache->added_bytes += roundup(file_bytes, DISK_BLOCK_BYTES);
    if (cache->added_bytes > cache->cap_bytes / 16)
        sweep(cache);
}

void cache_settle(cache_t *cache)
{
    uint64_t added = cache->added_bytes;
    if (added && (!cache->swept || cache->counted_bytes + added > cache->cap_bytes))
        sweep(cache);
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

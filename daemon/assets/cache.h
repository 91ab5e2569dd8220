/* The folders of the decoded cache: where its files go, and which ones give way to the size cap.
 * Several daemons may share one, so a file is only ever created whole, renamed or removed, and may
 * vanish at any time. Any thread. */
#ifndef STREAMD_ASSETS_CACHE_H
#define STREAMD_ASSETS_CACHE_H

#include "base/message.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdint.h>

#define CACHE_PIN_BUCKETS 1024

/* In the order in which they are searched. */
typedef enum cache_place {
    CACHE_CURRENT,
    CACHE_SHIPPED,
    CACHE_RETIRED, /* an earlier content of a source that kept its key */
    CACHE_PLACES
} cache_place_t;

typedef struct cache {
    char *dir; /* either may be NULL */
    char *shipped_dir;
    uint64_t cap_bytes;
    logger_t logger;
    _Atomic uint64_t counted_bytes; /* at the last sweep */
    _Atomic uint64_t added_bytes;   /* since then */
    _Atomic bool swept;
    _Atomic bool sweeping;
    _Atomic int reported_error;
    _Atomic int64_t retry_at_us;
    _Atomic uint32_t pins[CACHE_PIN_BUCKETS];
} cache_t;

/* `cache` starts zeroed. Touches no disk. */
void cache_init(cache_t *cache, const char *dir, const char *shipped_dir, uint64_t cap_bytes,
                logger_t logger);
void cache_finish(cache_t *cache);

/* False if there is no such folder. `path` has PATH_MAX bytes. */
bool cache_path(const cache_t *cache, cache_place_t place, uint64_t key, uint32_t source_crc,
                char *path);

/* Pinned keys are the last to give way. Neither call blocks. */
void cache_pin(cache_t *cache, uint64_t key);
void cache_unpin(cache_t *cache, uint64_t key);

/* Counts a new file, and removes old ones if that is pressing. */
void cache_add(cache_t *cache, uint64_t file_bytes);

/* Removes old files if anything added may have passed the cap. */
void cache_settle(cache_t *cache);

/* False while the cache is being left alone after a failure. */
bool cache_is_writable(const cache_t *cache);

/* Logs an errno value, unless it was the last one logged, and stops writes for a while. */
void cache_write_failed(cache_t *cache, int error);

#endif

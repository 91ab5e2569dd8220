/* The folders of the decoded cache: where its files go, and which ones give way to the size cap.
 * Room is made before a byte is written. Several daemons may share one folder, so a file is only
 * ever created whole, renamed or removed, and may vanish at any time. Any thread. */
#ifndef STREAMD_ASSETS_CACHE_H
#define STREAMD_ASSETS_CACHE_H

#include "base/message.h"
#include "daemon/assets/idle_pool.h"

#include <limits.h>
#include <pthread.h>

#define CACHE_PIN_BUCKETS 1024
#define CACHE_DISK_BLOCK_BYTES UINT64_C(4096)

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
    uint32_t owner; /* random: tells our partial files from those of other daemons */
    _Atomic uint16_t last_partial;
    pthread_mutex_t lock; /* for the next four, and held while the folder is counted */
    bool counted;
    uint64_t counted_bytes;   /* of every file but our partial ones */
    uint64_t partial_bytes;   /* reserved for those */
    uint64_t added_bytes;     /* since the last count */
    idle_pool_t written;      /* files that we wrote, and that still take up page cache */
    _Atomic uint64_t changes; /* counts the files that we added, or tied to a new stamp */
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

/* A new path for a partial file. Free it. */
char *cache_partial_path(cache_t *cache, uint64_t key);

/* Pinned keys are the last to give way. Neither call blocks. */
void cache_pin(cache_t *cache, uint64_t key);
void cache_unpin(cache_t *cache, uint64_t key);

/* Makes room for more of a partial file. False if our other partial files leave none. */
bool cache_reserve(cache_t *cache, uint64_t bytes);

/* Whether that much could be reserved without removing anything. */
bool cache_has_room(cache_t *cache, uint64_t bytes);

/* Differs once a file has been added, replaced or removed, or the shipped cache has other heads.
 * Zero while our own folder has no finished file. */
uint64_t cache_fingerprint(const cache_t *cache);

/* Ends a partial file's reservation: it is renamed to `to`, or removed if that is NULL or fails. */
bool cache_commit(cache_t *cache, uint64_t reserved_bytes, const char *path, const char *to);

/* Removes old files if the folder was over the cap before we wrote to it. */
void cache_settle(cache_t *cache);

/* Starts to write a file's first `end` bytes to the disk, of which `new_bytes` are not on their way
 * yet. They leave the page cache when later writes, or cache_drop_written, push them out. */
void cache_note_written(cache_t *cache, int fd, const char *path, uint64_t end, size_t new_bytes);
void cache_drop_written(cache_t *cache, int64_t before_us);

/* False while the cache is being left alone after a failure. */
bool cache_is_writable(const cache_t *cache);

/* Logs an errno value, unless it was the last one logged, and stops writes for a while. */
void cache_write_failed(cache_t *cache, int error);

/* Forgets a failure, so that the next write is tried. Never blocks. */
void cache_retry(cache_t *cache);

#endif

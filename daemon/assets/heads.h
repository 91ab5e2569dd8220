/* Reads the heads file (schema/heads.h): the one in our own cache, or else the shipped one. Its
 * index stays in memory. Its descriptor and buffer are kept only while it is in use. Any thread;
 * reads take turns. */
#ifndef STREAMD_ASSETS_HEADS_H
#define STREAMD_ASSETS_HEADS_H

#include "daemon/assets/cache_reader.h"
#include "daemon/assets/device.h"
#include "schema/heads.h"

typedef struct heads {
    cache_t *cache;
    device_t *device;

    pthread_mutex_t index_lock; /* never held across a read; changing the index takes both locks */
    heads_entry_t *index;
    size_t count;

    pthread_mutex_t lock;
    cache_reader_t file;   /* open while there is a buffer */
    cache_header_t header; /* of the file that the index came from */
    bool shipped_is_damaged;
    uint8_t *buffer;
    uint64_t buffer_start, buffer_end;
    int64_t used_us;
} heads_t;

/* `heads` starts zeroed. Reads the index. */
void heads_init(heads_t *heads, cache_t *cache, device_t *device);
void heads_finish(heads_t *heads);

/* Turns to the file that is there now, and returns its fingerprint, or zero if there is none. */
uint64_t heads_refresh(heads_t *heads);

/* Frees the buffer if it has not been used since then. Never waits for a read. */
void heads_release(heads_t *heads, int64_t before_us);

/* Never waits for a read. */
bool heads_find(heads_t *heads, uint64_t id, heads_entry_t *entry);

/* These two are false if the record is missing or damaged, and add what they read from the device
 * to `*fetched`. The second is also false if the record is of other content than `key` and
 * `source_crc` say, or ends too soon. */
bool heads_read_format(heads_t *heads, uint64_t id, heads_format_t *format, uint64_t *fetched);
bool heads_read(heads_t *heads, uint64_t id, uint64_t key, uint32_t source_crc, uint64_t offset,
                const struct iovec *parts, int count, uint64_t *fetched);

#endif

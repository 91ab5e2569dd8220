/* Writes one cache file, under a temporary name until it is whole. A failure leaves its cause in
 * errno, is logged here if the user can mend it, and means only that this file will not be cached.
 * For one thread at a time. */
#ifndef STREAMD_ASSETS_CACHE_WRITER_H
#define STREAMD_ASSETS_CACHE_WRITER_H

#include "daemon/assets/cache.h"
#include "schema/cache_file.h"

typedef struct cache_writer cache_writer_t;

/* NULL if the cache cannot take the file. `expected_bytes` may be an underestimate. */
cache_writer_t *cache_writer_create(cache_t *cache, uint64_t key, uint64_t expected_bytes);

/* Removes the file unless it was published. NULL is allowed. */
void cache_writer_destroy(cache_writer_t *writer);

/* Closes the descriptor until a later call needs it. */
void cache_writer_pause(cache_writer_t *writer);

/* Whether that much more would fit, with no other file removed for it. */
bool cache_writer_has_room(const cache_writer_t *writer, uint64_t bytes);

bool cache_writer_append(cache_writer_t *writer, const uint8_t *bytes, size_t count);
bool cache_writer_read_back(cache_writer_t *writer, uint64_t offset, void *buffer, size_t bytes);

/* The header describes the payload and its source; the rest of it is filled in here. */
bool cache_writer_publish(cache_writer_t *writer, cache_header_t header);

#endif

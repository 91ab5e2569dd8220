/* A source's unfinished cache file, and what must be known to go on with it. Between calls it holds
 * no decoder and no descriptor, so hundreds can wait at once. For one thread at a time. */
#ifndef STREAMD_ASSETS_PARTIAL_H
#define STREAMD_ASSETS_PARTIAL_H

#include "daemon/assets/cache_writer.h"
#include "daemon/assets/stream.h"

/* It may outlive its source, so it has no pointer to it. */
typedef struct partial {
    idle_item_t idle;
    cache_writer_t *writer;
    uint64_t bytes; /* stored so far */
    reader_progress_t sum;
    energy_t energy;
} partial_t;

/* NULL if the cache cannot take the source. */
partial_t *partial_create(const source_t *source);

/* The `destroy` of the pool of partial files. */
void partial_destroy(void *item);

/* Adds what the stream's block has beyond the file's end. On false the file is useless. */
bool partial_append(partial_t *partial, const source_t *source, const stream_t *stream);

/* Brings a new stream to the file's end by a seek. False if it does not yield the file's last bytes
 * again, as in formats whose seeks round differently: a cache file never depends on how it was
 * made. */
bool partial_resume(partial_t *partial, const source_t *source, stream_t *stream);

/* Makes the whole file the source's cache file. `crc` is that of the asset's own file. */
bool partial_publish(partial_t *partial, source_t *source, uint32_t crc);

#endif

/* Reads one finished cache file. A file that proves damaged is reported and, if it may be, removed.
 *
 * Checksums cost more than the read itself, so they are skipped for a file that this machine wrote
 * and whose seal is still unbroken after the read. What a reader brings into the page cache it
 * takes out again, since the heap has those bytes now. For one thread at a time. */
#ifndef STREAMD_ASSETS_CACHE_READER_H
#define STREAMD_ASSETS_CACHE_READER_H

#include "daemon/assets/cache.h"
#include "schema/cache_file.h"

#include <sys/uio.h>

typedef struct cache_reader {
    int fd;
    cache_place_t place;
    bool sealed;
    bool used_disk;
    uint64_t undropped_bytes; /* read since pages were last dropped */
    cache_header_t header;
} cache_reader_t;

/* False, with errno set, if the file is absent or damaged. `source_crc` matters only for a retired
 * file, and `name` only for messages. */
bool cache_reader_open(cache_reader_t *reader, cache_t *cache, cache_place_t place, uint64_t key,
                       uint32_t source_crc, const char *name);
void cache_reader_close(const cache_reader_t *reader);

/* False if the file is damaged. */
bool cache_reader_read(cache_reader_t *reader, cache_t *cache, uint64_t offset,
                       const struct iovec *parts, int count, const char *name);

/* The same if it needs no waiting, and else false. Never blocks. */
bool cache_reader_try_read(cache_reader_t *reader, uint64_t offset, const struct iovec *parts,
                           int count);

/* Records, if the file can be written, that today's decoders make it of the source with this stamp.
 */
void cache_reader_record_stamp(const cache_reader_t *reader, cache_t *cache, uint64_t stamp);

/* Whether the rate, channels, sizes and loop make sense together. */
bool cache_format_is_valid(const cache_header_t *header);

uint32_t cache_header_crc(const cache_header_t *header);
void cache_seal(int fd);

#endif

/* Buffered reads at any offset of an asset's file, from any root, for the parsers. An error
 * sticks, so callers ask reader_check once at the end. For one thread at a time. */
#ifndef STREAMD_ASSETS_READER_H
#define STREAMD_ASSETS_READER_H

#include "daemon/assets/asset_file.h"

typedef struct reader reader_t;

/* Takes over the file, unless memory runs out and the result is NULL. */
reader_t *reader_create(const open_file_t *file);
void reader_destroy(reader_t *reader);

const open_file_t *reader_file(const reader_t *reader);

/* The memory that it holds. */
size_t reader_bytes(const reader_t *reader);

/* Destroys the reader but leaves its file open. */
open_file_t reader_detach(reader_t *reader);

/* Returns fewer than `bytes` only at the end of the file, or after an error. */
size_t reader_read(reader_t *reader, uint64_t offset, void *buffer, size_t bytes);

/* The CRC-32 of at least the first `end` bytes. From the first call on, reads in order extend it at
 * no further cost. An archived file that turns out not to match its directory is an error. */
uint32_t reader_sum(reader_t *reader, uint64_t end);

typedef struct reader_progress {
    uint64_t bytes;
    uint32_t crc;
} reader_progress_t;

/* Carries the sum over to a later reader of the same file, unless that one is further. */
reader_progress_t reader_sum_progress(const reader_t *reader);
void reader_resume_sum(reader_t *reader, reader_progress_t progress);

/* The bytes fetched from the disk since the last call. */
uint64_t reader_take_fetched(reader_t *reader);

/* OK if all that was read is undamaged, and of the generation that was opened. */
streamd_status reader_check(reader_t *reader, const char *name, failure_t *failure);

/* A place in the file, for libraries that read through callbacks. */
typedef struct reader_cursor {
    reader_t *reader;
    uint64_t offset;
} reader_cursor_t;

size_t reader_cursor_read(reader_cursor_t *cursor, void *buffer, size_t bytes);

#endif

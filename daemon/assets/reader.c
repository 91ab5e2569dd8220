#include "daemon/assets/reader.h"

#include "base/memory.h"
#include "daemon/assets/inflater.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#define PLAIN_WINDOW_BYTES 4096
/* Wider, since parsers step back a little and inflating cannot. */
#define SEQUENTIAL_WINDOW_BYTES 65536

struct reader {
    open_file_t file;
    inflater_t *inflater;
    int error;
    bool unchecked; /* something was loaded since the last check */
    uint64_t fetched;
    bool summing;
    uint64_t summed;
    uint32_t sum;
    uint64_t window_start, window_end;
    size_t window_bytes;
    uint8_t window[];
};

reader_t *reader_create(const open_file_t *file)
{
    size_t window_bytes =
        open_file_is_sequential(file) ? SEQUENTIAL_WINDOW_BYTES : PLAIN_WINDOW_BYTES;
    reader_t *reader = memory_zeroed(1, sizeof *reader + MIN(window_bytes, file->bytes));
    if (!reader)
        return NULL;
    reader->file = *file;
    reader->window_bytes = window_bytes;
    reader->summing = file->deflated;
    if (!file->deflated || (reader->inflater = inflater_create(&reader->file, &reader->fetched)))
        return reader;
    memory_free(reader);
    return NULL;
}

open_file_t reader_detach(reader_t *reader)
{
    open_file_t file = reader->file;
    inflater_destroy(reader->inflater);
    memory_free(reader);
    return file;
}

void reader_destroy(reader_t *reader)
{
    if (!reader)
        return;
    open_file_t file = reader_detach(reader);
    open_file_close(&file);
}

const open_file_t *reader_file(const reader_t *reader)
{
    return &reader->file;
}

size_t reader_bytes(const reader_t *reader)
{
    return sizeof *reader + reader->window_bytes + inflater_bytes(reader->inflater);
}

reader_progress_t reader_sum_progress(const reader_t *reader)
{
    return (reader_progress_t){reader->summed, reader->sum};
}

void reader_resume_sum(reader_t *reader, reader_progress_t progress)
{
    if (progress.bytes > reader->summed) {
        reader->summed = progress.bytes;
        reader->sum = progress.crc;
    }
}

static void extend_sum(reader_t *reader, uint64_t offset, const uint8_t *bytes, size_t count)
{
    if (!reader->summing || reader->summed < offset || reader->summed >= offset + count)
        return;
    size_t known = reader->summed - offset;
    reader->sum = (uint32_t)crc32_z(reader->sum, bytes + known, count - known);
    reader->summed = offset + count;
    const open_file_t *file = &reader->file;
    if (reader->summed == file->bytes && file->has_crc && reader->sum != file->crc)
        reader->error = EBADMSG;
}

static bool load_plain(const open_file_t *file, uint64_t offset, uint8_t *buffer, size_t bytes)
{
    return offset ? open_file_read(file, offset, &(struct iovec){buffer, bytes}, 1)
                  : open_file_read_header(file, buffer, bytes);
}

static void load(reader_t *reader, uint64_t offset, uint8_t *buffer, size_t bytes)
{
    reader->unchecked = true;
    if (reader->inflater)
        reader->error = inflater_read(reader->inflater, offset, buffer, bytes);
    else if (load_plain(&reader->file, offset, buffer, bytes))
        reader->fetched += bytes;
    else
        reader->error = errno;
    if (!reader->error)
        extend_sum(reader, offset, buffer, bytes);
}

/* Reads some of the range, and returns how much. */
static size_t read_some(reader_t *reader, uint64_t offset, uint8_t *buffer, size_t bytes)
{
    if (offset < reader->window_start || offset >= reader->window_end) {
        if (!open_file_is_sequential(&reader->file) && bytes >= reader->window_bytes) {
            load(reader, offset, buffer, bytes);
            return bytes;
        }
        reader->window_start = offset - offset % reader->window_bytes;
        reader->window_end = MIN(reader->window_start + reader->window_bytes, reader->file.bytes);
        load(reader, reader->window_start, reader->window,
             reader->window_end - reader->window_start);
    }
    bytes = MIN(bytes, reader->window_end - offset);
    memcpy(buffer, reader->window + (offset - reader->window_start), bytes);
    return bytes;
}

size_t reader_read(reader_t *reader, uint64_t offset, void *buffer, size_t bytes)
{
    bytes = offset < reader->file.bytes ? MIN(bytes, reader->file.bytes - offset) : 0;
    for (size_t done = 0; done < bytes && !reader->error;)
        done += read_some(reader, offset + done, (uint8_t *)buffer + done, bytes - done);
    return reader->error ? 0 : bytes;
}

uint32_t reader_sum(reader_t *reader, uint64_t end)
{
    reader->summing = true;
    end = MIN(end, reader->file.bytes);
    while (reader->summed < end && !reader->error) {
        uint8_t bytes[32768];
        uint64_t offset = reader->summed;
        size_t got = reader_read(reader, offset, bytes, MIN(sizeof bytes, end - offset));
        extend_sum(reader, offset, bytes, got);
    }
    return reader->sum;
}

uint64_t reader_take_fetched(reader_t *reader)
{
    uint64_t fetched = reader->fetched;
    reader->fetched = 0;
    return fetched;
}

streamd_status reader_check(reader_t *reader, const char *name, failure_t *failure)
{
    if (reader->unchecked && !open_file_unchanged(&reader->file))
        return disk_refuse_changed(name, failure);
    reader->unchecked = false;
    if (reader->error == EBADMSG)
        return REFUSE(STREAMD_ERROR_BAD_FILE, failure,
                      "%s is damaged inside its archive; install or pack the archive again", name);
    return reader->error ? disk_refuse_read(name, reader->error, failure) : STREAMD_OK;
}

size_t reader_cursor_read(reader_cursor_t *cursor, void *buffer, size_t bytes)
{
    size_t got = reader_read(cursor->reader, cursor->offset, buffer, bytes);
    cursor->offset += got;
    return got;
}

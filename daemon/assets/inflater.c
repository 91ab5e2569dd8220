#include "daemon/assets/inflater.h"

#include "base/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <zlib.h>

#define SNAPSHOTS 32
#define STREAM_BYTES 40960 /* that zlib allocates for each, roughly */
#define LEAST_SPACING (UINT64_C(1) << 20)
#define INPUT_BYTES 16384

/* zlib counts each stream's place in total_in and total_out. */
struct inflater {
    const open_file_t *file;
    uint64_t *fetched;
    uint64_t spacing;
    z_stream live[2];
    unsigned latest;
    z_stream snapshots[SNAPSHOTS];
    unsigned snapshot_count;
    uint64_t input_start, input_end;
    uint8_t input[INPUT_BYTES];
};

static void *allocate_for_zlib(void *user, uInt count, uInt size)
{
    (void)user;
    return memory_zeroed(count, size);
}

static void free_for_zlib(void *user, void *memory)
{
    (void)user;
    memory_free(memory);
}

inflater_t *inflater_create(const open_file_t *file, uint64_t *fetched)
{
    inflater_t *inflater = NEW(inflater_t);
    if (!inflater)
        return NULL;
    inflater->file = file;
    inflater->fetched = fetched;
    inflater->spacing = MAX(LEAST_SPACING, file->bytes / SNAPSHOTS);
    return inflater;
}

void inflater_destroy(inflater_t *inflater)
{
    if (!inflater)
        return;
    inflateEnd(&inflater->live[0]);
    inflateEnd(&inflater->live[1]);
    for (unsigned i = 0; i < inflater->snapshot_count; i++)
        inflateEnd(&inflater->snapshots[i]);
    memory_free(inflater);
}

size_t inflater_bytes(const inflater_t *inflater)
{
    return inflater ? sizeof *inflater + (2 + (size_t)inflater->snapshot_count) * STREAM_BYTES : 0;
}

static z_stream *nearest_before(z_stream *streams, unsigned count, uint64_t offset)
{
    z_stream *nearest = NULL;
    for (z_stream *stream = streams; stream < streams + count; stream++)
        if (stream->state && stream->total_out <= offset &&
            (!nearest || stream->total_out > nearest->total_out))
            nearest = stream;
    return nearest;
}

/* The live stream to reach `offset` with, or NULL if zlib has no memory. */
static z_stream *choose_stream(inflater_t *inflater, uint64_t offset)
{
    z_stream *live = nearest_before(inflater->live, 2, offset);
    z_stream *snapshot = nearest_before(inflater->snapshots, inflater->snapshot_count, offset);
    if (!live || (snapshot && snapshot->total_out > live->total_out)) {
        live = &inflater->live[!inflater->latest];
        inflateEnd(live);
        *live = (z_stream){.zalloc = allocate_for_zlib, .zfree = free_for_zlib};
        if ((snapshot ? inflateCopy(live, snapshot) : inflateInit2(live, -MAX_WBITS)) != Z_OK)
            return NULL;
    }
    inflater->latest = (unsigned)(live - inflater->live);
    return live;
}

static bool feed(inflater_t *inflater, z_stream *stream)
{
    const open_file_t *file = inflater->file;
    uint64_t at = stream->total_in;
    if (at < inflater->input_start || at >= inflater->input_end) {
        size_t bytes = MIN(INPUT_BYTES, file->stored_bytes - at);
        if (!disk_read(file->fd, file->start + at, inflater->input, bytes))
            return false;
        inflater->input_start = at;
        inflater->input_end = at + bytes;
        *inflater->fetched += bytes;
    }
    stream->next_in = inflater->input + (at - inflater->input_start);
    stream->avail_in = (uInt)(inflater->input_end - at);
    return true;
}

static void take_snapshot_if_due(inflater_t *inflater, z_stream *stream)
{
    unsigned count = inflater->snapshot_count;
    if (count < SNAPSHOTS && stream->total_out >= (count + 1) * inflater->spacing &&
        inflateCopy(&inflater->snapshots[count], stream) == Z_OK)
        inflater->snapshot_count++;
}

static int produce(inflater_t *inflater, z_stream *stream, void *buffer, size_t bytes)
{
    stream->next_out = buffer;
    stream->avail_out = (uInt)bytes;
    while (stream->avail_out) {
        if (!feed(inflater, stream))
            return errno;
        int result = inflate(stream, Z_NO_FLUSH);
        if (result != Z_OK && (result != Z_STREAM_END || stream->avail_out))
            return result == Z_MEM_ERROR ? ENOMEM : EBADMSG;
    }
    take_snapshot_if_due(inflater, stream);
    return 0;
}

int inflater_read(inflater_t *inflater, uint64_t offset, void *buffer, size_t bytes)
{
    z_stream *stream = choose_stream(inflater, offset);
    if (!stream)
        return ENOMEM;
    while (stream->total_out < offset) {
        uint8_t skipped[32768];
        int error =
            produce(inflater, stream, skipped, MIN(sizeof skipped, offset - stream->total_out));
        if (error)
            return error;
    }
    return produce(inflater, stream, buffer, bytes);
}

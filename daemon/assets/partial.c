#include "daemon/assets/partial.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define COMPARED_BYTES 2048
/* Already read at the open. Summing them first lets the reads that follow extend the sum. */
#define HEADER_BYTES 4096

partial_t *partial_create(const source_t *source)
{
    uint64_t bytes =
        source->format.bytes == DECODER_UNKNOWN_BYTES ? 0 : source_layout(source).stored_bytes;
    cache_writer_t *writer = cache_writer_create(&source->assets->cache, source->key, bytes);
    if (!writer)
        return NULL;
    partial_t *partial = NEW(partial_t);
    if (partial)
        partial->writer = writer;
    else
        cache_writer_destroy(writer);
    return partial;
}

void partial_destroy(void *item)
{
    partial_t *partial = item;
    cache_writer_destroy(partial->writer);
    memory_free(partial);
}

bool partial_append(partial_t *partial, const source_t *source, const stream_t *stream)
{
    uint64_t from = partial->bytes;
    reader_t *reader = stream->input->reader;
    if (reader) {
        reader_resume_sum(reader, partial->sum);
        reader_sum(reader, stream->block_end ? stream->decoder->cursor.offset : HEADER_BYTES);
        partial->sum = reader_sum_progress(reader);
    }
    if (stream->block_end <= from)
        return true;
    if (source_is_compact(source))
        stream_measure(stream, source, from, &partial->energy);
    if (!cache_writer_append(partial->writer, stream->block + (from - stream->block_start),
                             stream->block_end - from))
        return false;
    partial->bytes = stream->block_end;
    return true;
}

bool partial_resume(partial_t *partial, const source_t *source, stream_t *stream)
{
    uint8_t last[COMPARED_BYTES];
    uint64_t start = partial->bytes - MIN(partial->bytes, sizeof last);
    if (!cache_writer_read_back(partial->writer, start, last, partial->bytes - start))
        return false;
    stream_start_near(stream, source, start);
    for (uint64_t at = start; at < partial->bytes;) {
        while (stream->block_end <= at)
            stream_advance(stream, source, true);
        size_t bytes = MIN(partial->bytes, stream->block_end) - at;
        if (memcmp(last + (at - start), stream->block + (at - stream->block_start), bytes) != 0)
            return false;
        at += bytes;
    }
    return true;
}

static float snr_db(energy_t energy)
{
    double db = energy.noise > 0 ? 10 * log10(energy.signal / energy.noise) : INFINITY;
    return (float)fmax(-CACHE_LOSSLESS_DB, fmin(db, CACHE_LOSSLESS_DB));
}

bool partial_publish(partial_t *partial, source_t *source, uint32_t crc)
{
    const asset_format_t *format = &source->format;
    cache_header_t header = {.flags = source->not_a_sound ? CACHE_NOT_A_SOUND : 0,
                             .loop_start = format->loop_start,
                             .loop_end = format->loop_end,
                             .sample_rate = format->sample_rate,
                             .channels = format->channels,
                             .source_crc = crc,
                             .source_stamp = format->stamp};
    if (source_is_compact(source)) {
        header.flags |= CACHE_COMPACT;
        header.compact = (cache_compact_t){format->bytes, COMPACT_VERSION, snr_db(partial->energy)};
    }
    if (!cache_writer_publish(partial->writer, header))
        return false;
    source->snr_db = header.compact.snr_db;
    source->crc = crc;
    source->cached = true;
    return true;
}

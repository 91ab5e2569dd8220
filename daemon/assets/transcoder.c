#include "daemon/assets/transcoder.h"

#include "base/clock.h"
#include "base/memory.h"
#include "daemon/assets/partial.h"

#include <errno.h>
#include <stdlib.h>

/* Decoding this much payload is about as quick as seeking past it. */
#define NEAR_BYTES (UINT64_C(512) << 10)
/* A filler that had to be opened again goes at least this far, to be worth its opening. */
#define RESUME_BYTES (UINT64_C(256) << 10)
#define SLICE_SOURCE_BYTES (UINT64_C(256) << 10)
#define SLICE_PAYLOAD_BYTES (UINT64_C(1) << 20)

/* It may outlive its source, so it has no pointer to it. */
typedef struct transcoder {
    idle_item_t idle;
    stream_input_t input;
    stream_t *filler;
    stream_t *seeker;
    bool preparing;
} transcoder_t;

/* What one call has in hand. If there is a filler, it stands at the end of the partial file. */
typedef struct work {
    source_t *source;
    failure_t *failure;
    partial_t *partial;
    transcoder_t *transcoder; /* NULL until something has to be decoded */
    int cache_error;          /* the errno value for which the partial file was given up */
    uint64_t read_back;       /* from the partial file */
    memory_mark_t mark;       /* after a failed allocation, its streams may hold anything */
} work_t;

static void close_input(stream_input_t *input)
{
    if (input->reader)
        reader_destroy(input->reader);
    else
        cache_reader_close(&input->exact);
}

/* Takes over the input. NULL if memory runs out. */
static transcoder_t *create(stream_input_t input)
{
    transcoder_t *transcoder = NEW(transcoder_t);
    if (transcoder)
        transcoder->input = input;
    else
        close_input(&input);
    return transcoder;
}

static streamd_status unless_out_of_memory(const work_t *work, streamd_status status)
{
    return memory_failed_since(work->mark) ? disk_refuse_memory(work->source->name, work->failure)
                                           : status;
}

void transcoder_destroy(void *item)
{
    transcoder_t *transcoder = item;
    stream_close(transcoder->filler);
    stream_close(transcoder->seeker);
    close_input(&transcoder->input);
    memory_free(transcoder);
}

static void make_seeker(transcoder_t *transcoder, stream_t *stream)
{
    stream_close(transcoder->seeker);
    transcoder->seeker = stream;
}

static void drop_partial(work_t *work)
{
    if (work->partial)
        idle_pool_discard(&work->source->assets->partials, work->partial);
    work->partial = NULL;
    if (work->transcoder && work->transcoder->filler) {
        make_seeker(work->transcoder, work->transcoder->filler);
        work->transcoder->filler = NULL;
    }
}

/* Called while errno says why the cache failed. If the partial file was removed, or descriptors or
 * memory ran out, another attempt may succeed. */
static void bypass_cache(work_t *work)
{
    work->cache_error = errno;
    if (errno != ENOENT && !disk_is_out_of_descriptors(errno) && !memory_failed_since(work->mark))
        work->source->to_cache = false;
    drop_partial(work);
}

/* A stream that has not been used. NULL if the file has stopped being a sound, or memory runs out.
 */
static stream_t *new_stream(work_t *work)
{
    transcoder_t *transcoder = work->transcoder;
    stream_t *stream = transcoder->seeker;
    if (!stream || stream->block_end)
        stream = stream_open(&transcoder->input, work->source);
    else
        transcoder->seeker = NULL;
    if (stream && stream_reserve(stream, work->source))
        return stream;
    stream_close(stream);
    return NULL;
}

/* The stream's block stays valid, whatever happens to the cache. */
static bool advance(work_t *work, stream_t *stream, bool pad)
{
    bool more = stream_advance(stream, work->source, pad);
    if (stream == work->transcoder->filler && !partial_append(work->partial, work->source, stream))
        bypass_cache(work);
    return more;
}

static void resume_filler(work_t *work)
{
    const source_t *source = work->source;
    stream_t *filler = work->transcoder->filler = new_stream(work);
    if (!filler || (work->partial->bytes && !partial_resume(work->partial, source, filler)))
        drop_partial(work);
    else if (!partial_append(work->partial, source, filler))
        bypass_cache(work);
}

static void start_filler(work_t *work)
{
    if (work->partial || !work->source->to_cache)
        return;
    if ((work->partial = partial_create(work->source)))
        resume_filler(work);
    else
        bypass_cache(work);
}

static void fill_up_to(work_t *work, uint64_t payload_end, uint64_t source_end)
{
    payload_end = MIN(payload_end, work->source->format.bytes);
    for (stream_t *filler; (filler = work->transcoder->filler);) {
        if (filler->payload_end >= payload_end ||
            (filler->decoder && filler->decoder->cursor.offset >= source_end))
            break;
        advance(work, filler, true);
    }
}

static streamd_status check_input(const work_t *work)
{
    const stream_input_t *input = &work->transcoder->input;
    if (memory_failed_since(work->mark))
        return STREAMD_ERROR_NO_MEMORY;
    if (input->reader)
        return reader_check(input->reader, work->source->name, work->failure);
    if (!input->exact_failed)
        return STREAMD_OK;
    work->source->exact_key = 0;
    return STREAMD_PENDING;
}

/* Nothing decoded is used or published before the input is found undamaged and unchanged. */
static streamd_status check_and_publish(work_t *work)
{
    source_t *source = work->source;
    const stream_t *filler = work->transcoder->filler;
    reader_t *reader = work->transcoder->input.reader;
    bool complete = filler && filler->payload_end == source->format.bytes;
    uint32_t crc = complete && reader ? reader_sum(reader, UINT64_MAX) : source->crc;
    streamd_status status = check_input(work);
    if (status != STREAMD_OK || !complete)
        return status;
    if (filler->decoder && filler->decoder->ran_short)
        log_line(&source->assets->logger,
                 "%s ends before its header says, so the rest is silence; export it again",
                 source->name);
    if (!partial_publish(work->partial, source, crc))
        bypass_cache(work);
    return STREAMD_OK;
}

static streamd_status refuse_undecodable(const work_t *work)
{
    streamd_status status = check_input(work);
    return status != STREAMD_OK
               ? status
               : REFUSE(STREAMD_ERROR_BAD_FILE, work->failure,
                        "%s cannot be decoded; export it again", work->source->name);
}

static streamd_status open_input(source_t *source, stream_input_t *input, failure_t *failure)
{
    if (source->exact_key) {
        streamd_status status = source_open_cache_file(
            source, source->exact_key, source->format.bytes, &input->exact, failure);
        if (status != STREAMD_ERROR_NOT_FOUND)
            return status;
        source->exact_key = 0;
    }
    open_file_t opened;
    streamd_status status = source_open_own_file(source, &opened, failure);
    if (status != STREAMD_OK || (input->reader = reader_create(&opened)))
        return status;
    open_file_close(&opened);
    return STREAMD_ERROR_NO_MEMORY;
}

/* Waits for a turn, which the work keeps for as long as it has the transcoder. */
static streamd_status take_transcoder(work_t *work)
{
    source_t *source = work->source;
    turn_begin(&source->assets->turns);
    if ((work->transcoder = idle_pool_take(&source->assets->transcoders, source->serial))) {
        const stream_t *filler = work->transcoder->filler;
        if (filler && (!work->partial || filler->block_end != work->partial->bytes))
            drop_partial(work);
        return STREAMD_OK;
    }
    stream_input_t input = {0};
    streamd_status status = open_input(source, &input, work->failure);
    if (status == STREAMD_OK && !(work->transcoder = create(input)))
        status = STREAMD_ERROR_NO_MEMORY;
    if (status != STREAMD_OK)
        turn_end(&source->assets->turns);
    return status;
}

/* A filler that cannot be resumed would never finish if it were pushed out in turn, so one that is
 * being prepared is kept for a while. */
static void put_back(work_t *work, streamd_status status)
{
    source_t *source = work->source;
    assets_t *assets = source->assets;
    transcoder_t *transcoder = work->transcoder;
    if (source->cached || (transcoder && status != STREAMD_OK))
        drop_partial(work);
    if (work->partial) {
        cache_writer_pause(work->partial->writer);
        idle_pool_put(&assets->partials, work->partial, source->serial, 0);
    }
    if (!transcoder)
        return;
    if (transcoder->seeker && transcoder->seeker->payload_end >= source->format.bytes)
        make_seeker(transcoder, NULL);
    transcoder->idle.bytes = stream_bytes(transcoder->filler) + stream_bytes(transcoder->seeker);
    if (status != STREAMD_OK || source->cached) {
        idle_pool_discard(&assets->transcoders, transcoder);
        return;
    }
    if (transcoder->input.reader)
        transcoder->idle.bytes += reader_bytes(transcoder->input.reader);
    idle_pool_put(&assets->transcoders, transcoder, source->serial,
                  transcoder->preparing && transcoder->filler ? TRANSCODER_KEEP_US : 0);
}

static streamd_status decode_whole(work_t *work)
{
    source_t *source = work->source;
    transcoder_t *transcoder = work->transcoder;
    decoder_t *decoder = transcoder->seeker->decoder;
    bool pad = decoder->payload.verbatim;
    start_filler(work);
    if (memory_failed_since(work->mark) || !decoder_reserve(decoder))
        return STREAMD_ERROR_NO_MEMORY;
    while (decoder->block_end <= source->assets->max_asset_bytes) {
        if (transcoder->filler) {
            if (!advance(work, transcoder->filler, pad))
                break;
        } else if (!decoder->ran_short && decoder->block_end < source->format.bytes) {
            decoder_advance(decoder, pad); /* only the length is wanted, so nothing is encoded */
        } else {
            break;
        }
    }
    if (decoder->block_end > source->assets->max_asset_bytes)
        return source_refuse_size(source, work->failure);
    if (!decoder->block_end && source->format.bytes)
        return refuse_undecodable(work);
    decoder_end_here(decoder);
    source->format.bytes = decoder->payload.format.bytes;
    source->format.loop_start = decoder->payload.format.loop_start;
    source->format.loop_end = decoder->payload.format.loop_end;
    if (source_is_too_long(source)) {
        source->to_cache = false;
        drop_partial(work);
    }
    make_seeker(transcoder, NULL);
    return STREAMD_OK;
}

streamd_status transcoder_start(source_t *source, decoder_t *decoder, bool whole, uint64_t *fetched,
                                failure_t *failure)
{
    transcoder_t *transcoder = create((stream_input_t){.reader = decoder->cursor.reader});
    if (!transcoder) {
        decoder_close(decoder);
        return disk_refuse_memory(source->name, failure);
    }
    work_t work = {source, failure, .transcoder = transcoder, .mark = memory_mark()};
    transcoder->seeker = stream_create(&transcoder->input, decoder);
    streamd_status status = whole && transcoder->seeker ? decode_whole(&work) : STREAMD_OK;
    if (status == STREAMD_OK)
        status = check_and_publish(&work);
    *fetched += reader_take_fetched(transcoder->input.reader);
    status = unless_out_of_memory(&work, status);
    put_back(&work, status);
    return status;
}

void transcoder_start_from_exact(source_t *source, const cache_reader_t *file)
{
    transcoder_t *transcoder = create((stream_input_t){.exact = *file});
    if (transcoder)
        idle_pool_put(&source->assets->transcoders, transcoder, source->serial, 0);
}

/* Whether a stream that stands at `end` should go on to `offset`, rather than seek. */
static bool is_near(const source_t *source, uint64_t end, uint64_t offset)
{
    layout_t layout = source_layout(source);
    return offset <= end + NEAR_BYTES / layout.packet_bytes * layout.stored_packet_bytes;
}

/* NULL as from new_stream. */
static stream_t *choose_stream(work_t *work, uint64_t offset)
{
    const source_t *source = work->source;
    transcoder_t *transcoder = work->transcoder;
    if (work->partial && is_near(source, work->partial->bytes, offset)) {
        if (!transcoder->filler)
            resume_filler(work);
        if (transcoder->filler)
            return transcoder->filler;
    }
    stream_t *seeker = transcoder->seeker;
    if (seeker && offset >= seeker->block_start && is_near(source, seeker->block_end, offset)) {
        stream_skip(seeker, source, offset);
        return stream_reserve(seeker, source) ? seeker : NULL;
    }
    if (seeker && seeker->block_end)
        make_seeker(transcoder, NULL);
    if ((transcoder->seeker = new_stream(work)))
        stream_start_near(transcoder->seeker, source, offset);
    return transcoder->seeker;
}

/* Fills some of the buffer and returns how much, or zero if the file cannot be decoded. */
static size_t read_some(work_t *work, uint64_t offset, void *buffer, size_t bytes)
{
    const stream_t *filler = work->transcoder ? work->transcoder->filler : NULL;
    uint64_t written = filler ? filler->block_start : work->partial ? work->partial->bytes : 0;
    if (offset < written) {
        size_t behind = MIN(bytes, written - offset);
        if (cache_writer_read_back(work->partial->writer, offset, buffer, behind)) {
            work->read_back += behind;
            return behind;
        }
        bypass_cache(work);
    }
    stream_t *stream = work->transcoder ? choose_stream(work, offset) : NULL;
    if (!stream)
        return 0;
    while (stream->block_end <= offset)
        advance(work, stream, true);
    bytes = MIN(bytes, stream->block_end - offset);
    memcpy(buffer, stream->block + (offset - stream->block_start), bytes);
    return bytes;
}

static streamd_status read_parts(work_t *work, uint64_t offset, const struct iovec *parts,
                                 int count)
{
    for (const struct iovec *part = parts; part < parts + count; part++) {
        for (size_t done = 0, got; done < part->iov_len; done += got, offset += got) {
            got = read_some(work, offset, (char *)part->iov_base + done, part->iov_len - done);
            if (!got)
                return work->transcoder ? refuse_undecodable(work) : STREAMD_PENDING;
        }
    }
    return STREAMD_OK;
}

static streamd_status decode_parts(work_t *work, uint64_t offset, const struct iovec *parts,
                                   int count)
{
    streamd_status status = take_transcoder(work);
    if (status != STREAMD_OK)
        return status;
    bool resumes = work->partial && !work->transcoder->filler;
    if (is_near(work->source, 0, offset))
        start_filler(work);
    if ((status = read_parts(work, offset, parts, count)) != STREAMD_OK)
        return status;
    if (resumes && work->transcoder->filler)
        fill_up_to(work, work->transcoder->filler->payload_end + RESUME_BYTES, UINT64_MAX);
    return check_and_publish(work);
}

static work_t begin_work(source_t *source, failure_t *failure)
{
    pthread_mutex_lock(&source->transcoding);
    return (work_t){source, failure,
                    .partial = idle_pool_take(&source->assets->partials, source->serial),
                    .mark = memory_mark()};
}

/* `read` says which stored bytes the work was for. A modelled device is paid after the turn, since
 * that is only sleeping. */
static streamd_status end_work(work_t *work, streamd_status status, device_read_t read)
{
    assets_t *assets = work->source->assets;
    stream_input_t *input = work->transcoder ? &work->transcoder->input : NULL;
    device_t *input_device = input && !input->reader ? assets->cache_device : assets->device;
    device_read_t back = read;
    back.bytes = work->read_back;
    read.from = back.to = read.from + work->read_back;
    if (input) {
        read.bytes = input->reader ? reader_take_fetched(input->reader) : input->exact_fetched;
        input->exact_fetched = 0;
    }
    status = unless_out_of_memory(work, status);
    put_back(work, status);
    if (input)
        turn_end(&assets->turns);
    device_charge(assets->cache_device, back);
    device_charge(input_device, read);
    pthread_mutex_unlock(&work->source->transcoding);
    return status;
}

streamd_status transcoder_read(source_t *source, uint64_t offset, const struct iovec *parts,
                               int count, failure_t *failure)
{
    work_t work = begin_work(source, failure);
    device_read_t read = {source->serial, offset, offset + parts_bytes(parts, count),
                          .began_us = clock_now_us()};
    streamd_status status = STREAMD_PENDING;
    if (work.partial && read.to <= work.partial->bytes)
        status = read_parts(&work, offset, parts, count);
    else if (!source->cached)
        status = decode_parts(&work, offset, parts, count);
    return end_work(&work, status, read);
}

static streamd_status prepare_slice(work_t *work, device_read_t *read)
{
    streamd_status status = take_transcoder(work);
    if (status != STREAMD_OK)
        return status;
    transcoder_t *transcoder = work->transcoder;
    transcoder->preparing = true;
    if (work->partial && !transcoder->filler)
        resume_filler(work);
    start_filler(work);
    const stream_t *filler = transcoder->filler;
    if (!filler && disk_is_out_of_descriptors(work->cache_error))
        return disk_refuse_read(work->source->name, work->cache_error, work->failure);
    if (!filler)
        return work->cache_error ? STREAMD_OK : refuse_undecodable(work);
    /* Encoding makes a slice take about twice as long. */
    uint64_t slice_bytes = SLICE_PAYLOAD_BYTES / (source_is_compact(work->source) ? 2 : 1);
    read->from = filler->block_end;
    fill_up_to(work, filler->payload_end + slice_bytes,
               filler->decoder ? filler->decoder->cursor.offset + SLICE_SOURCE_BYTES : 0);
    read->to = filler->block_end;
    return check_and_publish(work);
}

streamd_status transcoder_prepare(source_t *source, failure_t *failure)
{
    work_t work = begin_work(source, failure);
    device_read_t read = {.source = source->serial, .began_us = clock_now_us()};
    streamd_status status = source_awaits_cache(source) ? prepare_slice(&work, &read) : STREAMD_OK;
    return end_work(&work, status, read);
}

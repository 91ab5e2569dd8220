#include "daemon/assets/transcoder.h"

#include "base/clock.h"
#include "base/memory.h"
#include "daemon/assets/cache_writer.h"

#include <stdlib.h>

/* Decoding up to a read this far ahead is about as quick as seeking to it. */
#define NEAR_BYTES (UINT64_C(512) << 10)
#define SLICE_SOURCE_BYTES (UINT64_C(256) << 10)
#define SLICE_PAYLOAD_BYTES (UINT64_C(1) << 20)

/* It may outlive its source, so it has no pointer to it. */
typedef struct transcoder {
    idle_item_t idle;
    reader_t *reader;
    decoder_t *filler;
    cache_writer_t *writer; /* has all that the filler has yielded; NULL when the filler is */
    decoder_t *seeker;
    bool preparing;
} transcoder_t;

void transcoder_destroy(void *item)
{
    transcoder_t *transcoder = item;
    cache_writer_destroy(transcoder->writer);
    decoder_close(transcoder->filler);
    decoder_close(transcoder->seeker);
    reader_destroy(transcoder->reader);
    free(transcoder);
}

static decoder_t *open_decoder(const transcoder_t *transcoder, const source_t *source)
{
    if (!source_is_sound(source))
        return decoder_open_bytes(transcoder->reader, source->format.kind);
    decoder_t *decoder = decoder_open_sound(transcoder->reader, false);
    if (decoder)
        decoder->payload.format.bytes = source->format.bytes;
    return decoder;
}

static void start_filler(transcoder_t *transcoder, source_t *source)
{
    if (transcoder->filler || !source->to_cache)
        return;
    uint64_t bytes = source->format.bytes == DECODER_UNKNOWN_BYTES ? 0 : source->format.bytes;
    transcoder->writer = cache_writer_create(&source->assets->cache, source->key, bytes);
    if (!transcoder->writer) {
        source->to_cache = false;
    } else if (transcoder->seeker && !transcoder->seeker->block_end) {
        transcoder->filler = transcoder->seeker;
        transcoder->seeker = NULL;
    } else if (!(transcoder->filler = open_decoder(transcoder, source))) {
        cache_writer_destroy(transcoder->writer);
        transcoder->writer = NULL;
    }
}

static void stop_filler(transcoder_t *transcoder)
{
    cache_writer_destroy(transcoder->writer);
    transcoder->writer = NULL;
    decoder_close(transcoder->seeker);
    transcoder->seeker = transcoder->filler;
    transcoder->filler = NULL;
}

static void bypass_cache(transcoder_t *transcoder, source_t *source)
{
    source->to_cache = false;
    stop_filler(transcoder);
}

/* Advances the filler, if `decoder` is that, or else the seeker. */
static void advance(transcoder_t *transcoder, source_t *source, decoder_t *decoder, bool pad)
{
    decoder_advance(decoder, pad);
    if (decoder != transcoder->filler)
        return;
    reader_sum(transcoder->reader, decoder->cursor.offset);
    if (!cache_writer_append(transcoder->writer, decoder->block,
                             decoder->block_end - decoder->block_start))
        bypass_cache(transcoder, source);
}

static void publish(transcoder_t *transcoder, source_t *source, uint32_t crc)
{
    const asset_format_t *format = &source->format;
    cache_header_t header = {.flags = source->not_a_sound ? CACHE_NOT_A_SOUND : 0,
                             .loop_start = format->loop_start,
                             .loop_end = format->loop_end,
                             .sample_rate = format->sample_rate,
                             .channels = format->channels,
                             .source_crc = crc,
                             .source_stamp = format->stamp};
    if (!cache_writer_publish(transcoder->writer, header)) {
        bypass_cache(transcoder, source);
        return;
    }
    source->crc = crc;
    source->cached = true;
}

/* Ends every piece of work: nothing decoded is used or published before the file is found undamaged
 * and unchanged. */
static streamd_status check_and_publish(transcoder_t *transcoder, source_t *source,
                                        failure_t *failure)
{
    bool complete = transcoder->filler && transcoder->filler->block_end == source->format.bytes;
    uint32_t crc = complete ? reader_sum(transcoder->reader, UINT64_MAX) : 0;
    streamd_status status = reader_check(transcoder->reader, source->name, failure);
    if (status != STREAMD_OK || !complete)
        return status;
    if (transcoder->filler->ran_short)
        log_line(&source->assets->logger,
                 "%s ends before its header says, so the rest is silence; export it again",
                 source->name);
    publish(transcoder, source, crc);
    return STREAMD_OK;
}

static streamd_status refuse_undecodable(const transcoder_t *transcoder, const source_t *source,
                                         failure_t *failure)
{
    streamd_status status = reader_check(transcoder->reader, source->name, failure);
    return status != STREAMD_OK ? status
                                : REFUSE(STREAMD_ERROR_BAD_FILE, failure,
                                         "%s cannot be decoded; export it again", source->name);
}

static streamd_status take(source_t *source, transcoder_t **transcoder, failure_t *failure)
{
    assets_t *assets = source->assets;
    if ((*transcoder = idle_pool_take(&assets->transcoders, source->serial)))
        return STREAMD_OK;
    open_file_t opened;
    streamd_status status =
        roots_reopen(&assets->roots, source->name, source->format.stamp, &opened, failure);
    if (status == STREAMD_OK) {
        *transcoder = NEW(transcoder_t);
        (*transcoder)->reader = reader_create(&opened);
    }
    return status;
}

/* Preparing would never end if its half-written files were pushed out of the pool in turn. */
static void put_back(transcoder_t *transcoder, source_t *source, streamd_status status)
{
    idle_pool_t *pool = &source->assets->transcoders;
    if (status != STREAMD_OK || source->cached)
        idle_pool_discard(pool, transcoder);
    else
        idle_pool_put(pool, transcoder, source->serial,
                      transcoder->preparing && transcoder->filler ? TRANSCODER_KEEP_US : 0);
}

static streamd_status decode_whole(transcoder_t *transcoder, source_t *source, failure_t *failure)
{
    start_filler(transcoder, source);
    decoder_t *decoder = transcoder->filler ? transcoder->filler : transcoder->seeker;
    while (!decoder->ran_short && decoder->block_end < source->format.bytes &&
           decoder->block_end <= source->assets->max_asset_bytes)
        advance(transcoder, source, decoder, decoder->payload.verbatim);
    if (decoder->block_end > source->assets->max_asset_bytes)
        return source_refuse_size(source, failure);
    if (!decoder->block_end && source->format.bytes)
        return refuse_undecodable(transcoder, source, failure);
    decoder_end_here(decoder);
    source->format = decoder->payload.format;
    return STREAMD_OK;
}

streamd_status transcoder_start(source_t *source, decoder_t *decoder, bool whole, uint64_t *fetched,
                                failure_t *failure)
{
    transcoder_t *transcoder = NEW(transcoder_t);
    transcoder->reader = decoder->cursor.reader;
    transcoder->seeker = decoder;
    streamd_status status = whole ? decode_whole(transcoder, source, failure) : STREAMD_OK;
    if (status == STREAMD_OK)
        status = check_and_publish(transcoder, source, failure);
    *fetched += reader_take_fetched(transcoder->reader);
    put_back(transcoder, source, status);
    return status;
}

static bool is_near(const decoder_t *decoder, uint64_t offset)
{
    return decoder && offset >= decoder->block_start && offset <= decoder->block_end + NEAR_BYTES;
}

/* NULL if the file has stopped being a sound. */
static decoder_t *choose_decoder(transcoder_t *transcoder, const source_t *source, uint64_t offset)
{
    if (is_near(transcoder->filler, offset))
        return transcoder->filler;
    if (!is_near(transcoder->seeker, offset)) {
        if (!transcoder->seeker || transcoder->seeker->block_end) {
            decoder_close(transcoder->seeker);
            transcoder->seeker = open_decoder(transcoder, source);
        }
        if (transcoder->seeker)
            decoder_start_near(transcoder->seeker, offset);
    }
    return transcoder->seeker;
}

/* Fills some of the buffer and returns how much, or zero if the file cannot be decoded. */
static size_t read_some(transcoder_t *transcoder, source_t *source, uint64_t offset, void *buffer,
                        size_t bytes, uint64_t *read_back)
{
    if (transcoder->filler && offset < transcoder->filler->block_start) {
        size_t behind = MIN(bytes, transcoder->filler->block_start - offset);
        if (cache_writer_read_back(transcoder->writer, offset, buffer, behind)) {
            *read_back += behind;
            return behind;
        }
        bypass_cache(transcoder, source);
    }
    decoder_t *decoder = choose_decoder(transcoder, source, offset);
    if (!decoder)
        return 0;
    while (decoder->block_end <= offset)
        advance(transcoder, source, decoder, true);
    bytes = MIN(bytes, decoder->block_end - offset);
    memcpy(buffer, decoder->block + (offset - decoder->block_start), bytes);
    return bytes;
}

static streamd_status read_parts(transcoder_t *transcoder, source_t *source, uint64_t offset,
                                 const struct iovec *parts, int count, failure_t *failure)
{
    int64_t began_us = clock_now_us();
    uint64_t at = offset, read_back = 0;
    if (offset <= NEAR_BYTES)
        start_filler(transcoder, source);
    for (const struct iovec *part = parts; part < parts + count; part++) {
        for (size_t done = 0, got; done < part->iov_len; done += got, at += got) {
            got = read_some(transcoder, source, at, (char *)part->iov_base + done,
                            part->iov_len - done, &read_back);
            if (!got)
                return refuse_undecodable(transcoder, source, failure);
        }
    }
    streamd_status status = check_and_publish(transcoder, source, failure);
    device_charge(source->assets->cache_device,
                  (device_read_t){source->serial, offset, offset + read_back, read_back, began_us});
    device_charge(source->assets->device,
                  (device_read_t){source->serial, offset + read_back, at,
                                  reader_take_fetched(transcoder->reader), began_us});
    return status;
}

streamd_status transcoder_read(source_t *source, uint64_t offset, const struct iovec *parts,
                               int count, failure_t *failure)
{
    pthread_mutex_lock(&source->transcoding);
    transcoder_t *transcoder = NULL;
    streamd_status status = source->cached ? STREAMD_PENDING : take(source, &transcoder, failure);
    if (transcoder) {
        status = read_parts(transcoder, source, offset, parts, count, failure);
        put_back(transcoder, source, status);
    }
    pthread_mutex_unlock(&source->transcoding);
    return status;
}

static streamd_status prepare_slice(transcoder_t *transcoder, source_t *source, failure_t *failure)
{
    device_read_t read = {.source = source->serial, .began_us = clock_now_us()};
    transcoder->preparing = true;
    start_filler(transcoder, source);
    if (!transcoder->filler)
        return source->to_cache ? refuse_undecodable(transcoder, source, failure) : STREAMD_OK;

    const decoder_t *filler = transcoder->filler;
    uint64_t source_end = filler->cursor.offset + SLICE_SOURCE_BYTES;
    read.from = filler->block_end;
    uint64_t end = MIN(source->format.bytes, read.from + SLICE_PAYLOAD_BYTES);
    while (transcoder->filler && filler->block_end < end && filler->cursor.offset < source_end)
        advance(transcoder, source, transcoder->filler, true);
    read.to = filler->block_end;
    streamd_status status = check_and_publish(transcoder, source, failure);
    read.bytes = reader_take_fetched(transcoder->reader);
    device_charge(source->assets->device, read);
    return status;
}

streamd_status transcoder_prepare(source_t *source, failure_t *failure)
{
    pthread_mutex_lock(&source->transcoding);
    transcoder_t *transcoder = NULL;
    streamd_status status =
        source_awaits_cache(source) ? take(source, &transcoder, failure) : STREAMD_OK;
    if (transcoder) {
        status = prepare_slice(transcoder, source, failure);
        put_back(transcoder, source, status);
    }
    pthread_mutex_unlock(&source->transcoding);
    return status;
}

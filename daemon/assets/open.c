/* Opening a source. The cache is asked first, so a cached asset's own file is never read. */
#include "base/clock.h"
#include "daemon/assets/assets.h"
#include "daemon/assets/transcoder.h"
#include "platform/file.h"

#include <unistd.h>

/* Up to this size a payload is decoded and cached at the open. */
#define SHORT_BYTES (UINT64_C(512) << 10)

typedef struct opening {
    assets_t *assets;
    source_t *source;
    streamd_kind kind;
    failure_t *failure;
    reader_t *reader; /* NULL until the file itself is needed */
    uint64_t fetched;
    found_file_t *file;
} opening_t;

static streamd_status open_reader(opening_t *opening)
{
    if (opening->reader)
        return STREAMD_OK;
    const char *name = opening->source->name;
    open_file_t opened;
    streamd_status status = roots_open_file(opening->file, name, &opened, opening->failure);
    if (status != STREAMD_OK)
        return status;
    opening->reader = reader_create(&opened);
    return STREAMD_OK;
}

static bool is_being_written(const opening_t *opening)
{
    return opening->assets->watch && !opening->file->archived &&
           disk_age_us(&opening->file->state) < DISK_WRITER_TIMEOUT_US &&
           file_writers(reader_file(opening->reader)->fd) == FILE_HAS_WRITER;
}

/* An archive's directory gives the file's CRC for nothing; a loose file has to be read through. */
static bool learn_crc(opening_t *opening, uint32_t *crc)
{
    if (opening->file->archived) {
        *crc = opening->file->crc;
        return true;
    }
    if (open_reader(opening) != STREAMD_OK)
        return false;
    *crc = reader_sum(opening->reader, UINT64_MAX);
    return reader_check(opening->reader, opening->source->name, opening->failure) == STREAMD_OK;
}

static bool holds_this_content(opening_t *opening, const cache_reader_t *cached)
{
    uint32_t crc;
    if (cached->header.source_stamp == opening->file->stamp)
        return true;
    if (!learn_crc(opening, &crc) || crc != cached->header.source_crc)
        return false;
    cache_reader_record_stamp(cached, &opening->assets->cache, opening->file->stamp);
    return true;
}

static void adopt_cache_file(opening_t *opening, const cache_reader_t *cached)
{
    source_t *source = opening->source;
    const cache_header_t *header = &cached->header;
    streamd_kind other_kind = opening->kind ? opening->kind : STREAMD_KIND_BLOB;
    source->format = (asset_format_t){.kind = header->channels ? STREAMD_KIND_SOUND : other_kind,
                                      .sample_rate = header->sample_rate,
                                      .channels = header->channels,
                                      .bytes = header->payload_bytes,
                                      .stamp = opening->file->stamp,
                                      .loop_start = header->loop_start,
                                      .loop_end = header->loop_end};
    source_set_key(source, header->key);
    source->plain = !header->channels && !opening->file->deflated;
    source->not_a_sound = header->flags & CACHE_NOT_A_SOUND;
    source->crc = header->source_crc;
    source->cached = true;
    source->to_cache = true;
    source_keep_descriptor(source, descriptor_of_cache_file(cached));
}

static bool open_cached_as(opening_t *opening, bool sound)
{
    const char *name = opening->source->name;
    uint64_t key = cache_key(name, opening->file->bytes, sound);
    for (cache_place_t place = 0; place < CACHE_PLACES; place++) {
        uint32_t crc = 0;
        bool crc_is_free = opening->file->archived || opening->reader;
        if (place == CACHE_RETIRED && !(crc_is_free && learn_crc(opening, &crc)))
            break;
        cache_reader_t cached;
        if (!cache_reader_open(&cached, &opening->assets->cache, place, key, crc, name))
            continue;
        bool right_kind = sound ? cached.header.channels > 0
                                : !cached.header.channels &&
                                      (opening->kind || cached.header.flags & CACHE_NOT_A_SOUND);
        if (right_kind && holds_this_content(opening, &cached)) {
            adopt_cache_file(opening, &cached);
            return true;
        }
        close(cached.fd);
    }
    return false;
}

static bool bytes_gain_from_cache(const opening_t *opening)
{
    return opening->file->deflated || opening->assets->cache_device != opening->assets->device;
}

static bool open_cached(opening_t *opening)
{
    streamd_kind kind = opening->kind;
    if ((kind == STREAMD_KIND_AUTO || kind == STREAMD_KIND_SOUND) && open_cached_as(opening, true))
        return true;
    return kind != STREAMD_KIND_SOUND && bytes_gain_from_cache(opening) &&
           open_cached_as(opening, false);
}

/* NULL if the file has to be a sound and is not. */
static decoder_t *probe(const opening_t *opening)
{
    streamd_kind kind = opening->kind;
    if (kind != STREAMD_KIND_AUTO && kind != STREAMD_KIND_SOUND)
        return decoder_open_bytes(opening->reader, kind);
    bool must_be_sound =
        kind == STREAMD_KIND_SOUND || name_has_sound_extension(opening->source->name);
    decoder_t *decoder = decoder_open_sound(opening->reader, !must_be_sound);
    if (decoder || must_be_sound)
        return decoder;
    opening->source->not_a_sound = true;
    return decoder_open_bytes(opening->reader, STREAMD_KIND_BLOB);
}

static streamd_status check_probe(const opening_t *opening, const decoder_t *decoder)
{
    const char *name = opening->source->name;
    streamd_status status = reader_check(opening->reader, name, opening->failure);
    if (status != STREAMD_OK)
        return status;
    if (!decoder)
        return REFUSE(STREAMD_ERROR_BAD_FILE, opening->failure,
                      "%s is not a sound that libsndfile can read; export it again as WAV, FLAC, "
                      "Ogg or MP3",
                      name);
    uint64_t bytes = decoder->payload.format.bytes;
    return bytes != DECODER_UNKNOWN_BYTES && bytes > opening->assets->max_asset_bytes
               ? source_refuse_size(opening->source, opening->failure)
               : STREAMD_OK;
}

static void adopt_payload(opening_t *opening, const payload_info_t *payload)
{
    source_t *source = opening->source;
    const assets_t *assets = opening->assets;
    source->format = payload->format;
    bool sound = source_is_sound(source);
    source_set_key(source, cache_key(source->name, opening->file->bytes, sound));
    source->plain = payload->verbatim && !opening->file->deflated;
    source->start = payload->start;
    source->to_cache = assets->cache.dir && (!payload->verbatim || (sound && assets->watch) ||
                                             bytes_gain_from_cache(opening));
}

static streamd_status open_uncached(opening_t *opening)
{
    source_t *source = opening->source;
    streamd_status status = open_reader(opening);
    if (status != STREAMD_OK)
        return status;
    if (is_being_written(opening))
        return REFUSE(STREAMD_ERROR_CHANGED, opening->failure,
                      "%s is still being written; it will load once it is closed", source->name);
    decoder_t *decoder = probe(opening);
    if ((status = check_probe(opening, decoder)) != STREAMD_OK) {
        decoder_close(decoder);
        return status;
    }
    decoder->payload.format.stamp = opening->file->stamp;
    adopt_payload(opening, &decoder->payload);

    reader_t *reader = opening->reader;
    opening->reader = NULL;
    opening->fetched = MAX(1, reader_take_fetched(reader));
    if (source_reads_in_place(source)) {
        decoder_close(decoder);
        open_file_t opened = reader_detach(reader);
        source_keep_descriptor(source, descriptor_of_own_file(&opened));
        return STREAMD_OK;
    }
    uint64_t bytes = source->format.bytes;
    bool whole = bytes == DECODER_UNKNOWN_BYTES ||
                 (bytes <= SHORT_BYTES && (source->to_cache || !decoder->payload.verbatim));
    return transcoder_start(source, decoder, whole, &opening->fetched, opening->failure);
}

static streamd_status open_found(opening_t *opening)
{
    assets_t *assets = opening->assets;
    if (opening->file->bytes > assets->max_asset_bytes)
        return source_refuse_size(opening->source, opening->failure);
    device_read_t header = {.source = opening->source->serial, .from = DEVICE_HEADER};
    header.began_us = clock_now_us();
    bool hit = open_cached(opening);
    streamd_status status = hit ? STREAMD_OK : open_uncached(opening);
    if (opening->reader)
        opening->fetched += reader_take_fetched(opening->reader);
    reader_destroy(opening->reader);

    if ((header.bytes = opening->fetched))
        device_charge(assets->device, header);
    if (!hit)
        return status;
    header.bytes = sizeof(cache_header_t);
    device_charge(assets->cache_device, header);
    return opening->source->format.bytes > assets->max_asset_bytes
               ? source_refuse_size(opening->source, opening->failure)
               : STREAMD_OK;
}

void source_close(source_t *source)
{
    source_destroy(source);
}

streamd_status assets_open(assets_t *assets, const char *name, streamd_kind kind, source_t **source,
                           asset_format_t *format, failure_t *failure)
{
    *source = NULL;
    found_file_t file;
    streamd_status status = roots_find(&assets->roots, name, &file, failure);
    if (status != STREAMD_OK)
        return status;
    opening_t opening = {.assets = assets,
                         .source = source_create(assets, name),
                         .kind = kind,
                         .failure = failure,
                         .file = &file};
    status = open_found(&opening);
    if (status == STREAMD_OK) {
        *source = opening.source;
        *format = opening.source->format;
        return STREAMD_OK;
    }
    source_destroy(opening.source);
    return status;
}

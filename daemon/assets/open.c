/* Opening a source. The cache is asked first, so a cached asset's own file is never read. */
#include "base/clock.h"
#include "daemon/assets/open_cached.h"
#include "platform/file.h"

#include <inttypes.h>

/* Up to this size a payload is decoded and cached at the open. */
#define SHORT_BYTES (UINT64_C(512) << 10)
/* The same for a compact sound whose length is known without that: its head should not wait. */
#define SHORT_TO_ENCODE_BYTES (UINT64_C(64) << 10)

/* The end of a file's first page is read anyway, and lies beyond most headers. */
#define SAMPLE_END 4096
#define SAMPLE_BYTES 512

static bool is_being_written(const opening_t *opening)
{
    return opening->assets->watch && !opening->file->archived &&
           disk_age_us(&opening->file->state) < DISK_WRITER_TIMEOUT_US &&
           file_writers(reader_file(opening->reader)->fd) == FILE_HAS_WRITER;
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
    /* A sound whose decoder could not be made must not be cached as something else. */
    if (memory_failed_since(opening->mark))
        return STREAMD_ERROR_NO_MEMORY;
    streamd_status status = reader_check(opening->reader, name, opening->failure);
    if (status != STREAMD_OK)
        return status;
    if (!decoder)
        return REFUSE(STREAMD_ERROR_BAD_FILE, opening->failure, "%s %s", name,
                      decoder_problem(opening->reader));
    uint64_t bytes = decoder->payload.format.bytes;
    return bytes != DECODER_UNKNOWN_BYTES && source_exceeds_limit(opening->source, bytes)
               ? source_refuse_size(opening->source, opening->failure)
               : STREAMD_OK;
}

static void adopt_payload(opening_t *opening, const payload_info_t *payload)
{
    source_t *source = opening->source;
    source->format = payload->format;
    source->format.stamp = opening->file->stamp;
    bool sound = source_is_sound(source);
    source->format.variant = sound ? opening->variant : VARIANT_EXACT;
    source_set_key(source, opening_key(opening, sound, source->format.variant));
    bool verbatim = payload->verbatim && !source_is_compact(source);
    source->plain = verbatim && !opening->file->deflated;
    source->start = payload->start;
    opening_plan_caching(source, !verbatim || (sound && opening->assets->watch) ||
                                     opening_bytes_gain_from_cache(opening));
}

/* A header may claim more than its file has, which only decoding shows. */
static bool decodes_whole(const source_t *source, const payload_info_t *payload)
{
    uint64_t bytes = source->format.bytes;
    if (!payload->verbatim)
        return bytes == DECODER_UNKNOWN_BYTES || bytes <= SHORT_BYTES;
    return source->to_cache &&
           bytes <= (source_is_compact(source) ? SHORT_TO_ENCODE_BYTES : SHORT_BYTES);
}

static streamd_status start_decoder(opening_t *opening)
{
    source_t *source = opening->source;
    decoder_t *decoder = probe(opening);
    source->mixed = opening->mono && decoder && decoder_mix_down(decoder);
    streamd_status status = check_probe(opening, decoder);
    if (status != STREAMD_OK) {
        decoder_close(decoder);
        return status;
    }
    adopt_payload(opening, &decoder->payload);
    if (opening->only_format && source->format.bytes != DECODER_UNKNOWN_BYTES) {
        decoder_close(decoder);
        return STREAMD_OK;
    }

    reader_t *reader = opening->reader;
    opening->reader = NULL;
    opening->fetched = MAX(1, reader_take_fetched(reader));
    if (source_reads_in_place(source)) {
        decoder_close(decoder);
        open_file_t opened = reader_detach(reader);
        source_keep_descriptor(source, descriptor_of_own_file(&opened));
        return STREAMD_OK;
    }
    return transcoder_start(source, decoder, decodes_whole(source, &decoder->payload),
                            &opening->fetched, opening->failure);
}

static streamd_status open_uncached(opening_t *opening)
{
    source_t *source = opening->source;
    streamd_status status = opening_need_reader(opening);
    if (status != STREAMD_OK)
        return status;
    if (is_being_written(opening))
        return REFUSE(STREAMD_ERROR_CHANGED, opening->failure,
                      "%s is still being written; it will load once it is closed", source->name);
    if (opening->file->content != opening->file->stamp) {
        uint64_t end = MIN(SAMPLE_END, opening->file->bytes);
        source->sample = sample_take(opening->reader, end - MIN(SAMPLE_BYTES, end), end);
    }
    turn_begin(&opening->assets->turns);
    status = start_decoder(opening);
    turn_end(&opening->assets->turns);
    return status;
}

static streamd_status open_found(opening_t *opening)
{
    assets_t *assets = opening->assets;
    if (source_exceeds_limit(opening->source, opening->file->bytes))
        return source_refuse_size(opening->source, opening->failure);
    if (opening->heads_fetched)
        return open_from_heads(opening) ? STREAMD_OK : STREAMD_ERROR_NOT_FOUND;
    device_read_t header = {.source = opening->source->serial, .from = DEVICE_HEADER};
    header.began_us = clock_now_us();
    bool hit = open_cached(opening);
    streamd_status status = STREAMD_OK;
    if (!hit && opening->cache_error)
        status = disk_refuse_read(opening->source->name, opening->cache_error, opening->failure);
    else if (!hit)
        status = opening->only_cached ? STREAMD_ERROR_NOT_FOUND : open_uncached(opening);
    if (opening->reader)
        opening->fetched += reader_take_fetched(opening->reader);
    reader_destroy(opening->reader);

    if ((header.bytes = opening->fetched))
        device_charge(assets->device, header);
    if (!hit)
        return status;
    header.bytes = sizeof(cache_header_t);
    device_charge(assets->cache_device, header);
    return source_exceeds_limit(opening->source, opening->source->format.bytes)
               ? source_refuse_size(opening->source, opening->failure)
               : STREAMD_OK;
}

void source_close(source_t *source)
{
    source_destroy(source);
}

static streamd_status check_range(const opening_t *opening, const char *name, byte_range_t range,
                                  uint64_t file_bytes)
{
    if (opening->kind == STREAMD_KIND_SOUND)
        return REFUSE(STREAMD_ERROR_WRONG_KIND, opening->failure,
                      "%s is a range of bytes, not a sound; name a sound inside a pack in an index",
                      name);
    if (range.offset >= file_bytes)
        return REFUSE(STREAMD_ERROR_NOT_FOUND, opening->failure,
                      "%s starts past the end of its file, which has %" PRIu64
                      " bytes; check the offset",
                      name, file_bytes);
    return STREAMD_OK;
}

/* A name that reads as a range is one only if that file exists: it may be a file's own name. */
static streamd_status find_file(const opening_t *opening, const char *name, range_name_t *part,
                                found_file_t *file)
{
    roots_t *roots = &opening->assets->roots;
    if (range_name_parse(name, part)) {
        streamd_status status = roots_find(roots, part->file, file, opening->failure);
        if (status != STREAMD_ERROR_NOT_FOUND)
            return status == STREAMD_OK ? check_range(opening, name, part->range, file->bytes)
                                        : status;
    }
    part->range = (byte_range_t){0};
    return roots_find(roots, name, file, opening->failure);
}

/* On OK the caller owns opening->source. */
static streamd_status open_once(opening_t *opening, const char *name)
{
    found_file_t file;
    range_name_t part;
    streamd_status status = find_file(opening, name, &part, &file);
    if (status != STREAMD_OK)
        return status;
    opening_t attempt = *opening;
    attempt.file = &file;
    if (part.range.bytes) {
        name = part.file;
        attempt.kind = attempt.kind ? attempt.kind : STREAMD_KIND_BLOB;
    }
    attempt.mono = mono_rules_match(&opening->assets->mono, name);
    attempt.mark = memory_mark();
    if ((attempt.source = source_create(opening->assets, name))) {
        attempt.source->content = file.content;
        attempt.source->range = part.range;
        status = open_found(&attempt);
    }
    if (memory_failed_since(attempt.mark))
        status = disk_refuse_memory(name, opening->failure);
    if (status == STREAMD_OK)
        opening->source = attempt.source;
    else
        source_destroy(attempt.source);
    return status;
}

/* Clients tell contents apart by the stamp, so a mixed sound has its own. */
static asset_format_t format_of(const source_t *source)
{
    asset_format_t format = source->format;
    format.bytes = source_served_bytes(source, format.bytes);
    format.stamp = source->mixed ? cache_mixed_key(format.stamp) : format.stamp;
    return format;
}

static streamd_status open_with_retries(opening_t *opening, const char *name,
                                        asset_format_t *format)
{
    streamd_status status;
    int attempts = 0;
    do
        status = open_once(opening, name);
    while (sources_should_retry(opening->assets, &status, &attempts));
    if (opening->source)
        *format = format_of(opening->source);
    sources_release_stale(opening->assets);
    return status;
}

streamd_status assets_open(assets_t *assets, const char *name, streamd_kind kind, variant_t variant,
                           source_t **source, asset_format_t *format, failure_t *failure)
{
    opening_t opening = {assets, .kind = kind, .variant = variant, .failure = failure};
    streamd_status status = open_with_retries(&opening, name, format);
    *source = opening.source;
    return status;
}

streamd_status assets_describe(assets_t *assets, const char *name, streamd_kind kind,
                               variant_t variant, asset_format_t *format)
{
    opening_t opening = {assets, .kind = kind, .variant = variant, .only_format = true,
                         .failure = &(failure_t){""}};
    streamd_status status = open_with_retries(&opening, name, format);
    source_destroy(opening.source);
    return status;
}

source_t *assets_open_head(assets_t *assets, const char *name, variant_t variant,
                           asset_format_t *format, uint64_t *fetched)
{
    opening_t opening = {assets, .kind = STREAMD_KIND_SOUND, .variant = variant,
                         .failure = &(failure_t){""}};
    opening.heads_fetched = fetched;
    if (open_once(&opening, name) == STREAMD_OK)
        *format = format_of(opening.source);
    return opening.source;
}

source_t *assets_open_cached(assets_t *assets, const char *name, variant_t variant)
{
    opening_t opening = {assets, .kind = STREAMD_KIND_SOUND, .variant = variant,
                         .only_cached = true, .failure = &(failure_t){""}};
    open_once(&opening, name);
    return opening.source;
}

bool assets_cached_snr(assets_t *assets, const char *name, float *snr_db)
{
    source_t *source = assets_open_cached(assets, name, VARIANT_COMPACT);
    if (!source)
        return false;
    *snr_db = source->snr_db;
    source_destroy(source);
    return true;
}

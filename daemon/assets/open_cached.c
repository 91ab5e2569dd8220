#include "daemon/assets/open_cached.h"

/* An archive's directory gives the file's CRC for nothing; a loose file has to be read through. */
static bool learn_crc(opening_t *opening, uint32_t *crc)
{
    if (opening->file->archived) {
        *crc = opening->file->crc;
        return true;
    }
    if (opening_need_reader(opening) != STREAMD_OK)
        return false;
    *crc = reader_sum(opening->reader, UINT64_MAX);
    return reader_check(opening->reader, opening->source->name, opening->failure) == STREAMD_OK;
}

static bool decodes_the_same(opening_t *opening, const cache_header_t *header)
{
    asset_format_t format = {.sample_rate = header->sample_rate,
                             .channels = header->channels,
                             .bytes = header->payload_bytes,
                             .loop_start = header->loop_start,
                             .loop_end = header->loop_end};
    if (opening_need_reader(opening) != STREAMD_OK)
        return false;
    turn_begin(&opening->assets->turns);
    bool agrees = decoder_agrees(opening->reader, &format);
    turn_end(&opening->assets->turns);
    return agrees;
}

static bool holds_this_content(opening_t *opening, const cache_reader_t *cached)
{
    const cache_header_t *header = &cached->header;
    bool other_stamp = header->source_stamp != opening->file->stamp;
    bool unchecked =
        header->channels && !header->decoder_version && !(header->flags & CACHE_COMPACT);
    uint32_t crc;
    if (other_stamp && (!learn_crc(opening, &crc) || crc != header->source_crc))
        return false;
    if (unchecked && !decodes_the_same(opening, header)) {
        if (cached->place == CACHE_SHIPPED)
            opening->source->shipped_is_damaged = true;
        return false;
    }
    if (other_stamp || unchecked)
        cache_reader_record_stamp(cached, &opening->assets->cache, opening->file->stamp);
    return true;
}

static bool has_wanted_channels(const opening_t *opening, uint32_t channels)
{
    return opening->mono ? channels == 1 : channels > 0;
}

static void adopt_header(opening_t *opening, const cache_header_t *header)
{
    source_t *source = opening->source;
    bool compact = header->flags & CACHE_COMPACT;
    streamd_kind other_kind = opening->kind ? opening->kind : STREAMD_KIND_BLOB;
    source->format =
        (asset_format_t){.kind = header->channels ? STREAMD_KIND_SOUND : other_kind,
                         .sample_rate = header->sample_rate,
                         .channels = header->channels,
                         .bytes = compact ? header->compact.pcm_bytes : header->payload_bytes,
                         .stamp = opening->file->stamp,
                         .loop_start = header->loop_start,
                         .loop_end = header->loop_end,
                         .variant = header->channels ? opening->variant : VARIANT_EXACT};
    source_set_key(source, opening_key(opening, header->channels, source->format.variant));
    source->plain = !header->channels && !opening->file->deflated;
    source->not_a_sound = header->flags & CACHE_NOT_A_SOUND;
    source->crc = header->source_crc;
    source->sample = (sample_t){0, opening->file->bytes, header->source_crc};
    opening_plan_caching(source, true);
    source->snr_db = header->compact.snr_db;
    source->cached = compact || !source_is_compact(source);
}

static void adopt_cache_file(opening_t *opening, const cache_reader_t *cached)
{
    source_t *source = opening->source;
    adopt_header(opening, &cached->header);
    if (opening->only_format) {
        cache_reader_close(cached);
    } else if (source->cached) {
        source_keep_descriptor(source, descriptor_of_cache_file(cached));
    } else {
        source->exact_key = cached->header.key;
        transcoder_start_from_exact(source, cached);
    }
}

bool open_from_heads(opening_t *opening)
{
    const found_file_t *file = opening->file;
    heads_format_t record;
    if (!heads_read_format(&opening->assets->heads,
                           heads_id(name_id(opening->source->name), opening->variant), &record,
                           opening->heads_fetched))
        return false;
    opening->source->mixed =
        opening->mono && record.key != opening_key(opening, true, opening->variant);
    if (record.key != opening_key(opening, true, opening->variant) ||
        !has_wanted_channels(opening, record.channels) || record.channels > UINT16_MAX ||
        record.pcm_bytes > opening->assets->max_asset_bytes ||
        (file->archived ? record.source_crc != file->crc : record.source_stamp != file->stamp))
        return false;
    cache_header_t header = {
        .flags = opening->variant == VARIANT_COMPACT ? CACHE_COMPACT : 0,
        .payload_bytes =
            layout_of(opening->variant, record.pcm_bytes, record.channels).stored_bytes,
        .loop_start = record.loop_start,
        .loop_end = record.loop_end,
        .sample_rate = record.sample_rate,
        .channels = record.channels,
        .source_crc = record.source_crc,
        .compact = {record.pcm_bytes, COMPACT_VERSION, record.snr_db}};
    if (!cache_format_is_valid(&header))
        return false;
    adopt_header(opening, &header);
    return true;
}

static bool open_cached_as(opening_t *opening, bool sound, variant_t variant)
{
    const char *name = opening->source->name;
    uint64_t key = opening_key(opening, sound, variant);
    for (cache_place_t place = 0; place < CACHE_PLACES; place++) {
        uint32_t crc = 0;
        bool crc_is_free = opening->file->archived || opening->reader;
        if (place == CACHE_RETIRED && !(crc_is_free && learn_crc(opening, &crc)))
            break;
        cache_reader_t cached;
        if (!cache_reader_open(&cached, &opening->assets->cache, place, key, crc, name)) {
            if (disk_is_out_of_descriptors(errno))
                opening->cache_error = errno;
            continue;
        }
        bool right_kind = sound ? has_wanted_channels(opening, cached.header.channels)
                                : !cached.header.channels &&
                                      (opening->kind || cached.header.flags & CACHE_NOT_A_SOUND);
        bool right_variant =
            (variant == VARIANT_COMPACT) == !!(cached.header.flags & CACHE_COMPACT);
        if (right_kind && right_variant && holds_this_content(opening, &cached)) {
            adopt_cache_file(opening, &cached);
            return true;
        }
        cache_reader_close(&cached);
    }
    return false;
}

/* Whether the file itself is mono is not known yet. If so, it is cached as it would be with no
 * rule.
 */
static bool open_cached_sound(opening_t *opening, variant_t variant)
{
    opening->source->mixed = opening->mono;
    if (opening->mono && open_cached_as(opening, true, variant))
        return true;
    opening->source->mixed = false;
    return open_cached_as(opening, true, variant);
}

bool open_cached(opening_t *opening)
{
    streamd_kind kind = opening->kind;
    if ((kind == STREAMD_KIND_AUTO || kind == STREAMD_KIND_SOUND) &&
        (open_cached_sound(opening, opening->variant) ||
         (opening->variant != VARIANT_EXACT && !opening->only_cached &&
          open_cached_sound(opening, VARIANT_EXACT))))
        return true;
    return kind != STREAMD_KIND_SOUND && opening_bytes_gain_from_cache(opening) &&
           open_cached_as(opening, false, VARIANT_EXACT);
}

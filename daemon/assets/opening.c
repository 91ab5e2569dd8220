#include "daemon/assets/opening.h"

streamd_status opening_need_reader(opening_t *opening)
{
    if (opening->reader)
        return STREAMD_OK;
    const char *name = opening->source->name;
    open_file_t opened;
    streamd_status status = roots_open_file(opening->file, name, &opened, opening->failure);
    if (status != STREAMD_OK)
        return status;
    if ((opening->reader = reader_create(&opened)))
        return STREAMD_OK;
    open_file_close(&opened);
    return STREAMD_ERROR_NO_MEMORY;
}

uint64_t opening_key(const opening_t *opening, bool sound, variant_t variant)
{
    const char *name = opening->source->name;
    uint64_t key = variant == VARIANT_COMPACT ? cache_compact_key(name, opening->file->bytes)
                                              : cache_key(name, opening->file->bytes, sound);
    return opening->source->mixed ? cache_mixed_key(key) : key;
}

/* A range reads its file's cached copy if there is one, but is no reason to copy all of a file. */
void opening_plan_caching(source_t *source, bool gains)
{
    gains &= !source->range.bytes;
    source->cache_wanted =
        gains && (source->format.bytes == DECODER_UNKNOWN_BYTES || !source_is_too_long(source));
    source->to_cache = source->cache_wanted && source->assets->cache.dir;
}

bool opening_bytes_gain_from_cache(const opening_t *opening)
{
    return opening->file->deflated || opening->assets->cache_device != opening->assets->device;
}

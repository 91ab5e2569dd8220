#include "tools/simulator/heads.h"

#include "base/memory.h"
#include "schema/heads.h"
#include "schema/names.h"

#include <stdlib.h>

typedef struct sound {
    uint64_t id;
    head_record_t records[SOUND_VARIANT_COUNT];
    char folded_name[];
} sound_t;

struct modelled_heads {
    library_t *library;
    id_map_t by_id;
    sound_t **sounds;
    size_t count, capacity;
};

static void add_sound(const char *name, void *user)
{
    static const asset_format_t unopened = {.sample_rate = 48000, .channels = 2, .bytes = 1 << 20};
    modelled_heads_t *heads = user;
    const asset_format_t *format = library_has_catalog(heads->library)
                                       ? library_find(heads->library, name, STREAMD_KIND_AUTO)
                                   : name_has_sound_extension(name) ? &unopened
                                                                    : NULL;
    if (!format || !format->sample_rate || id_map_find(&heads->by_id, name_id(name)))
        return;
    sound_t *sound = memory_zeroed(1, sizeof *sound + strlen(name) + 1);
    sound->id = name_id(name);
    for (size_t i = 0; name[i]; i++)
        sound->folded_name[i] = name_fold(name[i]);
    for (variant_t variant = 0; variant < SOUND_VARIANT_COUNT; variant++) {
        layout_t layout = layout_of(variant, format->bytes, format->channels);
        sound->records[variant].bytes = (uint32_t)heads_stored_bytes(&layout, format->sample_rate);
    }
    id_map_add(&heads->by_id, sound);
    RESERVE(heads->sounds, heads->capacity, heads->count + 1);
    heads->sounds[heads->count++] = sound;
}

static int by_name(const void *left, const void *right)
{
    return strcmp((*(sound_t *const *)left)->folded_name, (*(sound_t *const *)right)->folded_name);
}

modelled_heads_t *modelled_heads_create(library_t *library)
{
    modelled_heads_t *heads = NEW(modelled_heads_t);
    heads->library = library;
    library_each_name(library, add_sound, heads);
    if (heads->count)
        qsort(heads->sounds, heads->count, sizeof *heads->sounds, by_name);
    uint64_t position = 0;
    for (variant_t variant = 0; variant < SOUND_VARIANT_COUNT; variant++)
        for (size_t i = 0; i < heads->count; i++) {
            head_record_t *record = &heads->sounds[i]->records[variant];
            record->position = position;
            position += HEADS_FORMAT_BYTES + record->bytes;
        }
    return heads;
}

void modelled_heads_destroy(modelled_heads_t *heads)
{
    if (!heads)
        return;
    id_map_clear(&heads->by_id, free);
    free(heads->sounds);
    free(heads);
}

bool modelled_heads_find(const modelled_heads_t *heads, uint64_t asset, variant_t variant,
                         head_record_t *record)
{
    const sound_t *sound = id_map_find(&heads->by_id, asset);
    if (sound)
        *record = sound->records[variant];
    return sound;
}

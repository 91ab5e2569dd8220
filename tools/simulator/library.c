#include "tools/simulator/library.h"

#include "base/memory.h"
#include "daemon/core/core.h"
#include "schema/ranges.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

typedef struct known_file {
    uint64_t id;
    bool exists;
    bool guessed;
    asset_format_t format;
} known_file_t;

struct library {
    catalog_t *catalog;
    assets_t *assets;
    id_map_t files;
    pthread_mutex_t finding;
};

library_t *library_create(catalog_t *catalog, assets_t *assets)
{
    library_t *library = NEW(library_t);
    library->catalog = catalog;
    library->assets = assets;
    pthread_mutex_init(&library->finding, NULL);
    return library;
}

void library_destroy(library_t *library)
{
    if (!library)
        return;
    catalog_free(library->catalog);
    if (library->assets)
        assets_destroy(library->assets);
    id_map_clear(&library->files, free);
    free(library);
}

/* Only a sound's bytes a second matter to the core, so it is taken for mono. */
static asset_format_t format_of(streamd_kind kind, uint64_t bytes, double byte_rate)
{
    if (kind != STREAMD_KIND_SOUND)
        return (asset_format_t){kind, .bytes = bytes};
    uint32_t sample_rate = (uint32_t)fmin(fmax(round(byte_rate / 2), 1), INT32_MAX);
    return (asset_format_t){kind, sample_rate, .channels = 1, .bytes = bytes & ~UINT64_C(1)};
}

static known_file_t *add_file(library_t *library, uint64_t id)
{
    known_file_t *file = NEW(known_file_t);
    file->id = id;
    id_map_add(&library->files, file);
    return file;
}

void library_trust(library_t *library, const profile_t *profile)
{
    for (size_t i = 0; !library->catalog && !library->assets && i < profile->asset_count; i++) {
        const profile_asset_t *row = &profile->assets[i];
        known_file_t *file = id_map_find(&library->files, name_id(row->name));
        file = file ? file : add_file(library, name_id(row->name));
        file->exists = true;
        file->guessed = !row->bytes;
        bool is_sound = row->bytes ? row->byte_rate > 0 : row->kind <= STREAMD_KIND_SOUND;
        file->format = format_of(is_sound ? STREAMD_KIND_SOUND : STREAMD_KIND_BLOB,
                                 row->bytes ? row->bytes : GUESSED_BYTES,
                                 row->bytes ? row->byte_rate : GUESSED_BYTE_RATE);
    }
}

/* A catalog lists files. It gives a sound's size as PCM, which says nothing of its file's bytes. */
static bool find_range(const catalog_t *catalog, const char *name, asset_format_t *format)
{
    range_name_t part;
    const catalog_entry_t *entry =
        catalog && range_name_parse(name, &part) ? catalog_find(catalog, name_id(part.file)) : NULL;
    if (!entry || entry->kind == STREAMD_KIND_SOUND)
        return false;
    *format = format_of(entry->kind, range_bytes_within(part.range, entry->bytes), 0);
    return format->bytes > 0;
}

static const asset_format_t *find_or_add(library_t *library, const char *name, streamd_kind kind)
{
    uint64_t id = name_id(name);
    known_file_t *file = id_map_find(&library->files, id);
    if (file)
        return file->exists ? &file->format : NULL;

    file = add_file(library, id);
    const catalog_entry_t *entry = library->catalog ? catalog_find(library->catalog, id) : NULL;
    source_t *source = NULL;
    if (entry) {
        double seconds = (double)entry->duration_us * 1e-6;
        file->format = format_of(entry->kind, entry->bytes,
                                 seconds > 0 ? (double)entry->bytes / seconds : GUESSED_BYTE_RATE);
    }
    file->exists =
        entry || find_range(library->catalog, name, &file->format) ||
        (library->assets && assets_open(library->assets, name, kind, VARIANT_EXACT, &source,
                                        &file->format, &(failure_t){""}) == STREAMD_OK);
    source_close(source);
    return file->exists ? &file->format : NULL;
}

bool library_has_catalog(const library_t *library)
{
    return library->catalog;
}

const asset_format_t *library_find(library_t *library, const char *name, streamd_kind kind)
{
    pthread_mutex_lock(&library->finding);
    const asset_format_t *format = find_or_add(library, name, kind);
    pthread_mutex_unlock(&library->finding);
    return format;
}

bool library_is_guess(const library_t *library, const char *name)
{
    const known_file_t *file = id_map_find(&library->files, name_id(name));
    return file && file->guessed;
}

void library_each_name(library_t *library, void (*visit)(const char *name, void *user), void *user)
{
    for (size_t i = 0; library->catalog && i < library->catalog->count; i++)
        visit(library->catalog->entries[i]->name, user);
    if (library->assets)
        assets_each_name(library->assets, visit, user);
}

#include "daemon/assets/source.h"

#include "base/memory.h"

#include <stdlib.h>
#include <unistd.h>

source_t *source_create(assets_t *assets, const char *name)
{
    size_t name_bytes = strlen(name) + 1;
    source_t *source = memory_zeroed(1, sizeof *source + name_bytes);
    source->assets = assets;
    source->serial = ++assets->last_serial;
    pthread_mutex_init(&source->transcoding, NULL);
    memcpy(source->name, name, name_bytes);
    return source;
}

void source_set_key(source_t *source, uint64_t key)
{
    source->key = key;
    cache_pin(&source->assets->cache, key);
}

void source_destroy(source_t *source)
{
    if (!source)
        return;
    if (source->key)
        cache_unpin(&source->assets->cache, source->key);
    pthread_mutex_destroy(&source->transcoding);
    free(source);
}

static uint64_t tag_of(const source_t *source, bool cached)
{
    return source->serial * 2 + cached;
}

descriptor_t *source_take_descriptor(source_t *source, bool cached)
{
    return idle_pool_take(&source->assets->descriptors, tag_of(source, cached));
}

void source_keep_descriptor(source_t *source, descriptor_t *descriptor)
{
    idle_pool_put(&source->assets->descriptors, descriptor, tag_of(source, descriptor->cached), 0);
}

void source_descriptor_destroy(void *item)
{
    descriptor_t *descriptor = item;
    close(descriptor->cached ? descriptor->file.fd : descriptor->opened.fd);
    free(descriptor);
}

descriptor_t *descriptor_of_cache_file(const cache_reader_t *file)
{
    descriptor_t *descriptor = NEW(descriptor_t);
    descriptor->cached = true;
    descriptor->file = *file;
    return descriptor;
}

descriptor_t *descriptor_of_own_file(const open_file_t *opened)
{
    descriptor_t *descriptor = NEW(descriptor_t);
    descriptor->opened = *opened;
    return descriptor;
}

#include "base/id_map.h"

#include "base/memory.h"

#include <ck_hs.h>
#include <stdlib.h>

static uint64_t mix(uint64_t id)
{
    id *= 0x9e3779b97f4a7c15U;
    return id ^ id >> 32;
}

static size_t shard_of(uint64_t id)
{
    return (size_t)(mix(id) >> 48) % ID_MAP_SHARDS;
}

static unsigned long hash_object(const void *object, unsigned long seed)
{
    (void)seed;
    return mix(*(const uint64_t *)object);
}

static bool same_id(const void *a, const void *b)
{
    return *(const uint64_t *)a == *(const uint64_t *)b;
}

static void *table_allocate(size_t size)
{
    return memory_zeroed(1, size);
}

static void table_free(void *table, size_t size, bool defer)
{
    (void)size;
    (void)defer;
    free(table);
}

static const struct ck_malloc table_allocator = {.malloc = table_allocate, .free = table_free};

void *id_map_find(const id_map_t *map, uint64_t id)
{
    ck_hs_t *shard = map->shards[shard_of(id)];
    return shard ? ck_hs_get(shard, mix(id), &id) : NULL;
}

void id_map_add(id_map_t *map, void *object)
{
    uint64_t id = *(const uint64_t *)object;
    ck_hs_t **shard = &map->shards[shard_of(id)];
    if (!*shard) {
        *shard = NEW(ck_hs_t);
        ck_hs_init(*shard, CK_HS_MODE_SPMC | CK_HS_MODE_OBJECT | CK_HS_MODE_DELETE, hash_object,
                   same_id, (struct ck_malloc *)&table_allocator, 8, 0);
    }
    if (!ck_hs_put(*shard, mix(id), object))
        abort();
    map->count++;
}

void *id_map_remove(id_map_t *map, uint64_t id)
{
    ck_hs_t *shard = map->shards[shard_of(id)];
    void *object = shard ? ck_hs_remove(shard, mix(id), &id) : NULL;
    map->count -= object != NULL;
    return object;
}

void id_map_each(const id_map_t *map, void (*visit)(void *object, void *user), void *user)
{
    for (size_t i = 0; i < ID_MAP_SHARDS; i++) {
        ck_hs_iterator_t iterator = CK_HS_ITERATOR_INITIALIZER;
        void *object;
        while (map->shards[i] && ck_hs_next(map->shards[i], &iterator, &object))
            visit(object, user);
    }
}

static void destroy_object(void *object, void *user)
{
    void (**destroy)(void *) = user;
    (*destroy)(object);
}

void id_map_clear(id_map_t *map, void (*destroy)(void *object))
{
    if (destroy)
        id_map_each(map, destroy_object, &destroy);
    for (size_t i = 0; i < ID_MAP_SHARDS; i++) {
        if (map->shards[i])
            ck_hs_destroy(map->shards[i]);
        free(map->shards[i]);
    }
    *map = (id_map_t){0};
}

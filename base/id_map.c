#include "base/id_map.h"

#include "base/memory.h"

#include <assert.h>
#include <stdlib.h>

/* Linear probing. The ID is kept in the cell, so that neither a search nor growing touches the
 * objects: with 100,000 of them, those cache misses were most of the cost of ck_hs. */
typedef struct id_cell {
    uint64_t id;
    void *object;
} id_cell_t;

struct id_shard {
    size_t mask;
    size_t count;
    id_cell_t cells[];
};

static uint64_t mix(uint64_t id)
{
    id *= 0x9e3779b97f4a7c15U;
    return id ^ id >> 32;
}

static size_t shard_of(uint64_t id)
{
    return (size_t)(mix(id) >> 48) % ID_MAP_SHARDS;
}

/* The cell that has the ID, or the empty one where it belongs. */
static id_cell_t *cell_for(struct id_shard *shard, uint64_t id)
{
    size_t at = mix(id) & shard->mask;
    while (shard->cells[at].object && shard->cells[at].id != id)
        at = (at + 1) & shard->mask;
    return &shard->cells[at];
}

static struct id_shard *grown(struct id_shard *old)
{
    size_t cells = old ? 2 * (old->mask + 1) : 4;
    struct id_shard *shard = memory_zeroed(1, sizeof *shard + cells * sizeof shard->cells[0]);
    if (!shard)
        return NULL;
    shard->mask = cells - 1;
    shard->count = old ? old->count : 0;
    for (size_t i = 0; old && i <= old->mask; i++)
        if (old->cells[i].object)
            *cell_for(shard, old->cells[i].id) = old->cells[i];
    memory_free(old);
    return shard;
}

void *id_map_find(const id_map_t *map, uint64_t id)
{
    struct id_shard *shard = map->shards[shard_of(id)];
    return shard ? cell_for(shard, id)->object : NULL;
}

bool id_map_add(id_map_t *map, void *object)
{
    uint64_t id = *(const uint64_t *)object;
    struct id_shard **shard = &map->shards[shard_of(id)];
    if (!*shard || 3 * (*shard)->count >= 2 * (*shard)->mask) {
        struct id_shard *larger = grown(*shard);
        if (!larger)
            return false;
        *shard = larger;
    }
    id_cell_t *cell = cell_for(*shard, id);
    assert(!cell->object);
    *cell = (id_cell_t){id, object};
    (*shard)->count++;
    map->count++;
    return true;
}

void *id_map_add_new(id_map_t *map, uint64_t id, size_t bytes)
{
    uint64_t *object = memory_zeroed(1, bytes);
    if (!object)
        return NULL;
    *object = id;
    if (id_map_add(map, object))
        return object;
    memory_free(object);
    return NULL;
}

void *id_map_remove(id_map_t *map, uint64_t id)
{
    struct id_shard *shard = map->shards[shard_of(id)];
    id_cell_t *cell = shard ? cell_for(shard, id) : NULL;
    void *object = cell ? cell->object : NULL;
    if (!object)
        return NULL;
    cell->object = NULL;
    shard->count--;
    map->count--;
    /* The cells after it may have probed past it, so each is placed anew. */
    for (size_t at = (size_t)(cell - shard->cells);
         shard->cells[at = (at + 1) & shard->mask].object;) {
        id_cell_t displaced = shard->cells[at];
        shard->cells[at].object = NULL;
        *cell_for(shard, displaced.id) = displaced;
    }
    return object;
}

void id_map_each(const id_map_t *map, void (*visit)(void *object, void *user), void *user)
{
    for (size_t i = 0; i < ID_MAP_SHARDS; i++)
        for (size_t at = 0; map->shards[i] && at <= map->shards[i]->mask; at++)
            if (map->shards[i]->cells[at].object)
                visit(map->shards[i]->cells[at].object, user);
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
    for (size_t i = 0; i < ID_MAP_SHARDS; i++)
        memory_free(map->shards[i]);
    *map = (id_map_t){0};
}

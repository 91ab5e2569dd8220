/* Extendible hashing, with linear probing in each shard. The ID is kept in the cell, so that
 * neither a search nor growing touches the objects: with 100,000 of them, those cache misses were
 * most of the cost of ck_hs. */
#include "base/id_map.h"

#include "base/memory.h"

#include <assert.h>

#define FIRST_CELLS 4
#define SPLIT_CELLS 1024
/* Shards that share this many bits double instead, so chosen IDs cannot make the directory huge. */
#define MAX_BITS 13

typedef struct id_cell {
    uint64_t id;
    union {
        void *object;
        uintptr_t number; /* zero in an empty cell */
    };
} id_cell_t;

typedef struct id_shard {
    uint32_t mask;
    uint32_t count;
    unsigned bits; /* that the hashes of all its IDs share */
    id_cell_t cells[];
} id_shard_t;

static uint64_t mix(uint64_t id)
{
    id *= 0x9e3779b97f4a7c15U;
    return id ^ id >> 32;
}

static size_t place_count(const id_map_t *map)
{
    return map->shards ? (size_t)1 << map->bits : 0;
}

static size_t place_of(const id_map_t *map, uint64_t id)
{
    return (size_t)(mix(id) >> 32 >> (32 - map->bits));
}

/* How many adjacent places of the directory point to the shard. */
static size_t span_of(const id_map_t *map, const id_shard_t *shard)
{
    return (size_t)1 << (map->bits - shard->bits);
}

/* The cell that has the ID, or the empty one where it belongs. */
static id_cell_t *cell_for(const id_map_t *map, uint64_t id)
{
    id_shard_t *shard = map->shards[place_of(map, id)];
    size_t at = mix(id) & shard->mask;
    while (shard->cells[at].number && shard->cells[at].id != id)
        at = (at + 1) & shard->mask;
    return &shard->cells[at];
}

static id_shard_t *new_shard(uint32_t cells, unsigned bits)
{
    id_shard_t *shard = memory_zeroed(1, sizeof *shard + cells * sizeof shard->cells[0]);
    if (shard)
        *shard = (id_shard_t){.mask = cells - 1, .bits = bits};
    return shard;
}

static void put_cell(id_map_t *map, id_cell_t cell)
{
    id_cell_t *empty = cell_for(map, cell.id);
    assert(!empty->number);
    *empty = cell;
    map->shards[place_of(map, cell.id)]->count++;
}

static bool double_directory(id_map_t *map)
{
    id_shard_t **shards = NEW_ARRAY(id_shard_t *, 2 * place_count(map));
    if (!shards)
        return false;
    for (size_t i = 0; i < 2 * place_count(map); i++)
        shards[i] = map->shards[i / 2];
    memory_free(map->shards);
    map->shards = shards;
    map->bits++;
    return true;
}

/* Replaces the ID's shard with two, or with one of twice the size. */
static bool grow(id_map_t *map, uint64_t id)
{
    id_shard_t *old = map->shards[place_of(map, id)];
    uint32_t cells = old->mask + 1;
    bool splits = cells == SPLIT_CELLS && old->bits < MAX_BITS;
    if (splits && old->bits == map->bits && !double_directory(map))
        return false;
    id_shard_t *low = new_shard(splits ? cells : 2 * cells, old->bits + splits);
    id_shard_t *high = low && splits ? new_shard(cells, low->bits) : low;
    if (!high) {
        memory_free(low);
        return false;
    }
    size_t span = span_of(map, old), first = place_of(map, id) & ~(span - 1);
    for (size_t i = 0; i < span; i++)
        map->shards[first + i] = i < span / 2 ? low : high;
    for (size_t i = 0; i < cells; i++)
        if (old->cells[i].number)
            put_cell(map, old->cells[i]);
    memory_free(old);
    return true;
}

static bool is_full(const id_shard_t *shard)
{
    return 3 * shard->count >= 2 * shard->mask;
}

static bool add(id_map_t *map, id_cell_t cell)
{
    if (!map->shards) {
        id_shard_t **shards = NEW(id_shard_t *);
        if (!shards || !(*shards = new_shard(FIRST_CELLS, 0))) {
            memory_free(shards);
            return false;
        }
        map->shards = shards;
    }
    while (is_full(map->shards[place_of(map, cell.id)]))
        if (!grow(map, cell.id))
            return false;
    put_cell(map, cell);
    map->count++;
    return true;
}

void *id_map_find(const id_map_t *map, uint64_t id)
{
    return map->shards ? cell_for(map, id)->object : NULL;
}

bool id_map_add(id_map_t *map, void *object)
{
    return add(map, (id_cell_t){*(const uint64_t *)object, .object = object});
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

uintptr_t id_map_number(const id_map_t *map, uint64_t id)
{
    return map->shards ? cell_for(map, id)->number : 0;
}

bool id_map_set_number(id_map_t *map, uint64_t id, uintptr_t number)
{
    assert(number);
    if (!id_map_number(map, id))
        return add(map, (id_cell_t){id, .number = number});
    cell_for(map, id)->number = number;
    return true;
}

void *id_map_remove(id_map_t *map, uint64_t id)
{
    id_cell_t *cell = map->shards ? cell_for(map, id) : NULL;
    void *object = cell ? cell->object : NULL;
    if (!object)
        return NULL;
    id_shard_t *shard = map->shards[place_of(map, id)];
    cell->number = 0;
    shard->count--;
    map->count--;
    /* The cells after it may have probed past it, so each is placed anew. */
    for (size_t at = (size_t)(cell - shard->cells);
         shard->cells[at = (at + 1) & shard->mask].number;) {
        id_cell_t displaced = shard->cells[at];
        shard->cells[at].number = 0;
        *cell_for(map, displaced.id) = displaced;
    }
    return object;
}

void id_map_each(const id_map_t *map, void (*visit)(void *object, void *user), void *user)
{
    for (size_t i = 0; i < place_count(map); i += span_of(map, map->shards[i]))
        for (size_t at = 0; at <= map->shards[i]->mask; at++)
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
    for (size_t i = 0, span; i < place_count(map); i += span) {
        span = span_of(map, map->shards[i]);
        memory_free(map->shards[i]);
    }
    memory_free(map->shards);
    *map = (id_map_t){0};
}

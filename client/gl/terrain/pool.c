#include "client/gl/terrain/pool.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

bool pool_init(pool_t *pool, uint32_t capacity, const float origin[3])
{
    *pool = (pool_t){.capacity = capacity,
                     .slots = calloc(capacity, sizeof *pool->slots),
                     .files = calloc(capacity, sizeof *pool->files)};
    memcpy(pool->origin, origin, sizeof pool->origin);
    return pool->slots && pool->files;
}

void pool_free(pool_t *pool)
{
    free(pool->slots);
    free(pool->files);
}

void pool_set_map(pool_t *pool, const terrain_map_file_t *map)
{
    assert(!pool->levels);
    pool->map = *map;
    pool->levels = terrain_levels(map->samples);
    pool->origin[1] += map->height_base;
}

static bool bears_weight(const tile_t *tile)
{
    if (!tile->parent)
        return true;
    for (unsigned quadrant = 0; quadrant < 4; quadrant++)
        if (tile->children[quadrant].tile)
            return true;
    for (unsigned i = 0; i < PATCHES_IN_TILE; i++)
        if (tile->parent->split[i] > 0 &&
            patch_quadrant(tile_patch(tile->parent, i)) == place_quadrant(tile->place))
            return true;
    return false;
}

tile_t *pool_find_room(const pool_t *pool)
{
    if (pool->count < pool->capacity)
        return &pool->slots[pool->count];
    tile_t *best = NULL;
    for (tile_t *tile = pool->slots; tile < pool->slots + pool->capacity; tile++)
        if (tile->wished_at < (best ? best->wished_at : pool->updates) && !bears_weight(tile))
            best = tile;
    return best;
}

static void evict(pool_t *pool, tile_t *tile)
{
    tile->parent->children[place_quadrant(tile->place)] = (link_t){0};
    tile_t **next = &pool->first_in_level[tile->place.level];
    while (*next != tile)
        next = &(*next)->next_in_level;
    *next = tile->next_in_level;
    pool->count--;
}

void pool_insert(pool_t *pool, tile_t *slot, tile_t *parent, const terrain_tile_file_t *file)
{
    assert(slot != parent);
    if (slot->serial)
        evict(pool, slot);
    *slot = (tile_t){.serial = ++pool->insertions,
                     .wished_at = pool->updates,
                     .place = {file->level, file->x, file->z},
                     .parent = parent,
                     .next_in_level = pool->first_in_level[file->level],
                     .file = &pool->files[slot - pool->slots]};
    *slot->file = *file;
    pool->first_in_level[file->level] = slot;
    (parent ? &parent->children[place_quadrant(slot->place)] : &pool->root)->tile = slot;
    pool->count++;
}

/* The place of the tile, on a level at or above the patch's, that covers the patch. */
static place_t tile_over(place_t patch, uint32_t level)
{
    uint32_t up = level - patch.level;
    return (place_t){level, patch.x / TILE_PATCHES >> up, patch.z / TILE_PATCHES >> up};
}

static bool covers(const tile_t *tile, place_t patch)
{
    if (tile->place.level < patch.level)
        return false;
    place_t over = tile_over(patch, tile->place.level);
    return over.x == tile->place.x && over.z == tile->place.z;
}

tile_t *pool_nearest_tile(const tile_t *near, place_t patch)
{
    while (!covers(near, patch))
        near = near->parent;
    while (near->place.level > patch.level) {
        const tile_t *child =
            near->children[place_quadrant(tile_over(patch, near->place.level - 1))].tile;
        if (!child)
            break;
        near = child;
    }
    return (tile_t *)near;
}

float pool_split_at(const pool_t *pool, const tile_t *near, place_t patch)
{
    if (!pool_has_patch(pool, patch))
        return 1;
    const tile_t *tile = pool_nearest_tile(near, patch);
    return tile->place.level == patch.level ? tile->split[patch_index(patch)] : 0;
}

streamd_box pool_box(const pool_t *pool, place_t first, uint32_t cells, uint16_t low, uint16_t high)
{
    const terrain_map_file_t *map = &pool->map;
    streamd_box box;
    for (uint32_t end = 0; end < 2; end++) {
        float *corner = end ? box.max : box.min;
        uint32_t x = terrain_source_index(map->samples[0], first.x + end * cells, first.level);
        uint32_t z = terrain_source_index(map->samples[1], first.z + end * cells, first.level);
        corner[0] = pool->origin[0] + map->cell_size[0] * (float)x;
        corner[1] = pool->origin[1] + map->height_step * (float)(end ? high : low);
        corner[2] = pool->origin[2] + map->cell_size[1] * (float)z;
    }
    return box;
}

streamd_box pool_patch_box(const pool_t *pool, const tile_t *tile, place_t patch)
{
    const patch_bounds_t *bounds = patch_bounds(tile, patch);
    place_t first = {patch.level, patch.x * PATCH_CELLS, patch.z * PATCH_CELLS};
    return pool_box(pool, first, PATCH_CELLS, bounds->min, bounds->max);
}

streamd_box pool_child_box(const pool_t *pool, const tile_t *parent, unsigned quadrant)
{
    streamd_box all = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
    for (unsigned i = 0; i < PATCHES_IN_TILE; i++) {
        place_t patch = tile_patch(parent, i);
        if (patch_quadrant(patch) != quadrant || !pool_has_patch(pool, patch))
            continue;
        streamd_box box = pool_patch_box(pool, parent, patch);
        for (int axis = 0; axis < 3; axis++) {
            all.min[axis] = fminf(all.min[axis], box.min[axis]);
            all.max[axis] = fmaxf(all.max[axis], box.max[axis]);
        }
    }
    return all;
}

#include "client/gl/terrain/pool.h"

#include <math.h>
#include <string.h>

pool_t pool_make(tile_t *slots, uint32_t capacity, const float origin[3])
{
    return (pool_t){
        .slots = slots, .capacity = capacity, .placement = {origin[0], origin[1], origin[2]}};
}

void pool_set_map(pool_t *pool, const terrain_map_file_t *map)
{
    assert(!pool->levels);
    pool->map = *map;
    pool->levels = terrain_levels(map->samples);
    memcpy(pool->origin, pool->placement, sizeof pool->origin);
    pool->origin[1] += map->height_base;
}

pool_t pool_successor(const pool_t *pool, const terrain_map_file_t *map)
{
    pool_t next = pool_make(pool->slots, pool->capacity, pool->placement);
    next.is_staged = true;
    next.insertions = pool->insertions;
    pool_set_map(&next, map);
    return next;
}

void pool_succeed(pool_t *pool, pool_t *staged)
{
    assert(!pool->count);
    *pool = *staged;
    *staged = (pool_t){0};
    pool->is_staged = false;
    FOR_EACH_TILE (tile, pool)
        tile->is_staged = false;
}

tile_t *pool_find_empty_slot(const pool_t *pool)
{
    for (tile_t *slot = pool->slots; slot < pool->slots + pool->capacity; slot++)
        if (!slot->serial)
            return slot;
    return NULL;
}

bool pool_needs(const tile_t *tile)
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

tile_t *pool_find_spare(const pool_t *pool)
{
    tile_t *best = NULL;
    FOR_EACH_TILE (tile, pool)
        if (tile->wished_at < (best ? best->wished_at : pool->updates) && !pool_needs(tile))
            best = tile;
    return best;
}

void pool_insert(pool_t *pool, tile_t *slot, tile_t *parent, const terrain_tile_file_t *file)
{
    assert(!slot->serial);
    *slot = (tile_t){.serial = ++pool->insertions,
                     .wished_at = pool->updates,
                     .place = {file->level, file->x, file->z},
                     .parent = parent,
                     .next_in_level = pool->first_in_level[file->level],
                     .is_staged = pool->is_staged};
    memcpy(slot->bounds, file->patches, sizeof slot->bounds);
    pool->first_in_level[file->level] = slot;
    pool_link_to(pool, slot)->tile = slot;
    pool->count++;
}

void pool_remove(pool_t *pool, tile_t *tile)
{
    *pool_link_to(pool, tile) = (link_t){0};
    tile_t **next = &pool->first_in_level[tile->place.level];
    while (*next != tile)
        next = &(*next)->next_in_level;
    *next = tile->next_in_level;
    tile->serial = 0;
    pool->count--;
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

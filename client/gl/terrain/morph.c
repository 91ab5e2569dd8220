#include "client/gl/terrain/morph.h"

#include <math.h>

static void lean_on_parents(const pool_t *pool, tile_t *tile, place_t patch)
{
    for (unsigned which = 0; which < 4; which++) {
        place_t parent = patch_nearby_parent(patch, which);
        if (pool_has_patch(pool, parent))
            pool_nearest_tile(tile, parent)->leaned_on |= patch_bit(parent);
    }
}

static bool merge_patches(const pool_t *pool, tile_t *tile, float step)
{
    bool moving = false;
    for (unsigned i = 0; i < PATCHES_IN_TILE; i++) {
        float *split = &tile->split[i];
        if (*split > 0 && !((tile->to_split | tile->leaned_on) >> i & 1)) {
            *split = fmaxf(*split - step, 0);
            moving |= *split > 0;
        }
        if (*split > 0)
            lean_on_parents(pool, tile, tile_patch(tile, i));
    }
    tile->leaned_on = 0;
    return moving;
}

static bool may_split(const pool_t *pool, const tile_t *tile, place_t patch)
{
    for (unsigned which = 0; which < 4; which++)
        if (pool_split_at(pool, tile, patch_nearby_parent(patch, which)) < 1)
            return false;
    return tile->children[patch_quadrant(patch)].tile;
}

static bool split_patches(const pool_t *pool, tile_t *tile, float step)
{
    bool moving = false;
    for (unsigned i = 0; i < PATCHES_IN_TILE; i++) {
        float *split = &tile->split[i];
        if (tile->to_split >> i & 1 && *split < 1 && may_split(pool, tile, tile_patch(tile, i))) {
            *split = fminf(*split + step, 1);
            moving |= *split < 1;
        }
    }
    return moving;
}

bool morph_advance(pool_t *pool, float step)
{
    bool moving = false;
    for (uint32_t level = 1; level < pool->levels; level++)
        for (tile_t *tile = pool->first_in_level[level]; tile; tile = tile->next_in_level)
            moving |= merge_patches(pool, tile, step);
    for (uint32_t level = pool->levels; level-- > 1;)
        for (tile_t *tile = pool->first_in_level[level]; tile; tile = tile->next_in_level)
            moving |= split_patches(pool, tile, step);
    return moving;
}

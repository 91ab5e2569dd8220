/* The surface that the quadtree stands for at this moment. Every call needs the root tile. */
#ifndef STREAMD_TERRAIN_GROUND_H
#define STREAMD_TERRAIN_GROUND_H

#include "client/gl/terrain/heights.h"

typedef struct ground {
    const pool_t *pool;
    const heights_t *heights;
} ground_t;

/* A patch that is not split, as an instance to draw. */
streamd_terrain_patch ground_describe(const pool_t *pool, const tile_t *tile, place_t patch);

/* As in terrain.vert: how far a vertex slides toward the even one before it. */
static inline uint8_t ground_morph(const streamd_terrain_patch *patch, uint32_t x, uint32_t z)
{
    return x % PATCH_CELLS == 0   ? patch->edge_morph[x / PATCH_CELLS]
           : z % PATCH_CELLS == 0 ? patch->edge_morph[2 + z / PATCH_CELLS]
                                  : patch->morph;
}

/* The heights of `side` by `side` vertices of a patch from (left, top), in rows of TILE_SAMPLES.
 * `buffer` has room for those. NULL if they cannot be read. */
const uint16_t *ground_read(ground_t ground, const streamd_terrain_patch *patch, uint32_t left,
                            uint32_t top, uint32_t side, uint16_t *buffer);

/* As streamd_terrain_height. */
streamd_status ground_height(ground_t ground, float x, float z, float *y, float normal[3]);

#endif

/* Baked terrain, version 1: a folder that holds one map file and a pyramid of tiles. Each file is
 * exactly one of the structs below, little-endian.
 *
 * Sample i of level L is source sample min(i << L, last), unfiltered, so a point has the same
 * height in every tile and level that holds it. Levels go up until one patch covers the map. A
 * cell is two triangles that share the diagonal from (x, z) to (x + 1, z + 1). Source columns run
 * along +x and rows along +z. */
#ifndef STREAMD_SCHEMA_TERRAIN_H
#define STREAMD_SCHEMA_TERRAIN_H

#include <assert.h>
#include <stdbool.h>
#include <stdint.h>

#define TERRAIN_VERSION 1
#define TERRAIN_MAP_MAGIC "SDTERMAP"
#define TERRAIN_TILE_MAGIC "SDTERTIL"
#define TERRAIN_MAP_NAME "terrain.map"
#define TERRAIN_TILE_NAME "%u/%u/%u.tile" /* level, z, x */

/* A patch is the unit of drawing, and a tile the unit of streaming. */
#define PATCH_CELLS 16U
#define TILE_PATCHES 8U
#define TILE_CELLS (PATCH_CELLS * TILE_PATCHES)

/* Beyond its shared border a tile has one more ring of samples, for normals. */
#define TILE_APRON 1U
#define TILE_SAMPLES (TILE_CELLS + 1 + 2 * TILE_APRON)

#define TERRAIN_MAX_LEVELS 17U
#define TERRAIN_MAX_SIDE ((PATCH_CELLS << (TERRAIN_MAX_LEVELS - 1)) + 1)

typedef struct terrain_stamp {
    char magic[8];
    uint32_t version;
    uint32_t bytes; /* of the whole file */
    uint64_t bake;  /* a hash of all samples: files with different ones do not fit together */
} terrain_stamp_t;

typedef struct terrain_map_file {
    terrain_stamp_t stamp;
    uint32_t samples[2]; /* along x and z: 2 to TERRAIN_MAX_SIDE */
    float cell_size[2];
    float height_base; /* y = height_base + height_step * sample */
    float height_step;
} terrain_map_file_t;

/* Over all source samples that a patch covers. */
typedef struct patch_bounds {
    uint16_t min;
    uint16_t max;
    uint16_t error; /* the furthest that any lies from the patch's triangles, rounded up */
} patch_bounds_t;

typedef struct terrain_tile_file {
    terrain_stamp_t stamp;
    uint16_t level;
    uint16_t x;
    uint16_t z;
    patch_bounds_t patches[TILE_PATCHES][TILE_PATCHES]; /* [z][x]; zero beyond the map */
    uint16_t heights[TILE_SAMPLES][TILE_SAMPLES];       /* [z][x] */
} terrain_tile_file_t;

static_assert(sizeof(terrain_map_file_t) == 48, "the map file has no padding");
static_assert(sizeof(terrain_tile_file_t) == 34736, "a tile file has no padding");
static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the structs are the files");

/* Scales are kept small enough that squared distances stay finite. */
static inline bool terrain_scale_is_valid(const terrain_map_file_t *map)
{
    const float scales[] = {map->cell_size[0], map->cell_size[1], map->height_step};
    for (int i = 0; i < 3; i++)
        if (!(scales[i] >= 1e-20F && scales[i] <= 1e9F))
            return false;
    return map->height_base >= -1e15F && map->height_base <= 1e15F;
}

/* How many pieces of `cells` cells it takes to cover a side of the map at a level. */
static inline uint32_t terrain_pieces(uint32_t samples, uint32_t cells, unsigned level)
{
    return (samples - 2) / (cells << level) + 1;
}

static inline unsigned terrain_levels(const uint32_t samples[2])
{
    unsigned top = 0;
    while (terrain_pieces(samples[0], PATCH_CELLS, top) > 1 ||
           terrain_pieces(samples[1], PATCH_CELLS, top) > 1)
        top++;
    return top + 1;
}

/* The source sample that stands for sample `index` of a level. */
static inline uint32_t terrain_source_index(uint32_t samples, int64_t index, unsigned level)
{
    int64_t source = index < 0 ? 0 : index << level;
    return source < samples ? (uint32_t)source : samples - 1;
}

#endif

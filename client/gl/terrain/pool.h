/* The resident tiles, which are also the quadtree: each of a tile's 8x8 patches is a node.
 *
 * A patch is drawn, or else split by some amount up to 1, in which case its four children are
 * drawn, morphed toward it by the rest. These always hold, and are why there are no cracks:
 *
 *   - A resident tile's parent is resident.
 *   - A patch is split at all only if its children's tile is resident, and the parents of itself
 *     and of its eight neighbours are split fully. So neighbours differ by one level at most, and
 *     along such a border the coarser side does not morph. */
#ifndef STREAMD_TERRAIN_POOL_H
#define STREAMD_TERRAIN_POOL_H

#include "client/gl/terrain/parse.h"

#include <stdatomic.h>
#include <streamd/terrain.h>

#define PATCHES_IN_TILE (TILE_PATCHES * TILE_PATCHES)

typedef enum wish {
    WISH_NONE,
    WISH_SOON,
    WISH_NOW
} wish_t;

/* Where a tile hangs, whether it is resident or not. */
typedef struct link {
    struct tile *tile;
    wish_t wish;   /* of the last update */
    float urgency; /* the stand-in's error, as a multiple of what is allowed */

    streamd_handle handle;
    bool reported;          /* as a real use, since it was last not wanted */
    streamd_status failure; /* of the last try */
    double retry_at;
} link_t;

typedef struct tile {
    uint64_t serial; /* zero for an empty slot */
    uint64_t wished_at;
    uint32_t idle_updates; /* for which it has not been wished for, even soon */
    place_t place;
    struct tile *parent;
    struct tile *next_in_level;
    link_t children[4];
    uint64_t to_split;  /* a bit for each patch */
    uint64_t leaned_on; /* patches that must stay split fully, for a finer one's sake */
    float split[PATCHES_IN_TILE];
    patch_bounds_t bounds[TILE_PATCHES][TILE_PATCHES];
    bool is_staged; /* it belongs to a new bake that is not drawn yet */

    /* Its heights are behind one of these; see heights.h. */
    streamd_handle handle;
    _Atomic(uint16_t *) copy;
} tile_t;

typedef struct pool {
    terrain_map_file_t map;
    float placement[3]; /* the game's origin */
    float origin[3];    /* with the map's base height */
    bool is_staged;
    uint32_t levels; /* zero until the map is known */
    link_t root;
    tile_t *first_in_level[TERRAIN_MAX_LEVELS];

    tile_t *slots; /* which a staged pool shares with the one that is drawn */
    uint32_t capacity;
    uint32_t count;
    uint64_t insertions;
    uint64_t updates;
} pool_t;

/* Children come before their parents. The loop may not remove its tile. */
#define FOR_EACH_TILE(tile, pool)                                                                  \
    for (uint32_t level_ = 0; level_ < (pool)->levels; level_++)                                   \
        for (tile_t * (tile) = (pool)->first_in_level[level_]; (tile);                             \
             (tile) = (tile)->next_in_level)

/* `slots` are zeroed, and stay the caller's. */
pool_t pool_make(tile_t *slots, uint32_t capacity, const float origin[3]);
void pool_set_map(pool_t *pool, const terrain_map_file_t *map);

/* An empty staged pool for another map, in the same slots. */
pool_t pool_successor(const pool_t *pool, const terrain_map_file_t *map);

/* Moves a staged pool into the place of an empty one. */
void pool_succeed(pool_t *pool, pool_t *staged);

/* NULL if there is none. */
tile_t *pool_find_empty_slot(const pool_t *pool);

/* Whether the tile is the root, has children, or is being drawn. */
bool pool_needs(const tile_t *tile);

/* The tile that has been unwanted longest and is not needed. NULL if there is none. */
tile_t *pool_find_spare(const pool_t *pool);

/* Fills an empty slot, but for the heights. `parent` is NULL for the root. */
void pool_insert(pool_t *pool, tile_t *slot, tile_t *parent, const terrain_tile_file_t *file);

/* The tile must have no children. */
void pool_remove(pool_t *pool, tile_t *tile);

/* The resident tile that holds a patch, or else its nearest resident ancestor. The search starts
 * from `near`, any tile of that level or a finer one. */
tile_t *pool_nearest_tile(const tile_t *near, place_t patch);

/* How far a patch is split: 0 if it is not resident, and 1 beyond the map, where nothing needs to
 * match. */
float pool_split_at(const pool_t *pool, const tile_t *near, place_t patch);

/* From the parent's bounds, so the tile itself need not be resident. */
streamd_box pool_child_box(const pool_t *pool, const tile_t *parent, unsigned quadrant);

static inline bool pool_has_patch(const pool_t *pool, place_t patch)
{
    if (patch.level >= pool->levels)
        return false;
    uint64_t cells = (uint64_t)PATCH_CELLS << patch.level;
    return patch.x * cells < pool->map.samples[0] - 1 && patch.z * cells < pool->map.samples[1] - 1;
}

static inline place_t pool_top(const pool_t *pool)
{
    return (place_t){.level = pool->levels - 1};
}

/* Quadrants, like corners, count -x-z, +x-z, -x+z, +x+z. */
static inline place_t place_child(place_t place, unsigned quadrant)
{
    return (place_t){place.level - 1, 2 * place.x + quadrant % 2, 2 * place.z + quadrant / 2};
}

static inline unsigned place_quadrant(place_t place)
{
    return place.x % 2 + place.z % 2 * 2;
}

static inline link_t *pool_link_to(pool_t *pool, const tile_t *tile)
{
    return tile->parent ? &tile->parent->children[place_quadrant(tile->place)] : &pool->root;
}

/* A patch and its eight neighbours have four parents between them: its own (0), and those beside
 * that along x (1), z (2) and both (3). Before the map's start the coordinates wrap, to beyond its
 * end. */
static inline place_t patch_nearby_parent(place_t patch, unsigned which)
{
    return (place_t){patch.level + 1, patch.x / 2 + which % 2 * (patch.x % 2 * 2 - 1),
                     patch.z / 2 + which / 2 * (patch.z % 2 * 2 - 1)};
}

static inline unsigned patch_index(place_t patch)
{
    return patch.z % TILE_PATCHES * TILE_PATCHES + patch.x % TILE_PATCHES;
}

static inline uint64_t patch_bit(place_t patch)
{
    return (uint64_t)1 << patch_index(patch);
}

static inline place_t tile_patch(const tile_t *tile, unsigned index)
{
    return (place_t){tile->place.level, tile->place.x * TILE_PATCHES + index % TILE_PATCHES,
                     tile->place.z * TILE_PATCHES + index / TILE_PATCHES};
}

static inline const patch_bounds_t *patch_bounds(const tile_t *tile, place_t patch)
{
    return &tile->bounds[patch.z % TILE_PATCHES][patch.x % TILE_PATCHES];
}

/* In the world: a square of cells from the sample `first`, cut to the map, between two heights. */
static inline streamd_box pool_box(const pool_t *pool, place_t first, uint32_t cells, uint16_t low,
                                   uint16_t high)
{
    const terrain_map_file_t *map = &pool->map;
    streamd_box box;
#pragma GCC unroll 2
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

static inline streamd_box pool_patch_box(const pool_t *pool, const tile_t *tile, place_t patch)
{
    const patch_bounds_t *bounds = patch_bounds(tile, patch);
    place_t first = {patch.level, patch.x * PATCH_CELLS, patch.z * PATCH_CELLS};
    return pool_box(pool, first, PATCH_CELLS, bounds->min, bounds->max);
}

/* Which of a tile's children holds the children of one of its patches. */
static inline unsigned patch_quadrant(place_t patch)
{
    return place_quadrant((place_t){0, 2 * patch.x / TILE_PATCHES, 2 * patch.z / TILE_PATCHES});
}

#endif

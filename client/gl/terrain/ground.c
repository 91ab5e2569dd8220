#include "client/gl/terrain/ground.h"

#include <math.h>

static_assert(STREAMD_TERRAIN_PATCH_CELLS == PATCH_CELLS, "the header matches the format");
static_assert(STREAMD_TERRAIN_TILE_SAMPLES == TILE_SAMPLES, "the header matches the format");

/* In source cells and height steps. */
typedef struct point {
    double x, y, z;
} point_t;

/* What patches share morphs as far as the one among them that morphs most, so they agree on it. */
streamd_terrain_patch ground_describe(const pool_t *pool, const tile_t *tile, place_t patch)
{
    uint8_t parents[4];
    for (unsigned which = 0; which < 4; which++)
        parents[which] =
            (uint8_t)((1 - pool_split_at(pool, tile, patch_nearby_parent(patch, which))) *
                          STREAMD_TERRAIN_FULL_MORPH +
                      0.5F);
    streamd_terrain_patch result = {
        .x = (uint16_t)patch.x,
        .z = (uint16_t)patch.z,
        .slot = (uint16_t)(tile - pool->slots),
        .parent_slot = (uint16_t)((tile->parent ? tile->parent : tile) - pool->slots),
        .morph = parents[0],
        .level = (uint8_t)patch.level};

    for (unsigned i = 0; i < 4; i++) {
        /* The axes along which edge i, and corner i, lie on the parent's border. */
        unsigned edge = i < 2 ? i == patch.x % 2 : 2 * (i % 2 == patch.z % 2);
        unsigned corner = ~(i ^ place_quadrant(patch)) & 3;
        result.edge_morph[i] = parents[edge] > parents[0] ? parents[edge] : parents[0];
        for (unsigned which = 0; which < 4; which++)
            if (!(which & ~corner) && parents[which] > result.corner_morph[i])
                result.corner_morph[i] = parents[which];
    }
    return result;
}

const uint16_t *ground_read(ground_t ground, const streamd_terrain_patch *patch, uint32_t left,
                            uint32_t top, uint32_t side, uint16_t *buffer)
{
    size_t row = patch->z % TILE_PATCHES * PATCH_CELLS + top + TILE_APRON;
    size_t column = patch->x % TILE_PATCHES * PATCH_CELLS + left + TILE_APRON;
    return heights_read(ground.heights, &ground.pool->slots[patch->slot],
                        row * TILE_SAMPLES + column, (side - 1) * TILE_SAMPLES + side, buffer);
}

/* The two by two cells of a patch that make one cell of its parent. */
typedef struct block {
    streamd_terrain_patch patch;
    uint32_t left, top;
    const uint16_t *heights;
} block_t;

static point_t grid_point(const pool_t *pool, const block_t *block, uint32_t x, uint32_t z)
{
    const streamd_terrain_patch *patch = &block->patch;
    const uint32_t *samples = pool->map.samples;
    return (point_t){
        terrain_source_index(samples[0], patch->x * PATCH_CELLS + block->left + x, patch->level),
        block->heights[z * TILE_SAMPLES + x],
        terrain_source_index(samples[1], patch->z * PATCH_CELLS + block->top + z, patch->level)};
}

static point_t vertex(const pool_t *pool, const block_t *block, uint32_t x, uint32_t z)
{
    double share = (double)ground_morph(&block->patch, block->left + x, block->top + z) /
                   STREAMD_TERRAIN_FULL_MORPH;
    point_t own = grid_point(pool, block, x, z), even = grid_point(pool, block, x & ~1U, z & ~1U);
    return (point_t){own.x + (even.x - own.x) * share, own.y + (even.y - own.y) * share,
                     own.z + (even.z - own.z) * share};
}

typedef struct hit {
    double inside; /* the least barycentric weight: negative outside the triangle */
    double y;
    double slope[2];
} hit_t;

static void try_triangle(point_t a, point_t b, point_t c, point_t at, hit_t *best)
{
    b = (point_t){b.x - a.x, b.y - a.y, b.z - a.z};
    c = (point_t){c.x - a.x, c.y - a.y, c.z - a.z};
    double area = b.x * c.z - b.z * c.x;
    if (area == 0)
        return;
    double u = ((at.x - a.x) * c.z - (at.z - a.z) * c.x) / area;
    double v = ((at.z - a.z) * b.x - (at.x - a.x) * b.z) / area;
    double inside = u < v ? u : v;
    inside = inside < 1 - u - v ? inside : 1 - u - v;
    if (inside > best->inside)
        *best = (hit_t){inside,
                        a.y + u * b.y + v * c.y,
                        {(b.y * c.z - c.y * b.z) / area, (c.y * b.x - b.y * c.x) / area}};
}

/* Vertices slide only within their parent's cell, so one of its eight triangles has the point. */
static hit_t hit_block(const pool_t *pool, const block_t *block, point_t at)
{
    point_t points[3][3];
    for (uint32_t z = 0; z < 3; z++)
        for (uint32_t x = 0; x < 3; x++)
            points[z][x] = vertex(pool, block, x, z);
    hit_t hit = {.inside = -INFINITY};
    for (uint32_t z = 0; z < 2; z++)
        for (uint32_t x = 0; x < 2; x++) {
            try_triangle(points[z][x], points[z][x + 1], points[z + 1][x + 1], at, &hit);
            try_triangle(points[z][x], points[z + 1][x], points[z + 1][x + 1], at, &hit);
        }
    return hit;
}

streamd_status ground_height(ground_t ground, float x, float z, float *y, float normal[3])
{
    const pool_t *pool = ground.pool;
    const terrain_map_file_t *map = &pool->map;
    const tile_t *tile = pool->root.tile;
    place_t place = pool_top(pool);
    streamd_box box = pool_patch_box(pool, tile, place);
    if (!(x >= box.min[0] && x <= box.max[0] && z >= box.min[2] && z <= box.max[2]))
        return STREAMD_ERROR_NOT_FOUND;

    point_t at = {.x = ((double)x - pool->origin[0]) / map->cell_size[0],
                  .z = ((double)z - pool->origin[2]) / map->cell_size[1]};
    uint32_t cell_x = (uint32_t)fmin(at.x, map->samples[0] - 2);
    uint32_t cell_z = (uint32_t)fmin(at.z, map->samples[1] - 2);
    while (tile->split[patch_index(place)] > 0) {
        tile = tile->children[patch_quadrant(place)].tile;
        place.level--;
        place.x = cell_x / PATCH_CELLS >> place.level;
        place.z = cell_z / PATCH_CELLS >> place.level;
    }

    uint16_t buffer[2 * TILE_SAMPLES + 3];
    block_t block = {.patch = ground_describe(pool, tile, place),
                     .left = (cell_x >> place.level) % PATCH_CELLS & ~1U,
                     .top = (cell_z >> place.level) % PATCH_CELLS & ~1U};
    block.heights = ground_read(ground, &block.patch, block.left, block.top, 3, buffer);
    if (!block.heights)
        return STREAMD_PENDING;
    hit_t hit = hit_block(pool, &block, at);
    *y = (float)(pool->origin[1] + map->height_step * hit.y);
    if (normal) {
        double along_x = hit.slope[0] * map->height_step / map->cell_size[0];
        double along_z = hit.slope[1] * map->height_step / map->cell_size[1];
        double length = sqrt(along_x * along_x + 1 + along_z * along_z);
        normal[0] = (float)(-along_x / length);
        normal[1] = (float)(1 / length);
        normal[2] = (float)(-along_z / length);
    }
    return STREAMD_OK;
}

#include "client/gl/terrain/ground.h"

#include "client/gl/common/frustum.h"
#include "client/gl/terrain/horizon.h"

#include <math.h>

static_assert(STREAMD_TERRAIN_PATCH_CELLS == PATCH_CELLS, "the header matches the format");
static_assert(STREAMD_TERRAIN_TILE_SAMPLES == TILE_SAMPLES, "the header matches the format");

/* A patch hides others, and is hidden, in squares of this many cells. It is even, so that vertices
 * slide only within a square. */
#define SQUARE_CELLS 4U
#define SQUARES_ALONG (PATCH_CELLS / SQUARE_CELLS)

/* In source cells and height steps. */
typedef struct point {
    double x, y, z;
} point_t;

typedef struct selector {
    const pool_t *pool;
    frustum_t frustum;
    const float *eye;
    horizon_t *horizon; /* NULL to keep hidden ground */
    streamd_terrain_patch *next;
} selector_t;

/* What patches share morphs as far as the one among them that morphs most, so they agree on it. */
static streamd_terrain_patch describe(const pool_t *pool, const tile_t *tile, place_t patch)
{
    uint8_t elders[4];
    for (unsigned which = 0; which < 4; which++)
        elders[which] = (uint8_t)((1 - pool_split_at(pool, tile, patch_elder(patch, which))) *
                                      STREAMD_TERRAIN_FULL_MORPH +
                                  0.5F);
    streamd_terrain_patch result = {
        .x = (uint16_t)patch.x,
        .z = (uint16_t)patch.z,
        .slot = (uint16_t)(tile - pool->slots),
        .parent_slot = (uint16_t)((tile->parent ? tile->parent : tile) - pool->slots),
        .morph = elders[0],
        .level = (uint8_t)patch.level};

    for (unsigned i = 0; i < 4; i++) {
        /* The axes along which edge i, and corner i, lie on the parent's border. */
        unsigned edge = i < 2 ? i == patch.x % 2 : 2 * (i % 2 == patch.z % 2);
        unsigned corner = ~(i ^ place_quadrant(patch)) & 3;
        result.edge_morph[i] = elders[edge] > elders[0] ? elders[edge] : elders[0];
        for (unsigned which = 0; which < 4; which++)
            if (!(which & ~corner) && elders[which] > result.corner_morph[i])
                result.corner_morph[i] = elders[which];
    }
    return result;
}

static streamd_box square_box(const pool_t *pool, const tile_t *tile, place_t patch, unsigned index)
{
    place_t first = {patch.level, patch.x * PATCH_CELLS + index % SQUARES_ALONG * SQUARE_CELLS,
                     patch.z * PATCH_CELLS + index / SQUARES_ALONG * SQUARE_CELLS};
    uint32_t left = first.x % TILE_CELLS + TILE_APRON, top = first.z % TILE_CELLS + TILE_APRON;
    uint16_t lowest = UINT16_MAX, highest = 0;
    for (uint32_t z = top; z <= top + SQUARE_CELLS; z++)
        for (uint32_t x = left; x <= left + SQUARE_CELLS; x++) {
            uint16_t height = tile->file->heights[z][x];
            lowest = height < lowest ? height : lowest;
            highest = height > highest ? height : highest;
        }
    return pool_box(pool, first, SQUARE_CELLS, lowest, highest);
}

/* Whether any square of a patch may show. If so, the patch raises the horizon. */
static bool clears_horizon(const selector_t *selector, const tile_t *tile, place_t patch)
{
    streamd_box squares[SQUARES_ALONG * SQUARES_ALONG];
    bool shows = false;
    for (unsigned i = 0; i < SQUARES_ALONG * SQUARES_ALONG; i++) {
        const streamd_box *box = &squares[i];
        squares[i] = square_box(selector->pool, tile, patch, i);
        shows = shows || (frustum_sees_box(&selector->frustum, box->min, box->max) &&
                          !horizon_hides(selector->horizon, box));
    }
    for (unsigned i = 0; shows && i < SQUARES_ALONG * SQUARES_ALONG; i++)
        horizon_raise(selector->horizon, &squares[i]);
    return shows;
}

static void select_under(selector_t *selector, const tile_t *tile, place_t patch)
{
    const pool_t *pool = selector->pool;
    if (!pool_has_patch(pool, patch))
        return;
    streamd_box box = pool_patch_box(pool, tile, patch);
    if (!frustum_sees_box(&selector->frustum, box.min, box.max) ||
        (selector->horizon && horizon_hides(selector->horizon, &box)))
        return;
    if (tile->split[patch_index(patch)] == 0) {
        if (!selector->horizon || clears_horizon(selector, tile, patch))
            *selector->next++ = describe(pool, tile, patch);
        return;
    }
    float half = (float)(PATCH_CELLS << patch.level) / 2;
    unsigned nearest = (selector->eye[0] > box.min[0] + half * pool->map.cell_size[0] ? 1U : 0U) |
                       (selector->eye[2] > box.min[2] + half * pool->map.cell_size[1] ? 2U : 0U);
    for (unsigned i = 0; i < 4; i++)
        select_under(selector, tile->children[patch_quadrant(patch)].tile,
                     place_child(patch, i ^ nearest));
}

size_t ground_select(const pool_t *pool, const float view_projection[16], const float eye[3],
                     bool drop_hidden, streamd_terrain_patch *patches)
{
    selector_t selector = {.pool = pool, .eye = eye, .next = patches};
    if (view_projection)
        selector.frustum = frustum_from_matrix(view_projection);

    /* From beside or under the ground one sees through its back. */
    horizon_t horizon;
    float under_eye;
    if (drop_hidden && ground_height(pool, eye[0], eye[2], &under_eye, NULL) &&
        under_eye < eye[1]) {
        horizon_clear(&horizon, eye);
        selector.horizon = &horizon;
    }
    select_under(&selector, pool->root.tile, pool_top(pool));
    return (size_t)(selector.next - patches);
}

static point_t grid_point(const pool_t *pool, const streamd_terrain_patch *patch, uint32_t x,
                          uint32_t z)
{
    const terrain_tile_file_t *file = pool->slots[patch->slot].file;
    return (point_t){
        terrain_source_index(pool->map.samples[0], patch->x * PATCH_CELLS + x, patch->level),
        file->heights[patch->z % TILE_PATCHES * PATCH_CELLS + z + TILE_APRON]
                     [patch->x % TILE_PATCHES * PATCH_CELLS + x + TILE_APRON],
        terrain_source_index(pool->map.samples[1], patch->z * PATCH_CELLS + z, patch->level)};
}

/* As in terrain.vert: an odd vertex slides toward the even one before it. */
static point_t vertex(const pool_t *pool, const streamd_terrain_patch *patch, uint32_t x,
                      uint32_t z)
{
    uint8_t morph = x % PATCH_CELLS == 0   ? patch->edge_morph[x / PATCH_CELLS]
                    : z % PATCH_CELLS == 0 ? patch->edge_morph[2 + z / PATCH_CELLS]
                                           : patch->morph;
    double share = (double)morph / STREAMD_TERRAIN_FULL_MORPH;
    point_t own = grid_point(pool, patch, x, z), even = grid_point(pool, patch, x & ~1U, z & ~1U);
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
static hit_t hit_block(const pool_t *pool, const streamd_terrain_patch *patch, uint32_t left,
                       uint32_t top, point_t at)
{
    point_t block[3][3];
    for (uint32_t z = 0; z < 3; z++)
        for (uint32_t x = 0; x < 3; x++)
            block[z][x] = vertex(pool, patch, left + x, top + z);
    hit_t hit = {.inside = -INFINITY};
    for (uint32_t z = 0; z < 2; z++)
        for (uint32_t x = 0; x < 2; x++) {
            try_triangle(block[z][x], block[z][x + 1], block[z + 1][x + 1], at, &hit);
            try_triangle(block[z][x], block[z + 1][x], block[z + 1][x + 1], at, &hit);
        }
    return hit;
}

bool ground_height(const pool_t *pool, float x, float z, float *y, float normal[3])
{
    const terrain_map_file_t *map = &pool->map;
    const tile_t *tile = pool->root.tile;
    place_t place = pool_top(pool);
    streamd_box box = pool_patch_box(pool, tile, place);
    if (!(x >= box.min[0] && x <= box.max[0] && z >= box.min[2] && z <= box.max[2]))
        return false;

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

    streamd_terrain_patch patch = describe(pool, tile, place);
    hit_t hit = hit_block(pool, &patch, (cell_x >> place.level) % PATCH_CELLS & ~1U,
                          (cell_z >> place.level) % PATCH_CELLS & ~1U, at);
    *y = (float)(pool->origin[1] + map->height_step * hit.y);
    if (normal) {
        double along_x = hit.slope[0] * map->height_step / map->cell_size[0];
        double along_z = hit.slope[1] * map->height_step / map->cell_size[1];
        double length = sqrt(along_x * along_x + 1 + along_z * along_z);
        normal[0] = (float)(-along_x / length);
        normal[1] = (float)(1 / length);
        normal[2] = (float)(-along_z / length);
    }
    return true;
}

#include "client/gl/terrain/select.h"

#include "client/gl/common/frustum.h"
#include "client/gl/terrain/horizon.h"

/* It is even, so that vertices slide only within a square. */
#define SQUARE_CELLS ((unsigned)STREAMD_TERRAIN_SQUARE_CELLS)
#define SQUARES_ALONG (PATCH_CELLS / SQUARE_CELLS)
#define PATCH_SIDE (PATCH_CELLS + 1)
#define ALL_HIDDEN UINT16_MAX

static_assert(SQUARES_ALONG * SQUARES_ALONG == 16, "a patch has a bit for each square");

typedef struct selector {
    ground_t ground;
    frustum_t frustum;
    const float *eye;
    horizon_t *horizon; /* NULL to keep hidden ground */
    streamd_terrain_patch *next;
} selector_t;

/* A patch as it is drawn. */
typedef struct grid {
    place_t place;
    const uint16_t *heights; /* in rows of TILE_SAMPLES */
    sight_t sights[PATCH_SIDE][PATCH_SIDE];
} grid_t;

static void project_vertices(const selector_t *selector, const streamd_terrain_patch *patch,
                             grid_t *grid)
{
    const pool_t *pool = selector->ground.pool;
    const terrain_map_file_t *map = &pool->map;
    float xs[PATCH_SIDE], zs[PATCH_SIDE], base = pool->origin[1] - selector->eye[1];
    for (uint32_t i = 0; i < PATCH_SIDE; i++) {
        uint32_t x =
            terrain_source_index(map->samples[0], patch->x * PATCH_CELLS + i, patch->level);
        uint32_t z =
            terrain_source_index(map->samples[1], patch->z * PATCH_CELLS + i, patch->level);
        xs[i] = pool->origin[0] + map->cell_size[0] * (float)x - selector->eye[0];
        zs[i] = pool->origin[2] + map->cell_size[1] * (float)z - selector->eye[2];
    }
    for (uint32_t z = 0; z < PATCH_SIDE; z++)
        for (uint32_t x = 0; x < PATCH_SIDE; x++) {
            float at[3] = {xs[x], grid->heights[z * TILE_SAMPLES + x], zs[z]};
            float share = (float)ground_morph(patch, x, z) / STREAMD_TERRAIN_FULL_MORPH;
            if (share > 0) {
                at[0] += (xs[x & ~1U] - at[0]) * share;
                at[1] +=
                    ((float)grid->heights[(z & ~1U) * TILE_SAMPLES + (x & ~1U)] - at[1]) * share;
                at[2] += (zs[z & ~1U] - at[2]) * share;
            }
            grid->sights[z][x] =
                horizon_sight(selector->horizon, at[0], base + map->height_step * at[1], at[2]);
        }
}

static streamd_box square_box(const pool_t *pool, const grid_t *grid, uint32_t left, uint32_t top)
{
    uint16_t lowest = UINT16_MAX, highest = 0;
    for (uint32_t z = top; z <= top + SQUARE_CELLS; z++)
        for (uint32_t x = left; x <= left + SQUARE_CELLS; x++) {
            uint16_t height = grid->heights[z * TILE_SAMPLES + x];
            lowest = height < lowest ? height : lowest;
            highest = height > highest ? height : highest;
        }
    place_t first = {grid->place.level, grid->place.x * PATCH_CELLS + left,
                     grid->place.z * PATCH_CELLS + top};
    return pool_box(pool, first, SQUARE_CELLS, lowest, highest);
}

static bool square_shows(const selector_t *selector, const grid_t *grid, uint32_t left,
                         uint32_t top)
{
    streamd_box box = square_box(selector->ground.pool, grid, left, top);
    if (box.min[0] == box.max[0] || box.min[2] == box.max[2] ||
        !frustum_sees_box(&selector->frustum, box.min, box.max) ||
        horizon_hides_box(selector->horizon, &box))
        return false;
    for (uint32_t z = top; z < top + SQUARE_CELLS; z++)
        for (uint32_t x = left; x < left + SQUARE_CELLS; x++)
            if (!horizon_hides_cell(selector->horizon, grid->sights[z][x], grid->sights[z][x + 1],
                                    grid->sights[z + 1][x], grid->sights[z + 1][x + 1]))
                return true;
    return false;
}

/* Goes through the patch in bands of squares that lie across the line of sight, from near to far.
 * Each band is tested, and then raises the horizon for the next. */
static uint16_t hidden_squares(const selector_t *selector, const grid_t *grid,
                               const streamd_box *box)
{
    const float *eye = selector->eye;
    float gap_x = fmaxf(box->min[0] - eye[0], eye[0] - box->max[0]);
    float gap_z = fmaxf(box->min[2] - eye[2], eye[2] - box->max[2]);
    bool along_x = gap_x > gap_z;
    bool backward = along_x ? eye[0] > box->min[0] : eye[2] > box->min[2];
    bool is_under_eye = gap_x <= 0 && gap_z <= 0; /* then the bands have no such order */
    unsigned hidden = 0;
    for (uint32_t step = 0; step < SQUARES_ALONG; step++) {
        uint32_t band = backward ? SQUARES_ALONG - 1 - step : step;
        uint32_t first = SQUARES_ALONG, end = 0; /* the squares that show */
        for (uint32_t i = 0; i < SQUARES_ALONG; i++) {
            uint32_t x = along_x ? band : i, z = along_x ? i : band;
            bool shows = square_shows(selector, grid, x * SQUARE_CELLS, z * SQUARE_CELLS);
            hidden |= (unsigned)!shows << (z * SQUARES_ALONG + x);
            first = shows && i < first ? i : first;
            end = shows ? i + 1 : end;
        }
        for (uint32_t i = 0; first < end && !is_under_eye && i < SQUARE_CELLS; i++) {
            uint32_t line = band * SQUARE_CELLS + i + !backward, start = first * SQUARE_CELLS;
            horizon_raise(selector->horizon,
                          along_x ? &grid->sights[start][line] : &grid->sights[line][start],
                          (end - first) * SQUARE_CELLS + 1, along_x ? PATCH_SIDE : 1);
        }
    }
    return (uint16_t)hidden;
}

static void select_patch(selector_t *selector, const tile_t *tile, place_t place,
                         const streamd_box *box)
{
    streamd_terrain_patch patch = ground_describe(selector->ground.pool, tile, place);
    uint16_t buffer[PATCH_CELLS * TILE_SAMPLES + PATCH_SIDE];
    grid_t grid;
    grid.place = place;
    grid.heights =
        selector->horizon ? ground_read(selector->ground, &patch, 0, 0, PATCH_SIDE, buffer) : NULL;
    if (grid.heights) {
        project_vertices(selector, &patch, &grid);
        patch.hidden_squares = hidden_squares(selector, &grid, box);
    }
    if (patch.hidden_squares != ALL_HIDDEN)
        *selector->next++ = patch;
}

static void select_under(selector_t *selector, const tile_t *tile, place_t patch)
{
    const pool_t *pool = selector->ground.pool;
    if (!pool_has_patch(pool, patch))
        return;
    streamd_box box = pool_patch_box(pool, tile, patch);
    if (!frustum_sees_box(&selector->frustum, box.min, box.max) ||
        (selector->horizon && horizon_hides_box(selector->horizon, &box)))
        return;
    if (tile->split[patch_index(patch)] == 0) {
        select_patch(selector, tile, patch, &box);
        return;
    }
    float half = (float)(PATCH_CELLS << patch.level) / 2;
    unsigned nearest = (selector->eye[0] > box.min[0] + half * pool->map.cell_size[0] ? 1U : 0U) |
                       (selector->eye[2] > box.min[2] + half * pool->map.cell_size[1] ? 2U : 0U);
    for (unsigned i = 0; i < 4; i++)
        select_under(selector, tile->children[patch_quadrant(patch)].tile,
                     place_child(patch, i ^ nearest));
}

size_t select_patches(ground_t ground, const float view_projection[16], const float eye[3],
                      bool drop_hidden, streamd_terrain_patch *patches)
{
    selector_t selector = {.ground = ground, .eye = eye, .next = patches};
    if (view_projection)
        selector.frustum = frustum_from_matrix(view_projection);

    /* From beside or under the ground one sees through its back. */
    horizon_t horizon;
    float under_eye;
    if (drop_hidden && ground_height(ground, eye[0], eye[2], &under_eye, NULL) == STREAMD_OK &&
        under_eye < eye[1] && horizon_clear(&horizon, eye, view_projection))
        selector.horizon = &horizon;
    select_under(&selector, ground.pool->root.tile, pool_top(ground.pool));
    return (size_t)(selector.next - patches);
}

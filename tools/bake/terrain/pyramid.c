#include "tools/bake/terrain/pyramid.h"

#include "base/memory.h"
#include "tools/bake/output.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* One row of tiles in the making. */
typedef struct band {
    const spool_t *samples;
    unsigned level;
    uint32_t z;
    uint32_t count;
    terrain_tile_file_t *tiles;
    uint16_t *row;
} band_t;

terrain_stamp_t pyramid_stamp(const char *magic, size_t bytes, uint64_t bake)
{
    terrain_stamp_t stamp = {.version = TERRAIN_VERSION, .bytes = (uint32_t)bytes, .bake = bake};
    memcpy(stamp.magic, magic, sizeof stamp.magic);
    return stamp;
}

uint64_t pyramid_tile_count(const terrain_map_file_t *map)
{
    uint64_t count = 0;
    for (unsigned level = 0; level < terrain_levels(map->samples); level++)
        count += (uint64_t)terrain_pieces(map->samples[0], TILE_CELLS, level) *
                 terrain_pieces(map->samples[1], TILE_CELLS, level);
    return count;
}

static uint32_t source_x(const band_t *band, const terrain_tile_file_t *tile, int64_t x)
{
    return terrain_source_index(band->samples->width, tile->x * TILE_CELLS + x, band->level);
}

static uint32_t source_z(const band_t *band, int64_t z)
{
    return terrain_source_index(band->samples->height, band->z * TILE_CELLS + z, band->level);
}

static bool gather_heights(band_t *band, failure_t *failure)
{
    for (int64_t z = 0; z < TILE_SAMPLES; z++) {
        if (!spool_read(band->samples, source_z(band, z - TILE_APRON), band->row, failure))
            return false;
        for (terrain_tile_file_t *tile = band->tiles; tile < band->tiles + band->count; tile++)
            for (int64_t x = 0; x < TILE_SAMPLES; x++)
                tile->heights[z][x] = band->row[source_x(band, tile, x - TILE_APRON)];
    }
    return true;
}

/* Compares the source row, which runs `down` of the way through the cells of row `cell_z`, with
 * one patch's triangles. */
static void measure_patch(const band_t *band, terrain_tile_file_t *tile, uint32_t patch_x,
                          uint32_t cell_z, float down)
{
    const uint16_t *upper = &tile->heights[cell_z + TILE_APRON][TILE_APRON];
    const uint16_t *lower = &tile->heights[cell_z + TILE_APRON + 1][TILE_APRON];
    patch_bounds_t *bounds = &tile->patches[cell_z / PATCH_CELLS][patch_x];
    uint16_t min = bounds->min, max = bounds->max;
    float error = bounds->error;

    for (uint32_t cell = patch_x * PATCH_CELLS; cell < (patch_x + 1) * PATCH_CELLS; cell++) {
        uint32_t left = source_x(band, tile, cell), right = source_x(band, tile, cell + 1);
        if (left == right)
            break;
        float per_sample = 1.0F / (float)(right - left);
        float start = (float)upper[cell] + down * (float)(lower[cell] - upper[cell]);
        float slope = (float)(upper[cell + 1] - upper[cell]);
        float twist = (float)(lower[cell + 1] - lower[cell]) - slope;
        for (uint32_t x = left; x <= right; x++) {
            uint16_t sample = band->row[x];
            float across = (float)(x - left) * per_sample;
            float drawn = start + across * slope + (across < down ? across : down) * twist;
            float miss = fabsf(drawn - (float)sample);
            error = miss > error ? miss : error;
            min = sample < min ? sample : min;
            max = sample > max ? sample : max;
        }
    }
    *bounds = (patch_bounds_t){min, max, (uint16_t)fminf(ceilf(error), UINT16_MAX)};
}

static bool measure_cell_row(band_t *band, uint32_t cell_z, failure_t *failure)
{
    uint32_t top = source_z(band, cell_z), bottom = source_z(band, cell_z + 1);
    uint32_t patches = terrain_pieces(band->samples->width, PATCH_CELLS, band->level);
    bool starts_patch = cell_z % PATCH_CELLS == 0;
    for (uint32_t z = starts_patch ? top : top + 1; top < bottom && z <= bottom; z++) {
        if (!spool_read(band->samples, z, band->row, failure))
            return false;
        for (uint32_t patch = 0; patch < patches; patch++) {
            terrain_tile_file_t *tile = &band->tiles[patch / TILE_PATCHES];
            if (z == top)
                tile->patches[cell_z / PATCH_CELLS][patch % TILE_PATCHES].min = UINT16_MAX;
            measure_patch(band, tile, patch % TILE_PATCHES, cell_z,
                          (float)(z - top) / (float)(bottom - top));
        }
    }
    return true;
}

static bool write_band(band_t *band, uint64_t bake, const char *folder, failure_t *failure)
{
    for (uint32_t x = 0; x < band->count; x++)
        band->tiles[x] = (terrain_tile_file_t){
            .stamp = pyramid_stamp(TERRAIN_TILE_MAGIC, sizeof(terrain_tile_file_t), bake),
            .level = (uint16_t)band->level,
            .x = (uint16_t)x,
            .z = (uint16_t)band->z};

    bool good = gather_heights(band, failure);
    for (uint32_t cell_z = 0; good && cell_z < TILE_CELLS; cell_z++)
        good = measure_cell_row(band, cell_z, failure);
    for (uint32_t x = 0; good && x < band->count; x++) {
        char *path = text_format("%s/" TERRAIN_TILE_NAME, folder, band->level, band->z, x);
        good = output_write(path, &band->tiles[x], sizeof band->tiles[x], failure);
        free(path);
    }
    return good;
}

bool pyramid_write(const terrain_map_file_t *map, const spool_t *samples, const char *folder,
                   progress_t *progress, failure_t *failure)
{
    unsigned levels = terrain_levels(map->samples);
    band_t band = {
        .samples = samples,
        .tiles = NEW_ARRAY(terrain_tile_file_t, terrain_pieces(samples->width, TILE_CELLS, 0)),
        .row = NEW_ARRAY(uint16_t, samples->width)};
    bool good = true;
    for (; good && band.level < levels; band.level++) {
        uint32_t rows = terrain_pieces(samples->height, TILE_CELLS, band.level);
        band.count = terrain_pieces(samples->width, TILE_CELLS, band.level);
        for (band.z = 0; good && band.z < rows; band.z++) {
            good = write_band(&band, map->stamp.bake, folder, failure);
            progress_show(progress, "writing tiles", band.level * rows + band.z + 1, levels * rows);
        }
    }
    free(band.row);
    free(band.tiles);

    char *path = text_format("%s/" TERRAIN_MAP_NAME, folder);
    good = good && output_write(path, map, sizeof *map, failure);
    free(path);
    return good;
}

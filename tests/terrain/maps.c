#include "tests/terrain/maps.h"

#include "base/memory.h"
#include "examples/support/landscape.h"
#include "tests/support/check.h"
#include "tests/support/scratch.h"

#include <math.h>

map_t map_flat(uint32_t width, uint32_t height)
{
    return (map_t){width, height, scratch_keep(memory_zeroed(height, width * sizeof(float)))};
}

map_t map_mountains(uint32_t width, uint32_t height)
{
    map_t map = map_flat(width, height);
    for (uint32_t z = 0; z < height; z++) {
        landscape_row(z, width, &MAP_AT(map, 0, z));
        for (uint32_t x = 0; x < width; x++)
            MAP_AT(map, x, z) = fmaxf(floorf(MAP_AT(map, x, z)), 0);
    }
    return map;
}

const char *map_write_raw(map_t map, const char *name, bool big_endian)
{
    size_t count = (size_t)map.width * map.height;
    uint16_t *samples = NEW_ARRAY(uint16_t, count);
    for (size_t i = 0; i < count; i++) {
        uint16_t sample = (uint16_t)(int32_t)map.heights[i];
        samples[i] = big_endian ? __builtin_bswap16(sample) : sample;
    }
    const char *path = scratch_write(name, samples, count * sizeof *samples);
    free(samples);
    return path;
}

outcome_t bake(const char *source, const char *folder, const char *const *flags)
{
    const char *program = STREAMD_BAKE;
    const char *arguments[24] = {program, "terrain", source, "-o", scratch_path("%s", folder)};
    for (size_t i = 0; flags && flags[i]; i++)
        arguments[5 + i] = flags[i];
    return process_run(arguments);
}

void map_bake(map_t map, const char *folder, const char *cell_size)
{
    bool negative = false;
    for (size_t i = 0; i < (size_t)map.width * map.height; i++)
        negative |= map.heights[i] < 0;
    const char *size = scratch_keep(text_format("%ux%u", map.width, map.height));
    CHECK(bake(map_write_raw(map, "map.raw", false), folder,
               ARGS("--size", size, "--cell-size", cell_size, "--byte-order", "little",
                    negative ? "--signed" : NULL))
              .status == 0);
}

terrain_map_file_t baked_map_file(const char *folder)
{
    size_t size;
    terrain_map_file_t map;
    char *bytes = file_read(scratch_keep(text_format("%s/terrain.map", folder)), &size);
    CHECK(!terrain_parse_map(bytes, size, &map));
    free(bytes);
    return map;
}

void baked_tile(const char *folder, const terrain_map_file_t *map, place_t place,
                terrain_tile_file_t *tile)
{
    size_t size;
    char *path = text_format("%s/%u/%u/%u.tile", folder, place.level, place.z, place.x);
    char *bytes = file_read(path, &size);
    CHECK(!terrain_parse_tile(bytes, size, map, place, tile));
    free(bytes);
    free(path);
}

map_t baked_heights(const char *folder)
{
    terrain_map_file_t file = baked_map_file(folder);
    map_t map = map_flat(file.samples[0], file.samples[1]);
    terrain_tile_file_t tile;
    for (uint32_t top = 0; top < map.height - 1; top += TILE_CELLS)
        for (uint32_t left = 0; left < map.width - 1; left += TILE_CELLS) {
            baked_tile(folder, &file, (place_t){0, left / TILE_CELLS, top / TILE_CELLS}, &tile);
            for (uint32_t z = 0; z <= TILE_CELLS && top + z < map.height; z++)
                for (uint32_t x = 0; x <= TILE_CELLS && left + x < map.width; x++)
                    MAP_AT(map, left + x, top + z) =
                        file.height_base + file.height_step * (float)tile.heights[z + 1][x + 1];
        }
    return map;
}

const char *bake_pyrenees(const char *folder)
{
    const char *source = test_data_path("terrain/pyrenees_1201x2401_u16.png");
    if (!source)
        return NULL;
    CHECK(bake(source, folder, ARGS("--height-offset=-32768", "--cell-size", PYRENEES_CELL_SIZE))
              .status == 0);
    return scratch_path("%s", folder);
}

map_t bake_benchmark_map(const char *folder)
{
    const char *pyrenees = bake_pyrenees(folder);
    puts(pyrenees ? "on the Pyrenees"
                  : "on a generated map (set STREAMD_TEST_DATA for the Pyrenees)");
    if (pyrenees)
        return baked_heights(pyrenees);
    map_t map = map_mountains(1201, 2401);
    map_bake(map, folder, PYRENEES_CELL_SIZE);
    return map;
}

/* Heightmaps in memory, on their way into streamd-bake and back out of its files. Everything lives
 * in the scratch folder, and until the process exits. */
#ifndef STREAMD_TESTS_TERRAIN_MAPS_H
#define STREAMD_TESTS_TERRAIN_MAPS_H

#include "client/gl/terrain/parse.h"
#include "tests/support/process.h"

typedef struct map {
    uint32_t width;
    uint32_t height;
    float *heights;
} map_t;

#define MAP_AT(map, x, z) ((map).heights[(size_t)(z) * (map).width + (x)])

map_t map_flat(uint32_t width, uint32_t height);

/* In whole metres. */
map_t map_mountains(uint32_t width, uint32_t height);

/* 16 bits a sample. Returns the full path. */
const char *map_write_raw(map_t map, const char *name, bool big_endian);

/* `flags` may be NULL. */
outcome_t bake(const char *source, const char *folder, const char *const *flags);

/* Through a little-endian RAW file, with cells of `cell_size`. Must succeed. */
void map_bake(map_t map, const char *folder, const char *cell_size);

/* These take full paths, and files that must be good. */
terrain_map_file_t baked_map_file(const char *folder);
void baked_tile(const char *folder, const terrain_map_file_t *map, place_t place,
                terrain_tile_file_t *tile);

/* The finest level, in world units. */
map_t baked_heights(const char *folder);

/* The full path of the Pyrenees, baked in metres, or NULL without the test data. */
const char *bake_pyrenees(const char *folder);
#define PYRENEES_CELL_SIZE "68.9,92.7"
#define PYRENEES_CELL_X 68.9F
#define PYRENEES_CELL_Z 92.7F

/* Bakes the Pyrenees, or without the test data a generated map of their size, and prints which. */
map_t bake_benchmark_map(const char *folder);

#endif

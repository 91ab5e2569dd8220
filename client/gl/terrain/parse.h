/* Checks baked terrain files, which may hold anything. Both calls return NULL for a good file, and
 * otherwise the cause, as words that follow the file's name. */
#ifndef STREAMD_TERRAIN_PARSE_H
#define STREAMD_TERRAIN_PARSE_H

#include "schema/terrain.h"

#include <stddef.h>

/* Names a tile, or a patch, by its place in the grid of its level. */
typedef struct place {
    uint32_t level;
    uint32_t x;
    uint32_t z;
} place_t;

const char *terrain_parse_map(const void *bytes, size_t size, terrain_map_file_t *map);

/* A good tile belongs at `place` in `map`, and its samples lie within its patches' bounds. */
const char *terrain_parse_tile(const void *bytes, size_t size, const terrain_map_file_t *map,
                               place_t place, terrain_tile_file_t *tile);

#endif

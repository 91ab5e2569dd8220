/* Cuts a spool of 16-bit samples into the files of schema/terrain.h, a row of tiles at a time. */
#ifndef STREAMD_BAKE_TERRAIN_PYRAMID_H
#define STREAMD_BAKE_TERRAIN_PYRAMID_H

#include "schema/terrain.h"
#include "tools/bake/terrain/progress.h"
#include "tools/bake/terrain/spool.h"

terrain_stamp_t pyramid_stamp(const char *magic, size_t bytes, uint64_t bake);
uint64_t pyramid_tile_count(const terrain_map_file_t *map);

/* The map file goes last, so a bake that was interrupted is never taken for a whole one. */
bool pyramid_write(const terrain_map_file_t *map, const spool_t *samples, const char *folder,
                   progress_t *progress, failure_t *failure);

#endif

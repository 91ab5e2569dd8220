/* Joins adjoining files into one heightmap, before anything is filled or rounded, so the result is
 * that of one large file. Where files overlap, a height wins over a void, and otherwise the file
 * that starts further north, then further west. The order of the names does not matter. */
#ifndef STREAMD_BAKE_TERRAIN_MOSAIC_H
#define STREAMD_BAKE_TERRAIN_MOSAIC_H

#include "tools/bake/terrain/options.h"

/* As source_read, for all inputs. Declared voids, and what no file covers, are NaN. */
bool mosaic_read(heightmap_t *map, const terrain_options_t *options, failure_t *failure);

#endif

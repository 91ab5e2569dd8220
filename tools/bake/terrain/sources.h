/* Tells a heightmap's format, and hands it to that format's reader. */
#ifndef STREAMD_BAKE_TERRAIN_SOURCES_H
#define STREAMD_BAKE_TERRAIN_SOURCES_H

#include "tools/bake/terrain/heightmap.h"

/* Fills in everything from `samples` on. A failure names the file. */
bool source_read(heightmap_t *map, failure_t *failure);

#endif

/* The surface that the quadtree stands for at this moment: as patches to draw, and as heights.
 * Both need the root tile. */
#ifndef STREAMD_TERRAIN_GROUND_H
#define STREAMD_TERRAIN_GROUND_H

#include "client/gl/terrain/pool.h"

/* Fills `patches`, which has room for every patch of the pool, and returns how many it filled.
 * `drop_hidden` leaves out what other ground hides from the eye. */
size_t ground_select(const pool_t *pool, const float view_projection[16], const float eye[3],
                     bool drop_hidden, streamd_terrain_patch *patches);

/* False off the map. `normal` may be NULL. */
bool ground_height(const pool_t *pool, float x, float z, float *y, float normal[3]);

#endif

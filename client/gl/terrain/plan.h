/* Decides which patches should be split and which tiles are wished for.
 *
 * A height error shows as more pixels the less deep it lies, and at a given distance it lies least
 * deep in a corner of the screen. Tiles are wished for as if everything were in that corner, so
 * turning never waits for a load. Patches in view are split by their true depth. */
#ifndef STREAMD_TERRAIN_PLAN_H
#define STREAMD_TERRAIN_PLAN_H

#include "client/gl/terrain/pool.h"

/* Sets every tile's `to_split` and every link's wish. `ahead` is how far the eye is expected to
 * move, or NULL for no look-ahead. A negative `pixel_error` splits everything. */
void plan_detail(pool_t *pool, const streamd_terrain_view *view, float pixel_error,
                 const float ahead[3]);

#endif

/* Lists the patches to draw, nearest first, without what the frustum or nearer ground leaves out.
 */
#ifndef STREAMD_TERRAIN_SELECT_H
#define STREAMD_TERRAIN_SELECT_H

#include "client/gl/terrain/ground.h"

/* Fills `patches`, which has room for every patch of the pool, and returns how many it filled.
 * `drop_hidden` also leaves out what other ground hides from the eye, and marks the hidden squares
 * of the rest. Needs the root tile. */
size_t select_patches(ground_t ground, const float view_projection[16], const float eye[3],
                      bool drop_hidden, streamd_terrain_patch *patches);

#endif

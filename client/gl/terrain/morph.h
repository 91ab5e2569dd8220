/* Moves the patches' splits toward the plan, as far as the pool's invariants allow. */
#ifndef STREAMD_TERRAIN_MORPH_H
#define STREAMD_TERRAIN_MORPH_H

#include "client/gl/terrain/pool.h"

/* No split changes by more than `step`. Returns whether any could go on changing without another
 * tile. */
bool morph_advance(pool_t *pool, float step);

#endif

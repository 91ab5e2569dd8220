/* Closes holes of any size in a spool of floats with a smooth skin. Every new value is an average
 * of real ones, so none is a spike and the range stays as it was. */
#ifndef STREAMD_BAKE_TERRAIN_VOIDS_H
#define STREAMD_BAKE_TERRAIN_VOIDS_H

#include "tools/bake/terrain/spool.h"

/* Replaces each NaN. At least one sample must be real. */
bool voids_fill(const spool_t *samples, failure_t *failure);

#endif

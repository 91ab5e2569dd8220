/* Rounds skin matrices to half floats so that the vertices, and not the numbers, move least. */
#ifndef STREAMD_BAKE_ANIMATION_ROUNDING_H
#define STREAMD_BAKE_ANIMATION_ROUNDING_H

#include "tools/bake/animation/measure.h"

/* Each number of `rounded` is a half float, or too large for one. Returns the worst vertex's
 * error. */
float round_frame(probes_t *probes, mat4 *exact, mat4 *rounded);

#endif

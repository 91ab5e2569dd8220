/* Blends poses by rotation, by the same steps as shaders/skinning.glsl. The baker uses it too.
 *
 * Clips hold skin matrices. A bone's local matrix is its skin matrix with its parent's taken out,
 * so it acts in bind space and turns about the bone's pivot: where its joint lies in the bind pose.
 * Blending local matrices and multiplying them up again keeps each bone's length. */
#ifndef STREAMD_CROWD_BLEND_H
#define STREAMD_CROWD_BLEND_H

#include "client/gl/crowd/affine.h"
#include "schema/character.h"

/* The bone's first socket is its own. One that has none never moves against its parent. */
void blend_find_pivots(const character_socket_t *sockets, uint32_t count, float (*pivots)[3]);

affine_t blend_local(affine_t parent, affine_t bone);

/* Turns the short way, at an even speed. The pivot, scale and shear go in a straight line. */
affine_t blend_turning(affine_t from, affine_t to, const float pivot[3], float share);

#endif

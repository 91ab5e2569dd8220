/* Simplifying across texture seams leaves triangles with corners on different islands of the
 * texture, which would smear everything between them over the surface. */
#ifndef STREAMD_BAKE_ANIMATION_SEAMS_H
#define STREAMD_BAKE_ANIMATION_SEAMS_H

#include "tools/bake/animation/lods.h"

/* The triangles of `indices` with three vertices each, all on one island of `mesh`. */
mesh_t seams_restore(const mesh_t *mesh, const uint32_t *indices, size_t index_count);

#endif

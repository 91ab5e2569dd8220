/* Simplifying across texture seams leaves triangles with corners on different islands of the
 * texture, which would smear everything between them over the surface. */
#ifndef STREAMD_BAKE_ANIMATION_SEAMS_H
#define STREAMD_BAKE_ANIMATION_SEAMS_H

#include "schema/character.h"

#include <stddef.h>

typedef struct mesh {
    character_vertex_t *vertices;
    size_t vertex_count;
    uint32_t *indices;
    size_t index_count;
} mesh_t;

/* The triangles of `indices` with three vertices each, all on one island of `mesh`. */
mesh_t seams_restore(const mesh_t *mesh, const uint32_t *indices, size_t index_count);

#endif

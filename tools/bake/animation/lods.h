/* Makes a part's levels of detail, each welded and ordered for the GPU's vertex cache. */
#ifndef STREAMD_BAKE_ANIMATION_LODS_H
#define STREAMD_BAKE_ANIMATION_LODS_H

#include "tools/bake/animation/baked.h"
#include "tools/bake/animation/seams.h"

void mesh_free(mesh_t *mesh);

/* Normalises the direction; one that has no length points up. */
void vertex_set_normal(character_vertex_t *vertex, const float direction[3]);

/* Adds the vertices and indices of as many LODs as the header says, and points the part at them. */
void lods_bake(const mesh_t *mesh, baked_t *baked, character_part_t *part);

#endif

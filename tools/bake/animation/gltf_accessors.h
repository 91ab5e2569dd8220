/* glTF's accessors of any type as floats, and vertex attributes in the one form that Assimp reads
 * rightly: plain floats, with the colour texture's own coordinates in the first set. */
#ifndef STREAMD_BAKE_ANIMATION_GLTF_ACCESSORS_H
#define STREAMD_BAKE_ANIMATION_GLTF_ACCESSORS_H

#include "tools/bake/animation/gltf.h"

/* The caller frees them. NULL if the accessor is damaged, or its data is compressed. */
float *gltf_read_floats(const gltf_t *gltf, const json_t *accessor, size_t components,
                        bool normalized);

bool gltf_rewrite_attributes(gltf_t *gltf, failure_t *failure);

#endif

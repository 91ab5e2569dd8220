/* Base colours and their images. An image that cannot be read is reported and left out. */
#ifndef STREAMD_BAKE_ANIMATION_MATERIALS_H
#define STREAMD_BAKE_ANIMATION_MATERIALS_H

#include "tools/bake/animation/baked.h"
#include "tools/bake/animation/source.h"

typedef struct materials {
    baked_t *baked;
    unsigned largest_side;
    json_t *image_by_name; /* so that parts share an image */
} materials_t;

void materials_apply(materials_t *materials, const source_t *source, unsigned material,
                     character_part_t *part);

#endif

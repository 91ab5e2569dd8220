/* Turns a rig's pieces into the character's parts: vertices, LODs and materials. */
#ifndef STREAMD_BAKE_ANIMATION_PARTS_H
#define STREAMD_BAKE_ANIMATION_PARTS_H

#include "tools/bake/animation/options.h"
#include "tools/bake/animation/rig.h"

bool parts_bake(const rig_t *rig, const animation_options_t *options, baked_t *baked,
                failure_t *failure);

#endif

/* Root motion is the root bone's travel over the ground and its turn about Y. Height stays in the
 * pose, and a clip that ends where it began has no root motion at all. */
#ifndef STREAMD_BAKE_ANIMATION_ROOT_MOTION_H
#define STREAMD_BAKE_ANIMATION_ROOT_MOTION_H

#include "schema/clip.h"
#include "tools/bake/animation/motion.h"

/* The topmost bone that carries the whole skin and travels in some clip, or NO_BONE. `size` is the
 * character's. */
size_t root_motion_find_bone(const motion_t *motions, size_t count, float size);

/* One entry for each frame, which the caller frees. `bone` may be NO_BONE. */
clip_root_t *root_motion_extract(const motion_t *motion, size_t bone, float size);

/* The transform that takes the motion out of a pose. `frame` may lie between two. */
void root_motion_undo(const clip_root_t *roots, double frame, mat4 undo);

#endif

/* One take played on the rig's bones. A take of a further file is posed in that file's own
 * hierarchy and matched by name, so helper nodes need not agree. */
#ifndef STREAMD_BAKE_ANIMATION_MOTION_H
#define STREAMD_BAKE_ANIMATION_MOTION_H

#include "tools/bake/animation/rig.h"

/* What a file's poses are multiplied by to be in the model's units. The two differ when only one of
 * the files converts its units by scaling the skeleton's root. */
typedef struct units {
    float position;
    float scale;
} units_t;

typedef struct motion {
    const rig_t *rig;
    const source_t *source;
    const take_t *take;
    char *name; /* unique */
    uint32_t frames;
    float duration;
    units_t units;
} motion_t;

/* Whether the source's takes fit the rig. A few missing bones are reported, and keep their rest
 * pose. */
bool motion_check_skeleton(const rig_t *rig, const source_t *source, failure_t *failure);

/* Compares the two skeletons at rest, and reports a conversion. */
units_t motion_find_units(const rig_t *rig, const source_t *source);

/* Sets the frames and the duration. */
bool motion_set_rate(motion_t *motion, double fps, failure_t *failure);

/* Each bone's transform. `frame` may lie between two. */
void motion_pose(const motion_t *motion, double frame, mat4 *bones);

#endif

/* One take played on the rig's bones. A take of a further file is posed in that file's own
 * hierarchy and matched by name, so helper nodes need not agree. */
#ifndef STREAMD_BAKE_ANIMATION_MOTION_H
#define STREAMD_BAKE_ANIMATION_MOTION_H

#include "tools/bake/animation/rig.h"

typedef struct motion {
    const rig_t *rig;
    const source_t *source;
    const take_t *take;
    char *name; /* unique */
    uint32_t frames;
    float duration;
} motion_t;

/* Whether the source's takes fit the rig. A few missing bones are reported, and keep their rest
 * pose. */
bool motion_check_skeleton(const rig_t *rig, const source_t *source, failure_t *failure);

/* Sets the frames and the duration. */
bool motion_set_rate(motion_t *motion, double fps, failure_t *failure);

/* Each bone's transform. `frame` may lie between two. */
void motion_pose(const motion_t *motion, double frame, mat4 *bones);

#endif

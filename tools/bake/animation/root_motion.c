#include "tools/bake/animation/root_motion.h"

#include "base/memory.h"

#define LEAST_TRAVEL 0.005F /* of the character's size */
/* Below the top of the skeleton a short way is a fall or a seat, and not locomotion. */
#define LEAST_TRAVEL_OF_LOWER_BONE 0.5F
#define LEAST_TURN 0.02F
/* A bone that tips further than this cosine, as in a roll, has no meaningful heading. */
#define UPRIGHT 0.7F

static bool carries_skin(const rig_t *rig, size_t bone)
{
    for (size_t i = 0; i < rig->bone_count; i++)
        if (rig->bones[i].deforms && (i < bone || i >= rig->bones[bone].end))
            return false;
    return true;
}

/* Where the bone is in each frame, and how far it has turned since the first. */
static clip_root_t *trace(const motion_t *motion, size_t bone)
{
    clip_root_t *path = NEW_ARRAY(clip_root_t, motion->frames);
    mat4 pose[CHARACTER_MAX_BONES];
    mat4 from_first = GLM_MAT4_IDENTITY_INIT;
    bool upright = true;
    for (uint32_t frame = 0; frame < motion->frames; frame++) {
        motion_pose(motion, frame, pose);
        if (frame == 0)
            glm_mat4_inv(pose[bone], from_first);
        mat4 change;
        glm_mat4_mul(pose[bone], from_first, change);
        upright &= change[1][1] > UPRIGHT * glm_vec3_norm(change[1]);
        float yaw = atan2f(change[2][0] - change[0][2], change[0][0] + change[2][2]);
        float before = frame ? path[frame - 1].yaw : 0;
        path[frame] = (clip_root_t){pose[bone][3][0], pose[bone][3][2],
                                    frame ? before + remainderf(yaw - before, 2 * GLM_PIf) : 0};
    }
    bool turns = upright && fabsf(path[motion->frames - 1].yaw) > LEAST_TURN;
    for (uint32_t frame = 0; frame < motion->frames && !turns; frame++)
        path[frame].yaw = 0;
    return path;
}

static float travel(const clip_root_t *path, uint32_t frames)
{
    return hypotf(path[frames - 1].x - path[0].x, path[frames - 1].z - path[0].z);
}

size_t root_motion_find_bone(const motion_t *motions, size_t count, float size)
{
    const rig_t *rig = motions->rig;
    bool topmost = true;
    for (size_t bone = 0; bone < rig->bone_count; bone++) {
        if (!carries_skin(rig, bone))
            continue;
        for (const motion_t *motion = motions; motion < motions + count; motion++) {
            clip_root_t *path = trace(motion, bone);
            float way = travel(path, motion->frames) / size;
            bool moves = topmost ? way > LEAST_TRAVEL || path[motion->frames - 1].yaw != 0
                                 : way > LEAST_TRAVEL_OF_LOWER_BONE;
            free(path);
            if (moves)
                return bone;
        }
        topmost = false;
    }
    return NO_BONE;
}

clip_root_t *root_motion_extract(const motion_t *motion, size_t bone, float size)
{
    if (bone == NO_BONE)
        return NEW_ARRAY(clip_root_t, motion->frames);
    clip_root_t *path = trace(motion, bone);
    const clip_root_t first = path[0];
    bool travels = travel(path, motion->frames) > LEAST_TRAVEL * size;
    for (clip_root_t *root = path; root < path + motion->frames; root++) {
        /* The turn is about the model's origin, so the bone's own swing around it is made up. */
        float sine = sinf(root->yaw);
        float cosine = cosf(root->yaw);
        root->x = (travels ? root->x : first.x) - (cosine * first.x + sine * first.z);
        root->z = (travels ? root->z : first.z) - (cosine * first.z - sine * first.x);
    }
    return path;
}

void root_motion_undo(const clip_root_t *roots, double frame, mat4 undo)
{
    const clip_root_t *a = &roots[(size_t)floor(frame)];
    const clip_root_t *b = &roots[(size_t)ceil(frame)];
    float share = (float)(frame - floor(frame));
    glm_rotate_make(undo, -glm_lerp(a->yaw, b->yaw, share), GLM_YUP);
    glm_translate(undo, (vec3){-glm_lerp(a->x, b->x, share), 0, -glm_lerp(a->z, b->z, share)});
}

#include "tools/bake/animation/motion.h"

#include "base/memory.h"
#include "schema/clip.h"

/* A take that is longer than a whole number of frames by less than this gets no extra one. */
#define FRAME_SLACK 0.02

/* Skeletons that differ by less are taken for other builds of one figure. The closest units,
 * centimetres and inches, differ by 2.54. */
#define OTHER_UNITS_RATIO 2

static bool is_below(const source_t *source, size_t node, size_t ancestor)
{
    while (node != NO_NODE && node != ancestor)
        node = source->nodes[node].parent;
    return node == ancestor;
}

bool motion_check_skeleton(const rig_t *rig, const source_t *source, failure_t *failure)
{
    size_t deforming = 0;
    size_t missing = 0;
    const char *example = NULL;
    for (size_t i = 0; i < rig->bone_count; i++) {
        const bone_t *bone = &rig->bones[i];
        size_t node = source_find_node(source, rig_bone_name(rig, i));
        size_t parent = bone->parent == NO_BONE
                            ? NO_NODE
                            : source_find_node(source, rig_bone_name(rig, bone->parent));
        if (node != NO_NODE && parent != NO_NODE && !is_below(source, node, parent))
            return FAIL(failure, "%s has another skeleton than %s: \"%s\" is not below \"%s\"",
                        source->path, rig->source->path, rig_bone_name(rig, i),
                        rig_bone_name(rig, bone->parent));
        deforming += bone->deforms;
        if (bone->deforms && node == NO_NODE && missing++ == 0)
            example = rig_bone_name(rig, i);
    }
    if (2 * missing > deforming)
        return FAIL(failure,
                    "%s has another skeleton than %s: it lacks %zu of %zu bones, such as \"%s\"; "
                    "retarget its clips first",
                    source->path, rig->source->path, missing, deforming, example);
    if (missing)
        log_line(NULL, "%s lacks %zu bones, such as \"%s\"; they keep their rest pose",
                 source->path, missing, example);
    return true;
}

static int compare_floats(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* The median, or 1 if that is near. */
static float choose_factor(float *ratios, size_t count)
{
    qsort(ratios, count, sizeof *ratios, compare_floats);
    float median = count ? ratios[count / 2] : 1;
    return median > OTHER_UNITS_RATIO || median * OTHER_UNITS_RATIO < 1 ? median : 1;
}

units_t motion_find_units(const rig_t *rig, const source_t *source)
{
    float lengths[CHARACTER_MAX_BONES], scales[CHARACTER_MAX_BONES];
    size_t length_count = 0, scale_count = 0;
    mat4 *ours = rig->source->rest_pose, *theirs = source->rest_pose;
    for (size_t i = 0; source != rig->source && i < rig->bone_count; i++) {
        const bone_t *bone = &rig->bones[i];
        size_t node = source_find_node(source, rig_bone_name(rig, i));
        if (node == NO_NODE)
            continue;
        scales[scale_count] = glm_vec3_norm(ours[bone->node][0]) / glm_vec3_norm(theirs[node][0]);
        scale_count += isnormal(scales[scale_count]) != 0;
        size_t parent = bone->parent == NO_BONE
                            ? NO_NODE
                            : source_find_node(source, rig_bone_name(rig, bone->parent));
        if (parent == NO_NODE)
            continue;
        lengths[length_count] =
            glm_vec3_distance(ours[bone->node][3], ours[rig->bones[bone->parent].node][3]) /
            glm_vec3_distance(theirs[node][3], theirs[parent][3]);
        length_count += isnormal(lengths[length_count]) != 0;
    }
    units_t units = {choose_factor(lengths, length_count), choose_factor(scales, scale_count)};
    if (!length_count)
        units.position = units.scale;
    if (units.position != 1 || units.scale != 1)
        log_line(NULL, "%s is in other units than %s; its clips are scaled by %.3g to fit",
                 source->path, rig->source->path,
                 units.position != 1 ? units.position : units.scale);
    return units;
}

bool motion_set_rate(motion_t *motion, double fps, failure_t *failure)
{
    double duration = motion->take->duration < CLIP_MIN_DURATION ? 0 : motion->take->duration;
    double frames = duration > 0 ? 1 + fmax(1, ceil(duration * fps - FRAME_SLACK)) : 1;
    if (frames > CLIP_MAX_FRAMES)
        return FAIL(failure, "clip \"%s\" needs %.0f frames and the limit is %d; lower --fps",
                    motion->name, frames, CLIP_MAX_FRAMES);
    motion->frames = (uint32_t)frames;
    motion->duration = (float)duration;
    return true;
}

/* For a bone that the take's file lacks. */
static void follow_parent(const rig_t *rig, size_t index, mat4 *bones)
{
    const bone_t *bone = &rig->bones[index];
    glm_mat4_copy(rig->source->rest_pose[bone->node], bones[index]);
    if (bone->parent == NO_BONE)
        return;
    mat4 parent_change;
    glm_mat4_inv(rig->source->rest_pose[rig->bones[bone->parent].node], parent_change);
    glm_mat4_mul(bones[bone->parent], parent_change, parent_change);
    glm_mat4_mul(parent_change, bones[index], bones[index]);
}

void motion_pose(const motion_t *motion, double frame, mat4 *bones)
{
    const rig_t *rig = motion->rig;
    double time = motion->frames > 1 ? frame * motion->take->duration / (motion->frames - 1) : 0;
    mat4 *nodes = NEW_ARRAY(mat4, motion->source->node_count);
    source_pose(motion->source, motion->take, time, nodes);
    for (size_t i = 0; i < rig->bone_count; i++) {
        size_t node = motion->source == rig->source
                          ? rig->bones[i].node
                          : source_find_node(motion->source, rig_bone_name(rig, i));
        if (node == NO_NODE) {
            follow_parent(rig, i, bones);
            continue;
        }
        glm_mat4_copy(nodes[node], bones[i]);
        glm_scale_uni(bones[i], motion->units.scale);
        glm_vec3_scale(bones[i][3], motion->units.position, bones[i][3]);
    }
    free(nodes);
}

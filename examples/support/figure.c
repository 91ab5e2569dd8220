#include "examples/support/figure.h"

#include "base/memory.h"
#include "examples/support/gltf_writer.h"
#include "examples/support/private_daemon.h"

#include <cglm/cglm.h>
#include <errno.h>
#include <string.h>

#define SIDES 8
#define MAX_VERTICES 512
#define KEYS_PER_SECOND 30
#define MAX_KEYS 64

/* The right side's joints follow the left's, LIMB_JOINTS later. */
enum {
    ROOT,
    HIPS,
    CHEST,
    HEAD,
    ARM,
    FOREARM,
    HAND,
    THIGH,
    SHIN,
    FOOT,
    LIMB_JOINTS = 6,
    JOINTS = 16
};

static const struct {
    const char *name;
    int parent;
    vec3 at;
} joints[THIGH + 3] = {
    {"root", -1, {0, 0, 0}},
    {"hips", ROOT, {0, 0.95F, 0}},
    {"chest", HIPS, {0, 1.15F, 0}},
    {"head", CHEST, {0, 1.5F, 0}},
    {"arm", CHEST, {0.26F, 1.42F, 0}},
    {"forearm", ARM, {0.26F, 1.14F, 0}},
    {"hand", FOREARM, {0.26F, 0.88F, 0}},
    {"thigh", HIPS, {0.1F, 0.92F, 0}},
    {"shin", THIGH, {0.1F, 0.5F, 0}},
    {"foot", SHIN, {0.1F, 0.08F, 0}},
};

typedef enum paint {
    CLOTH,
    SKIN,
    LEATHER,
    STEEL
} paint_t;

/* A level circle of a limb, shared evenly between two joints. Limbs list them from the bottom. */
typedef struct ring {
    float y;
    float width;
    float depth;
    int joints[2];
    paint_t paint;
    float ahead;
} ring_t;

typedef struct shape {
    vec3 positions[MAX_VERTICES];
    vec3 colors[MAX_VERTICES];
    vec4 weights[MAX_VERTICES];
    uint16_t joints[MAX_VERTICES][4];
    uint16_t indices[6 * MAX_VERTICES];
    size_t vertex_count;
    size_t index_count;
} shape_t;

static int on_side(int joint, bool right)
{
    return right && joint >= ARM ? joint + LIMB_JOINTS : joint;
}

static void add_limb(shape_t *shape, const ring_t *rings, size_t count, float x, bool right)
{
    static const vec3 paints[] = {
        {0.8F, 0.8F, 0.8F}, {0.85F, 0.58F, 0.42F}, {0.16F, 0.1F, 0.06F}, {0.55F, 0.6F, 0.68F}};
    for (const ring_t *ring = rings; ring < rings + count; ring++)
        for (size_t side = 0; side < SIDES; side++) {
            size_t here = shape->vertex_count++;
            size_t next = here - side + (side + 1) % SIDES;
            float angle = 2 * GLM_PIf * (float)side / SIDES;
            glm_vec3_copy((vec3){(right ? -x : x) + ring->width * sinf(angle), ring->y,
                                 ring->ahead + ring->depth * cosf(angle)},
                          shape->positions[here]);
            memcpy(shape->colors[here], paints[ring->paint], sizeof(vec3));
            for (int i = 0; i < 2; i++) {
                bool alone = ring->joints[0] == ring->joints[1];
                shape->joints[here][i] =
                    (uint16_t)(alone && i ? 0 : on_side(ring->joints[i], right));
                shape->weights[here][i] = alone ? (float)!i : 0.5F;
            }
            const size_t quad[6] = {here - SIDES, next - SIDES, next, here - SIDES, next, here};
            for (int i = 0; i < 6 && ring > rings; i++)
                shape->indices[shape->index_count++] = (uint16_t)quad[i];
        }
}

static void shape_body(shape_t *shape)
{
    static const ring_t trunk[] = {{0.8F, 0.01F, 0.01F, {HIPS, HIPS}, CLOTH, 0},
                                   {0.8F, 0.22F, 0.15F, {HIPS, HIPS}, CLOTH, 0},
                                   {1.08F, 0.16F, 0.12F, {HIPS, CHEST}, CLOTH, 0},
                                   {1.42F, 0.24F, 0.14F, {CHEST, CHEST}, CLOTH, 0},
                                   {1.5F, 0.06F, 0.06F, {CHEST, HEAD}, CLOTH, 0},
                                   {1.54F, 0.09F, 0.1F, {HEAD, HEAD}, SKIN, 0.01F},
                                   {1.68F, 0.11F, 0.12F, {HEAD, HEAD}, SKIN, 0}};
    static const ring_t arm[] = {{0.8F, 0.02F, 0.02F, {HAND, HAND}, SKIN, 0},
                                 {0.88F, 0.05F, 0.05F, {HAND, FOREARM}, SKIN, 0},
                                 {1.14F, 0.055F, 0.055F, {FOREARM, ARM}, CLOTH, 0},
                                 {1.4F, 0.075F, 0.075F, {ARM, ARM}, CLOTH, 0},
                                 {1.48F, 0.005F, 0.005F, {ARM, CHEST}, CLOTH, 0}};
    static const ring_t leg[] = {{0, 0.07F, 0.14F, {FOOT, FOOT}, LEATHER, 0.05F},
                                 {0.12F, 0.055F, 0.06F, {FOOT, SHIN}, LEATHER, 0},
                                 {0.5F, 0.07F, 0.07F, {SHIN, THIGH}, LEATHER, 0},
                                 {0.9F, 0.1F, 0.1F, {THIGH, HIPS}, LEATHER, 0}};
    add_limb(shape, trunk, COUNT_OF(trunk), 0, false);
    for (int right = 0; right < 2; right++) {
        add_limb(shape, arm, COUNT_OF(arm), joints[ARM].at[0], right);
        add_limb(shape, leg, COUNT_OF(leg), joints[THIGH].at[0], right);
    }
}

/* Also frees the shape. */
static int add_mesh(gltf_writer_t *writer, shape_t *shape, bool skinned)
{
    size_t count = shape->vertex_count;
    json_t *attributes = json_object();
    json_object_set_new(attributes, "POSITION",
                        json_integer(gltf_add_floats(writer, *shape->positions, count, 3)));
    json_object_set_new(attributes, "COLOR_0",
                        json_integer(gltf_add_floats(writer, *shape->colors, count, 3)));
    if (skinned) {
        json_object_set_new(attributes, "JOINTS_0",
                            json_integer(gltf_add_shorts(writer, *shape->joints, count, 4)));
        json_object_set_new(attributes, "WEIGHTS_0",
                            json_integer(gltf_add_floats(writer, *shape->weights, count, 4)));
    }
    int indices = gltf_add_shorts(writer, shape->indices, shape->index_count, 1);
    free(shape);
    return gltf_add(
        writer, "meshes",
        json_pack("{s[{so,si}]}", "primitives", "attributes", attributes, "indices", indices));
}

static void add_child(gltf_writer_t *writer, int parent, json_t *node)
{
    int index = gltf_add(writer, "nodes", node);
    json_t *above = json_array_get(json_object_get(writer->json, "nodes"), (size_t)parent);
    if (above && !json_object_get(above, "children"))
        json_object_set_new(above, "children", json_array());
    if (above)
        json_array_append_new(json_object_get(above, "children"), json_integer(index));
}

/* Joint i is node i. */
static void add_skeleton(gltf_writer_t *writer)
{
    mat4 from_bind[JOINTS];
    json_t *list = json_array();
    for (int i = 0; i < JOINTS; i++) {
        bool right = i > FOOT;
        int left = right ? i - LIMB_JOINTS : i;
        const float *at = joints[left].at;
        const float *from = joints[i ? joints[left].parent : ROOT].at;
        float sign = right ? -1 : 1;
        glm_translate_make(from_bind[i], (vec3){-sign * at[0], -at[1], -at[2]});
        add_child(writer, on_side(joints[left].parent, right),
                  json_pack("{ss+,s[fff]}", "name", joints[left].name,
                            left < ARM ? ""
                            : right    ? ".r"
                                       : ".l",
                            "translation", sign * (at[0] - from[0]), at[1] - from[1],
                            at[2] - from[2]));
        json_array_append_new(list, json_integer(i));
    }
    int matrices = gltf_add_floats(writer, **from_bind, JOINTS, 16);
    gltf_add(writer, "skins",
             json_pack("{so,si}", "joints", list, "inverseBindMatrices", matrices));
}

static void add_meshes(gltf_writer_t *writer)
{
    static const ring_t helmet[] = {{.y = 0.15F, 0.125F, 0.135F, .paint = STEEL},
                                    {.y = 0.24F, 0.1F, 0.11F, .paint = STEEL},
                                    {.y = 0.3F, 0.005F, 0.005F, .paint = STEEL}};
    static const ring_t sword[] = {{.y = -0.1F, 0.015F, 0.015F, .paint = LEATHER},
                                   {.y = 0.08F, 0.025F, 0.08F, .paint = LEATHER},
                                   {.y = 0.09F, 0.012F, 0.04F, .paint = STEEL},
                                   {.y = 0.6F, 0.012F, 0.035F, .paint = STEEL},
                                   {.y = 0.72F, 0.002F, 0.002F, .paint = STEEL}};
    shape_t *shape = NEW(shape_t);
    shape_body(shape);
    int mesh = add_mesh(writer, shape, true);
    add_child(writer, ROOT, json_pack("{ss,si,si}", "name", "body", "mesh", mesh, "skin", 0));

    add_limb(shape = NEW(shape_t), helmet, COUNT_OF(helmet), 0, false);
    mesh = add_mesh(writer, shape, false);
    add_child(writer, HEAD, json_pack("{ss,si}", "name", "helmet", "mesh", mesh));

    add_limb(shape = NEW(shape_t), sword, COUNT_OF(sword), 0, false);
    mesh = add_mesh(writer, shape, false);
    add_child(writer, on_side(HAND, true),
              json_pack("{ss,si,s[ffff]}", "name", "sword", "mesh", mesh, "rotation", M_SQRT1_2,
                        0.0, 0.0, M_SQRT1_2));
}

typedef struct clip {
    const char *name;
    float duration;
    float travel;
    float stride;   /* how far the legs swing, in radians */
    float raise[2]; /* how far each arm is lifted sideways */
} clip_t;

static const clip_t clips[] = {
    {"Idle", 2, 0, 0.03F, {0, 0}},       {"Walk", 1, 1.45F, 0.45F, {0, 0}},
    {"Run", 0.6F, 2.3F, 0.8F, {0, 0}},   {"Wave", 1, 0, 0, {2.5F, 0}},
    {"Cheer", 0.8F, 0, 0, {2.6F, 2.6F}},
};

/* Euler angles, `phase` radians into the cycle. A positive turn about X swings a limb backward. */
static void pose_joint(const clip_t *clip, int joint, float phase, vec3 angles)
{
    bool right = joint > FOOT;
    float swing = clip->stride * sinf(phase) * (right ? -1 : 1);
    float lift = clip->stride * cosf(phase) * (right ? -1 : 1);
    float raise = clip->raise[right] * (right ? -1 : 1);
    vec3 all[FOOT + 1] = {
        [HIPS] = {0, -0.2F * swing, 0},
        [CHEST] = {0.25F * clip->stride, 0.45F * swing, 0},
        [HEAD] = {-0.15F * clip->stride, 0.15F * sinf(phase) * (clip->travel == 0), 0},
        [ARM] = {swing, 0, raise + (right ? -0.1F : 0.1F)},
        [FOREARM] = {-0.3F - clip->stride, 0, 0.2F * raise * sinf(2 * phase)},
        [THIGH] = {-swing, 0, 0},
        [SHIN] = {2 * fmaxf(lift, 0), 0, 0},
        [FOOT] = {0.5F * swing, 0, 0},
    };
    glm_vec3_copy(all[right ? joint - LIMB_JOINTS : joint], angles);
}

static void add_clip(gltf_writer_t *writer, const clip_t *clip)
{
    float times[MAX_KEYS];
    vec3 places[MAX_KEYS];
    versor turns[JOINTS][MAX_KEYS];
    size_t keys = (size_t)lrintf(clip->duration * KEYS_PER_SECOND) + 1;
    for (size_t key = 0; key < keys; key++) {
        float share = (float)key / (float)(keys - 1);
        float phase = 2 * GLM_PIf * share;
        times[key] = share * clip->duration;
        float sink = 0.6F * (1 - cosf(clip->stride * sinf(phase)));
        glm_vec3_copy((vec3){0, -sink, share * clip->travel}, places[key]);
        for (int joint = HIPS; joint < JOINTS; joint++) {
            vec3 angles;
            mat4 turn;
            pose_joint(clip, joint, phase, angles);
            glm_euler_zyx(angles, turn);
            glm_mat4_quat(turn, turns[joint][key]);
        }
    }
    gltf_add_animation(writer, clip->name);
    gltf_add_curve(writer, &(gltf_curve_t){ROOT, "translation", NULL, keys, times, *places});
    for (int joint = HIPS; joint < JOINTS; joint++)
        gltf_add_curve(writer,
                       &(gltf_curve_t){joint, "rotation", NULL, keys, times, *turns[joint]});
}

static bool write_events(const char *path, const char *sound, failure_t *failure)
{
    json_t *events = json_object();
    for (const clip_t *clip = clips; clip < clips + COUNT_OF(clips); clip++)
        if (clip->travel > 0)
            json_object_set_new(events, clip->name,
                                json_pack("[{sf,ss,ss*},{sf,ss,ss*}]", "time",
                                          0.25 * clip->duration, "name", "footstep", "sound", sound,
                                          "time", 0.75 * clip->duration, "name", "footstep",
                                          "sound", sound));
    bool written = json_dump_file(events, path, JSON_INDENT(2) | JSON_REAL_PRECISION(6)) == 0;
    json_decref(events);
    return written || FAIL(failure, "cannot write %s: %s", path, strerror(errno));
}

static bool generate(const char *folder, const char *sound, bool bake, failure_t *failure)
{
    gltf_writer_t writer = {0};
    add_skeleton(&writer);
    add_meshes(&writer);
    for (size_t i = 0; i < COUNT_OF(clips); i++)
        add_clip(&writer, &clips[i]);

    char *model = text_format("%s/figure.glb", folder);
    char *events = text_format("%s/figure.events.json", folder);
    bool done = gltf_save(&writer, model, failure) && write_events(events, sound, failure);
    if (done && bake) {
        char *printed = sibling_run(
            WORDS("streamd-bake", "animation", model, "--events", events, "-o", folder), failure);
        done = printed != NULL;
        free(printed);
    }
    free(events);
    free(model);
    return done;
}

bool figure_write(const char *folder, const char *footstep_sound, failure_t *failure)
{
    return generate(folder, footstep_sound, false, failure);
}

bool figure_bake(const char *folder, const char *footstep_sound, failure_t *failure)
{
    return generate(folder, footstep_sound, true, failure);
}

#include "tests/crowd/pole.h"

#include "tests/support/check.h"
#include "tests/support/scratch.h"

static void add_attribute(json_t *attributes, const char *name, int accessor)
{
    json_object_set_new(attributes, name, json_integer(accessor));
}

gltf_writer_t pole_begin(const float tip_weights[POLE_JOINTS])
{
    static const float positions[] = {-0.5F, 0, 0, 0.5F, 0, 0, 0, 2, 0};
    static const float uvs[] = {0, 1, 1, 1, 0.5F, 0};
    static const uint16_t joints[2][12] = {{[8] = 0, 1, 2, 3}, {[8] = 4, 5}};
    float weights[2][12] = {{1, [4] = 1, [9] = 1}};
    for (int i = 0; tip_weights && i < POLE_JOINTS; i++)
        weights[i / 4][8 + i % 4] = tip_weights[i];

    gltf_writer_t pole = {0};
    json_t *attributes = json_object();
    add_attribute(attributes, "POSITION", gltf_add_floats(&pole, positions, 3, 3));
    add_attribute(attributes, "TEXCOORD_0", gltf_add_floats(&pole, uvs, 3, 2));
    for (int set = 0; set < 2; set++) {
        add_attribute(attributes, set ? "JOINTS_1" : "JOINTS_0",
                      gltf_add_shorts(&pole, joints[set], 3, 4));
        add_attribute(attributes, set ? "WEIGHTS_1" : "WEIGHTS_0",
                      gltf_add_floats(&pole, weights[set], 3, 4));
    }
    gltf_add(&pole, "meshes", json_pack("{s[{so}]}", "primitives", "attributes", attributes));
    gltf_add(&pole, "nodes", json_pack("{ss,s[ii]}", "name", "scene", "children", 1, 2));
    gltf_add(&pole, "nodes", json_pack("{ss,si,si}", "name", "pole", "mesh", 0, "skin", 0));
    gltf_add(&pole, "nodes", json_pack("{ss,s[iiiii]}", "name", "root", "children", 3, 4, 5, 6, 7));
    for (int i = 1; i < POLE_JOINTS; i++)
        gltf_add(&pole, "nodes", json_pack("{so}", "name", json_sprintf("joint%d", i)));

    float identities[POLE_JOINTS * 16];
    for (int i = 0; i < POLE_JOINTS * 16; i++)
        identities[i] = i % 16 % 5 == 0;
    int matrices = gltf_add_floats(&pole, identities, POLE_JOINTS, 16);
    gltf_add(
        &pole, "skins",
        json_pack("{s[iiiiii],si}", "joints", 2, 3, 4, 5, 6, 7, "inverseBindMatrices", matrices));
    return pole;
}

void pole_slide(gltf_writer_t *pole, int joint, float start, float end, float distance)
{
    gltf_add_curve(pole,
                   &(gltf_curve_t){POLE_ROOT + joint, "translation", NULL, 2, (float[]){start, end},
                                   (float[]){0, 0, 0, distance, 0, 0}});
}

json_t *pole_element(const gltf_writer_t *pole, const char *list, size_t index)
{
    return json_array_get(json_object_get(pole->json, list), index);
}

const char *pole_save(gltf_writer_t *pole, const char *name)
{
    failure_t failure;
    const char *path = scratch_path("source/%s.glb", name);
    CHECK(gltf_save(pole, path, &failure));
    return path;
}

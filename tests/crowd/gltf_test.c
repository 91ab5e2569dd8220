/* glTF files as optimisers and other exporters write them. */
#include "base/memory.h"
#include "tests/crowd/fixture.h"
#include "tests/crowd/pole.h"

#include <criterion/criterion.h>
#include <math.h>

#define ORDINARY(name) STREAMD_SOURCE_DIR "/tests/crowd/ordinary/" name ".gltf"
#define MAX_VERTICES 16

typedef struct vertices {
    size_t count;
    streamd_character_vertex at[MAX_VERTICES];
} vertices_t;

static vertices_t bake_vertices(const char *model)
{
    bake(model, ARGS("--lods", "1"));
    size_t size;
    char *bytes = scratch_keep(file_read(scratch_path("assets/model.character"), &size));
    streamd_character *character;
    cr_assert_eq(streamd_character_parse("model.character", bytes, size, &character, NULL),
                 STREAMD_OK);
    streamd_character_info info = {0};
    streamd_character_get_info(character, &info);
    cr_assert_leq(info.vertex_count, MAX_VERTICES);
    vertices_t vertices = {.count = info.vertex_count};
    memcpy(vertices.at, info.vertices, info.vertex_count * sizeof *info.vertices);
    streamd_character_destroy(character);
    return vertices;
}

static float weight_on(const streamd_character_vertex *vertex, int bone)
{
    float weight = 0;
    for (int i = 0; i < 4; i++)
        weight += vertex->bones[i] == bone ? vertex->weights[i] / 65535.0F : 0;
    return weight;
}

Test(gltf, integer_attributes_bake_as_floats_do)
{
    const char *models[] = {ORDINARY("limb-weights-8-bit"), ORDINARY("limb-weights-16-bit"),
                            ORDINARY("limb-integer-uvs"), ORDINARY("limb-quantized")};
    vertices_t expected = bake_vertices(ORDINARY("limb-float"));
    for (size_t m = 0; m < COUNT_OF(models); m++) {
        vertices_t baked = bake_vertices(models[m]);
        cr_assert_eq(baked.count, 12, "%s", models[m]);
        for (size_t i = 0; i < baked.count; i++) {
            const streamd_character_vertex *ours = &baked.at[i], *right = &expected.at[i];
            for (int axis = 0; axis < 3; axis++)
                cr_expect_float_eq(ours->position[axis], right->position[axis], 1e-4, "%s",
                                   models[m]);
            for (int axis = 0; axis < 2; axis++)
                cr_expect_float_eq(ours->uv[axis], right->uv[axis], 1e-4, "%s", models[m]);
            cr_expect_float_eq(weight_on(ours, 1), weight_on(right, 1), 1 / 255.0, "%s", models[m]);
        }
    }
}

static json_t *attributes_of(const gltf_writer_t *pole)
{
    return json_object_get(
        json_array_get(json_object_get(pole_element(pole, "meshes", 0), "primitives"), 0),
        "attributes");
}

/* A pole with `texture` for its colour, and a second set of coordinates in whole numbers. */
static vertices_t bake_textured(const char *texture)
{
    gltf_writer_t pole = pole_begin(NULL);
    json_t *limb = json_load_file(ORDINARY("limb-float"), 0, NULL);
    json_object_set(pole.json, "images", json_object_get(limb, "images"));
    json_object_set(pole.json, "textures", json_object_get(limb, "textures"));
    json_decref(limb);
    gltf_add(&pole, "materials",
             json_pack("{s{so}}", "pbrMetallicRoughness", "baseColorTexture",
                       json_loads(texture, 0, NULL)));
    json_object_set_new(
        json_array_get(json_object_get(pole_element(&pole, "meshes", 0), "primitives"), 0),
        "material", json_integer(0));
    json_object_set_new(attributes_of(&pole), "TEXCOORD_1",
                        json_integer(gltf_add_shorts(&pole, (uint16_t[]){0, 0, 1, 0, 2, 3}, 3, 2)));
    /* A second user of the mesh, which must not get the transform twice. */
    int twin = gltf_add(&pole, "nodes", json_pack("{si,si}", "mesh", 0, "skin", 0));
    json_array_append_new(json_object_get(pole_element(&pole, "nodes", 0), "children"),
                          json_integer(twin));
    return bake_vertices(pole_save(&pole, "pole"));
}

Test(gltf, the_texture_chooses_and_transforms_its_coordinates)
{
    const struct {
        const char *texture;
        float tip[2];
    } cases[] = {
        {"{\"index\": 0}", {0.5F, 0}},
        {"{\"index\": 0, \"texCoord\": 1}", {2, 3}},
        {"{\"index\": 0, \"extensions\": {\"KHR_texture_transform\": {\"texCoord\": 1, "
         "\"scale\": [0.25, 0.1], \"offset\": [0, 0.5]}}}",
         {0.5F, 0.8F}},
        {"{\"index\": 0, \"extensions\": {\"KHR_texture_transform\": {\"rotation\": 1.5707963, "
         "\"offset\": [0, 1]}}}",
         {0, 0.5F}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        vertices_t baked = bake_textured(cases[i].texture);
        cr_assert_eq(baked.count, 6);
        for (int tip = 2; tip < 6; tip += 3)
            for (int axis = 0; axis < 2; axis++)
                cr_expect_float_eq(baked.at[tip].uv[axis], cases[i].tip[axis], 1e-5, "case %zu", i);
    }
}

Test(gltf, sparse_and_unscaled_integer_positions)
{
    gltf_writer_t pole = pole_begin(NULL);
    int positions = gltf_add_shorts(&pole, (uint16_t[]){0, 0, 0, 2, 0, 0, 1, 1, 0}, 3, 3);
    json_object_set_new(attributes_of(&pole), "POSITION", json_integer(positions));
    int indices = gltf_add_view(&pole, (uint8_t[]){2, 0, 0, 0}, 4);
    int values = gltf_add_view(&pole, (uint16_t[]){1, 300, 0, 0}, 8);
    json_object_set_new(pole_element(&pole, "accessors", positions), "sparse",
                        json_pack("{si s{si si} s{si}}", "count", 1, "indices", "bufferView",
                                  indices, "componentType", 5121, "values", "bufferView", values));
    vertices_t baked = bake_vertices(pole_save(&pole, "pole"));
    cr_expect_eq(baked.at[2].position[1] - baked.at[0].position[1], 300);
}

/* Joint 1 rests one unit up and slides one along X, in a file whose numbers are `factor` times
 * larger and whose scene is scaled by `scene_scale`. */
static const char *write_in_units(const char *name, float factor, float scene_scale)
{
    gltf_writer_t pole = pole_begin(NULL);
    json_object_set_new(pole_element(&pole, "nodes", 0), "scale",
                        json_pack("[fff]", scene_scale, scene_scale, scene_scale));
    json_object_set_new(pole_element(&pole, "nodes", POLE_ROOT + 1), "translation",
                        json_pack("[fff]", 0.0, factor, 0.0));
    gltf_add_animation(&pole, name);
    gltf_add_curve(&pole, &(gltf_curve_t){POLE_ROOT + 1, "translation", NULL, 2, (float[]){0, 1},
                                          (float[]){0, factor, 0, factor, factor, 0}});
    return pole_save(&pole, name);
}

Test(gltf, clips_in_other_units_are_converted_with_a_notice)
{
    const char *names[] = {"centimetres", "scaled", "converted", "taller"};
    outcome_t outcome =
        try_bake(write_in_units("metres", 1, 1),
                 ARGS(write_in_units(names[0], 100, 1), write_in_units(names[1], 1, 39.37F),
                      write_in_units(names[2], 100, 0.01F), write_in_units(names[3], 1.25F, 1)));
    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    cr_expect(strstr(outcome.err, "centimetres.glb is in other units") &&
                  !strstr(outcome.err, "taller"),
              "%s", outcome.err);
    fixture_t fixture = fixture_open(NULL);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        streamd_clip_play request = {.clip = clip_named(&fixture, names[i]),
                                     .mode = STREAMD_CLIP_ONCE};
        streamd_member member = add_playing(&fixture, NULL, request);
        advance(&fixture, 1);
        float joint[16], expected = i == 3 ? 1.25F : 1;
        streamd_crowd_get_socket(fixture.crowd, member, socket_named(&fixture, "joint1"), joint);
        cr_expect_float_eq(joint[0], 1, 2e-3, "%s", names[i]);
        cr_expect_float_eq(joint[12], expected, 2e-3, "%s", names[i]);
        cr_expect_float_eq(joint[13], expected, 2e-3, "%s", names[i]);
    }
    fixture_close(&fixture);
}

/* streamd-bake animation on odd and on bad input. */
#include "tests/crowd/fixture.h"
#include "tests/crowd/pole.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

static float joint_x(fixture_t *fixture, const char *clip, float time, const char *joint)
{
    streamd_clip_play request = {.clip = clip_named(fixture, clip), .mode = STREAMD_CLIP_ONCE};
    streamd_member member = add_playing(fixture, NULL, request);
    float matrix[16];
    advance(fixture, time);
    cr_assert_eq(
        streamd_crowd_get_socket(fixture->crowd, member, socket_named(fixture, joint), matrix), 0);
    return matrix[12];
}

static void expect_failure(outcome_t outcome, int status, const char *cause)
{
    cr_assert_eq(outcome.status, status, "%s", outcome.err);
    cr_assert(strstr(outcome.err, cause), "\"%s\" is not in: %s", cause, outcome.err);
    cr_assert_neq(access(scratch_path("assets/model.character"), F_OK), 0);
}

static json_t *summary_of(outcome_t outcome)
{
    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    json_t *summary = json_loads(outcome.out, 0, NULL);
    cr_assert(summary);
    return summary;
}

Test(bake, prints_sizes_and_errors)
{
    json_t *summary = summary_of(try_bake(figure_model(), ARGS("--json", "--fps", "10")));
    cr_assert_eq(json_number_at(summary, "bones"), 16);
    cr_assert_eq(json_number_at(summary, "clips"), 5);
    cr_assert_eq(json_number_at(summary, "texture_bytes"), (21 + 11 + 7 + 11 + 9) * 16 * 3 * 8);
    cr_assert(json_number_at(summary, "error") > 0 && json_number_at(summary, "error") < 0.0018);
    cr_assert_gt(json_number_at(summary, "error_between_frames"), 0.01);
    json_decref(summary);
    cr_assert(strstr(try_bake(figure_model(), NULL).out, "worst error"));
}

Test(bake, the_knight_keeps_all_joints_and_clips)
{
    json_t *summary = summary_of(try_bake(SHARED_FILE("models/Knight.glb"), ARGS("--json")));
    cr_assert_eq(json_number_at(summary, "bones"), 41);
    cr_assert_eq(json_number_at(summary, "clips"), 76);
    cr_assert_eq(json_array_size(json_object_get(summary, "parts")), 15);
    cr_assert_str_eq(json_string_value(json_object_get(summary, "root")), "root");
    json_decref(summary);
}

Test(bake, clips_that_are_empty_unnamed_late_or_namesakes_all_play)
{
    gltf_writer_t pole = pole_begin(NULL);
    gltf_add_animation(&pole, "still");
    gltf_add_curve(&pole, &(gltf_curve_t){POLE_ROOT + 1, "translation", NULL, 1, (float[]){0},
                                          (float[]){0.5F, 0, 0}});
    gltf_add_animation(&pole, NULL);
    pole_slide(&pole, 1, 100, 101, 1);
    const char *const namesakes[] = {"../Go", "../go", "../Go"};
    for (int i = 0; i < 3; i++) {
        gltf_add_animation(&pole, namesakes[i]);
        pole_slide(&pole, 1, 0, 1, (float)i + 2);
    }
    bake(pole_save(&pole, "pole"), NULL);

    fixture_t fixture = fixture_open(NULL);
    cr_assert_eq(clip_info(&fixture, 0).frames, 1);
    cr_assert_float_eq(joint_x(&fixture, "still", 3, "joint1"), 0.5, 1e-3);
    cr_assert_eq(clip_info(&fixture, 1).duration, 1);
    cr_assert_float_eq(joint_x(&fixture, "pole", 0.25F, "joint1"), 0.25, 1e-3);
    cr_assert_float_eq(joint_x(&fixture, "../Go", 1, "joint1"), 2, 1e-3);
    cr_assert_float_eq(joint_x(&fixture, "../go", 1, "joint1"), 3, 1e-3);
    cr_assert_float_eq(joint_x(&fixture, "../Go.2", 1, "joint1"), 4, 1e-3);
    fixture_close(&fixture);
}

Test(bake, step_and_cubic_spline_curves_come_out_right)
{
    gltf_writer_t pole = pole_begin(NULL);
    gltf_add_animation(&pole, "jumpy");
    gltf_add_curve(&pole, &(gltf_curve_t){POLE_ROOT + 1, "translation", "STEP", 3,
                                          (float[]){0, 0.7F, 2}, (float[9]){[3] = 1, [6] = 2}});
    /* x = t^3 / 8 + t / 2 from 0 to 2: the slopes at the ends are 0.5 and 2. */
    gltf_add_animation(&pole, "smooth");
    gltf_add_curve(&pole,
                   &(gltf_curve_t){POLE_ROOT + 1, "translation", "CUBICSPLINE", 2, (float[]){0, 2},
                                   (float[18]){[6] = 0.5F, [9] = 2, [12] = 2}});
    outcome_t outcome = try_bake(pole_save(&pole, "pole"), NULL);
    cr_assert(strstr(outcome.err, "\"jumpy\" has STEP keys") && !strstr(outcome.err, "smooth"));

    fixture_t fixture = fixture_open(NULL);
    for (int frame = 0; frame <= 60; frame++) {
        float t = (float)frame / 30;
        cr_assert_float_eq(joint_x(&fixture, "jumpy", t, "joint1"), (frame >= 21) + (frame == 60),
                           1e-3);
        cr_assert_float_eq(joint_x(&fixture, "smooth", t, "joint1"), t * t * t / 8 + t / 2, 1e-3);
    }
    fixture_close(&fixture);
}

Test(bake, a_mesh_named_like_a_joint_does_not_take_its_curves)
{
    gltf_writer_t pole = pole_begin(NULL);
    json_object_set_new(pole_element(&pole, "nodes", 1), "name", json_string("joint1"));
    gltf_add_animation(&pole, "go");
    pole_slide(&pole, 1, 0, 1, 1);
    bake(pole_save(&pole, "pole"), NULL);
    fixture_t fixture = fixture_open(NULL);
    cr_assert_float_eq(joint_x(&fixture, "go", 1, "joint1"), 1, 1e-3);
    fixture_close(&fixture);
}

Test(bake, one_mesh_with_two_skins_follows_both)
{
    gltf_writer_t pole = pole_begin(NULL);
    json_t *skin = json_deep_copy(pole_element(&pole, "skins", 0));
    json_object_set_new(skin, "joints", json_pack("[iiiiii]", 2, 4, 3, 5, 6, 7));
    gltf_add(&pole, "skins", skin);
    int twin = gltf_add(&pole, "nodes", json_pack("{si,si}", "mesh", 0, "skin", 1));
    json_array_append_new(json_object_get(pole_element(&pole, "nodes", 0), "children"),
                          json_integer(twin));
    bake(pole_save(&pole, "pole"), ARGS("--lods", "1"));

    fixture_t fixture = fixture_serve();
    streamd_character_info info = {0};
    streamd_character_get_info(fixture.character, &info);
    cr_assert_eq(info.vertex_count, 6);
    cr_assert(info.vertices[2].bones[0] == 1 && info.vertices[5].bones[0] == 2);
    fixture_close(&fixture);
}

Test(bake, a_skin_needs_no_inverse_bind_matrices)
{
    gltf_writer_t pole = pole_begin(NULL);
    json_object_del(pole_element(&pole, "skins", 0), "inverseBindMatrices");
    json_t *summary = summary_of(try_bake(pole_save(&pole, "pole"), ARGS("--json")));
    cr_assert_eq(json_number_at(summary, "height"), 2);
    json_decref(summary);
}

Test(bake, an_fbx_with_z_up_stands_and_walks_forward)
{
    bake(STREAMD_SOURCE_DIR "/tests/crowd/z_up.fbx", NULL);
    fixture_t fixture = fixture_open(NULL);
    streamd_character_info info = {0};
    streamd_character_get_info(fixture.character, &info);
    cr_assert_float_eq(info.extent[1], 2, 1e-3);
    cr_assert_float_eq(clip_info(&fixture, 0).travel[2], 3, 1e-3);

    float tip[16];
    streamd_member member = add_playing(&fixture, NULL, (streamd_clip_play){0});
    advance(&fixture, 0.5F);
    streamd_crowd_get_socket(fixture.crowd, member, socket_named(&fixture, "tip"), tip);
    cr_assert_float_eq(tip[13], 2, 2e-3);
    cr_assert_float_eq(tip[14], 1.5, 2e-3);
    fixture_close(&fixture);
}

static const char *clip_file(const char *name, float distance)
{
    gltf_writer_t pole = pole_begin(NULL);
    json_object_del(pole_element(&pole, "nodes", 1), "mesh");
    json_object_del(pole_element(&pole, "nodes", 1), "skin");
    gltf_add_animation(&pole, "Take");
    pole_slide(&pole, 1, 0, 1, distance);
    return pole_save(&pole, name);
}

Test(bake, further_files_add_clips_and_attachments)
{
    gltf_writer_t pole = pole_begin(NULL);
    gltf_writer_t prop = pole_begin(NULL);
    json_object_del(pole_element(&prop, "nodes", 1), "skin");
    char attachment[512];
    snprintf(attachment, sizeof attachment, "joint1=%s", pole_save(&prop, "flag"));
    bake(pole_save(&pole, "pole"), ARGS(clip_file("near", 1), clip_file("far", 2), "--scale", "0.5",
                                        "--attach", attachment, "--lods", "1"));

    fixture_t fixture = fixture_open(NULL);
    cr_assert_float_eq(joint_x(&fixture, "Take", 1, "joint1"), 0.5, 1e-3);
    cr_assert_float_eq(joint_x(&fixture, "far", 1, "joint1"), 1, 1e-3);
    streamd_character_info info = {0};
    streamd_character_part part = {0};
    streamd_character_get_info(fixture.character, &info);
    cr_assert_eq(streamd_character_get_part(fixture.character, 1, &part), STREAMD_OK);
    cr_assert_str_eq(part.name, "flag");
    for (int i = 0; i < 3; i++) {
        cr_assert_eq(info.vertices[3 + i].bones[0], 1);
        cr_assert_float_eq(info.vertices[3 + i].position[1], info.vertices[i].position[1], 1e-6);
    }
    fixture_close(&fixture);
}

Test(bake, bad_models_get_a_message_that_names_the_cause)
{
    size_t size;
    const char *figure = figure_model();
    char *bytes = scratch_keep(file_read(figure, &size));
    expect_failure(try_bake(clip_file("bare", 1), NULL), 1, "has no skin");
    expect_failure(try_bake(figure, ARGS(clip_file("bare", 1))), 1, "another skeleton");
    expect_failure(try_bake(scratch_write("cut.glb", bytes, size / 2), NULL), 1, "cut short");
    expect_failure(try_bake(scratch_write_text("cut.gltf", "{\"asset\": {"), NULL), 1, "cut short");
    expect_failure(try_bake(scratch_write_text("empty.fbx", ""), NULL), 1,
                   "not a glTF, GLB or FBX");
    expect_failure(try_bake(scratch_write_blob("noise.glb", 1, 999), NULL), 1,
                   "not a glTF, GLB or FBX");
    expect_failure(try_bake(scratch_path("absent.glb"), NULL), 1, "No such file");
    expect_failure(
        try_bake(scratch_write_text("lone.gltf", "{\"asset\": {\"version\": \"2.0\"},"
                                                 "\"buffers\": [{\"uri\": \"lone.bin\"}]}"),
                 NULL),
        1, "lone.bin");

    gltf_writer_t pole = pole_begin(NULL);
    gltf_add_animation(&pole, "broken");
    pole_slide(&pole, 1, 0, 1, NAN);
    expect_failure(try_bake(pole_save(&pole, "nan"), NULL), 1, "clip \"broken\"");
    expect_failure(try_bake(figure, ARGS("--scale", "1e6")), 1, "--scale");
}

Test(bake, bad_options_and_events_get_a_message_that_names_the_fix)
{
    const char *figure = figure_model();
    expect_failure(try_bake(figure, ARGS("--fps", "0")), 2, "--fps");
    expect_failure(try_bake(figure, ARGS("--attach", "sword.glb")), 2, "SOCKET=FILE");
    expect_failure(try_bake(figure, ARGS("--root", "Hips")), 1, "did you mean \"hips\"");
    expect_failure(try_bake(figure, ARGS("--only", "Wlak")), 1, "did you mean \"Walk\"");
    expect_failure(try_bake(figure, ARGS("--hide", "swords")), 1, "did you mean \"sword\"");

    static const char *const events[][2] = {
        {"{\"walk\": []}", "did you mean \"Walk\""},
        {"{\"Walk\": [{\"time\": 12, \"name\": \"step\"}]}", "runs from 0 to 1 s"},
        {"{\"Walk\": [{\"frame\": 1, \"name\": \"step\"}]}", "\"time\" in seconds"},
        {"{\"Walk\": [{\"time\": 0, \"name\": \"a\", \"sound\": \"../a.wav\"}]}", "asset root"},
        {"{\"Walk\": [],\n\"Walk\": []}", "events.json:2"},
        {"clip,time\nWalk,1\n", "events.json:1"},
    };
    for (size_t i = 0; i < sizeof events / sizeof events[0]; i++)
        expect_failure(
            try_bake(figure, ARGS("--events", scratch_write_text("events.json", events[i][0]))), 1,
            events[i][1]);
}

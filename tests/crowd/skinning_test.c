/* Vertices as the GPU skins them, against the model's own file evaluated on the CPU. */
#include "tests/crowd/capture.h"
#include "tests/crowd/fixture.h"
#include "tests/crowd/pole.h"

#include <assimp/scene.h>
#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

#define TOLERANCE 0.001 /* of the height */
#define TOLERANCE_BETWEEN_FRAMES 0.0025
#define FIGURE_TOLERANCE (1.8 * TOLERANCE)

typedef struct scene {
    fixture_t fixture;
    capture_t capture;
    const struct aiScene *reference;
    streamd_member member;
    double height;
} scene_t;

static scene_t scene_open(const char *model, const char *const *options)
{
    bake(model, options);
    scene_t scene = {fixture_open_pooled(16 << 20), .reference = reference_load(model)};
    scene.capture = capture_open(scene.fixture.crowd);
    streamd_character_info info = {0};
    streamd_character_get_info(scene.fixture.character, &info);
    scene.height = info.extent[1];
    cr_assert_eq(streamd_crowd_add(scene.fixture.crowd, NULL, &scene.member), STREAMD_OK);
    return scene;
}

static void scene_close(scene_t *scene)
{
    reference_free(scene->reference);
    capture_close(&scene->capture);
    fixture_close(&scene->fixture);
}

/* From the origin, with root motion, so that it must add up to what the file says too. */
static void seek(scene_t *scene, int clip, double time)
{
    streamd_crowd_place(scene->fixture.crowd, scene->member, &(streamd_placement){0});
    play(&scene->fixture, scene->member,
         (streamd_clip_play){.clip = clip, .mode = STREAMD_CLIP_ONCE});
    advance(&scene->fixture, (float)time);
}

static double error_against(const scene_t *scene, reference_pose_t pose)
{
    return cloud_distance(capture_corners(&scene->capture), reference_skin(scene->reference, pose));
}

/* Every `stride`th frame, counted through all clips, and at least one of each clip. After each, a
 * time before the next frame, blended by default and with rotations only. */
static void check_model(const char *model, uint32_t stride)
{
    scene_t scene = scene_open(model, NULL);
    double worst[3] = {0};
    uint64_t seed = 1;
    streamd_character_clip info = {0};
    for (int clip = 0; !streamd_character_get_clip(scene.fixture.character, clip, &info); clip++)
        for (uint32_t frame = (clip * 7 + 5) % stride % info.frames; frame < info.frames;
             frame += stride)
            for (int between = 0; between <= (frame + 1 < info.frames); between++) {
                double at = frame + between * (double)(20 + random_below(&seed, 61)) / 100;
                double time = at > 0 ? info.duration * at / (info.frames - 1) : 0;
                seek(&scene, clip, time);
                for (int turn = 0; turn <= between; turn++) {
                    scene.capture.blend = turn ? STREAMD_BLEND_ROTATIONS : STREAMD_BLEND_DEFAULT;
                    double error = error_against(&scene, (reference_pose_t){clip, .time = time});
                    worst[between + turn] = fmax(worst[between + turn], error / scene.height);
                }
            }
    scene_close(&scene);
    cr_log_info("%s: %.4f%% of the height on frames, %.4f%% between, %.4f%% with rotations only",
                basename(model), 100 * worst[0], 100 * worst[1], 100 * worst[2]);
    cr_assert_lt(worst[0], TOLERANCE);
    cr_assert_lt(fmax(worst[1], worst[2]), TOLERANCE_BETWEEN_FRAMES);
}

Test(skinning, every_frame_of_the_figure_with_its_rigid_parts)
{
    check_model(figure_model(), 1);
}

#define MODEL_TEST(name, file, stride)                                                             \
    Test(skinning, name)                                                                           \
    {                                                                                              \
        check_model(SHARED_FILE("models/" file), stride);                                          \
    }

MODEL_TEST(knight, "Knight.glb", 64)
MODEL_TEST(animation_library, "AnimationLibrary_Godot_Standard.gltf", 64)
MODEL_TEST(robot, "RobotExpressive.glb", 24)
MODEL_TEST(fox, "Fox.glb", 8)
MODEL_TEST(cesium_man, "cesium_man.gltf", 8)
MODEL_TEST(rigged_simple, "rigged_simple.gltf", 4)
MODEL_TEST(simple_skin, "simple_skin.gltf", 4)
MODEL_TEST(kenney, "maya_kenney_character_7700_binary.fbx", 2)
MODEL_TEST(six_weights, "animation_with_skeleton.fbx", 1)

static cloud_t read_obj(const char *path)
{
    cloud_t cloud = {0};
    char *text = file_read(path, NULL);
    for (char *line = text; (line = strstr(line, "\nv "));) {
        point_t point = {0};
        line += 3;
        for (int axis = 0; axis < 3; axis++)
            point.at[axis] = strtod(line, &line);
        cloud_add(&cloud, point);
    }
    free(text);
    return cloud;
}

Test(skinning, kenney_matches_what_maya_exported)
{
    scene_t scene = scene_open(SHARED_FILE("models/maya_kenney_character_7700_binary.fbx"),
                               ARGS("--fps", "24"));
    for (int frame = 4; frame <= 9; frame += 5) {
        seek(&scene, 0, frame / 24.0);
        cloud_t exported = read_obj(SHARED_FILE(frame == 4 ? "models/maya_kenney_character_4.obj"
                                                           : "models/maya_kenney_character_9.obj"));
        cr_assert_lt(cloud_distance(capture_corners(&scene.capture), exported), 360 * TOLERANCE);
    }
    scene_close(&scene);
}

Test(skinning, max_error_holds_between_frames)
{
    scene_t scene = scene_open(figure_model(), ARGS("--max-error", "0.08"));
    uint64_t seed = 1;
    for (int i = 0; i < 40; i++) {
        double time = clip_info(&scene.fixture, i % 5).duration * random_below(&seed, 1000) / 1000;
        seek(&scene, i % 5, time);
        cr_assert_lt(error_against(&scene, (reference_pose_t){i % 5, .time = time}),
                     FIGURE_TOLERANCE);
    }
    scene_close(&scene);
}

/* The tip swings a quarter turn in one frame of 30 a second, and matrices cut that corner. */
Test(skinning, a_fast_swing_keeps_its_length)
{
    gltf_writer_t pole = pole_begin(NULL);
    gltf_add_animation(&pole, "slash");
    gltf_add_curve(&pole,
                   &(gltf_curve_t){POLE_ROOT + 1, "rotation", NULL, 2, (float[]){0, 1 / 30.0F},
                                   (float[]){0, 0, 0, 1, 0, 0, M_SQRT1_2, M_SQRT1_2}});
    const char *model = pole_save(&pole, "pole");
    for (int chosen = 0; chosen < 2; chosen++) {
        scene_t scene = scene_open(model, chosen ? ARGS("--fps", "30") : NULL);
        double worst[2] = {0};
        for (int i = 0; i < 16; i++) {
            double time = (i >> 1) / 240.0;
            scene.capture.blend = i & 1 ? STREAMD_BLEND_MATRICES : STREAMD_BLEND_DEFAULT;
            seek(&scene, 0, time);
            worst[i & 1] =
                fmax(worst[i & 1],
                     error_against(&scene, (reference_pose_t){.time = time}) / scene.height);
        }
        cr_assert_lt(worst[0], TOLERANCE);
        cr_assert(chosen ? worst[1] > 0.25 : worst[1] < 0.02, "%g", worst[1]);
        scene_close(&scene);
    }
}

/* The tip rests for 1 s, swings a quarter turn in one frame, and rests again. */
Test(skinning, rotations_are_blended_only_where_a_clip_turns_sharply)
{
    gltf_writer_t pole = pole_begin(NULL);
    gltf_add_animation(&pole, "slash");
    const float q = M_SQRT1_2;
    gltf_add_curve(
        &pole, &(gltf_curve_t){POLE_ROOT + 1, "rotation", NULL, 4, (float[]){0, 1, 31 / 30.0F, 3},
                               (float[]){0, 0, 0, 1, 0, 0, 0, 1, 0, 0, q, q, 0, 0, q, q}});
    scene_t scene = scene_open(pole_save(&pole, "pole"), ARGS("--fps", "30"));
    int sharp = 0;
    for (int frame = 0; frame < 90; frame++) {
        double time = (frame + 0.5) / 30;
        seek(&scene, 0, time);
        cr_assert_lt(error_against(&scene, (reference_pose_t){.time = time}), 2 * TOLERANCE);
        streamd_crowd_batch batch = {0};
        streamd_crowd_batch_view(scene.fixture.crowd, &(streamd_crowd_view){0}, &batch);
        sharp += batch.instances->between[1] > 0;
    }
    cr_assert(sharp >= 1 && sharp <= 3, "%d", sharp);
    scene_close(&scene);
}

/* Keys at 24 a second bend the curve between frames at 30, whichever way those are blended. */
Test(skinning, frames_move_onto_the_keys_where_that_is_needed)
{
    float times[25], values[25][3] = {0};
    for (int key = 0; key < 25; key++) {
        times[key] = (float)key / 24;
        values[key][0] = (float)(key % 2);
    }
    gltf_writer_t pole = pole_begin(NULL);
    gltf_add_animation(&pole, "shake");
    gltf_add_curve(&pole, &(gltf_curve_t){POLE_ROOT + 1, "translation", NULL, 25, times, *values});
    scene_t scene = scene_open(pole_save(&pole, "pole"), NULL);
    cr_assert_eq(clip_info(&scene.fixture, 0).frames, 49);
    seek(&scene, 0, 7 / 24.0);
    cr_assert_lt(error_against(&scene, (reference_pose_t){.time = 7 / 24.0}), 2 * TOLERANCE);
    scene_close(&scene);
}

/* Mirrored, stretched along one axis, and shrunk to nothing, each below a joint that turns. */
Test(skinning, scales_of_any_kind_blend_beside_rotations)
{
    static const float scales[][6] = {{-1, 1, 1, -1, 1, 1},
                                      {1, 1.5F, 0.5F, 1, 1.5F, 0.5F},
                                      {1, 1, 1, 1, 1.5F, 1},
                                      {1, 1, 1, 0, 0, 0}};
    gltf_writer_t pole = pole_begin(NULL);
    const float times[] = {0, 1 / 30.0F};
    for (int clip = 0; clip < 4; clip++) {
        gltf_add_animation(&pole, NULL);
        gltf_add_curve(&pole, &(gltf_curve_t){POLE_ROOT, "rotation", NULL, 2, times,
                                              (float[]){0, 0, 0, 1, 0.6F, 0, 0, 0.8F}});
        gltf_add_curve(&pole,
                       &(gltf_curve_t){POLE_ROOT + 1, "scale", NULL, 2, times, scales[clip]});
    }
    scene_t scene = scene_open(pole_save(&pole, "pole"), ARGS("--fps", "30", "--root", "none"));
    for (int i = 0; i < 4 * 5; i++) {
        reference_pose_t pose = {i / 5, .time = i % 5 / 120.0};
        seek(&scene, pose.clip, pose.time);
        cr_assert_lt(error_against(&scene, pose), 2 * TOLERANCE_BETWEEN_FRAMES, "%d", i);
    }
    scene_close(&scene);
}

static const char *pole_with_six_weights(void)
{
    gltf_writer_t pole = pole_begin((float[]){0.02F, 0.3F, 0.1F, 0.01F, 0.2F, 0.15F});
    gltf_add_animation(&pole, "spread");
    for (int joint = 1; joint < POLE_JOINTS; joint++)
        pole_slide(&pole, joint, 0, 1, 0.1F * joint * joint);
    return pole_save(&pole, "pole");
}

Test(skinning, the_largest_weights_are_kept_and_normalised)
{
    const double tip_x[] = {[1] = 0.1,
                            [2] = (0.3 * 0.1 + 0.2 * 1.6) / 0.5,
                            [4] = (0.3 * 0.1 + 0.2 * 1.6 + 0.15 * 2.5 + 0.1 * 0.4) / 0.75};
    scene_t scene = scene_open(pole_with_six_weights(), NULL);
    seek(&scene, 0, 1);
    for (unsigned kept = 1; kept <= 4; kept *= 2) {
        scene.capture.bones_per_vertex = kept;
        cloud_t expected = {0};
        cloud_add(&expected, (point_t){.at = {-0.5, 0, 0}});
        cloud_add(&expected, (point_t){.at = {0.5, 0, 0}});
        cloud_add(&expected, (point_t){.at = {tip_x[kept], 2, 0}});
        cr_assert_lt(cloud_distance(capture_corners(&scene.capture), expected), 2 * TOLERANCE);
    }
    scene_close(&scene);
}

/* The worst share by which a bone's length is off. Half floats are too coarse for that to mean
 * much for a bone under a fiftieth of the height, whose error counts as a share of that. */
static double worst_bone(const scene_t *scene, reference_pose_t pose, const struct aiNode *node)
{
    double worst = 0;
    const streamd_character *character = scene->fixture.character;
    for (unsigned i = 0; i < node->mNumChildren; i++) {
        const struct aiNode *child = node->mChildren[i];
        worst = fmax(worst, worst_bone(scene, pose, child));
        float a[16], b[16];
        if (streamd_crowd_get_socket(scene->fixture.crowd, scene->member,
                                     streamd_character_find_socket(character, node->mName.data),
                                     a) ||
            streamd_crowd_get_socket(scene->fixture.crowd, scene->member,
                                     streamd_character_find_socket(character, child->mName.data),
                                     b))
            continue;
        double length = hypotf(hypotf(a[12] - b[12], a[13] - b[13]), a[14] - b[14]);
        double expected = reference_bone_length(scene->reference, pose, child);
        worst = fmax(worst, fabs(length - expected) / fmax(expected, scene->height / 50));
    }
    return worst;
}

/* Between random clips that do not travel; every third has a layer at half weight. */
static void check_fades(const char *model, int fades)
{
    scene_t scene = scene_open(model, ARGS("--root", "none"));
    fixture_t *fixture = &scene.fixture;
    uint64_t seed = 5, clips = scene.reference->mNumAnimations;
    double vertex = 0, bone = 0, with_matrices = 0;
    for (int i = 0; i < fades; i++) {
        reference_pose_t pose = {random_below(&seed, clips), .layer_node = i % 3 ? NULL : "chest",
                                 .layer_clip = random_below(&seed, clips), .layer_left_out = 0.5,
                                 .fading_clip = random_below(&seed, clips)};
        streamd_crowd_stop_layer(fixture->crowd, scene.member, 0);
        seek(&scene, pose.fading_clip, 0.3);
        if (pose.layer_node)
            streamd_crowd_play_layer(
                fixture->crowd, scene.member,
                &(streamd_clip_play){
                    .clip = pose.layer_clip, .mode = STREAMD_CLIP_ONCE, .fade = 0, .speed = 1e-9F},
                socket_named(fixture, "chest"), 0.5F);
        if (pose.layer_node && clip_info(fixture, pose.layer_clip).duration == 0)
            pose.layer_node = NULL;
        play(fixture, scene.member,
             (streamd_clip_play){.clip = pose.clip, .mode = STREAMD_CLIP_ONCE, .fade = 0.5F});
        for (int step = 1; step <= 3; step++) {
            advance(fixture, 0.13F);
            pose.time = 0.13 * step;
            pose.fading_time = 0.3 + pose.time;
            pose.fade = 1 - pose.time / 0.5;
            bone = fmax(bone, worst_bone(&scene, pose, scene.reference->mRootNode));
            if (step != 2)
                continue;
            vertex = fmax(vertex, error_against(&scene, pose) / scene.height);
            scene.capture.blend = STREAMD_BLEND_MATRICES;
            with_matrices = fmax(with_matrices, error_against(&scene, pose) / scene.height);
            scene.capture.blend = STREAMD_BLEND_DEFAULT;
        }
    }
    scene_close(&scene);
    cr_log_info(
        "%s in fades: bones %.3f%%, vertices %.3f%% of the height, and %.1f%% with matrices",
        basename(model), 100 * bone, 100 * vertex, 100 * with_matrices);
    cr_assert(bone > 0 && bone < 0.01, "%g", bone);
    cr_assert_lt(vertex, TOLERANCE_BETWEEN_FRAMES);
    cr_assert_gt(with_matrices, 0.05);
}

Test(skinning, a_cross_fade_turns_each_joint_and_keeps_each_length)
{
    check_fades(figure_model(), 20);
}

Test(skinning, the_knights_bones_keep_their_length_in_fades)
{
    check_fades(SHARED_FILE("models/Knight.glb"), 30);
}

static void check_layer(const char *model, const char *base, const char *layer)
{
    scene_t scene = scene_open(model, ARGS("--only", base, "--only", layer));
    reference_pose_t pose = {.time = 0.2, .layer_node = "chest", .layer_time = 0.2};
    streamd_clip_play request = {.clip = clip_named(&scene.fixture, layer)};
    pose.clip = reference_find_clip(scene.reference, base);
    pose.layer_clip = reference_find_clip(scene.reference, layer);
    seek(&scene, clip_named(&scene.fixture, base), 0);
    streamd_crowd_play_layer(scene.fixture.crowd, scene.member, &request,
                             socket_named(&scene.fixture, "chest"), 1);
    settle(&scene.fixture);
    advance(&scene.fixture, 0.2F);
    cr_assert_lt(error_against(&scene, pose), scene.height * TOLERANCE);

    pose.layer_node = NULL;
    cr_assert_gt(error_against(&scene, pose), scene.height * 0.05);
    streamd_crowd_stop_layer(scene.fixture.crowd, scene.member, 0);
    cr_assert_lt(error_against(&scene, pose), scene.height * TOLERANCE);
    scene_close(&scene);
}

Test(skinning, a_layer_stays_joined_to_the_hips)
{
    check_layer(figure_model(), "Run", "Wave");
}

Test(skinning, a_knight_cheers_while_he_runs)
{
    check_layer(SHARED_FILE("models/Knight.glb"), "Running_A", "Cheer");
}

Test(skinning, the_end_of_a_loop_never_blends_into_another_clip)
{
    scene_t scene = scene_open(figure_model(), NULL);
    int idle = clip_named(&scene.fixture, "Idle");
    play(&scene.fixture, scene.member, (streamd_clip_play){.clip = idle});
    play(&scene.fixture, scene.member,
         (streamd_clip_play){.clip = clip_named(&scene.fixture, "Cheer")});
    play(&scene.fixture, scene.member, (streamd_clip_play){.clip = idle, .start = 1.95F});
    for (int step = 0; step < 20; step++) {
        reference_pose_t pose = {idle, .time = fmod(1.95 + 0.005 * step, 2)};
        cr_assert_lt(error_against(&scene, pose), FIGURE_TOLERANCE);
        advance(&scene.fixture, 0.005F);
    }
    scene_close(&scene);
}

Test(skinning, a_stepped_clip_shows_whole_frames)
{
    scene_t scene = scene_open(figure_model(), NULL);
    int wave = clip_named(&scene.fixture, "Wave");
    play(&scene.fixture, scene.member, (streamd_clip_play){.clip = wave, .stepped = true});
    advance(&scene.fixture, 7.8F / 30);
    cr_assert_lt(error_against(&scene, (reference_pose_t){wave, .time = 7.0 / 30}),
                 FIGURE_TOLERANCE);
    scene_close(&scene);
}

Test(skinning, placed_far_from_the_origin_it_is_as_exact)
{
    scene_t scene = scene_open(figure_model(), NULL);
    streamd_placement far = {.position = {1000, 20, -1000}, .heading = M_PI_2, .scale = 0.5F};
    int walk = clip_named(&scene.fixture, "Walk");
    seek(&scene, walk, 0);
    streamd_crowd_place(scene.fixture.crowd, scene.member, &far);
    for (int i = 0; i < 1000; i++)
        advance(&scene.fixture, 0.0005F);

    cloud_t expected = reference_skin(scene.reference, (reference_pose_t){walk, .time = 0.5});
    for (point_t *p = expected.points; p < expected.points + expected.count; p++)
        *p = (point_t){.at = {1000 + p->at[2] / 2, 20 + p->at[1] / 2, -1000 - p->at[0] / 2}};
    cr_assert_lt(cloud_distance(capture_corners(&scene.capture), expected), FIGURE_TOLERANCE / 2);
    scene_close(&scene);
}

/* A third of a turn about (1, 1, 1) takes X to Y, Y to Z and Z to X. */
Test(skinning, a_rotation_turns_the_pose_and_the_root_motion)
{
    scene_t scene = scene_open(figure_model(), NULL);
    int walk = clip_named(&scene.fixture, "Walk");
    seek(&scene, walk, 0);
    streamd_placement turned = {sizeof turned, {1, 2, 3}, M_PI_2, 2, {7, 7, 7, 7}};
    cr_assert_eq(streamd_crowd_place(scene.fixture.crowd, scene.member, &turned), STREAMD_OK);
    advance(&scene.fixture, 0.5F);

    cloud_t expected = reference_skin(scene.reference, (reference_pose_t){walk, .time = 0.5});
    for (point_t *p = expected.points; p < expected.points + expected.count; p++)
        *p = (point_t){.at = {1 - 2 * p->at[0], 2 + 2 * p->at[2], 3 + 2 * p->at[1]}};
    cr_assert_lt(cloud_distance(capture_corners(&scene.capture), expected), 2 * FIGURE_TOLERANCE);

    streamd_member_state state = {.size = sizeof state};
    streamd_crowd_get_state(scene.fixture.crowd, scene.member, &state);
    cr_assert_float_eq(state.position[1], 2 + 1.45, 1e-3);
    cr_assert_eq(state.rotation[0], 0.5F);
    turned.rotation[1] = NAN;
    cr_assert_eq(streamd_crowd_place(scene.fixture.crowd, scene.member, &turned),
                 STREAMD_ERROR_ARGUMENT);
    scene_close(&scene);
}

Test(skinning, a_member_leans_with_the_ground)
{
    static const float ups[][3] = {
        {0, 1, 0}, {0.6F, 0.8F, 0}, {0, 0, -1}, {0, -1, 0}, {-0.48F, -0.6F, 0.64F}};
    gltf_writer_t pole = pole_begin(NULL);
    bake(pole_save(&pole, "pole"), NULL);
    fixture_t fixture = fixture_open(NULL);
    for (size_t i = 0; i < sizeof ups / sizeof *ups; i++) {
        streamd_placement leaning = {.size = sizeof leaning, .heading = 1};
        streamd_crowd_lean((float[]){3 * ups[i][0], 3 * ups[i][1], 3 * ups[i][2]},
                           leaning.rotation);
        float root[16];
        streamd_crowd_get_socket(fixture.crowd,
                                 add_playing(&fixture, &leaning, (streamd_clip_play){0}),
                                 socket_named(&fixture, "root"), root);
        for (int axis = 0; axis < 3; axis++)
            cr_assert_float_eq(root[4 + axis], ups[i][axis], 1e-5);
    }
    fixture_close(&fixture);
}

Test(skinning, every_frame_of_a_clip_that_fills_many_rows_reads_back)
{
    gltf_writer_t pole = pole_begin(NULL);
    gltf_add_animation(&pole, "long");
    pole_slide(&pole, 1, 0, 20, 3);
    scene_t scene = scene_open(pole_save(&pole, "pole"), NULL);
    seek(&scene, 0, 0);
    for (int frame = 0; frame <= 600; frame++) {
        cr_assert_lt(error_against(&scene, (reference_pose_t){.time = frame / 30.0}),
                     2 * TOLERANCE);
        advance(&scene.fixture, 1 / 30.0F);
    }
    scene_close(&scene);
}

Test(skinning, an_attachment_has_the_position_and_normals_of_its_socket)
{
    bake(figure_model(), ARGS("--hide", "*"));
    fixture_t fixture = fixture_serve();
    streamd_attachment flag = {.socket = socket_named(&fixture, "sword"),
                               .name = "flag",
                               .positions = (float[]){0, 0, 0, 1, 0, 0, 0, 1, 0},
                               .normals = (float[]){0, 0, 1, 0, 0, 1, 0, 0, 1},
                               .indices = (uint32_t[]){0, 1, 2},
                               .vertex_count = 3,
                               .index_count = 3};
    cr_assert_eq(streamd_character_attach(fixture.character, &flag), STREAMD_OK);
    cr_assert_eq(streamd_crowd_create(fixture.client, fixture.character, NULL, &fixture.crowd), 0);
    capture_t capture = capture_open(fixture.crowd);

    streamd_member member =
        add_playing(&fixture, &(streamd_placement){.position = {3, 1, 2}, .heading = 1},
                    (streamd_clip_play){.clip = clip_named(&fixture, "Run")});
    streamd_crowd_play_layer(fixture.crowd, member,
                             &(streamd_clip_play){.clip = clip_named(&fixture, "Cheer")},
                             socket_named(&fixture, "chest"), 1);
    play(&fixture, member, (streamd_clip_play){.clip = clip_named(&fixture, "Idle"), .fade = 0.3F});
    advance(&fixture, 0.11F);

    float socket[16];
    cr_assert_eq(streamd_crowd_get_socket(fixture.crowd, member, flag.socket, socket), STREAMD_OK);
    cr_assert_gt(socket[13], 1 + 1.6, "the cheering hand is above the head");
    cloud_t drawn = capture_corners(&capture);
    cr_assert_eq(drawn.count, 3);
    for (int corner = 0; corner < 3; corner++)
        for (int axis = 0; axis < 3; axis++) {
            float expected = socket[12 + axis] + (corner ? socket[4 * (corner - 1) + axis] : 0);
            cr_assert_float_eq(drawn.points[corner].at[axis], expected, 1e-4);
            cr_assert_float_eq(drawn.points[corner].normal[axis], socket[8 + axis], 3e-3);
        }
    free(drawn.points);
    capture_close(&capture);
    fixture_close(&fixture);
}

/* Pixels, drawn headless from tiles that a real daemon streams. */
#include "base/memory.h"
#include "examples/support/surface.h"
#include "tests/support/check.h"
#include "tests/terrain/rig.h"

#include <criterion/criterion.h>
#include <math.h>
#include <streamd/terrain_gl.h>

#define SIDE 256

/* 24 bits of height, in 128ths above -32768. */
#define SHADE_HEIGHT                                                                               \
    "vec4 terrain_shade(vec3 p, vec3 n) { uint h = uint((p.y + 32768.0) * 128.0 + 0.5);"           \
    "return vec4(uvec4(h >> 16, h >> 8, h, 255u) & 255u) / 255.0; }"
#define SHADE_NORMAL "vec4 terrain_shade(vec3 p, vec3 n) { return vec4(n * 0.5 + 0.5, 1.0); }"

static rig_t rig;
static surface_t *surface;
static streamd_terrain_gl *renderer;

static void start(streamd_terrain_options options, const char *shading)
{
    failure_t failure;
    rig = rig_start(NULL, options);
    surface = surface_open(NULL, SIDE, SIDE, &failure);
    cr_assert(surface, "%s", failure.text);
    cr_assert_eq(streamd_terrain_gl_create(rig.terrain,
                                           &(streamd_terrain_gl_options){.shading = shading},
                                           &renderer, failure.text, sizeof failure.text),
                 STREAMD_OK, "%s", failure.text);
    glEnable(GL_DEPTH_TEST);
    glEnable(GL_CULL_FACE);
    glClearColor(1, 0, 1, 1);
}

static void stop(void)
{
    CHECK(glGetError() == GL_NO_ERROR);
    streamd_terrain_gl_destroy(renderer);
    surface_close(surface);
    rig_stop(&rig);
}

TestSuite(draw, .fini = stop);

static const uint8_t *draw(const float view_projection[16], bool no_culling)
{
    streamd_terrain_pass pass = {.no_culling = no_culling};
    memcpy(pass.view_projection, view_projection, sizeof pass.view_projection);
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
    CHECK(streamd_terrain_gl_draw(renderer, &pass) == STREAMD_OK);
    return surface_pixels(surface);
}

/* Straight down, with pixel (i, j) over (x + i * pitch, z + j * pitch). */
static const uint8_t *draw_from_above(float x, float z, float pitch)
{
    float scale = 2 / (SIDE * pitch), middle = pitch * (SIDE - 1) / 2;
    return draw((float[16]){[0] = scale,
                            [6] = -1e-5F,
                            [9] = -scale,
                            [12] = -(x + middle) * scale,
                            [13] = (z + middle) * scale,
                            [15] = 1},
                false);
}

static float decode_height(const uint8_t *pixel)
{
    return (float)(pixel[0] << 16 | pixel[1] << 8 | pixel[2]) / 128 - 32768;
}

static streamd_terrain_gl_counters drawn(void)
{
    streamd_terrain_gl_counters counters = {0};
    streamd_terrain_gl_get_counters(renderer, &counters);
    return counters;
}

/* Seen from a level camera the ground fills each column from its skyline down. */
static int count_holes(const uint8_t *pixels, bool sky_allowed)
{
    int holes = 0;
    for (int x = 0; x < SIDE; x++) {
        bool sky = sky_allowed;
        for (int y = 0; y < SIDE; y++) {
            bool background = memcmp(pixels + 4 * (y * SIDE + x), "\xff\x00\xff", 3) == 0;
            sky &= background && y < SIDE - 1;
            holes += background && !sky;
        }
    }
    return holes;
}

Test(draw, no_background_shows_through_steep_ground_whose_tiles_come_late_and_out_of_order)
{
    map_bake(map_mountains(700, 531), "assets/map", "20");
    start((streamd_terrain_options){.morph_seconds = 1.7F}, NULL);
    rig_withhold(&rig, 2, 3);
    int frames_with_missing = 0;
    for (int frame = 0; frame < 90; frame++) {
        bool level = frame % 2;
        camera_t camera = {{4000 + 65.0F * (float)frame, level ? 3000 : 3900, 5300},
                           7.0F * (float)frame,
                           level ? 0 : -89,
                           SIDE,
                           SIDE};
        streamd_terrain_view view = camera_view(camera);
        view.max_pixel_error = 4;
        if (frame == 0)
            rig_settle(&rig, view);
        rig_hand_back(&rig, frame % 4 != 0);
        view.seconds = 0.55F;
        rig_update(&rig, &view);
        rig_drain(&rig, view);
        frames_with_missing += rig_counters(&rig).missing_tiles > 0;
        cr_assert_eq(count_holes(draw(view.view_projection, false), level), 0, "frame %d", frame);
        cr_assert_eq(drawn().draws, 1);
    }
    cr_expect_gt(frames_with_missing, 30);
    cr_expect_gt(rig_counters(&rig).loaded_tiles, 25);
}

Test(draw, each_picture_during_a_new_bake_is_wholly_of_the_old_map_or_of_the_new)
{
    map_t map = map_mountains(400, 333);
    map_bake(map, "assets/map", "64");
    start((streamd_terrain_options){0}, SHADE_HEIGHT);
    streamd_terrain_view view = camera_view((camera_t){{7000, 3300, 7000}, 45, -20, SIDE, SIDE});
    cr_assert_eq(rig_settle(&rig, view), STREAMD_OK);
    draw_from_above(48, 48, 64);

    for (size_t i = 0; i < (size_t)map.width * map.height; i++)
        map.heights[i] = 20000 - map.heights[i];
    map_bake(map, "assets/map", "70");
    int raised = 0;
    for (int64_t give_up = clock_now_us() + 60000000; !raised && clock_now_us() < give_up;) {
        rig_update(&rig, &view);
        const uint8_t *pixels = draw_from_above(48, 48, 64);
        cr_assert_eq(count_holes(pixels, false), 0);
        for (int i = 0; i < SIDE * SIDE; i++)
            raised += decode_height(pixels + 4 * i) > 10000;
    }
    cr_expect_eq(raised, SIDE * SIDE);

    float y;
    cr_assert_eq(streamd_terrain_height(rig.terrain, 48 + 64 * 99, 48 + 64 * 99, &y, NULL),
                 STREAMD_OK);
    cr_expect_float_eq(decode_height(draw_from_above(48, 48, 64) + 4 * 99 * (SIDE + 1)), y, 1);
}

Test(draw, uploads_leave_the_tiles_in_the_heap_and_the_gpu_is_reported)
{
    map_bake(map_mountains(400, 333), "assets/map", "64");
    start((streamd_terrain_options){0}, NULL);
    streamd_terrain_view view = camera_view((camera_t){{7000, 3300, 7000}, 45, -20, SIDE, SIDE});
    cr_assert_eq(rig_settle(&rig, view), STREAMD_OK);
    draw(view.view_projection, false);
    rig_update(&rig, &view);
    cr_expect_gt(drawn().uploads, 10);
    cr_expect_eq(rig_counters(&rig).heap_tiles, drawn().uploads);
    cr_expect_eq(rig_counters(&rig).copied_tiles, 0);
    double beside_pool = daemon_number(&rig.daemon, "gpu_bytes") - (double)drawn().pool_bytes;
    cr_expect(beside_pool > 0 && beside_pool < 200000, "%g", beside_pool);

    streamd_terrain_gl_destroy(renderer);
    renderer = NULL;
    cr_expect_eq(daemon_number(&rig.daemon, "gpu_bytes"), 0);
}

Test(draw, a_renderer_may_outlast_its_terrain_as_in_release_1)
{
    start((streamd_terrain_options){0}, NULL);
    streamd_terrain_gl *second;
    cr_assert_eq(streamd_terrain_gl_create(rig.terrain, NULL, &second, NULL, 0), STREAMD_OK);
    streamd_terrain_destroy(rig.terrain);
    rig.terrain = NULL;
    cr_expect_eq(daemon_number(&rig.daemon, "gpu_bytes"), 0);
    streamd_terrain_gl_destroy(second);
    cr_expect_eq(daemon_number(&rig.daemon, "gpu_bytes"), 0);
    cr_expect_eq(daemon_number(&rig.daemon, "game_bytes"), 0);
    streamd_close(rig.client);
    rig.client = NULL;
}

Test(draw, a_ramp_through_all_16_bits_is_exact_on_the_gpu)
{
    map_t map = map_flat(SIDE + 2, SIDE + 2);
    for (int z = 0; z < SIDE + 2; z++)
        for (int x = 0; x < SIDE + 2; x++)
            MAP_AT(map, x, z) = (float)((z * SIDE + x) % 65536 - 32768);
    map_bake(map, "assets/map", "1");
    start((streamd_terrain_options){0}, SHADE_HEIGHT);
    streamd_terrain_view view = camera_view((camera_t){{0}, 0, 0, SIDE, SIDE});
    view.max_pixel_error = -1;
    cr_assert_eq(rig_settle(&rig, view), STREAMD_OK);

    /* The upload must neither depend on this state nor lose it. */
    GLint row_length;
    glPixelStorei(GL_UNPACK_ROW_LENGTH, 7);
    const uint8_t *pixels = draw_from_above(1, 1, 1);
    glGetIntegerv(GL_UNPACK_ROW_LENGTH, &row_length);
    cr_expect(row_length == 7 && glIsEnabled(GL_CULL_FACE));

    int wrong = 0;
    for (int i = 0; i < SIDE * SIDE; i++)
        wrong += roundf(decode_height(pixels + 4 * i)) != MAP_AT(map, i % SIDE + 1, i / SIDE + 1);
    cr_expect_eq(wrong, 0);
}

/* Leaves several levels side by side, many of them in mid-morph. */
static void stop_in_mid_morph(const char *shading)
{
    map_bake(map_mountains(400, 333), "assets/map", "64");
    start((streamd_terrain_options){.morph_seconds = 1}, shading);
    camera_t camera = {{7000, 3300, 7000}, 45, -20, 128, 128};
    cr_assert_eq(rig_settle(&rig, camera_view(camera)), STREAMD_OK);
    camera.eye[0] += 4000;
    streamd_terrain_view view = camera_view(camera);
    rig_drain(&rig, view);
    view.seconds = 0.4F;
    cr_assert_eq(rig_update(&rig, &view), STREAMD_PENDING);
}

Test(draw, the_height_query_agrees_with_the_pixels)
{
    stop_in_mid_morph(SHADE_HEIGHT);
    const float windows[][3] = {
        {48, 48, 64}, {9000, 5000, 16}, {399 * 64 - 2052, 332 * 64 - 2052, 8}};
    for (int w = 0; w < 3; w++) {
        const float *window = windows[w];
        const uint8_t *pixels = draw_from_above(window[0], window[1], window[2]);
        float worst = 0, y;
        for (int j = 0; j < SIDE; j++)
            for (int i = 0; i < SIDE; i++) {
                CHECK(streamd_terrain_height(rig.terrain, window[0] + (float)i * window[2],
                                             window[1] + (float)j * window[2], &y,
                                             NULL) == STREAMD_OK);
                worst = fmaxf(worst, fabsf(y - decode_height(pixels + 4 * (j * SIDE + i))));
            }
        cr_expect_lt(worst, window[2] / 100, "%g m off, at %g m a pixel", worst, window[2]);
    }
}

Test(draw, light_is_continuous_across_tiles_and_levels)
{
    stop_in_mid_morph(SHADE_NORMAL);
    int worst = 0;
    for (int window = 0; window < 100; window++) {
        const uint8_t *pixels = draw_from_above(900 + 2000 * (float)(window % 10),
                                                100 + 2000 * floorf((float)window / 10), 8);
        for (int i = 4 * SIDE; i < 4 * SIDE * SIDE; i++) {
            int step = abs(pixels[i] - pixels[i - 4 * SIDE]);
            if (i / 4 % SIDE)
                step = (int)fmax(step, abs(pixels[i] - pixels[i - 4]));
            worst = step > worst ? step : worst;
        }
    }
    cr_expect(worst > 2 && worst < 18, "neighbouring pixels differ by %d in 255", worst);
}

Test(draw, normals_are_those_of_the_slope)
{
    map_t map = map_flat(150, 140);
    for (int z = 0; z < 140; z++)
        for (int x = 0; x < 150; x++)
            MAP_AT(map, x, z) = (float)(2 * x - 2 * z);
    map_bake(map, "assets/map", "2,4");
    start((streamd_terrain_options){0}, SHADE_NORMAL);
    cr_assert_eq(rig_settle(&rig, camera_view((camera_t){{0}, 0, 0, SIDE, SIDE})), STREAMD_OK);
    const uint8_t *pixels = draw_from_above(1, 1, 1.15F);
    const double expected[] = {-1 / 1.5, 1 / 1.5, 0.5 / 1.5, 1};
    double worst = 0;
    for (int i = 0; i < 4 * SIDE * SIDE; i++)
        worst = fmax(worst, fabs(pixels[i] / 127.5 - 1 - expected[i % 4]));
    cr_expect_lt(worst, 0.015);
}

static size_t patches_in(const float view_projection[16])
{
    const streamd_terrain_patch *patches;
    size_t count;
    CHECK(streamd_terrain_select(rig.terrain, view_projection, &patches, &count) == STREAMD_OK);
    return count;
}

Test(draw, culling_by_frustum_and_by_horizon_changes_no_pixel)
{
    stop_in_mid_morph(NULL);
    static uint8_t everything[4 * SIDE * SIDE];
    size_t all = 0, in_frustum = 0, in_sight = 0;
    uint64_t seed = 1;
    for (int round = 0; round < 30; round++) {
        camera_t camera = {
            {(float)random_below(&seed, 25000), 0, (float)random_below(&seed, 21000)},
            45.0F * (float)round,
            (float)random_below(&seed, 40) - 20,
            SIDE,
            SIDE};
        streamd_terrain_height(rig.terrain, camera.eye[0], camera.eye[2], &camera.eye[1], NULL);
        camera.eye[1] += 100 + (float)random_below(&seed, 200);
        streamd_terrain_view view = camera_view(camera);
        in_frustum += patches_in(view.view_projection);
        view.seconds = 0;
        rig_update(&rig, &view);

        memcpy(everything, draw(view.view_projection, true), sizeof everything);
        all += drawn().patches;
        cr_assert_arr_eq(draw(view.view_projection, false), everything, sizeof everything);
        cr_assert_eq(drawn().uploads, 0);
        in_sight += drawn().patches;
    }
    cr_expect(in_frustum < all / 2 && in_sight < in_frustum * 4 / 5, "%zu, %zu, %zu", all,
              in_frustum, in_sight);
}

Test(draw, bad_shading_gets_the_compilers_log)
{
    start((streamd_terrain_options){0}, NULL);
    char error[512];
    streamd_terrain_gl *none;
    streamd_terrain_gl_options options = {.shading = "float f() { return misspelt; }"};
    cr_expect_eq(streamd_terrain_gl_create(rig.terrain, &options, &none, error, sizeof error),
                 STREAMD_ERROR_UNSUPPORTED);
    cr_expect(strstr(error, "misspelt"), "%s", error);
    cr_expect_eq(streamd_terrain_gl_draw(renderer, &(streamd_terrain_pass){0}), STREAMD_PENDING);
}

static const char *join_stage(const char *name, const char *first, const char *second)
{
    char *text = text_copy("#version 300 es\n");
    const char *pieces[] = {"layout.glsl", first, second};
    for (size_t i = 0; i < COUNT_OF(pieces) && pieces[i]; i++) {
        char *path = text_format(STREAMD_SOURCE_DIR "/client/gl/terrain/shaders/%s", pieces[i]);
        text = text_format("%s%s", (char *)scratch_keep(text),
                           (char *)scratch_keep(file_read(scratch_keep(path), NULL)));
    }
    return scratch_write_text(name, scratch_keep(text));
}

Test(shaders, are_plain_glsl_es_300_as_webgl_2_wants)
{
    if (process_run(ARGS("/usr/bin/env", "glslangValidator", "--version")).status != 0)
        cr_skip("glslangValidator is not installed");
    const char *programs[][3] = {{"terrain.vert", "terrain.frag", "shading.glsl"},
                                 {"normals.vert", "normals.frag", NULL}};
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        outcome_t outcome =
            process_run(ARGS("glslangValidator", "-l", join_stage("a.vert", programs[i][0], NULL),
                             join_stage("a.frag", programs[i][1], programs[i][2])));
        cr_expect_eq(outcome.status, 0, "%s", outcome.out);
    }
}

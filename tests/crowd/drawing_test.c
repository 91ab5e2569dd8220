/* Pixels from the built-in programs, and the shaders' fitness for WebGL 2. */
#include "base/memory.h"
#include "examples/support/shadow_map.h"
#include "tests/crowd/capture.h"
#include "tests/crowd/fixture.h"
#include "tests/crowd/pole.h"

#include <criterion/criterion.h>
#include <string.h>

static void draw(const capture_t *capture, streamd_crowd_view view, streamd_crowd_pass pass)
{
    streamd_crowd_batch batch = {0};
    memcpy(pass.view_projection, view.view_projection, sizeof pass.view_projection);
    surface_bind(capture->surface);
    glEnable(GL_DEPTH_TEST);
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
    cr_assert_eq(streamd_crowd_batch_view(capture->crowd, &view, &batch), STREAMD_OK);
    cr_assert_eq(streamd_crowd_gl_draw(capture->renderer, &batch, &pass), STREAMD_OK);
}

/* On the middle column, `above` rows over the middle. */
static void expect_color(const capture_t *capture, int above, int red, int green, int blue)
{
    const uint8_t *pixel = surface_pixels(capture->surface) +
                           4 * ((CAPTURE_HEIGHT / 2 - above) * CAPTURE_WIDTH + CAPTURE_WIDTH / 2);
    cr_assert(abs(pixel[0] - red) <= 3 && abs(pixel[1] - green) <= 3 && abs(pixel[2] - blue) <= 3,
              "%d %d %d is not %d %d %d", pixel[0], pixel[1], pixel[2], red, green, blue);
}

/* Gives the pole a texture of two BGRA colours, one above the other. Returns its material. */
static json_t *paint(gltf_writer_t *pole, const char *upper, const char *lower)
{
    /* A TGA of 16 by 16 pixels in BGRA, top row first. */
    uint8_t image[18 + 256 * 4] = {[2] = 2, [12] = 16, [14] = 16, [16] = 32, [17] = 0x28};
    for (int i = 0; i < 256; i++)
        memcpy(image + 18 + 4 * i, i < 128 ? upper : lower, 4);
    scratch_write("source/my flag.tga", image, sizeof image);

    gltf_add(pole, "images", json_pack("{ss}", "uri", "my%20flag.tga"));
    gltf_add(pole, "textures", json_pack("{si}", "source", 0));
    gltf_add(pole, "materials",
             json_pack("{s{s[ffff],s{si}}}", "pbrMetallicRoughness", "baseColorFactor", 1.0, 0.5,
                       1.0, 1.0, "baseColorTexture", "index", 0));
    json_t *primitives = json_object_get(pole_element(pole, "meshes", 0), "primitives");
    json_object_set_new(json_array_get(primitives, 0), "material", json_integer(0));
    return pole_element(pole, "materials", 0);
}

Test(drawing, texture_base_colour_and_tint_multiply)
{
    gltf_writer_t pole = pole_begin(NULL);
    paint(&pole, "\x00\xff\xff\xff", "\xff\xff\x00\xff");
    bake(pole_save(&pole, "pole"), ARGS("--image-size", "8"));

    fixture_t fixture = fixture_open(NULL);
    capture_t capture = capture_open(fixture.crowd);
    streamd_member member = add_playing(&fixture, NULL, (streamd_clip_play){0});
    streamd_crowd_tint(fixture.crowd, member, (float[]){1, 1, 0.25F, 1});
    streamd_crowd_pass pass = {.to_sun = {0, 0, 1}, .sun_color = {1, 1, 1}};
    draw(&capture, view_from((float[]){0, 1, 2}, (float[]){0, 1, 0}), pass);
    expect_color(&capture, 40, 255, 186, 0);
    expect_color(&capture, -40, 0, 186, 136);

    draw(&capture, view_from((float[]){0, 1, -2}, (float[]){0, 1, 0}), pass);
    expect_color(&capture, 40, 0, 0, 0);
    capture_close(&capture);
    fixture_close(&fixture);
}

/* A second pole, towards the sun, is sunk so that its clear half covers the first one's foot. */
Test(drawing, a_cut_out_lets_the_eye_and_the_sun_through)
{
    static const char *const modes[] = {"OPAQUE", "MASK", "BLEND"};
    for (size_t mode = 0; mode < COUNT_OF(modes); mode++) {
        gltf_writer_t pole = pole_begin(NULL);
        json_object_set_new(paint(&pole, "\x00\x00\xff\x40", "\xff\x00\x00\xff"), "alphaMode",
                            json_string(modes[mode]));
        bake(pole_save(&pole, "pole"), NULL);
        fixture_t fixture = fixture_open(NULL);
        capture_t capture = capture_open(fixture.crowd);
        shadow_map_t shadows = shadow_map_create(256);
        add_playing(&fixture, NULL, (streamd_clip_play){0});
        add_playing(&fixture, &(streamd_placement){.position = {0, -0.9F, 3}},
                    (streamd_clip_play){0});

        streamd_crowd_view view = view_from((float[]){0, 1, 2}, (float[]){0, 1, 0});
        streamd_crowd_pass pass = {.to_sun = {0, 0, 1}, .sun_color = {1, 1, 1}};
        shadow_map_draw(&shadows, fixture.crowd, capture.renderer, &view, (float[]){0, 1, 0}, 4,
                        &pass);
        draw(&capture, view, pass);
        expect_color(&capture, 40, mode ? 0 : 255, 0, 0);
        expect_color(&capture, -40, 0, 0, mode ? 255 : 0);
        shadow_map_destroy(&shadows);
        capture_close(&capture);
        fixture_close(&fixture);
    }
}

/* The caster's tip leaves the sun's path only if its second weight counts. */
Test(drawing, a_shadow_follows_all_weights_of_its_caster)
{
    gltf_writer_t pole = pole_begin((float[POLE_JOINTS]){0.6F, 0.4F});
    gltf_add_animation(&pole, "lean");
    pole_slide(&pole, 1, 0, 1, 5);
    bake(pole_save(&pole, "pole"), NULL);
    fixture_t fixture = fixture_open(NULL);
    capture_t capture = capture_open(fixture.crowd);
    shadow_map_t shadows = shadow_map_create(256);

    streamd_clip_play lean = {.mode = STREAMD_CLIP_ONCE};
    streamd_crowd_set_speed(fixture.crowd, add_playing(&fixture, NULL, lean), 0);
    add_playing(&fixture, &(streamd_placement){.position = {0, 0, 4}}, lean);
    streamd_crowd_view view = view_from((float[]){0, 1, 2}, (float[]){0, 1, 0});
    for (int leaning = 0; leaning < 2; leaning++) {
        streamd_crowd_pass pass = {.to_sun = {0, 0, 1}, .sun_color = {1, 1, 1}};
        shadow_map_draw(&shadows, fixture.crowd, capture.renderer, &view, (float[]){0, 1, 0}, 4,
                        &pass);
        draw(&capture, view, pass);
        expect_color(&capture, 0, 255 * leaning, 255 * leaning, 255 * leaning);
        advance(&fixture, 1);
    }
    shadow_map_destroy(&shadows);
    capture_close(&capture);
    fixture_close(&fixture);
}

static const char *shader_text(const char *name)
{
    char *path = scratch_keep(text_format(STREAMD_SOURCE_DIR "/client/gl/crowd/shaders/%s", name));
    return scratch_keep(file_read(path, NULL));
}

static const char *write_stage(const char *name, const char *before, const char *file)
{
    return scratch_write_text(
        name, scratch_keep(text_format("#version 300 es\n%s%s", before, shader_text(file))));
}

Test(drawing, the_shaders_are_valid_essl_300_and_all_highp)
{
    const char *vertex = write_stage("a.vert", streamd_crowd_gl_skinning(), "crowd.vert");
    cr_assert(strstr(streamd_crowd_gl_skinning(), "uniform highp sampler2D streamd_poses"));
    cr_assert(strstr(streamd_crowd_gl_skinning(), "precision highp float"));
    if (process_run(ARGS("/usr/bin/env", "glslangValidator", "--version")).status != 0)
        cr_skip("glslangValidator is not installed");
    for (int i = 0; i < 4; i++) {
        const char *fragment = write_stage("a.frag", i & 1 ? "#define CUT_OUT\n" : "",
                                           i & 2 ? "lit.frag" : "depth.frag");
        outcome_t outcome =
            process_run(ARGS("/usr/bin/env", "glslangValidator", "-l", vertex, fragment));
        cr_assert_eq(outcome.status, 0, "%s", outcome.out);
    }
}

#ifdef HAS_EXAMPLES
Test(drawing, the_example_needs_nothing_set_up)
{
    static const char example[] = STREAMD_BIN_DIR "/example-crowd";
    unsetenv("STREAMD_SOCKET");
    const char *png = scratch_path("crowd.png");
    outcome_t outcome =
        process_run(ARGS(example, "--count", "20", "--size", "160x90", "--png", png));
    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    cr_assert(strstr(outcome.out, "of 20 characters in view"), "%s", outcome.out);
    size_t size;
    free(file_read(png, &size));
    cr_assert_gt(size, 3000, "an empty field compresses to much less");
}
#endif

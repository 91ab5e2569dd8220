/* A baked crowd and terrain, drawn by the real renderers, and then by the same calls and shader
 * text in headless Chromium's WebGL 2. $STREAMD_KEEP_PICTURES names a folder for both sides'
 * pictures. */
#include "base/memory.h"
#include "base/text.h"
#include "examples/support/figure.h"
#include "examples/support/picture.h"
#include "examples/support/shadow_map.h"
#include "examples/support/surface.h"
#include "tests/report/browser.h"
#include "tests/support/check.h"
#include "tests/terrain/rig.h"
#include "tests/webgl/recorder.h"

#include <criterion/criterion.h>
#include <glob.h>
#include <math.h>
#include <streamd/terrain_gl.h>
#include <string.h>

#define WIDTH 320
#define HEIGHT 180
#define PIXELS (WIDTH * HEIGHT)
#define MEMBERS 12
#define SHADE_TOLERANCE 8 /* of 255 */

enum {
    TERRAIN,
    CROWD,
    CROWD_BY_MATRICES,
    PICTURES
};

typedef uint8_t picture_t[PIXELS][4];

static const uint8_t background[4] = {255, 0, 255, 255};
static picture_t native[PICTURES];
static picture_t browsed[PICTURES];

static void clear(const surface_t *surface)
{
    surface_bind(surface);
    glEnable(GL_DEPTH_TEST);
    glClearColor(1, 0, 1, 1);
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
}

static void keep(surface_t *surface, int picture)
{
    recorder_keep_picture();
    memcpy(native[picture], surface_pixels(surface), sizeof(picture_t));
}

static void draw_terrain(const rig_t *rig, surface_t *surface)
{
    streamd_terrain_gl *renderer;
    streamd_terrain_view view = camera_view((camera_t){{300, 4500, 300}, 45, -30, WIDTH, HEIGHT});
    cr_assert_eq(streamd_terrain_gl_create(rig->terrain, NULL, &renderer, NULL, 0), STREAMD_OK);
    cr_assert_eq(rig_settle(rig, view), STREAMD_OK);
    streamd_terrain_pass pass = {.fog_color = {0.5F, 0.6F, 0.8F}, .fog_density = 2e-5F};
    memcpy(pass.view_projection, view.view_projection, sizeof pass.view_projection);
    clear(surface);
    cr_assert_eq(streamd_terrain_gl_draw(renderer, &pass), STREAMD_OK);
    keep(surface, TERRAIN);
    streamd_terrain_gl_destroy(renderer);
}

static void settle(const rig_t *rig, streamd_crowd *crowd, float seconds)
{
    streamd_crowd_counters counters = {0};
    WAIT_UNTIL((streamd_crowd_update(crowd, 0), streamd_flush(rig->client),
                streamd_crowd_get_counters(crowd, &counters), counters.waiting_members == 0));
    streamd_crowd_update(crowd, seconds);
}

/* Three ranks of giants, tinted and leaning, between frames. Some are in mid-fade, and some have a
 * layer. */
static void line_up(const rig_t *rig, streamd_crowd *crowd)
{
    int chest = streamd_character_find_socket(streamd_crowd_character(crowd), "chest");
    streamd_member members[MEMBERS];
    for (int i = 0; i < MEMBERS; i++) {
        float file = (float)(i % 4), rank = floorf((float)i / 4);
        streamd_placement place = {sizeof place,
                                   {20 + 12 * rank, 0, (file - 1.5F + rank / 3) * (10 + 6 * rank)},
                                   (float)i,
                                   10,
                                   {0.1F * (file - 1), 0, 0, 1}};
        streamd_crowd_add(crowd, &place, &members[i]);
        streamd_crowd_tint(crowd, members[i], (float[]){1, 1 - file / 4, 1 - rank / 3, 1});
        streamd_crowd_play(crowd, members[i],
                           &(streamd_clip_play){.clip = i % 5, .in_place = true});
    }
    settle(rig, crowd, 0.3F);
    for (int i = 0; i < MEMBERS; i++) {
        streamd_clip_play next = {.clip = (i + 2) % 5, .fade = 0.5F, .in_place = true};
        if (i % 3 != 2)
            streamd_crowd_play(crowd, members[i], &next);
        else
            streamd_crowd_play_layer(crowd, members[i], &(streamd_clip_play){.clip = next.clip},
                                     chest, 1);
    }
    settle(rig, crowd, 0.25F);
}

static void draw_crowd(const rig_t *rig, surface_t *surface)
{
    streamd_character *character;
    streamd_crowd_options options = {.size = sizeof options, .lod_distances = {3, 4.5F, 6}};
    streamd_crowd *crowd;
    streamd_crowd_gl *renderer;
    CHECK(!streamd_character_load(rig->client, FIGURE_CHARACTER, 60000, &character, NULL) &&
          !streamd_crowd_pool_create(rig->client, NULL, &options.pool) &&
          !streamd_crowd_create(rig->client, character, &options, &crowd) &&
          !streamd_crowd_gl_create(crowd, &renderer, NULL, 0));
    line_up(rig, crowd);

    shadow_map_t shadows = shadow_map_create(512);
    streamd_terrain_view camera = camera_view((camera_t){{0, 13, 0}, 0, -5, WIDTH, HEIGHT});
    streamd_crowd_view view = {.eye = {0, 13, 0}};
    streamd_crowd_pass pass = {.size = sizeof pass, .to_sun = {-0.6F, 0.4F, 0.5F}};
    memcpy(view.view_projection, camera.view_projection, sizeof view.view_projection);
    memcpy(pass.view_projection, camera.view_projection, sizeof pass.view_projection);
    shadow_map_draw(&shadows, crowd, renderer, &view, (float[]){30, 10, 0}, 70, &pass);
    streamd_crowd_batch batch = {0};
    streamd_crowd_batch_view(crowd, &view, &batch);
    for (int picture = CROWD; picture <= CROWD_BY_MATRICES; picture++) {
        pass.blend = picture == CROWD ? STREAMD_BLEND_DEFAULT : STREAMD_BLEND_MATRICES;
        clear(surface);
        cr_assert_eq(streamd_crowd_gl_draw(renderer, &batch, &pass), STREAMD_OK);
        keep(surface, picture);
    }
    shadow_map_destroy(&shadows);
    streamd_crowd_gl_destroy(renderer);
    streamd_crowd_destroy(crowd);
    streamd_crowd_pool_destroy(options.pool);
    streamd_character_destroy(character);
}

static void expect_every_shader_file(const json_t *calls)
{
    glob_t files;
    cr_assert_eq(glob(STREAMD_SOURCE_DIR "/client/gl/*/shaders/*", 0, NULL, &files), 0);
    for (size_t file = 0; file < files.gl_pathc; file++) {
        const char *text = scratch_keep(file_read(files.gl_pathv[file], NULL));
        bool used = false;
        for (size_t i = 0; i < json_array_size(calls); i++) {
            const char *source = json_string_value(json_array_get(json_array_get(calls, i), 2));
            used |= source && strstr(source, text);
        }
        cr_assert(used, "%s does not reach the browser whole", files.gl_pathv[file]);
    }
    globfree(&files);
}

static void replay(const json_t *calls)
{
    const char *page = scratch_keep(text_format(
        "<!doctype html><script>%s</script><script>const pictures = replay(%s, %d, %d)</script>",
        (char *)scratch_keep(file_read(STREAMD_SOURCE_DIR "/tests/webgl/replay.js", NULL)),
        (char *)scratch_keep(json_dumps(calls, JSON_COMPACT)), WIDTH, HEIGHT));
    browser_t browser = browser_open(scratch_write_text("replay.html", page), NULL);
    const char *hex = browser_eval(&browser, "pictures.join('')");
    browser_close(&browser);
    cr_assert_eq(strlen(hex), 2 * sizeof browsed);
    for (int picture = 0; picture < PICTURES; picture++)
        for (int row = HEIGHT; row--;)
            for (int i = 0; i < 4 * WIDTH; i++, hex += 2)
                browsed[picture][row * WIDTH + i / 4][i % 4] =
                    (uint8_t)strtol((char[]){hex[0], hex[1], '\0'}, NULL, 16);
}

static void save(const char *side, picture_t *pictures)
{
    const char *folder = getenv("STREAMD_KEEP_PICTURES");
    failure_t failure;
    CHECK(!folder || picture_save_png(scratch_keep(text_format("%s/%s.png", folder, side)),
                                      (uint8_t *)pictures, WIDTH, PICTURES * HEIGHT, &failure));
}

/* Of the pixels that either picture covers. */
static double share_differing(picture_t a, picture_t b)
{
    int covered = 0, differing = 0;
    for (int i = 0; i < PIXELS; i++) {
        covered += memcmp(a[i], background, 4) != 0 || memcmp(b[i], background, 4) != 0;
        bool differs = false;
        for (int channel = 0; channel < 3; channel++)
            differs |= abs(a[i][channel] - b[i][channel]) > SHADE_TOLERANCE;
        differing += differs;
    }
    cr_assert_gt(covered, PIXELS / 10);
    return (double)differing / covered;
}

Test(webgl, a_browser_draws_the_crowd_and_the_terrain_as_the_driver_does)
{
    if (!browser_is_installed())
        cr_skip("chromium is not on PATH");
    failure_t failure;
    map_bake(map_mountains(385, 385), "assets/map", "30");
    const char *model = scratch_path("source/figure.glb");
    cr_assert(figure_write(scratch_path("source"), NULL, &failure), "%s", failure.text);
    const char *baker = STREAMD_BAKE;
    cr_assert_eq(process_run(ARGS(baker, "animation", model, "-o", scratch_path("assets"))).status,
                 0);
    rig_t rig = rig_start(NULL, (streamd_terrain_options){0});
    surface_t *surface = surface_open(NULL, WIDTH, HEIGHT, &failure);
    cr_assert(surface, "%s", failure.text);

    recorder_start();
    draw_terrain(&rig, surface);
    draw_crowd(&rig, surface);
    json_t *calls = recorder_stop();
    cr_assert_eq(glGetError(), GL_NO_ERROR);
    surface_close(surface);
    rig_stop(&rig);
    expect_every_shader_file(calls);
    replay(calls);
    json_decref(calls);
    save("native", native);
    save("browser", browsed);

    for (int picture = 0; picture < PICTURES; picture++) {
        double share = share_differing(native[picture], browsed[picture]);
        cr_log_info("picture %d: %.2f%% of the covered pixels differ", picture, 100 * share);
        cr_expect_lt(share, 0.02);
    }
    double by_blend = share_differing(native[CROWD_BY_MATRICES], browsed[CROWD]);
    cr_log_info("and %.2f%% between the two ways to blend", 100 * by_blend);
    cr_expect_gt(by_blend, 0.05, "the comparison can tell one pose from another");
}

/* What levels of detail and culling save, and what a larger map costs. Every figure is over the
 * same evenly spread views, with the whole map in range. With the argument "area" it leaves out the
 * baselines, which are slow in software. */
#include "base/memory.h"
#include "tests/bench/report.h"
#include "tests/gl/frames.h"
#include "tests/support/check.h"
#include "tests/support/scratch.h"
#include "tests/terrain/gauge.h"

#include <math.h>
#include <stdlib.h>
#include <streamd/terrain_gl.h>
#include <string.h>

#define VIEWS 32
#define ROUNDS 3
#define ROUND_FRAMES 3

typedef struct scene {
    surface_t *surface;
    streamd_terrain *terrain;
    streamd_terrain_gl *renderer;
    streamd_terrain_view view;
    bool no_culling;
} scene_t;

typedef struct cost {
    double triangles;
    frame_times_t ms;
    double process_ms; /* CPU time of all threads, which other programs disturb less */
} cost_t;

enum {
    BOTH,
    LARGE,
    LOD_ONLY,
    CULLING_ONLY,
    NEITHER,
    CASES
};

/* Twice as long and wide, mirrored outward, so that it is as rough as the map in its middle. */
static map_t surround(map_t map)
{
    int last_x = (int)map.width - 1, last_z = (int)map.height - 1;
    map_t large = map_flat(2 * map.width - 1, 2 * map.height - 1);
    for (int z = 0; z <= 2 * last_z; z++)
        for (int x = 0; x <= 2 * last_x; x++)
            MAP_AT(large, x, z) = MAP_AT(map, last_x - abs(last_x - abs(x - last_x / 2)),
                                         last_z - abs(last_z - abs(z - last_z / 2)));
    return large;
}

static scene_t open_scene(const rig_t *rig, surface_t *surface, streamd_terrain_options options)
{
    scene_t scene = {.surface = surface};
    options.pool_tiles = 512;
    CHECK(streamd_terrain_create(rig->client, &options, &scene.terrain) == STREAMD_OK);
    CHECK(streamd_terrain_gl_create(scene.terrain, NULL, &scene.renderer, NULL, 0) == STREAMD_OK);
    return scene;
}

static void close_scene(scene_t scene)
{
    streamd_terrain_gl_destroy(scene.renderer);
    streamd_terrain_destroy(scene.terrain);
}

static void draw_frame(void *context, int frame)
{
    (void)frame;
    const scene_t *scene = context;
    streamd_terrain_pass pass = {.no_culling = scene->no_culling};
    memcpy(pass.view_projection, scene->view.view_projection, sizeof pass.view_projection);
    CHECK(streamd_terrain_update(scene->terrain, &scene->view) == STREAMD_OK);
    CHECK(streamd_terrain_gl_draw(scene->renderer, &pass) == STREAMD_OK);
}

/* Keeps the best times in `cost`. */
static void time_frames(scene_t scene, bool culling, int frames, cost_t *cost)
{
    scene.no_culling = !culling;
    clock_t start = clock();
    frame_times_t ms = frames_measure(scene.surface, frames, draw_frame, &scene);
    double process_ms = (double)(clock() - start) * 1000 / CLOCKS_PER_SEC / (frames + 1);

    streamd_terrain_gl_counters counters = {0};
    streamd_terrain_gl_get_counters(scene.renderer, &counters);
    if (cost->triangles == 0 || ms.whole < cost->ms.whole)
        cost->ms = ms;
    if (cost->triangles == 0 || process_ms < cost->process_ms)
        cost->process_ms = process_ms;
    cost->triangles = counters.triangles;
}

static void settle(const rig_t *rig, scene_t *scene, streamd_terrain_view view)
{
    scene->view = view;
    CHECK(rig_settle(&(rig_t){.client = rig->client, .terrain = scene->terrain}, view) ==
          STREAMD_OK);
}

/* In percent of the last picture, which was cleared to an alpha of zero. */
static double ground_cover(const scene_t *scene)
{
    const uint8_t *pixels = surface_pixels(scene->surface);
    size_t count = (size_t)scene->view.width * scene->view.height, covered = 0;
    for (size_t i = 0; i < count; i++)
        covered += pixels[4 * i + 3] != 0;
    return 100.0 * (double)covered / (double)count;
}

/* The two maps take turns, so that a change in the machine's load meets both. */
static void measure_area(const rig_t *rig, scene_t scenes[2], streamd_terrain_view view,
                         cost_t costs[CASES], double cover[2])
{
    for (int which = BOTH; which <= LARGE; which++)
        settle(rig, &scenes[which], view);
    for (int round = 0; round < ROUNDS; round++)
        for (int which = BOTH; which <= LARGE; which++) {
            time_frames(scenes[which], true, ROUND_FRAMES, &costs[which]);
            cover[which] += round == 0 ? ground_cover(&scenes[which]) / VIEWS : 0;
        }
}

/* Returns how many pixels culling changes. */
static size_t measure_baselines(const rig_t *rig, scene_t map, scene_t *full, cost_t costs[CASES])
{
    streamd_terrain_view view = map.view;
    view.max_pixel_error = -1;
    settle(rig, full, view);
    int frames = surface_is_software(map.surface) ? 1 : ROUNDS * ROUND_FRAMES;
    size_t bytes = 4 * (size_t)view.width * view.height, changed = 0;
    time_frames(map, false, frames, &costs[LOD_ONLY]);
    uint8_t *unculled = memcpy(NEW_ARRAY(uint8_t, bytes), surface_pixels(map.surface), bytes);
    time_frames(map, true, 1, &(cost_t){0});
    const uint8_t *culled = surface_pixels(map.surface);
    for (size_t i = 0; i < bytes; i += 4)
        changed += memcmp(culled + i, unculled + i, 4) != 0;
    free(unculled);
    time_frames(*full, true, frames, &costs[CULLING_ONLY]);
    time_frames(*full, false, frames, &costs[NEITHER]);
    return changed;
}

static cost_t mean_cost(cost_t costs[VIEWS][CASES], int which)
{
    cost_t mean = {0};
    for (int view = 0; view < VIEWS; view++) {
        const cost_t *cost = &costs[view][which];
        mean.triangles += cost->triangles / VIEWS;
        mean.ms.whole += cost->ms.whole / VIEWS;
        mean.ms.cpu += cost->ms.cpu / VIEWS;
        mean.ms.gpu += cost->ms.gpu / VIEWS;
        mean.process_ms += cost->process_ms / VIEWS;
    }
    return mean;
}

static void report_saving(const surface_t *surface, const char *what, cost_t full, cost_t cost,
                          double at_least)
{
    report_figure(&(figure_t){"terrain: triangles at full detail", "triangles", full.triangles,
                              what, cost.triangles, at_least, 0});
    frames_report(surface, scratch_keep(text_format("terrain %s", what)), cost.ms, "at full detail",
                  full.ms, at_least);
    report_figure(&(figure_t){"terrain: CPU time in all threads at full detail", "ms",
                              full.process_ms, what, .baseline = cost.process_ms});
}

static void report_area(cost_t costs[VIEWS][CASES], const double cover[2])
{
    cost_t small = mean_cost(costs, BOTH), large = mean_cost(costs, LARGE);
    report_figure(&(figure_t){"terrain: ground on screen on four times the area", "%", cover[LARGE],
                              "on the map", .baseline = cover[BOTH]});
    report_figure(&(figure_t){"terrain: triangles on four times the area", "triangles",
                              large.triangles, "on the map", .baseline = small.triangles});
    report_figure(&(figure_t){"terrain: a frame on four times the area", "ms", large.ms.whole,
                              "on the map", small.ms.whole, .at_most = 1.12});
    report_figure(&(figure_t){"terrain: its CPU time in all threads", "ms", large.process_ms,
                              "on the map", .baseline = small.process_ms});

    const char *names[] = {"least", "lower quartile", "median", "upper quartile", "most"};
    double ratios[VIEWS];
    for (int view = 0; view < VIEWS; view++)
        ratios[view] = costs[view][LARGE].process_ms / costs[view][BOTH].process_ms;
    for (int i = 0; i < 5; i++)
        report_figure(&(figure_t){
            scratch_keep(text_format("terrain: that ratio, view by view: %s", names[i])), "times",
            .value = quantile(ratios, VIEWS, i / 4.0)});
}

static streamd_terrain_view nth_view(map_t map, unsigned index)
{
    GLint viewport[4];
    glGetIntegerv(GL_VIEWPORT, viewport);
    camera_t camera = gauge_camera(map, index, VIEWS);
    camera.width = (uint32_t)viewport[2];
    camera.height = (uint32_t)viewport[3];
    return camera_view(camera);
}

int main(int argc, char **argv)
{
    bool area_only = argc > 1 && strcmp(argv[1], "area") == 0;
    map_t map = bake_benchmark_map("assets/map");
    map_bake(surround(map), "assets/large", PYRENEES_CELL_SIZE);

    rig_t rig = rig_start(NULL, (streamd_terrain_options){0});
    surface_t *surface = frames_open(GAUGE_WIDTH, GAUGE_HEIGHT);
    glEnable(GL_DEPTH_TEST);
    glEnable(GL_CULL_FACE);
    streamd_terrain_options small = {.folder = "map"};
    streamd_terrain_options large = {
        .folder = "large", .origin = {-600 * PYRENEES_CELL_X, 0, -1200 * PYRENEES_CELL_Z}};
    scene_t scenes[] = {open_scene(&rig, surface, small), open_scene(&rig, surface, large)};
    scene_t full_detail = open_scene(&rig, surface, small);

    cost_t costs[VIEWS][CASES] = {0};
    double worst = 0, changed = 0, sums[2] = {0}, cover[2] = {0};
    for (unsigned i = 0; i < VIEWS; i++) {
        streamd_terrain_view view = nth_view(map, i);
        measure_area(&rig, scenes, view, costs[i], cover);
        if (area_only)
            continue;
        changed += (double)measure_baselines(&rig, scenes[BOTH], &full_detail, costs[i]);
        worst = fmax(worst, gauge_still(scenes[BOTH].terrain, map, &view, sums));
    }

    if (!area_only) {
        cost_t full = mean_cost(costs, NEITHER);
        report_saving(surface, "with LOD and culling", full, mean_cost(costs, BOTH), 10);
        report_saving(surface, "with LOD alone", full, mean_cost(costs, LOD_ONLY), 0);
        report_saving(surface, "with culling alone", full, mean_cost(costs, CULLING_ONLY), 0);
        report_figure(&(figure_t){"terrain: changed by culling", "pixels", .value = changed});
        report_figure(&(figure_t){"terrain: largest height error", "pixels", worst, .at_most = 2});
        report_figure(
            &(figure_t){"terrain: RMS height error", "pixels", .value = sqrt(sums[0] / sums[1])});
    }
    report_area(costs, cover);

    close_scene(full_detail);
    for (size_t i = 0; i < COUNT_OF(scenes); i++)
        close_scene(scenes[i]);
    surface_close(surface);
    rig_stop(&rig);
}

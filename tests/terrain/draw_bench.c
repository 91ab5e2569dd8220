/* What levels of detail and culling save, and what a larger map costs. Every figure is over the
 * same evenly spread views, with the whole map in range. */
#include "base/memory.h"
#include "examples/support/surface.h"
#include "tests/bench/report.h"
#include "tests/support/check.h"
#include "tests/support/scratch.h"
#include "tests/terrain/gauge.h"

#include <math.h>
#include <streamd/terrain_gl.h>
#include <string.h>

#define VIEWS 32
#define ROUNDS 8
#define SLOW_ROUND_EVERY 8

typedef struct scene {
    streamd_terrain *terrain;
    streamd_terrain_gl *renderer;
} scene_t;

typedef struct cost {
    double triangles;
    double ms;
    double cpu_ms; /* of all threads, so that other programs disturb it less */
} cost_t;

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

static scene_t open_scene(const rig_t *rig, streamd_terrain_options options)
{
    scene_t scene;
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

/* Update, clear, draw and finish. Keeps the best time in `cost`. */
static void time_frame(scene_t scene, const streamd_terrain_view *view, bool culling, cost_t *cost)
{
    streamd_terrain_pass pass = {.no_culling = !culling};
    memcpy(pass.view_projection, view->view_projection, sizeof pass.view_projection);
    int64_t start = clock_now_us();
    clock_t cpu_start = clock();
    CHECK(streamd_terrain_update(scene.terrain, view) == STREAMD_OK);
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
    CHECK(streamd_terrain_gl_draw(scene.renderer, &pass) == STREAMD_OK);
    glFinish();
    double ms = (double)(clock_now_us() - start) / 1000;
    double cpu_ms = (double)(clock() - cpu_start) * 1000 / CLOCKS_PER_SEC;

    streamd_terrain_gl_counters counters = {0};
    streamd_terrain_gl_get_counters(scene.renderer, &counters);
    *cost = cost->ms > 0
                ? (cost_t){counters.triangles, fmin(cost->ms, ms), fmin(cost->cpu_ms, cpu_ms)}
                : (cost_t){counters.triangles, ms, cpu_ms};
}

static void settle(const rig_t *rig, scene_t scene, const streamd_terrain_view *view)
{
    CHECK(rig_settle(&(rig_t){.client = rig->client, .terrain = scene.terrain}, *view) ==
          STREAMD_OK);
    time_frame(scene, view, true, &(cost_t){0});
}

enum {
    BOTH,
    LARGE,
    LOD_ONLY,
    CULLING_ONLY,
    NEITHER,
    CASES
};

static void measure_view(const rig_t *rig, const scene_t scenes[3], streamd_terrain_view view,
                         cost_t costs[CASES])
{
    streamd_terrain_view full = view;
    full.max_pixel_error = -1;
    settle(rig, scenes[0], &view);
    settle(rig, scenes[1], &view);
    settle(rig, scenes[2], &full);
    for (int round = 0; round < ROUNDS; round++) {
        time_frame(scenes[0], &view, true, &costs[BOTH]);
        time_frame(scenes[1], &view, true, &costs[LARGE]);
        if (round % SLOW_ROUND_EVERY)
            continue;
        time_frame(scenes[0], &view, false, &costs[LOD_ONLY]);
        time_frame(scenes[2], &full, true, &costs[CULLING_ONLY]);
        time_frame(scenes[2], &full, false, &costs[NEITHER]);
    }
}

static cost_t mean_cost(cost_t costs[VIEWS][CASES], int which)
{
    cost_t mean = {0};
    for (int view = 0; view < VIEWS; view++) {
        mean.triangles += costs[view][which].triangles / VIEWS;
        mean.ms += costs[view][which].ms / VIEWS;
        mean.cpu_ms += costs[view][which].cpu_ms / VIEWS;
    }
    return mean;
}

/* In percent of the screen, which is cleared to an alpha of zero. */
static double ground_cover(surface_t *surface, scene_t scene, const streamd_terrain_view *view)
{
    time_frame(scene, view, true, &(cost_t){0});
    const uint8_t *pixels = surface_pixels(surface);
    double covered = 0;
    for (size_t i = 0; i < (size_t)GAUGE_WIDTH * GAUGE_HEIGHT; i++)
        covered += pixels[4 * i + 3] != 0;
    return 100 * covered / GAUGE_WIDTH / GAUGE_HEIGHT;
}

static void report_saving(const char *what, cost_t full, cost_t cost, double at_least)
{
    report_figure(&(figure_t){"terrain: triangles at full detail", "triangles", full.triangles,
                              what, cost.triangles, at_least, 0});
    report_figure(&(figure_t){scratch_keep(text_format("terrain: frame rate %s", what)), "frames/s",
                              1000 / cost.ms, "at full detail", 1000 / full.ms, at_least, 0});
}

static void report_area(cost_t costs[VIEWS][CASES])
{
    cost_t small = mean_cost(costs, BOTH), large = mean_cost(costs, LARGE);
    report_figure(&(figure_t){"terrain: triangles on four times the area", "triangles",
                              large.triangles, "on the map", .baseline = small.triangles});
    report_figure(&(figure_t){"terrain: a frame on four times the area", "ms", large.ms,
                              "on the map", small.ms, .at_most = 1.12});
    report_figure(&(figure_t){"terrain: its CPU time", "ms", large.cpu_ms, "on the map",
                              .baseline = small.cpu_ms});

    const char *names[] = {"least", "lower quartile", "median", "upper quartile", "most"};
    double ratios[VIEWS];
    for (int view = 0; view < VIEWS; view++)
        ratios[view] = costs[view][LARGE].cpu_ms / costs[view][BOTH].cpu_ms;
    for (int i = 0; i < 5; i++)
        report_figure(&(figure_t){
            scratch_keep(text_format("terrain: that ratio, view by view: %s", names[i])), "times",
            .value = quantile(ratios, VIEWS, i / 4.0)});
}

int main(void)
{
    map_t map = bake_benchmark_map("assets/map");
    map_bake(surround(map), "assets/large", PYRENEES_CELL_SIZE);

    failure_t failure;
    rig_t rig = rig_start(NULL, (streamd_terrain_options){0});
    surface_t *surface = surface_open(NULL, GAUGE_WIDTH, GAUGE_HEIGHT, &failure);
    CHECK(surface);
    printf("%s at %dx%d\n", surface_renderer(surface), GAUGE_WIDTH, GAUGE_HEIGHT);
    glEnable(GL_DEPTH_TEST);
    glEnable(GL_CULL_FACE);
    streamd_terrain_options small = {.folder = "map"},
                            large = {
                                .folder = "large",
                                .origin = {-600 * PYRENEES_CELL_X, 0, -1200 * PYRENEES_CELL_Z}};
    scene_t scenes[] = {open_scene(&rig, small), open_scene(&rig, large), open_scene(&rig, small)};

    cost_t costs[VIEWS][CASES] = {0};
    double worst = 0, sums[2] = {0}, cover[2] = {0};
    for (unsigned i = 0; i < VIEWS; i++) {
        streamd_terrain_view view = camera_view(gauge_camera(map, i, VIEWS));
        measure_view(&rig, scenes, view, costs[i]);
        worst = fmax(worst, gauge_still(scenes[0].terrain, map, &view, sums));
        for (int which = 0; which < 2; which++)
            cover[which] += ground_cover(surface, scenes[which], &view) / VIEWS;
    }

    cost_t full = mean_cost(costs, NEITHER);
    report_saving("with LOD and culling", full, mean_cost(costs, BOTH), 10);
    report_saving("with LOD alone", full, mean_cost(costs, LOD_ONLY), 0);
    report_saving("with culling alone", full, mean_cost(costs, CULLING_ONLY), 0);
    report_figure(&(figure_t){"terrain: largest height error", "pixels", worst, .at_most = 2});
    report_figure(
        &(figure_t){"terrain: RMS height error", "pixels", .value = sqrt(sums[0] / sums[1])});
    report_figure(&(figure_t){"terrain: ground on screen on four times the area", "%", cover[1],
                              "on the map", .baseline = cover[0]});
    report_area(costs);

    for (size_t i = 0; i < COUNT_OF(scenes); i++)
        close_scene(scenes[i]);
    surface_close(surface);
    rig_stop(&rig);
}

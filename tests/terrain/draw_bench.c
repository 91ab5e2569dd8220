/* What levels of detail and culling save, and what a larger map costs. Every figure is over the
 * same views, each from 50 m above the ground with the whole map in range. */
#include "base/memory.h"
#include "examples/support/surface.h"
#include "tests/bench/report.h"
#include "tests/support/check.h"
#include "tests/support/scratch.h"
#include "tests/terrain/rig.h"

#include <math.h>
#include <streamd/terrain_gl.h>
#include <string.h>

#define WIDTH 1280
#define HEIGHT 720
#define CELL_X 68.9F
#define CELL_Z 92.7F
#define ROUNDS 20
#define SLOW_ROUND_EVERY 7

/* A sample of the map, and a heading: from each side and two corners across the whole map, and both
 * ways along it from its middle. The map spans the width of each view, so that the larger one adds
 * distance and does not fill an empty part of the screen. */
static const int viewpoints[][3] = {{600, 10, 90},     {600, 2390, -90}, {10, 1200, 0},
                                    {1190, 1200, 180}, {10, 10, 45},     {1190, 2390, -135},
                                    {600, 1200, 90},   {600, 1200, -90}};

typedef struct scene {
    streamd_terrain *terrain;
    streamd_terrain_gl *renderer;
} scene_t;

typedef struct cost {
    double triangles;
    double ms;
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
    CHECK(streamd_terrain_update(scene.terrain, view) == STREAMD_OK);
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
    CHECK(streamd_terrain_gl_draw(scene.renderer, &pass) == STREAMD_OK);
    glFinish();
    double ms = (double)(clock_now_us() - start) / 1000;

    streamd_terrain_gl_counters counters = {0};
    streamd_terrain_gl_get_counters(scene.renderer, &counters);
    *cost = (cost_t){counters.triangles, cost->ms > 0 ? fmin(cost->ms, ms) : ms};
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
                         cost_t totals[CASES])
{
    cost_t costs[CASES] = {0};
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
    size_t views = COUNT_OF(viewpoints);
    for (int i = 0; i < CASES; i++) {
        totals[i].triangles += costs[i].triangles / (double)views;
        totals[i].ms += costs[i].ms / (double)views;
    }
}

static void report_saving(const char *what, cost_t full, cost_t cost, double at_least)
{
    report_figure(&(figure_t){"terrain: triangles at full detail", "triangles", full.triangles,
                              what, cost.triangles, at_least, 0});
    report_figure(&(figure_t){scratch_keep(text_format("terrain: frame rate %s", what)), "frames/s",
                              1000 / cost.ms, "at full detail", 1000 / full.ms, at_least, 0});
}

int main(void)
{
    const char *pyrenees = bake_pyrenees("assets/map");
    map_t map = pyrenees ? baked_heights(pyrenees) : map_mountains(1201, 2401);
    if (!pyrenees)
        map_bake(map, "assets/map", PYRENEES_CELL_SIZE);
    map_bake(surround(map), "assets/large", PYRENEES_CELL_SIZE);

    failure_t failure;
    rig_t rig = rig_start(NULL, (streamd_terrain_options){0});
    surface_t *surface = surface_open(NULL, WIDTH, HEIGHT, &failure);
    CHECK(surface);
    printf("%s at %dx%d, on %s\n", surface_renderer(surface), WIDTH, HEIGHT,
           pyrenees ? "the Pyrenees" : "a generated map (set STREAMD_TEST_DATA for the Pyrenees)");
    glEnable(GL_DEPTH_TEST);
    glEnable(GL_CULL_FACE);
    scene_t scenes[] = {
        open_scene(&rig, (streamd_terrain_options){.folder = "map"}),
        open_scene(&rig, (streamd_terrain_options){.folder = "large",
                                                   .origin = {-600 * CELL_X, 0, -1200 * CELL_Z}}),
        open_scene(&rig, (streamd_terrain_options){.folder = "map"})};

    cost_t totals[CASES] = {0};
    double worst = 0, sums[2] = {0};
    for (size_t i = 0; i < COUNT_OF(viewpoints); i++) {
        const int *at = viewpoints[i];
        streamd_terrain_view view = camera_view((camera_t){
            {(float)at[0] * CELL_X, MAP_AT(map, at[0], at[1]) + 50, (float)at[1] * CELL_Z},
            (float)at[2],
            0,
            WIDTH,
            HEIGHT});
        measure_view(&rig, scenes, view, totals);
        worst =
            fmax(worst, rig_pixel_error(&(rig_t){.terrain = scenes[0].terrain}, map, &view, sums));
    }

    report_saving("with LOD and culling", totals[NEITHER], totals[BOTH], 10);
    report_saving("with LOD alone", totals[NEITHER], totals[LOD_ONLY], 0);
    report_saving("with culling alone", totals[NEITHER], totals[CULLING_ONLY], 0);
    report_figure(&(figure_t){"terrain: largest height error", "pixels", worst, .at_most = 2});
    report_figure(
        &(figure_t){"terrain: RMS height error", "pixels", .value = sqrt(sums[0] / sums[1])});
    report_figure(&(figure_t){"terrain: triangles on four times the area", "triangles",
                              totals[LARGE].triangles, "on the map",
                              .baseline = totals[BOTH].triangles});
    report_figure(&(figure_t){"terrain: a frame on four times the area", "ms", totals[LARGE].ms,
                              "on the map", totals[BOTH].ms, .at_most = 1.12});

    for (size_t i = 0; i < COUNT_OF(scenes); i++)
        close_scene(scenes[i]);
    surface_close(surface);
    rig_stop(&rig);
}

/* Crosses a map 32 times the size of the heap in real time, from a hard disk, with nothing learned
 * and nothing drawn. */
#include "examples/support/landscape.h"
#include "tests/bench/report.h"
#include "tests/support/check.h"
#include "tests/support/scratch.h"
#include "tests/terrain/rig.h"

#include <sys/resource.h>
#include <unistd.h>

#define SIDE 16384
#define CELLS_PER_SECOND 200
#define FRAME_US 16667
#define ROUGHNESS_LEVELS 4

/* The mean error of the patches of the first levels above the source, in its units. */
static double roughness(const char *folder)
{
    terrain_map_file_t map = baked_map_file(folder);
    terrain_tile_file_t tile;
    double total = 0;
    for (uint32_t level = 1; level <= ROUGHNESS_LEVELS; level++) {
        uint32_t across = terrain_pieces(map.samples[0], PATCH_CELLS, level);
        uint32_t down = terrain_pieces(map.samples[1], PATCH_CELLS, level);
        double sum = 0;
        for (uint32_t z = 0; z * TILE_PATCHES < down; z++)
            for (uint32_t x = 0; x * TILE_PATCHES < across; x++) {
                baked_tile(folder, &map, (place_t){level, x, z}, &tile);
                for (uint32_t row = 0; row < TILE_PATCHES; row++)
                    for (uint32_t i = 0; i < TILE_PATCHES; i++)
                        sum += tile.patches[row][i].error;
            }
        total += sum / across / down;
    }
    return total / ROUGHNESS_LEVELS;
}

static void bake_large_map(void)
{
    failure_t failure;
    const char *source = scratch_path("large.raw");
    CHECK(landscape_write_raw(source, SIDE, SIDE, 1, &failure));
    int64_t start = clock_now_us();
    CHECK(bake(source, "assets/map", ARGS("--cell-size", PYRENEES_CELL_SIZE)).status == 0);
    double seconds = (double)(clock_now_us() - start) / 1e6;
    unlink(source);

    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    report_figure(&(figure_t){"terrain: baking 16,384 x 16,384", "s", .value = seconds});
    report_figure(&(figure_t){"terrain: the baker's peak memory", "MiB",
                              .value = (double)usage.ru_maxrss / 1024});
    const char *pyrenees = bake_pyrenees("pyrenees");
    if (pyrenees)
        report_figure(&(figure_t){"terrain: roughness of that map", "m",
                                  roughness(scratch_path("assets/map")), "the Pyrenees",
                                  roughness(pyrenees), .at_least = 1});
}

/* From one side to the other, slanting across the rows of tiles, 50 m above the ground. */
static streamd_terrain_view view_after(const rig_t *rig, double cells)
{
    camera_t camera = {
        {(float)(cells * 0.96 * 68.9), 0, (float)((5000 + cells * 0.28) * 92.7)}, 21, 0, 1280, 720};
    streamd_terrain_height(rig->terrain, camera.eye[0], camera.eye[2], &camera.eye[1], NULL);
    camera.eye[1] += 50;
    return camera_view(camera);
}

static void cross(const rig_t *rig)
{
    double wanted = 0, missing = 0, update_us = 0, frames = 0, whole_frames = 0, peak_bytes = 0;
    int64_t start = clock_now_us(), last = start;
    for (double cells = 0; cells * 0.96 < SIDE - 8; frames++) {
        clock_sleep_until_us(last + FRAME_US - (last - start) % FRAME_US);
        int64_t now = clock_now_us();
        cells = (double)(now - start) / 1e6 * CELLS_PER_SECOND;
        streamd_terrain_view view = view_after(rig, cells);
        view.seconds = (float)(now - last) / 1e6F;
        last = now;
        clock_t before = clock();
        CHECK(rig_update(rig, &view) >= 0);
        update_us += (double)(clock() - before);

        streamd_terrain_counters counters = rig_counters(rig);
        streamd_counters heap = {0};
        streamd_get_counters(rig->client, &heap);
        CHECK(counters.pixel_error == 2);
        wanted += counters.wanted_tiles;
        missing += counters.missing_tiles;
        whole_frames += counters.missing_tiles == 0;
        peak_bytes = (double)heap.used_bytes > peak_bytes ? (double)heap.used_bytes : peak_bytes;
    }
    report_figure(&(figure_t){"terrain: selected tiles at the wanted level", "%",
                              100 * (1 - missing / wanted), .at_least = 99});
    report_figure(&(figure_t){"terrain: frames with no tile missing", "%",
                              .value = 100 * whole_frames / frames});
    report_figure(
        &(figure_t){"terrain: tiles selected in a frame", "tiles", .value = wanted / frames});
    report_figure(
        &(figure_t){"terrain: CPU time of an update", "ms", .value = update_us / frames / 1000});
    report_figure(&(figure_t){"terrain: peak of the heap", "MiB", .value = peak_bytes / (1 << 20)});
}

int main(void)
{
    bake_large_map();
    rig_t rig = rig_start("hdd", (streamd_terrain_options){0});
    int64_t start = clock_now_us();
    for (int pass = 0; pass < 2; pass++)
        CHECK(rig_settle(&rig, view_after(&rig, 0)) == STREAMD_OK);
    report_figure(&(figure_t){"terrain: loading the first view", "s",
                              .value = (double)(clock_now_us() - start) / 1e6});
    cross(&rig);
    rig_stop(&rig);
}

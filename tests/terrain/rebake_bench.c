/* How long after the baker ends a game at 60 frames a second has the new map, and all its detail.
 */
#include "tests/bench/report.h"
#include "tests/terrain/gauge.h"

#include <math.h>

#define BAKES 3
#define FRAME_US 16667

static float lowest_point(const rig_t *rig)
{
    streamd_terrain_info info = {0};
    streamd_terrain_get_info(rig->terrain, &info);
    return info.bounds.min[1];
}

int main(void)
{
    map_t map = bake_benchmark_map("assets/map");
    rig_t rig = rig_start("ssd", (streamd_terrain_options){0});
    streamd_terrain_view view = camera_view(gauge_camera(map, 1, 2));
    CHECK(rig_settle(&rig, view) == STREAMD_OK);

    double shown_ms = 0, whole_ms = 0;
    for (int round = 0; round < BAKES; round++) {
        float before = lowest_point(&rig);
        for (size_t i = 0; i < (size_t)map.width * map.height; i++)
            map.heights[i] = floorf(map.heights[i] * 0.99F) - 5;
        map_bake(map, "assets/map", PYRENEES_CELL_SIZE);

        int64_t start = clock_now_us(), shown = 0;
        for (int64_t frame = 1; rig_update(&rig, &view) != STREAMD_OK || !shown; frame++) {
            if (!shown && lowest_point(&rig) != before)
                shown = clock_now_us();
            CHECK(frame < 3600);
            clock_sleep_until_us(start + frame * FRAME_US);
        }
        shown_ms = fmax(shown_ms, (double)(shown - start) / 1000);
        whole_ms = fmax(whole_ms, (double)(clock_now_us() - start) / 1000);
    }
    report_figure(&(figure_t){"terrain: until a new bake shows", "ms", shown_ms, .at_most = 1000});
    report_figure(&(figure_t){"terrain: until it has all its detail", "ms", .value = whole_ms});
    report_figure(&(figure_t){"terrain: tiles of that view", "tiles",
                              .value = rig_counters(&rig).wanted_tiles});
    rig_stop(&rig);
}

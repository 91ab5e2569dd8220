/* Whether the pixel error holds, and how far the ground moves in a frame, while the eye moves. */
#include "base/memory.h"
#include "tests/bench/report.h"
#include "tests/support/scratch.h"
#include "tests/terrain/gauge.h"

#define FLIGHTS 8
#define FRAMES 120

static const struct {
    const char *name;
    motion_t motion;
} cases[] = {
    {"4 cells/s", {4, 0, FRAMES}},
    {"40 cells/s", {40, 0, FRAMES}},
    {"200 cells/s", {200, 0, FRAMES}},
    {"turning 90 degrees/s", {0, 90, FRAMES}},
};

static void report(const char *what, const char *how, const char *unit, double value)
{
    report_figure(
        &(figure_t){scratch_keep(text_format("terrain: %s, %s", how, what)), unit, .value = value});
}

int main(void)
{
    map_t map = bake_benchmark_map("assets/map");
    rig_t rig = rig_start(NULL, (streamd_terrain_options){0});
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        wobble_t wobble = {0};
        for (unsigned flight = 0; flight < FLIGHTS; flight++)
            gauge_motion(&rig, map, gauge_camera(map, flight, FLIGHTS), cases[i].motion, &wobble);
        report("largest error", cases[i].name, "pixels", wobble.error);
        report("over 2 pixels", cases[i].name, "%", 100 * wobble.samples_over / wobble.samples);
        report("largest jump", cases[i].name, "pixels", wobble.jump);
    }
    rig_stop(&rig);
}

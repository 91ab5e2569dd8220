/* The terrain library against a real daemon, without GL. */
#include "base/memory.h"
#include "tests/support/check.h"
#include "tests/support/scratch.h"
#include "tests/support/sized.h"
#include "tests/terrain/gauge.h"

#include <criterion/criterion.h>
#include <math.h>
#include <sched.h>
#include <unistd.h>

static streamd_terrain_view view_at(float x, float z)
{
    return camera_view((camera_t){{x, 3600, z}, 20, -10, 640, 360});
}

static float height_at(const rig_t *rig, float x, float z)
{
    float y;
    CHECK(streamd_terrain_height(rig->terrain, x, z, &y, NULL) == STREAMD_OK);
    return y;
}

Test(stream, version_1_streams_to_its_place_in_the_world)
{
    const char *fixture = STREAMD_SOURCE_DIR "/tests/terrain/version1";
    cr_assert_eq(process_run(ARGS("cp", "-r", fixture, scratch_path("assets/old"))).status, 0);
    rig_t rig =
        rig_start(NULL, (streamd_terrain_options){.folder = "old/", .origin = {-10, 5, 20}});
    float y, normal[3];
    cr_expect_eq(streamd_terrain_height(rig.terrain, 0, 30, &y, NULL), STREAMD_PENDING);
    streamd_terrain_view view = view_at(0, 0);
    view.max_pixel_error = -1;
    cr_assert_eq(rig_settle(&rig, view), STREAMD_OK);

    for (int z = 0; z < 10; z++)
        for (int x = 0; x < 24; x++)
            cr_assert_eq(height_at(&rig, 2 * x - 10, 3 * z + 20), 100 * x - 7 * z * z + 5);
    cr_assert_eq(streamd_terrain_height(rig.terrain, -9.5F, 21.5F, &y, normal), STREAMD_OK);
    cr_expect_float_eq(y, 25 - 3.5 + 5, 1e-4);
    cr_expect_float_eq(normal[0] / normal[1], -100 / 2.0, 1e-3);
    cr_expect_float_eq(normal[2] / normal[1], 7 / 3.0, 1e-3);
    cr_expect_eq(streamd_terrain_height(rig.terrain, 36.1F, 30, &y, NULL), STREAMD_ERROR_NOT_FOUND);
    cr_expect_eq(streamd_terrain_height(rig.terrain, NAN, 30, &y, NULL), STREAMD_ERROR_NOT_FOUND);
    rig_stop(&rig);
}

Test(stream, shorter_and_longer_structs_are_respected)
{
    const char *fixture = STREAMD_SOURCE_DIR "/tests/terrain/version1";
    cr_assert_eq(process_run(ARGS("cp", "-r", fixture, scratch_path("assets/map"))).status, 0);
    rig_t rig =
        rig_start(NULL, (streamd_terrain_options){.size = offsetof(streamd_terrain_options, origin),
                                                  .origin = {NAN}});
    cr_assert_eq(rig_settle(&rig, view_at(0, 0)), STREAMD_OK);
    EXPECT_SIZE_RESPECTED(streamd_terrain_tile, heights,
                          streamd_terrain_get_tile(rig.terrain, 0, out))
    EXPECT_SIZE_RESPECTED(streamd_terrain_info, bounds, streamd_terrain_get_info(rig.terrain, out))
    rig_stop(&rig);
}

Test(stream, the_error_on_screen_stays_within_what_is_asked)
{
    map_t map = map_mountains(600, 500);
    map_bake(map, "assets/map", "80");
    rig_t rig = rig_start(NULL, (streamd_terrain_options){0});
    for (int turn = 0; turn < 4; turn++) {
        streamd_terrain_view view = camera_view(
            (camera_t){{9000, 3600, 8000}, 30.0F * (float)turn, -12.0F * (float)turn, 320, 180});
        view.max_pixel_error = turn % 2 ? 4 : 2;
        cr_assert_eq(rig_settle(&rig, view), STREAMD_OK);
        double error = gauge_still(rig.terrain, map, &view, (double[2]){0});
        cr_expect(error <= view.max_pixel_error && error > view.max_pixel_error / 3, "%g", error);
    }
    rig_stop(&rig);
}

Test(stream, a_long_map_passes_through_a_small_pool_a_few_tiles_a_frame)
{
    map_t map = map_mountains(9000, 200);
    map_bake(map, "assets/map", "80");
    rig_t rig = rig_start(NULL, (streamd_terrain_options){
                                    .pool_tiles = 48, .max_frame_tiles = 2, .max_held_tiles = 5});
    for (uint32_t x = 0; x < 9000; x += 300) {
        streamd_terrain_view view = view_at((float)x * 80, 8000);
        view.cut = true;
        for (streamd_status status = STREAMD_PENDING; status != STREAMD_OK;) {
            uint64_t before = rig_counters(&rig).loaded_tiles;
            status = rig_update(&rig, &view);
            streamd_terrain_counters now = rig_counters(&rig);
            CHECK(status >= 0 && now.loaded_tiles - before <= 2 && now.held_tiles <= 5);
            sched_yield();
        }
        cr_assert_eq(height_at(&rig, (float)(x + 1) * 80, 101 * 80), MAP_AT(map, x + 1, 101));
    }
    streamd_terrain_info info = {0};
    streamd_terrain_get_info(rig.terrain, &info);
    cr_expect_eq(info.levels, 11);
    cr_expect_leq(rig_counters(&rig).resident_tiles, 48);
    cr_expect_gt(rig_counters(&rig).loaded_tiles, 150);
    rig_stop(&rig);
}

Test(stream, a_pool_that_is_too_small_costs_detail_and_says_so)
{
    map_bake(map_mountains(1100, 1100), "assets/map", "80");
    rig_t rig = rig_start(NULL, (streamd_terrain_options){.pool_tiles = 32});
    streamd_terrain_view view = camera_view((camera_t){{44000, 3600, 44000}, 0, 0, 1920, 1080});
    cr_expect_eq(rig_settle(&rig, view), STREAMD_OK);
    cr_expect_gt(rig_counters(&rig).pixel_error, 2);

    view.max_pixel_error = 200;
    view.cut = true;
    WAIT_UNTIL(rig_update(&rig, &view) == STREAMD_OK && rig_counters(&rig).pixel_error == 200);
    rig_stop(&rig);
}

Test(stream, bad_files_are_named_stood_in_for_and_tried_again)
{
    map_t map = map_mountains(200, 100);
    rig_t rig = rig_start(NULL, (streamd_terrain_options){0});
    streamd_terrain_view view = view_at(8000, 4000);
    cr_expect_eq(rig_settle(&rig, view), STREAMD_ERROR_NOT_FOUND);
    cr_expect(strstr(streamd_terrain_problem(rig.terrain), "map/terrain.map: no such file"));

    map_bake(map, "baked", "80");
    cr_assert_eq(truncate(scratch_path("baked/0/0/1.tile"), 5000), 0);
    cr_assert_eq(rename(scratch_path("baked"), scratch_path("assets/map")), 0);
    WAIT_UNTIL(rig_settle(&rig, view) == STREAMD_ERROR_BAD_FILE);
    cr_expect(strstr(streamd_terrain_problem(rig.terrain), "map/0/0/1.tile is cut short"));
    cr_expect_eq(height_at(&rig, 151 * 80, 51 * 80),
                 (MAP_AT(map, 150, 50) + MAP_AT(map, 152, 52)) / 2);
    rig_stop(&rig);
}

Test(stream, only_tiles_that_were_wanted_are_learned_with_latency_and_box)
{
    map_bake(map_mountains(2000, 100), "assets/map", "80");
    rig_t rig = rig_start(NULL, (streamd_terrain_options){.ahead_seconds = 3000});
    streamd_terrain_view view = view_at(0, 4000);
    cr_assert_eq(streamd_register_context(rig.client, "valley", &view.context), STREAMD_OK);
    cr_assert_eq(rig_settle(&rig, view), STREAMD_OK);
    uint32_t held_at_rest = rig_counters(&rig).held_tiles;
    view.eye[0] += 20;
    rig_update(&rig, &view);
    streamd_terrain_counters counters = rig_counters(&rig);
    cr_expect_gt(counters.held_tiles, held_at_rest, "motion brings tiles ahead into the heap");
    rig_stop(&rig);

    const char *streamctl = STREAMCTL;
    json_t *rows =
        process_run_json(ARGS(streamctl, "stats", "valley", "--json", "--db", rig.daemon.db));
    cr_expect_eq(json_array_size(rows), counters.wanted_tiles + 1);
    const char *expected[][2] = {
        {"map/0/0/0.tile", "high"}, {"map/1/0/0.tile", "med"}, {"map/3/0/0.tile", "low"}};
    int found = 0;
    for (size_t i = 0; i < json_array_size(rows) * 3; i++) {
        json_t *row = json_array_get(rows, i / 3), *box = json_object_get(row, "box");
        if (strcmp(json_string_value(json_object_get(row, "asset")), expected[i % 3][0]) != 0)
            continue;
        found++;
        cr_expect_str_eq(json_string_value(json_object_get(row, "latency")), expected[i % 3][1]);
        cr_expect_eq(json_number_value(json_array_get(box, 3)),
                     128 * 80 << (expected[i % 3][0][4] - '0'));
    }
    cr_expect_eq(found, 3);
    json_decref(rows);
}

Test(stream, the_ground_stays_when_the_daemon_goes)
{
    map_bake(map_mountains(2000, 100), "assets/map", "80");
    rig_t rig = rig_start(NULL, (streamd_terrain_options){0});
    cr_assert_eq(rig_settle(&rig, view_at(0, 4000)), STREAMD_OK);
    float before = height_at(&rig, 100, 4100);
    daemon_kill(&rig.daemon);
    rig.daemon.process = 0;
    streamd_terrain_view far = view_at(150000, 4000);
    far.seconds = 0;
    WAIT_UNTIL(rig_update(&rig, &far) == STREAMD_DISCONNECTED);
    cr_expect_eq(height_at(&rig, 100, 4100), before);
    cr_expect_gt(height_at(&rig, 150000, 4000), 0);
    rig_stop(&rig);
}

Test(stream, bad_arguments)
{
    rig_t rig = rig_start(NULL, (streamd_terrain_options){0});
    streamd_terrain *none;
    cr_expect_eq(
        streamd_terrain_create(rig.client, &(streamd_terrain_options){.folder = "../a"}, &none),
        STREAMD_ERROR_BAD_NAME);
    cr_expect_eq(
        streamd_terrain_create(rig.client, &(streamd_terrain_options){.pool_tiles = 3}, &none),
        STREAMD_ERROR_ARGUMENT);
    streamd_terrain_view view = view_at(NAN, 0);
    cr_expect_eq(rig_update(&rig, &view), STREAMD_ERROR_ARGUMENT);
    rig_stop(&rig);
}

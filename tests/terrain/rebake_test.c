/* Baking again under a running game. The new map lies wholly above the old one, so a height tells
 * which it is from. */
#include "tests/terrain/rig.h"

#include <criterion/criterion.h>

#define LIFT 10000
#define PROBES 100

static rig_t rig;
static streamd_terrain_view view;

static void start(uint32_t pool_tiles)
{
    map_bake(map_mountains(600, 400), "assets/map", "80");
    rig = rig_start(NULL, (streamd_terrain_options){.pool_tiles = pool_tiles});
    view = camera_view((camera_t){{9000, 3600, 8000}, 20, -10, 640, 360});
    view.max_pixel_error = -1;
    CHECK(rig_settle(&rig, view) == STREAMD_OK);
}

static void stop(void)
{
    rig_stop(&rig);
}

TestSuite(rebake, .fini = stop);

static map_t bake_lifted(uint32_t width, uint32_t height, const char *folder)
{
    map_t map = map_mountains(width, height);
    for (size_t i = 0; i < (size_t)width * height; i++)
        map.heights[i] = 2 * LIFT - map.heights[i];
    map_bake(map, folder, "80");
    return map;
}

/* One update, after which the ground must be of one map. */
static bool update_shows_new_map(void)
{
    rig_update(&rig, &view);
    int lifted = 0;
    for (int i = 0; i < PROBES; i++) {
        float y;
        int row = i / 10, column = i % 10;
        CHECK(streamd_terrain_height(rig.terrain, column * 2500.0F, row * 2500.0F, &y, NULL) ==
              STREAMD_OK);
        lifted += y > LIFT;
    }
    CHECK(lifted == 0 || lifted == PROBES);
    return lifted;
}

static void expect_change_to(map_t map)
{
    WAIT_UNTIL(update_shows_new_map());
    WAIT_UNTIL(rig_settle(&rig, view) == STREAMD_OK);
    float y;
    cr_assert_eq(streamd_terrain_height(rig.terrain, 201 * 80, 151 * 80, &y, NULL), STREAMD_OK);
    cr_expect_eq(y, MAP_AT(map, 201, 151));
    streamd_terrain_info info = {0};
    streamd_terrain_get_info(rig.terrain, &info);
    cr_expect(info.samples[0] == map.width && info.samples[1] == map.height);
}

Test(rebake, a_map_of_another_size_replaces_the_old_one_in_a_paused_game)
{
    start(0);
    view.seconds = 0;
    expect_change_to(bake_lifted(300, 1100, "assets/map"));
    WAIT_UNTIL(daemon_number(&rig.daemon, "holds") <= rig_counters(&rig).resident_tiles + 2);
}

Test(rebake, a_pool_without_room_for_both_maps_changes_over_too)
{
    start(33);
    cr_assert_eq(rig_counters(&rig).resident_tiles, 32);
    expect_change_to(bake_lifted(600, 400, "assets/map"));
}

Test(rebake, a_new_scale_for_the_same_samples_is_noticed)
{
    start(0);
    cr_assert_eq(bake(scratch_path("map.raw"), "assets/map",
                      ARGS("--size=600x400", "--cell-size=80", "--height-offset=15000"))
                     .status,
                 0);
    WAIT_UNTIL(update_shows_new_map());
}

Test(rebake, the_old_map_stays_while_the_new_one_is_incomplete)
{
    start(0);
    map_t map = bake_lifted(600, 400, "next");
    cr_assert_eq(rename(scratch_path("next/terrain.map"), scratch_path("assets/map/terrain.map")),
                 0);
    WAIT_UNTIL(rig_update(&rig, &view) == STREAMD_ERROR_BAD_FILE);
    cr_expect(strstr(streamd_terrain_problem(rig.terrain), "from another bake"));
    cr_expect_not(update_shows_new_map());

    bake_lifted(600, 400, "assets/map");
    expect_change_to(map);
}

Test(rebake, a_folder_that_is_removed_and_baked_anew_is_followed)
{
    start(0);
    cr_assert_eq(process_run(ARGS("rm", "-r", scratch_path("assets/map"))).status, 0);
    cr_expect_not(update_shows_new_map());
    expect_change_to(bake_lifted(600, 400, "assets/map"));
}

/* Where the tiles in use keep their heights, and what the daemon is told of the rest. */
#include "tests/terrain/rig.h"

#include <criterion/criterion.h>

#define TILE_BYTES sizeof(terrain_tile_file_t)
#define ALL_TILES (30 + 9 + 4 + 4) /* of the map below: levels 0, 1, 2 and the four above */

static rig_t rig;
static map_t map;

static streamd_terrain_view full_detail(void)
{
    streamd_terrain_view view = camera_view((camera_t){{9000, 3600, 8000}, 20, -10, 640, 360});
    view.max_pixel_error = -1;
    return view;
}

static void start(const char *budget, streamd_terrain_options options)
{
    map = map_mountains(700, 531);
    map_bake(map, "assets/map", "80");
    rig.daemon = daemon_start(ARGS("--budget", budget));
    rig.client = daemon_client(&rig.daemon, NULL);
    options.size = sizeof options;
    options.folder = "map";
    CHECK(streamd_terrain_create(rig.client, &options, &rig.terrain) == STREAMD_OK);
}

static void stop(void)
{
    rig_stop(&rig);
}

TestSuite(budget, .fini = stop);

static void expect_exact_ground(void)
{
    for (uint32_t z = 1; z < map.height; z += 38)
        for (uint32_t x = 1; x < map.width; x += 38) {
            float y;
            CHECK(streamd_terrain_height(rig.terrain, x * 80.0F, z * 80.0F, &y, NULL) ==
                  STREAMD_OK);
            cr_assert_eq(y, MAP_AT(map, x, z));
        }
}

static bool is_whole(void)
{
    return rig_settle(&rig, full_detail()) == STREAMD_OK;
}

Test(budget, tiles_in_use_are_held_in_the_heap_and_nowhere_else)
{
    start("16M", (streamd_terrain_options){0});
    double fixed = daemon_number(&rig.daemon, "game_bytes");
    cr_assert(is_whole());
    expect_exact_ground();
    cr_expect_eq(rig_counters(&rig).heap_tiles, ALL_TILES);
    cr_expect_geq(daemon_number(&rig.daemon, "held_bytes"), ALL_TILES * TILE_BYTES);
    cr_expect(fixed > 0 && fixed < 1 << 20, "%g", fixed);
    cr_expect_eq(daemon_number(&rig.daemon, "game_bytes"), fixed);

    streamd_terrain_destroy(rig.terrain);
    rig.terrain = NULL;
    WAIT_UNTIL(daemon_number(&rig.daemon, "holds") == 0);
    cr_expect_eq(daemon_number(&rig.daemon, "game_bytes"), 0);
}

Test(budget, tiles_past_the_share_are_copied_and_reported)
{
    start("4M", (streamd_terrain_options){0});
    double fixed = daemon_number(&rig.daemon, "game_bytes");
    cr_assert(is_whole());
    expect_exact_ground();
    streamd_terrain_counters counters = rig_counters(&rig);
    cr_expect_eq(counters.heap_tiles, (1 << 20) / TILE_BYTES);
    cr_expect_eq(counters.copied_tiles, ALL_TILES - counters.heap_tiles);
    cr_expect_eq(daemon_number(&rig.daemon, "game_bytes") - fixed,
                 counters.copied_tiles * 2 * TILE_SAMPLES * TILE_SAMPLES);
}

Test(budget, a_negative_share_keeps_no_tile_in_the_heap)
{
    start("16M", (streamd_terrain_options){.heap_share = -1});
    cr_assert(is_whole());
    expect_exact_ground();
    cr_expect_eq(rig_counters(&rig).copied_tiles, ALL_TILES);
    WAIT_UNTIL(daemon_number(&rig.daemon, "held_bytes") < TILE_BYTES);
}

Test(budget, a_heap_that_others_have_filled_costs_no_detail)
{
    static const char ballast[3600 << 10];
    scratch_write("assets/ballast", ballast, sizeof ballast);
    start("4M", (streamd_terrain_options){.max_held_tiles = 4});
    streamd_use use = {.asset = client_asset(rig.client, "ballast", STREAMD_KIND_BLOB)};
    streamd_handle handle;
    cr_assert_geq(streamd_acquire(rig.client, &use, &handle), 0);
    cr_assert_eq(client_await(rig.client, handle), STREAMD_OK);
    WAIT_UNTIL(is_whole());
    expect_exact_ground();
}

Test(budget, too_little_room_for_heights_costs_detail_and_says_so)
{
    start("2M", (streamd_terrain_options){.max_copied_tiles = 2, .max_held_tiles = 8});
    streamd_terrain_view view = full_detail();
    view.max_pixel_error = 1;
    cr_assert_eq(rig_settle(&rig, view), STREAMD_OK);
    streamd_terrain_counters counters = rig_counters(&rig);
    cr_expect_gt(counters.pixel_error, 1);
    cr_expect_leq(counters.copied_tiles, 2);
    cr_expect_leq(counters.heap_tiles, (512 << 10) / TILE_BYTES);
}

Test(budget, a_pin_gives_the_files_heights_and_get_tile_a_copy_of_them)
{
    start("16M", (streamd_terrain_options){0});
    cr_assert(is_whole());
    terrain_map_file_t file = baked_map_file(scratch_path("assets/map"));
    terrain_tile_file_t expected;
    streamd_terrain_tile tile = {0};
    cr_assert_eq(streamd_terrain_pin_tile(rig.terrain, 20, 0, &tile), STREAMD_OK);
    baked_tile(scratch_path("assets/map"), &file, (place_t){tile.level, tile.x, tile.z}, &expected);
    cr_expect_arr_eq(tile.heights, expected.heights, sizeof expected.heights);
    cr_assert_eq(streamd_terrain_pin_tile(rig.terrain, 20, tile.serial, &tile), STREAMD_OK);
    cr_expect_null(tile.heights);
    cr_expect_eq(streamd_terrain_pin_tile(rig.terrain, 200, 0, &tile), STREAMD_ERROR_NOT_FOUND);

    cr_assert_eq(streamd_terrain_get_tile(rig.terrain, 20, &tile), STREAMD_OK);
    cr_expect_arr_eq(tile.heights, expected.heights, sizeof expected.heights);
    cr_assert(is_whole());
    cr_expect_eq(rig_counters(&rig).copied_tiles, 1);
    cr_expect_eq(rig_counters(&rig).heap_tiles, ALL_TILES - 1);
}

Test(budget, heights_answer_throughout_a_restart_of_the_daemon)
{
    start("16M", (streamd_terrain_options){0});
    cr_assert(is_whole());
    streamd_terrain_view view = full_detail();
    daemon_kill(&rig.daemon);
    WAIT_UNTIL(streamd_flush(rig.client) == STREAMD_DISCONNECTED);
    rig_update(&rig, &view);
    expect_exact_ground();

    rig.daemon = daemon_start(ARGS("--budget", "16M"));
    WAIT_UNTIL((rig_update(&rig, &view), expect_exact_ground(),
                daemon_number(&rig.daemon, "used_bytes") >= ALL_TILES * TILE_BYTES));
    cr_expect_eq(rig_counters(&rig).copied_tiles, 0);
}

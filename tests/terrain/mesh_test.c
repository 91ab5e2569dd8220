/* The selected patches as one mesh, built by the rules in docs/terrain.md. */
#include "base/memory.h"
#include "tests/support/check.h"
#include "tests/terrain/gauge.h"

#include <criterion/criterion.h>
#include <math.h>

#define CELLS STREAMD_TERRAIN_PATCH_CELLS
#define WIDTH 700
#define HEIGHT 531

/* In 128ths of a cell and of a height step, so that equality is exact. */
typedef struct vertex {
    int32_t x, y, z;
} vertex_t;

/* The lesser end comes first, and `turn` says which way round its patch runs along it. */
typedef struct edge {
    vertex_t ends[2];
    int turn;
} edge_t;

static vertex_t sample(const streamd_terrain_tile *tile, const streamd_terrain_patch *patch, int x,
                       int z)
{
    int row = patch->z % 8 * CELLS + z + 1, column = patch->x % 8 * CELLS + x + 1;
    return (vertex_t){(int32_t)fmin((patch->x * CELLS + x) << patch->level, WIDTH - 1),
                      tile->heights[row * STREAMD_TERRAIN_TILE_SAMPLES + column],
                      (int32_t)fmin((patch->z * CELLS + z) << patch->level, HEIGHT - 1)};
}

static vertex_t border_vertex(const rig_t *rig, const streamd_terrain_patch *patch, int side,
                              int along)
{
    streamd_terrain_tile tile = {0};
    CHECK(streamd_terrain_get_tile(rig->terrain, patch->slot, &tile) == STREAMD_OK);
    CHECK(tile.level == patch->level && tile.x == patch->x / 8U && tile.z == patch->z / 8U);
    int x = side < 2 ? side * CELLS : along, z = side < 2 ? along : side % 2 * CELLS;
    int even = patch->edge_morph[side], own = STREAMD_TERRAIN_FULL_MORPH - even;
    vertex_t a = sample(&tile, patch, x, z), b = sample(&tile, patch, x & ~1, z & ~1);
    return (vertex_t){a.x * own + b.x * even, a.y * own + b.y * even, a.z * own + b.z * even};
}

static int compare_edges(const void *a, const void *b)
{
    return memcmp(a, b, sizeof((edge_t *)a)->ends);
}

/* Each piece of a patch's border must be the map's, or else the very same piece of a patch on its
 * other side: that leaves no room for a gap, a wall or a T-junction. Returns the levels seen. */
static unsigned expect_watertight(const rig_t *rig)
{
    const streamd_terrain_patch *patches;
    size_t patch_count, count = 0;
    unsigned levels = 0;
    CHECK(streamd_terrain_select(rig->terrain, NULL, &patches, &patch_count) == STREAMD_OK);
    edge_t *edges = NEW_ARRAY(edge_t, patch_count * 4 * CELLS);
    for (size_t i = 0; i < patch_count * 4 * CELLS; i++) {
        const streamd_terrain_patch *patch = &patches[i / CELLS / 4];
        int side = (int)(i / CELLS % 4), along = (int)(i % CELLS);
        vertex_t a = border_vertex(rig, patch, side, along);
        vertex_t b = border_vertex(rig, patch, side, along + 1);
        int32_t across = side < 2 ? a.x : a.z, last = 128 * ((side < 2 ? WIDTH : HEIGHT) - 1);
        if (across != 0 && across != last && memcmp(&a, &b, sizeof a) != 0)
            edges[count++] = (edge_t){{a, b}, side % 2};
        levels |= 1U << patch->level;
    }
    qsort(edges, count, sizeof *edges, compare_edges);
    CHECK(count % 2 == 0);
    for (size_t i = 0; i < count; i += 2)
        CHECK(compare_edges(&edges[i], &edges[i + 1]) == 0 && edges[i].turn != edges[i + 1].turn);
    free(edges);
    return levels;
}

Test(mesh, is_watertight_through_jumps_morphs_evictions_and_late_tiles)
{
    map_bake(map_mountains(WIDTH, HEIGHT), "assets/map", "80");
    rig_t rig = rig_start(NULL, (streamd_terrain_options){.pool_tiles = 32, .morph_seconds = 2});
    rig_withhold(&rig, 3, 11);
    uint64_t seed = 7;
    camera_t camera = {{0, 3000, 0}, 0, -10, 240, 135};
    rig_settle(&rig, camera_view(camera));
    unsigned levels = 0;
    for (int frame = 0; frame < 400; frame++) {
        if (frame % 12 == 0) {
            camera.eye[0] = (float)random_below(&seed, WIDTH * 80);
            camera.eye[2] = (float)random_below(&seed, HEIGHT * 80);
        }
        camera.heading += 17;
        rig_hand_back(&rig, frame % 4 == 0);
        streamd_terrain_view view = camera_view(camera);
        view.seconds = (float)random_below(&seed, 1500) / 1000;
        view.cut = frame % 50 == 49;
        rig_update(&rig, &view);
        levels |= expect_watertight(&rig);
        rig_drain(&rig, view);
    }
    cr_expect_eq(levels & 15, 15);
    cr_expect_gt(rig_counters(&rig).loaded_tiles, 32);
    rig_stop(&rig);
}

/* Comes down from far above and goes back up, and returns the most that the ground moves in one
 * frame. */
static float largest_jump(bool cut)
{
    rig_t rig = rig_start(NULL, (streamd_terrain_options){.morph_seconds = 0.5F});
    streamd_terrain_view far = camera_view((camera_t){{9000, 3e6F, 7000}, 0, -80, 240, 135});
    streamd_terrain_view near = camera_view((camera_t){{9000, 3000, 7000}, 0, -10, 240, 135});
    CHECK(rig_settle(&rig, far) == STREAMD_OK);
    float last[900] = {0}, largest = 0;
    for (int leg = 0; leg < 2; leg++) {
        streamd_terrain_view view = leg ? far : near;
        view.cut = cut;
        for (bool settled = false; !settled; rig_drain(&rig, view)) {
            settled = rig_update(&rig, &view) == STREAMD_OK;
            for (int i = 0; i < 900; i++) {
                float y, x = (float)(i % 30) * 731, z = floorf((float)i / 30) * 617;
                CHECK(streamd_terrain_height(rig.terrain, x, z, &y, NULL) == STREAMD_OK);
                largest = last[i] != 0 ? fmaxf(largest, fabsf(y - last[i])) : largest;
                last[i] = y;
            }
        }
    }
    rig_stop(&rig);
    return largest;
}

Test(mesh, changes_level_without_popping)
{
    map_bake(map_mountains(300, 250), "assets/map", "80");
    float morphing = largest_jump(false), popping = largest_jump(true);
    cr_expect_gt(morphing, 0);
    cr_expect_lt(morphing, popping / 8, "%g against %g", morphing, popping);
}

Test(mesh, stays_within_the_pixel_error_while_the_eye_flies_and_turns)
{
    map_t map = map_mountains(500, 400);
    map_bake(map, "assets/map", PYRENEES_CELL_SIZE);
    rig_t rig = rig_start(NULL, (streamd_terrain_options){0});
    camera_t camera = gauge_camera(map, 0, 1);
    camera.width = 320;
    camera.height = 180;
    wobble_t wobble = {0};
    gauge_motion(&rig, map, camera, (motion_t){20, 45, 90}, &wobble);
    cr_expect(wobble.error > 0.5 && wobble.error <= 2, "%g", wobble.error);
    cr_expect(wobble.jump > 0 && wobble.jump < 0.5, "%g", wobble.jump);
    rig_stop(&rig);
}

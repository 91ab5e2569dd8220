/* The baked files. version1/ was baked from 24 x 10 samples of 100 * x - 7 * z * z, with cells of
 * 2 by 3, and every later build must read it. */
#include "base/memory.h"
#include "tests/support/check.h"
#include "tests/support/scratch.h"
#include "tests/terrain/maps.h"

#include <criterion/criterion.h>

#define FIXTURE STREAMD_SOURCE_DIR "/tests/terrain/version1"

Test(format, version_1_has_its_heights)
{
    terrain_map_file_t file = baked_map_file(FIXTURE);
    cr_expect(file.cell_size[0] == 2 && file.cell_size[1] == 3);
    map_t map = baked_heights(FIXTURE);
    cr_assert(map.width == 24 && map.height == 10);
    for (int z = 0; z < 10; z++)
        for (int x = 0; x < 24; x++)
            cr_assert_eq(MAP_AT(map, x, z), 100 * x - 7 * z * z);
}

static const char *parse_tile(const void *bytes, size_t size)
{
    static terrain_tile_file_t parsed;
    terrain_map_file_t map = baked_map_file(FIXTURE);
    const char *cause = terrain_parse_tile(bytes, size, &map, (place_t){0}, &parsed);
    return cause ? cause : "good";
}

#define EXPECT_TILE(change, cause)                                                                 \
    do {                                                                                           \
        terrain_tile_file_t tile = *good;                                                          \
        change;                                                                                    \
        cr_expect(strstr(parse_tile(&tile, sizeof tile), cause), #change);                         \
    } while (0)

Test(format, a_bad_tile_gets_its_cause)
{
    const terrain_tile_file_t *good = scratch_keep(file_read(FIXTURE "/0/0/0.tile", NULL));
    cr_expect_str_eq(parse_tile(good, sizeof *good), "good");
    for (size_t size = 1; size < sizeof *good; size = 2 * size + 1)
        cr_expect(strstr(parse_tile(good, size), "cut short"));
    cr_expect(strstr(parse_tile(good, 0), "empty"));
    cr_expect(strstr(parse_tile(good, sizeof *good + 1), "wrong length"));
    EXPECT_TILE(tile.stamp.magic[3]++, "is not what");
    EXPECT_TILE(tile.stamp.version++, "version");
    EXPECT_TILE(tile.stamp.bake++, "another bake");
    EXPECT_TILE(tile.x++, "elsewhere");
    EXPECT_TILE(tile.heights[5][5] = 60000, "bounds");
}

Test(format, a_scrambled_map_file_is_refused_or_sound)
{
    const terrain_map_file_t *good = scratch_keep(file_read(FIXTURE "/terrain.map", NULL));
    uint64_t seed = 5;
    int refused = 0;
    for (int round = 0; round < 2000; round++) {
        terrain_map_file_t scrambled = *good, map;
        ((uint8_t *)&scrambled)[random_below(&seed, sizeof map)] = (uint8_t)random_next(&seed);
        if (terrain_parse_map(&scrambled, sizeof scrambled, &map))
            refused++;
        else
            CHECK(terrain_levels(map.samples) <= TERRAIN_MAX_LEVELS && map.cell_size[0] > 0 &&
                  map.cell_size[1] > 0 && map.height_step > 0);
    }
    cr_expect_gt(refused, 600);
}

/* What streamd-bake makes of good heights. */
#include "base/memory.h"
#include "tests/support/scratch.h"
#include "tests/terrain/maps.h"

#include <criterion/criterion.h>
#include <math.h>
#include <sys/resource.h>

static void expect_summary(const char *name, const double expected[5])
{
    const char *source = test_data_path(scratch_keep(text_format("terrain/%s", name)));
    if (!source)
        cr_skip_test("STREAMD_TEST_DATA is not set");
    json_t *summary = json_loads(bake(source, "out", ARGS("--json")).out, 0, NULL);
    const char *keys[] = {"width", "height", "min", "max", "voids"};
    for (int i = 0; i < 5; i++)
        cr_expect_eq(json_number_at(summary, keys[i]), expected[i], "%s of %s", keys[i], name);
    json_decref(summary);
}

static void expect_check_values(float offset)
{
    const int checks[][3] = {{0, 0, 838},       {0, 1200, 360},   {1200, 0, 828},
                             {1200, 1200, 707}, {600, 600, 1095}, {400, 478, 3100}};
    map_t map = baked_heights(scratch_path("out"));
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        cr_expect_eq(MAP_AT(map, checks[i][1], checks[i][0]), (float)checks[i][2] + offset);
}

static void expect_cell_size(float x, float z)
{
    terrain_map_file_t map = baked_map_file(scratch_path("out"));
    cr_expect_float_eq(map.cell_size[0], x, 0.1);
    cr_expect_float_eq(map.cell_size[1], z, 0.1);
}

Test(real_data, srtm)
{
    expect_summary("N42E001.hgt", (double[]){1201, 1201, 349, 3100, 7652});
    expect_check_values(0);
    expect_cell_size(68.3F, 92.7F);
}

Test(real_data, zipped_srtm_that_is_half_void)
{
    expect_summary("N48W125.hgt.zip", (double[]){3601, 3601, -13, 1095, 6483876});
}

Test(real_data, geotiff)
{
    expect_summary("N00E010.tif", (double[]){1205, 1197, 1, 1005, 112});
    expect_cell_size(92.45F, 92.45F);
}

Test(real_data, png)
{
    expect_summary("pyrenees_1201x2401_u16.png", (double[]){1201, 2401, 32748, 35868, 7786});
    expect_check_values(32768);
}

Test(bake, any_size_survives_exactly)
{
    const uint32_t sizes[][2] = {{2, 2}, {17, 3}, {129, 130}, {300, 77}, {5, 1000}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        map_t map = map_mountains(sizes[i][0], sizes[i][1]);
        map_bake(map, "out", "1");
        map_t baked = baked_heights(scratch_path("out"));
        cr_assert(baked.width == map.width && baked.height == map.height);
        cr_assert_arr_eq(baked.heights, map.heights, sizeof(float) * map.width * map.height);
    }
}

Test(bake, scales_apply)
{
    map_t map = map_mountains(40, 40);
    outcome_t outcome = bake(map_write_raw(map, "a.r16", false), "out",
                             ARGS("--cell-size=2,3", "--height-scale=0.5", "--height-offset=-9"));
    cr_assert_eq(outcome.status, 0);
    cr_expect(strstr(outcome.err, "writing tiles: 100%"));
    expect_cell_size(2, 3);
    cr_expect_eq(MAP_AT(baked_heights(scratch_path("out")), 7, 31), MAP_AT(map, 7, 31) / 2 - 9);
}

static float sample_of_level(map_t map, int64_t x, int64_t z, uint32_t level)
{
    return MAP_AT(map, (size_t)fmin(fmax((double)x * (1 << level), 0), map.width - 1),
                  (size_t)fmin(fmax((double)z * (1 << level), 0), map.height - 1));
}

static double triangles_at(map_t map, uint32_t x, uint32_t z, uint32_t level)
{
    uint32_t i = x >> level, j = z >> level, left = i << level, top = j << level;
    double u = x == left ? 0 : (x - left) / fmin(1 << level, map.width - 1 - left);
    double v = z == top ? 0 : (z - top) / fmin(1 << level, map.height - 1 - top);
    return (1 - fmax(u, v)) * sample_of_level(map, i, j, level) +
           fabs(u - v) * sample_of_level(map, i + (u > v), j + (u <= v), level) +
           fmin(u, v) * sample_of_level(map, i + 1, j + 1, level);
}

static void expect_bounds(map_t map, float base, place_t patch, patch_bounds_t bounds)
{
    uint32_t cells = PATCH_CELLS << patch.level, left = patch.x * cells, top = patch.z * cells;
    if (left >= map.width - 1 || top >= map.height - 1)
        return;
    double min = INFINITY, max = -INFINITY, error = 0;
    for (uint32_t z = top; z <= top + cells && z < map.height; z++)
        for (uint32_t x = left; x <= left + cells && x < map.width; x++) {
            min = fmin(min, MAP_AT(map, x, z));
            max = fmax(max, MAP_AT(map, x, z));
            error = fmax(error, fabs(triangles_at(map, x, z, patch.level) - MAP_AT(map, x, z)));
        }
    cr_assert(bounds.min + base == min && bounds.max + base == max);
    cr_assert(bounds.error > error - 0.01 && bounds.error < error + 1.01);
}

static void expect_tile(map_t map, const terrain_map_file_t *file, place_t place)
{
    terrain_tile_file_t tile;
    baked_tile(scratch_path("out"), file, place, &tile);
    size_t wrong = 0;
    for (int64_t z = 0; z < TILE_SAMPLES; z++)
        for (int64_t x = 0; x < TILE_SAMPLES; x++)
            wrong += file->height_base + (float)tile.heights[z][x] !=
                     sample_of_level(map, place.x * TILE_CELLS + x - 1,
                                     place.z * TILE_CELLS + z - 1, place.level);
    cr_assert_eq(wrong, 0);
    for (uint32_t z = 0; z < TILE_PATCHES; z++)
        for (uint32_t x = 0; x < TILE_PATCHES; x++)
            expect_bounds(map, file->height_base,
                          (place_t){place.level, place.x * 8 + x, place.z * 8 + z},
                          tile.patches[z][x]);
}

Test(bake, every_level_shares_the_sources_samples_and_knows_its_error)
{
    map_t map = map_mountains(300, 275);
    map_bake(map, "out", "1");
    terrain_map_file_t file = baked_map_file(scratch_path("out"));
    cr_assert_eq(terrain_levels(file.samples), 6);
    for (uint32_t level = 0; level < 6; level++)
        for (uint32_t z = 0; z * TILE_CELLS << level < map.height - 1; z++)
            for (uint32_t x = 0; x * TILE_CELLS << level < map.width - 1; x++)
                expect_tile(map, &file, (place_t){level, x, z});
}

Test(bake, voids_become_smooth_ground_and_count_in_no_bounds)
{
    map_t map = map_flat(401, 401);
    double voids = 0;
    for (uint32_t z = 0; z < 401; z++)
        for (uint32_t x = 0; x < 401; x++) {
            bool is_void = (x > 100 && z > 100 && z < 300) || (x % 37 == 5 && z % 31 == 7);
            MAP_AT(map, x, z) = is_void ? -32768 : (float)(x + z) - 100;
            voids += is_void;
        }
    outcome_t outcome = bake(map_write_raw(map, "S01W002.HGT", true), "out", ARGS("--json"));
    json_t *summary = json_loads(outcome.out, 0, NULL);
    cr_expect_eq(json_number_at(summary, "voids"), voids);
    cr_expect_eq(json_number_at(summary, "min"), -100);
    cr_expect_eq(json_number_at(summary, "max"), 700);
    json_decref(summary);

    map_t baked = baked_heights(scratch_path("out"));
    float steepest = 0, furthest = 0;
    for (uint32_t z = 1; z < 401; z++)
        for (uint32_t x = 1; x < 401; x++) {
            float here = MAP_AT(baked, x, z);
            steepest = fmaxf(steepest, fabsf(here - MAP_AT(baked, x - 1, z)));
            steepest = fmaxf(steepest, fabsf(here - MAP_AT(baked, x, z - 1)));
            if (MAP_AT(map, x, z) != -32768)
                furthest = fmaxf(furthest, fabsf(here - MAP_AT(map, x, z)));
        }
    cr_expect_leq(steepest, 5, "a step of %g in a slope of 1", steepest);
    cr_expect_eq(furthest, 0);
}

static long peak_kib_of_baking(uint32_t rows)
{
    const char *path = scratch_path("tall.raw");
    FILE *file = fopen(path, "wb");
    for (uint32_t i = 0; i < 512 * rows; i++)
        fwrite(&(uint16_t){i % 1000 ? 500 + i % 7 : 1}, 2, 1, file);
    fclose(file);
    const char *size = scratch_keep(text_format("512x%u", rows));
    cr_assert_eq(bake(path, "out", ARGS("--size", size, "--nodata=1")).status, 0);
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    return usage.ru_maxrss;
}

Test(bake, memory_does_not_grow_with_the_number_of_rows)
{
    setenv("ASAN_OPTIONS", "quarantine_size_mb=0", 1);
    long before = peak_kib_of_baking(256);
    cr_expect_lt(peak_kib_of_baking(8192) - before, 3000, "for a map of 8,192 KiB");
}

/* The formats that real elevation comes in: ESRI's grids, bare floats and Terrain-RGB. */
#include "base/memory.h"
#include "tests/support/scratch.h"
#include "tests/terrain/sources.h"

#include <criterion/criterion.h>
#include <math.h>

#define HEADER "ncols 3\nnrows 2\nxllcorner 500000\nyllcorner 4700000\ncellsize 2.5\n"

static const float *baked_cell(void)
{
    static terrain_map_file_t file;
    file = baked_map_file(scratch_path("out"));
    return file.cell_size;
}

static map_t hills(uint32_t width, uint32_t height)
{
    map_t map = map_mountains(width, height);
    for (size_t i = 0; i < (size_t)width * height; i++)
        map.heights[i] = (map.heights[i] - 1500) / 10;
    return map;
}

Test(ascii, as_programs_and_people_write_it)
{
    const char *files[] = {
        HEADER "NODATA_value -9999\n1 2.5 3\n-4 5 6\n",
        "\xef\xbb\xbfNROWS\t2\r\nNCOLS\t3\r\n\r\nXLLCENTER 1\r\nYLLCENTER 1\r\nCELLSIZE 2.5\r\n"
        " 1 2.5\r\n\r\n 3 -4 5 6\r\n\x1a",
        "Survey of 2021, north field\n" HEADER "1.0e0 +2.50 3 -4 5 6",
        "ncols;3;\nnrows;2;\ncellsize;2,5;\n1;2,5;3\n-4;5;6\n",
        "ncols,3,\nnrows,2,\ncellsize,2.5,\n1,2.5,3\n-4,5,6\n",
        "ncols 3\rnrows 2\rdx 2,5\rdy 2,5\r1 2,5 3\r-4 5 6\r"};
    map_t map = {3, 2, (float[]){1, 2.5F, 3, -4, 5, 6}};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        expect_heights(scratch_write_text("grid.txt", files[i]), NULL, map, 1e-4F);
        cr_expect(baked_cell()[0] == 2.5F && baked_cell()[1] == 2.5F, "%s", files[i]);
    }
}

Test(ascii, voids_are_filled)
{
    const char *path = scratch_write_text("a.asc", HEADER "nodata_value -1\n7 -1 7\nnan 7 7\n");
    map_t map = {3, 2, (float[]){7, 7, 7, 7, 7, 7}};
    cr_expect(strstr(expect_heights(path, NULL, map, 0).out, " 2 voids"));
}

Test(ascii, degrees_are_told_by_the_prj_file_or_guessed)
{
    const char *path = scratch_write_text(
        "a.asc", "ncols 2\nnrows 2\nxllcorner 10\nyllcorner 60\ncellsize 0.001\n1 2 3 4");
    cr_expect(strstr(bake(path, "out", NULL).err, "for degrees"));
    cr_expect_float_eq(baked_cell()[0], 55.6, 0.1);
    scratch_write_text("a.PRJ", "PROJCS[\"Scan\",GEOGCS[\"GCS_WGS_1984\"]]");
    cr_assert_eq(bake(path, "out", NULL).status, 0);
    cr_expect_eq(baked_cell()[0], 0.001F);
    scratch_write_text("a.prj", "Projection    GEOGRAPHIC\nUnits DD\n");
    cr_expect(!strstr(bake(path, "out", NULL).err, "for degrees"));
    cr_expect_float_eq(baked_cell()[1], 111.2, 0.1);
}

Test(ascii, mistakes_are_named_with_their_line)
{
    const char *cases[][2] = {{HEADER "1 2 3\n4 five 6\n", "line 7 has \"five\""},
                              {HEADER "1 2 3\n4 5\n", "ends in row 2 of 2"},
                              {HEADER "1 2 3\n4 5 6\n7\n", "line 8 goes on past 3 x 2"},
                              {HEADER "1,2,3\n4,5,6\n", "line 6 has \"1,2,3\""},
                              {"ncols 3\n1 2 3\n", "whole number for nrows"},
                              {"ncols 3\nnrows 2\ncellsize 0\n", "above zero"},
                              {"ncols 99999999999\nnrows 2\n", "a side must have"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_refusal(scratch_write_text("a.asc", cases[i][0]), NULL, cases[i][1]);
}

static const char *write_floats(map_t map, const char *name, bool big_endian)
{
    size_t count = (size_t)map.width * map.height;
    uint32_t *words = memcpy(scratch_keep(NEW_ARRAY(uint32_t, count)), map.heights, 4 * count);
    for (size_t i = 0; big_endian && i < count; i++)
        words[i] = __builtin_bswap32(words[i]);
    return scratch_write(name, words, 4 * count);
}

Test(floats, by_name_flag_or_content_in_either_order)
{
    map_t square = hills(33, 33), oblong = hills(40, 21);
    expect_heights(write_floats(square, "a.r32", false), NULL, square, 0.004F);
    expect_heights(write_floats(square, "a.bin", true), ARGS("--float"), square, 0.004F);
    cr_expect(strstr(
        expect_heights(write_floats(oblong, "a.raw", true), ARGS("--size=40x21"), oblong, 0.004F)
            .err,
        "as 32-bit floats"));
    expect_refusal(write_floats(oblong, "b.r32", false), NULL, "--size");
}

Test(floats, nan_and_infinities_are_voids)
{
    map_t map = hills(33, 33);
    for (int i = 0; i < 30; i++)
        MAP_AT(map, i, i) = (float[]){NAN, INFINITY, -INFINITY}[i % 3];
    for (int big_endian = 0; big_endian < 2; big_endian++) {
        outcome_t outcome = bake(write_floats(map, "a.r32", big_endian), "out", NULL);
        cr_expect(strstr(outcome.out, " 30 voids"), "%s%s", outcome.out, outcome.err);
    }
}

Test(floats, other_bytes_of_the_same_length_are_refused)
{
    uint8_t bytes[66 * 66];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)(i / 20);
    expect_refusal(scratch_write("a.raw", bytes, sizeof bytes), NULL, "8 or 32 bits");
    expect_refusal(scratch_write("a.r32", bytes, sizeof bytes), NULL, "not floats");
}

Test(floats, an_esri_header_beside_the_file_is_read)
{
    map_t map = hills(40, 21);
    map.heights[0] = -9999;
    scratch_write_text("a.hdr", "ncols 40\nnrows 21\nxllcorner 0\nyllcorner 0\ncellsize 30\n"
                                "NODATA_value -9999\nbyteorder LSBFIRST\n");
    const char *path = write_floats(map, "a.flt", false);
    map.heights[0] = map.heights[1];
    cr_expect(strstr(expect_heights(path, NULL, map, 10).out, " 1 voids"));
    cr_expect_eq(baked_cell()[0], 30);
    cr_expect_float_eq(baked_heights(scratch_path("out")).heights[99], map.heights[99], 0.004);
}

/* Zoom 10, row 378 lies at 42.42 degrees north, where a tile is 28,890 m wide. */
Test(colours, terrain_rgb_is_recognised_and_scaled_by_its_tiles_name)
{
    map_t map = hills(64, 64);
    for (int interlaced = 0; interlaced < 2; interlaced++)
        expect_heights(write_colour_png(map, "10/516/378@2x.png", 10000, 10, interlaced), NULL, map,
                       1e-4F);
    cr_expect_float_eq(baked_cell()[0] * 64, 28890, 10);
}

Test(colours, terrarium_needs_its_flag)
{
    map_t map = hills(30, 20);
    const char *path = write_colour_png(map, "a.png", 32768, 256, false);
    expect_refusal(path, NULL, "--encoding terrarium");
    expect_heights(path, ARGS("--encoding=terrarium"), map, 0.005F);
    cr_expect_eq(baked_cell()[0], 1);
}

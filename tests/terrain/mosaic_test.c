/* Sets of files. There is no seam if the baked files are those of the uncut map, byte for byte. */
#include "base/memory.h"
#include "tests/support/scratch.h"
#include "tests/terrain/sources.h"

#include <criterion/criterion.h>
#include <math.h>

static map_t cut(map_t map, uint32_t left, uint32_t top, uint32_t width, uint32_t height)
{
    map_t piece = map_flat(width, height);
    for (uint32_t z = 0; z < height; z++)
        memcpy(&MAP_AT(piece, 0, z), &MAP_AT(map, left, top + z), width * sizeof(float));
    return piece;
}

static outcome_t expect_same_bake(const char *whole, const char *const *whole_flags,
                                  const char *const *pieces)
{
    cr_assert_eq(bake(whole, "whole", whole_flags).status, 0);
    outcome_t outcome = bake(pieces[0], "out", pieces + 1);
    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    outcome_t diff = process_run(ARGS("diff", "-r", scratch_path("whole"), scratch_path("out")));
    cr_expect_eq(diff.status, 0, "%s%s", outcome.err, diff.out);
    return outcome;
}

static const char *ascii_at(map_t map, double left, double top, double cell)
{
    char header[200], name[40];
    snprintf(header, sizeof header,
             "ncols %u\nnrows %u\nxllcorner %f\nyllcorner %f\ncellsize %f\nnodata_value -1\n",
             map.width, map.height, 500000 + 30 * left, 4700000 - 30 * (top + map.height), cell);
    snprintf(name, sizeof name, "%g+%g+%u.asc", left, top, map.width);
    return write_ascii_grid(map, name, header, "%g ", "\n");
}

static const char *ascii_piece(map_t map, uint32_t left, uint32_t top, uint32_t width,
                               uint32_t height)
{
    return ascii_at(cut(map, left, top, width, height), left, top, 30);
}

Test(mosaic, grids_of_any_size_and_order_with_a_void_across_the_seam)
{
    map_t map = map_mountains(200, 150);
    for (int i = 0; i < 400; i++)
        MAP_AT(map, 80 + i % 20, 60 + i / 20) = -1;
    outcome_t outcome =
        expect_same_bake(ascii_piece(map, 0, 0, 200, 150), NULL,
                         ARGS(ascii_piece(map, 0, 70, 200, 80), ascii_piece(map, 90, 0, 110, 75),
                              ascii_piece(map, 0, 0, 90, 70)));
    cr_expect_not(strstr(outcome.err, "overlap"), "%s", outcome.err);
}

Test(mosaic, an_overlap_that_differs_is_mentioned)
{
    map_t map = map_mountains(60, 40), east = cut(map, 28, 0, 32, 40);
    MAP_AT(east, 0, 5) += 7;
    MAP_AT(east, 1, 9) -= 2;
    outcome_t outcome =
        expect_same_bake(ascii_piece(map, 0, 0, 60, 40), NULL,
                         ARGS(ascii_at(east, 28, 0, 30), ascii_piece(map, 0, 0, 30, 40)));
    cr_expect(strstr(outcome.err, " 2 samples") && strstr(outcome.err, "by up to 7 in") &&
                  strstr(outcome.err, "28+0+32.asc"),
              "%s", outcome.err);
}

Test(mosaic, grids_that_all_have_one_corner_are_placed_by_their_names)
{
    const char *header = "ncols 30\nnrows 40\nxllcorner 0\nyllcorner 0\ncellsize 30\n";
    map_t map = map_mountains(60, 40);
    expect_same_bake(
        ascii_piece(map, 0, 0, 60, 40), NULL,
        ARGS(write_ascii_grid(cut(map, 0, 0, 30, 40), "a_x0_y0.asc", header, "%g ", "\n"),
             write_ascii_grid(cut(map, 30, 0, 30, 40), "a_x1_y0.asc", header, "%g ", "\n")));
}

Test(mosaic, a_missing_file_is_filled_and_mentioned)
{
    map_t map = map_mountains(60, 40);
    for (int i = 0; i < 600; i++)
        MAP_AT(map, i % 30, i / 30) = -1;
    outcome_t outcome =
        expect_same_bake(ascii_piece(map, 0, 0, 60, 40), NULL,
                         ARGS(ascii_piece(map, 30, 0, 30, 20), ascii_piece(map, 0, 20, 60, 20)));
    cr_expect(strstr(outcome.err, "no file covers 25%"), "%s", outcome.err);
}

Test(mosaic, srtm_files_share_their_borders_also_across_the_180th_meridian)
{
    const char *names[][4] = {{"N00W001.hgt", "N00E000.hgt", "S01W001.hgt", "S01E000.hgt"},
                              {"s16e179.hgt", "s16w180.hgt", "s17e179.hgt", "s17w180.hgt"}};
    map_t map = map_mountains(99, 99);
    for (int set = 0; set < 2; set++) {
        const char *paths[4];
        for (uint32_t i = 0; i < 4; i++)
            paths[i] = map_write_raw(cut(map, i % 2 * 49, i / 2 * 49, 50, 50), names[set][i], true);
        expect_heights(paths[3], ARGS(paths[0], paths[2], paths[1]), map, 0);
        terrain_map_file_t file = baked_map_file(scratch_path("out"));
        cr_expect_float_eq(file.cell_size[0] / file.cell_size[1], cos(16 * set * M_PI / 180), 1e-5);
    }
}

Test(mosaic, web_tiles_are_placed_by_their_names)
{
    map_t map = map_mountains(64, 64);
    const char *paths[4];
    for (uint32_t i = 0; i < 4; i++) {
        const char *name = scratch_keep(text_format("11/%u/%u.png", 1032 + i % 2, 756 + i / 2));
        paths[i] =
            write_colour_png(cut(map, i % 2 * 32, i / 2 * 32, 32, 32), name, 10000, 10, false);
    }
    expect_same_bake(write_colour_png(map, "10-516-378.png", 10000, 10, false), NULL,
                     ARGS(paths[1], paths[3], paths[0], paths[2]));
}

Test(mosaic, an_editors_tiles_are_joined_by_how_their_borders_fit)
{
    for (uint32_t layout = 0; layout < 5; layout++) {
        uint32_t overlap = layout / 2, y_north = layout % 2, stride = 41 - overlap;
        map_t map = map_mountains(41 + stride, 41 + stride);
        const char *paths[4];
        for (uint32_t i = 0; i < 4; i++)
            paths[i] = map_write_raw(
                cut(map, i % 2 * stride, i / 2 * stride, 41, 41),
                scratch_keep(text_format("Island_X%u_Y%u.r16", i % 2, i / 2 ^ y_north)), false);
        expect_heights(paths[0],
                       ARGS(paths[1], paths[2], paths[3], overlap > 1 ? "--overlap=2" : NULL), map,
                       0);
    }
}

Test(mosaic, files_that_do_not_fit_together_are_refused)
{
    map_t map = map_mountains(20, 20);
    const char *first = ascii_at(map, 0, 0, 30);
    expect_refusal(first, ARGS(ascii_at(map, 20, 0, 25)), "cells of 25 x 25");
    expect_refusal(first, ARGS(ascii_at(map, 20.5, 0, 30)), "lie between");
    expect_refusal(first, ARGS(map_write_raw(map, "N42E001.hgt", true)), "another projection");
    expect_refusal(map_write_raw(map, "a.r16", false), ARGS(first), "does not say where");
    expect_refusal(scratch_path("absent.asc"), ARGS(first), "No such file");
    cr_expect(strstr(bake(first, "out", ARGS(ascii_at(map, 9000, 0, 30))).err, "do not adjoin"));

    const char *corner = map_write_raw(map, "a_x0_y0.r16", false);
    expect_refusal(corner, ARGS(map_write_raw(map, "b_y0_x0.r16", false)), "the same place");
    expect_refusal(corner, ARGS(map_write_raw(map_flat(9, 9), "a_x1_y0.r16", false)), "one size");
}

Test(mosaic, a_flat_file_does_not_get_a_byte_order_of_its_own)
{
    map_t map = map_mountains(80, 40);
    for (int i = 0; i < 40 * 40; i++)
        MAP_AT(map, 40 + i % 40, i / 40) = 300;
    const char *land = map_write_raw(cut(map, 0, 0, 40, 40), "a_x0_y0.raw", true);
    const char *lake = map_write_raw(cut(map, 40, 0, 40, 40), "a_x1_y0.raw", true);
    cr_expect(strstr(bake(lake, "out", ARGS(land)).err, "another byte order"));
    expect_heights(lake, ARGS(land, "--byte-order=big"), map, 0);
}

/* Heightmap files as they come: every format, and every way to be wrong. */
#include "base/memory.h"
#include "tests/support/scratch.h"
#include "tests/terrain/sources.h"

#include <criterion/criterion.h>
#include <float.h>
#include <math.h>
#include <spng.h>
#include <tiffio.h>
#include <unistd.h>
#include <zip.h>

#define WIDTH 70
#define HEIGHT 45

static const char *cut_in_half(const char *path)
{
    size_t size;
    free(file_read(path, &size));
    cr_assert_eq(truncate(path, (off_t)size / 2), 0);
    return path;
}

/* `tint` is added to the last channel. */
static const char *write_png(map_t map, int bits, int channels, bool interlaced, int tint)
{
    size_t count = (size_t)map.width * map.height * channels, size;
    uint16_t *wide = scratch_keep(NEW_ARRAY(uint16_t, count));
    uint8_t *narrow = scratch_keep(NEW_ARRAY(uint8_t, count));
    for (size_t i = 0; i < count; i++)
        narrow[i] = wide[i] = (int)map.heights[i / channels] + (i % 3 == 2 ? tint : 0);
    spng_ctx *png = spng_ctx_new(SPNG_CTX_ENCODER);
    spng_set_option(png, SPNG_ENCODE_TO_BUFFER, 1);
    spng_set_ihdr(png, &(struct spng_ihdr){.width = map.width,
                                           .height = map.height,
                                           .bit_depth = bits,
                                           .color_type = channels - 1,
                                           .interlace_method = interlaced});
    int error = spng_encode_image(png, bits == 8 ? (void *)narrow : wide, count * bits / 8,
                                  SPNG_FMT_PNG, SPNG_ENCODE_FINALIZE);
    cr_assert_eq(error, 0);
    void *bytes = scratch_keep(spng_get_png_buffer(png, &size, &error));
    spng_ctx_free(png);
    return scratch_write("picture.dat", bytes, size);
}

Test(sources, png_in_any_layout)
{
    map_t map = map_mountains(WIDTH, HEIGHT);
    for (int layout = 0; layout < 4; layout++) {
        const char *path = write_png(map, 16, layout % 2 ? 3 : 1, layout / 2, 0);
        cr_expect(!strstr(expect_heights(path, NULL, map, 0).err, "warning"));
    }
    expect_refusal(write_png(map, 16, 3, false, 1), NULL, "in colour");
    expect_refusal(cut_in_half(write_png(map, 16, 1, false, 0)), NULL, "cut short");
}

Test(sources, eight_bits_work_with_a_warning)
{
    map_t map = map_flat(16, 16);
    for (int i = 0; i < 256; i++)
        map.heights[i] = (float)i;
    for (int interlaced = 0; interlaced < 2; interlaced++)
        cr_expect(
            strstr(expect_heights(write_png(map, 8, 1, interlaced, 0), NULL, map, 0).err, "steps"));
}

Test(sources, zero_is_a_void_only_far_below_everything_else)
{
    map_t map = map_mountains(WIDTH, HEIGHT);
    map.heights[99] = 0;
    expect_heights(write_png(map, 16, 1, false, 0), NULL, map, 0);

    for (int i = 0; i < WIDTH * HEIGHT; i++)
        map.heights[i] += i == 99 ? 0 : 32768;
    const char *path = write_png(map, 16, 1, false, 0);
    expect_heights(path, ARGS("--nodata=none"), map, 0);
    map.heights[99] = map.heights[98];
    cr_expect(strstr(expect_heights(path, NULL, map, 100).err, "--nodata none"));
}

Test(sources, raw_in_either_byte_order_gives_the_same_tiles)
{
    map_t map = map_mountains(WIDTH, HEIGHT);
    const char *little = map_write_raw(map, "little.R16", false);
    const char *big = map_write_raw(map, "big.raw", true);
    cr_assert_eq(bake(little, "expected", ARGS("--size=70x45")).status, 0);
    for (int told = 0; told < 2; told++) {
        expect_heights(big, ARGS("--size=70x45", told ? "--byte-order=big" : NULL), map, 0);
        cr_expect_eq(
            process_run(ARGS("diff", "-r", scratch_path("expected"), scratch_path("out"))).status,
            0);
    }
}

Test(sources, raw_of_the_wrong_size_names_both_sizes)
{
    const char *path = map_write_raw(map_mountains(WIDTH, HEIGHT), "a.raw", false);
    cr_expect(strstr(expect_refusal(path, ARGS("--size=70x46"), "6300"), "6440"));
    cr_expect(strstr(expect_refusal(path, NULL, "6300"), "--size"));
}

Test(sources, the_latitude_is_found_anywhere_in_the_name)
{
    map_t map = map_mountains(50, 50);
    expect_heights(map_write_raw(map, "srtm_s60_w010.HGT", true), NULL, map, 0);
    terrain_map_file_t file = baked_map_file(scratch_path("out"));
    cr_expect_float_eq(file.cell_size[0] / file.cell_size[1], cos(59.5 * M_PI / 180), 1e-4);
    cr_expect(strstr(bake(map_write_raw(map, "alps.hgt", true), "out", NULL).err, "equator"));
}

Test(sources, zipped_hgt)
{
    map_t map = map_mountains(50, 50);
    const char *path = scratch_path("download.zip");
    zip_t *zip = zip_open(path, ZIP_CREATE, NULL);
    zip_file_add(zip, "srtm/N59E010.hgt",
                 zip_source_file(zip, map_write_raw(map, "a.hgt", true), 0, 0), 0);
    cr_assert_eq(zip_close(zip), 0);
    expect_heights(path, NULL, map, 0);
    terrain_map_file_t file = baked_map_file(scratch_path("out"));
    cr_expect_float_eq(file.cell_size[0] / file.cell_size[1], cos(59.5 * M_PI / 180), 1e-4);
    expect_refusal(cut_in_half(path), NULL, "cut short");
}

/* The floats get theirs as some GIS programs write it: a matrix, and a rounded no-data value. */
static void add_geography(TIFF *tiff, bool floats)
{
    static const TIFFFieldInfo fields[] = {
        {33550, -1, -1, TIFF_DOUBLE, FIELD_CUSTOM, 1, 1, "scale"},
        {33922, -1, -1, TIFF_DOUBLE, FIELD_CUSTOM, 1, 1, "tie points"},
        {34264, -1, -1, TIFF_DOUBLE, FIELD_CUSTOM, 1, 1, "transform"},
        {34735, -1, -1, TIFF_SHORT, FIELD_CUSTOM, 1, 1, "keys"},
        {42113, -1, -1, TIFF_ASCII, FIELD_CUSTOM, 1, 0, "no data"}};
    TIFFMergeFieldInfo(tiff, fields, COUNT_OF(fields));
    if (floats) {
        TIFFSetField(tiff, 34264, 16, (double[16]){0.001, 0, 0, 10, 0, -0.001, 0, 60, [15] = 1});
    } else {
        TIFFSetField(tiff, 33550, 3, (double[]){0.001, 0.001, 0});
        TIFFSetField(tiff, 33922, 6, (double[]){0, 0, 0, 10, 60, 0});
    }
    TIFFSetField(tiff, 34735, 8, (uint16_t[]){1, 1, 0, 1, 1024, 0, 1, 2});
    TIFFSetField(tiff, 42113, floats ? "-3.40282e+38" : "-77");
}

/* Either floats in compressed tiles, or big-endian integers in one strip. */
static const char *write_tiff(map_t map, bool floats)
{
    const char *path = scratch_path("map.tif");
    TIFF *tiff = TIFFOpen(path, floats ? "w" : "wb");
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, WIDTH);
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, HEIGHT);
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 32);
    TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, floats ? SAMPLEFORMAT_IEEEFP : SAMPLEFORMAT_INT);
    add_geography(tiff, floats);
    if (floats) {
        TIFFSetField(tiff, TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE);
        TIFFSetField(tiff, TIFFTAG_TILEWIDTH, 32);
        TIFFSetField(tiff, TIFFTAG_TILELENGTH, 32);
    }
    for (uint32_t index = 0; floats && index < 6; index++) {
        float tile[32 * 32];
        for (uint32_t i = 0; i < 32 * 32; i++)
            tile[i] =
                MAP_AT(map, (index % 3 * 32 + i % 32) % WIDTH, (index / 3 * 32 + i / 32) % HEIGHT);
        TIFFWriteEncodedTile(tiff, index, tile, sizeof tile);
    }
    for (uint32_t z = 0; !floats && z < HEIGHT; z++) {
        int32_t row[WIDTH];
        for (uint32_t x = 0; x < WIDTH; x++)
            row[x] = (int32_t)MAP_AT(map, x, z);
        TIFFWriteScanline(tiff, row, z, 0);
    }
    TIFFClose(tiff);
    return path;
}

Test(sources, geotiff_of_integers_in_degrees)
{
    map_t map = map_mountains(WIDTH, HEIGHT);
    expect_heights(write_tiff(map, false), NULL, map, 0);
    terrain_map_file_t file = baked_map_file(scratch_path("out"));
    cr_expect_float_eq(file.cell_size[0], 55.6, 0.1);
    cr_expect_float_eq(file.cell_size[1], 111.2, 0.1);
    expect_refusal(cut_in_half(write_tiff(map, false)), NULL, "cut short");
    map.heights[20] = -77;
    cr_expect(strstr(bake(write_tiff(map, false), "out", NULL).out, " 1 voids"));
}

Test(sources, geotiff_of_floats_with_voids)
{
    map_t map = map_mountains(WIDTH, HEIGHT);
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        map.heights[i] = map.heights[i] / 7 - 900;
    expect_heights(write_tiff(map, true), NULL, map, 0.004F);
    cr_expect_float_eq(baked_map_file(scratch_path("out")).cell_size[0], 55.6, 0.1);

    map.heights[10] = NAN;
    map.heights[20] = -FLT_MAX;
    map.heights[30] = INFINITY;
    cr_expect(strstr(bake(write_tiff(map, true), "out", NULL).out, " 3 voids"));
}

Test(sources, what_is_no_heightmap_is_refused)
{
    expect_refusal(scratch_write_text("a.png", "<html>Not found</html>"), NULL, "not a PNG");
    expect_refusal(scratch_write_text("empty.tif", ""), NULL, "empty");
    expect_refusal(scratch_write_text("N42E001.hgt.gz", "\x1f\x8b\x08\x08"), NULL, "gunzip");
    expect_refusal(scratch_write_text("378.webp", "RIFF....WEBPVP8L"), NULL, "convert it to PNG");
    expect_refusal(scratch_path("absent.png"), NULL, "No such file");
    expect_refusal(scratch_path("."), NULL, "not a regular file");
    expect_refusal(write_png(map_flat(1, 9), 16, 1, false, 0), NULL, "1 x 9");
    expect_refusal(cut_in_half(map_write_raw(map_flat(50, 50), "a.hgt", true)), NULL, "cut short");
    expect_refusal(map_write_raw(map_flat(9, 9), "a.raw", true), ARGS("--nodata=0"),
                   "every sample");
}

Test(sources, bad_usage)
{
    const char *flags[] = {"--size=1x5",      "--size=9x",       "--cell-size=0",   "--nodata=x",
                           "--height-scale=", "--byte-order=up", "--encoding=jpeg", "--overlap=-1"};
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        cr_expect_eq(bake("a.raw", "out", ARGS(flags[i])).status, 2, "%s", flags[i]);
}

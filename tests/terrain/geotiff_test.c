/* GeoTIFFs as GDAL writes them. Those in ordinary/ have 64 x 64 samples, which rise from 100 in the
 * north-west to 289 in the south-east. */
#include "base/memory.h"
#include "tests/support/scratch.h"
#include "tests/terrain/maps.h"

#include <criterion/criterion.h>
#include <math.h>
#include <tiffio.h>

#define ORDINARY(name) STREAMD_SOURCE_DIR "/tests/terrain/ordinary/" name
#define SIDE 32

typedef struct variant {
    const char *name;
    double matrix[16], scale[3];
    const char *metadata, *nodata;
    bool west_last, south_first, alpha_plane, mask, sparse;
    float north_west, south_east;
    int voids;
} variant_t;

static void expect_ground(const char *path, float north_west, float south_east, int voids)
{
    outcome_t outcome = bake(path, "out", NULL);
    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    char summary[100];
    snprintf(summary, sizeof summary, "from %g to %g, and %d voids", fminf(north_west, south_east),
             fmaxf(north_west, south_east), voids);
    cr_expect(strstr(outcome.out, summary), "%s: %s", path, outcome.out);
    map_t map = baked_heights(scratch_path("out"));
    cr_expect_eq(MAP_AT(map, 0, 0), north_west, "%s", path);
    cr_expect_eq(MAP_AT(map, map.width - 1, map.height - 1), south_east, "%s", path);
}

Test(geotiff, files_from_gdal)
{
    expect_ground(ORDINARY("south-up.tif"), 100, 289, 0);
    expect_ground(ORDINARY("scale-offset.tif"), 30, 124.5F, 0);
    expect_ground(ORDINARY("sparse.tif"), 100, 289, 1024);
    expect_ground(ORDINARY("alpha-band.tif"), 100, 289, 1024);
}

static void begin_image(TIFF *tiff, int bits)
{
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, SIDE);
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, SIDE);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, bits);
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, bits == 1 ? PHOTOMETRIC_MASK : PHOTOMETRIC_MINISBLACK);
    TIFFSetField(tiff, TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE);
    TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, 1);
}

static void set_tags(TIFF *tiff, const variant_t *variant)
{
    static const TIFFFieldInfo fields[] = {
        {33550, -1, -1, TIFF_DOUBLE, FIELD_CUSTOM, 1, 1, "scale"},
        {34264, -1, -1, TIFF_DOUBLE, FIELD_CUSTOM, 1, 1, "transform"},
        {42112, -1, -1, TIFF_ASCII, FIELD_CUSTOM, 1, 0, "metadata"},
        {42113, -1, -1, TIFF_ASCII, FIELD_CUSTOM, 1, 0, "no data"}};
    TIFFMergeFieldInfo(tiff, fields, COUNT_OF(fields));
    if (variant->scale[0] != 0)
        TIFFSetField(tiff, 33550, 3, variant->scale);
    if (variant->matrix[0] != 0)
        TIFFSetField(tiff, 34264, 16, variant->matrix);
    if (variant->metadata)
        TIFFSetField(tiff, 42112, variant->metadata);
    if (variant->nodata)
        TIFFSetField(tiff, 42113, variant->nodata);
    if (variant->alpha_plane) {
        TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, 2);
        TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_SEPARATE);
        TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, (uint16_t[]){EXTRASAMPLE_UNASSALPHA});
    }
}

/* The ground is x + 2z, from 0 to 93. Row 9 is what gets masked or left out. */
static const char *write_variant(const variant_t *variant)
{
    const char *path = scratch_path("%s.tif", variant->name);
    TIFF *tiff = TIFFOpen(path, "w");
    begin_image(tiff, 16);
    set_tags(tiff, variant);
    for (int strip = 0; strip < (variant->alpha_plane ? 2 : 1) * SIDE; strip++) {
        uint16_t row[SIDE];
        int z = variant->south_first ? SIDE - 1 - strip : strip;
        for (int x = 0; x < SIDE; x++)
            row[variant->west_last ? SIDE - 1 - x : x] =
                strip < SIDE ? x + 2 * z : strip != SIDE + 9;
        if (!variant->sparse || strip != 9)
            TIFFWriteEncodedStrip(tiff, strip, row, sizeof row);
    }
    if (variant->mask) {
        TIFFWriteDirectory(tiff);
        begin_image(tiff, 1);
        TIFFSetField(tiff, TIFFTAG_SUBFILETYPE, FILETYPE_MASK);
        for (int z = 0; z < SIDE; z++)
            TIFFWriteEncodedStrip(tiff, z, &(uint32_t){z == 9 ? 0xffffff00 : UINT32_MAX}, 4);
    }
    TIFFClose(tiff);
    return path;
}

Test(geotiff, every_direction_scale_and_kind_of_void)
{
    const variant_t variants[] = {
        {"negative scale", .scale = {2, -2}, .south_first = true, .south_east = 93},
        {"westward", .matrix = {-2, [5] = -2}, .west_last = true, .south_east = 93},
        {"upside down", .matrix = {-2, [5] = 2}, .west_last = true, .south_first = true,
         .south_east = 93},
        {"depths",
         .metadata = "<GDALMetadata><Item name=\"SCALE\" sample=\"0\" role=\"scale\">-0.25</Item>"
                     "<Item name=\"SCALE\" sample=\"1\" role=\"scale\">7</Item></GDALMetadata>",
         .nodata = "1", .south_east = -23.25F, .voids = 1},
        {"alpha plane", .alpha_plane = true, .south_east = 93, .voids = SIDE},
        {"mask", .mask = true, .south_east = 93, .voids = 8},
        {"sparse strips", .sparse = true, .nodata = "999", .south_east = 93, .voids = SIDE},
        {"sparse, no value", .sparse = true, .south_east = 93, .voids = SIDE},
    };
    for (size_t i = 0; i < COUNT_OF(variants); i++)
        expect_ground(write_variant(&variants[i]), variants[i].north_west, variants[i].south_east,
                      variants[i].voids);
    cr_expect(strstr(
        bake(write_variant(&(variant_t){"turned", .matrix = {3, 3, 0, 0, 3, -3}}), "out", NULL).err,
        "turned by 45 degrees"));
}

Test(geotiff, tiles_left_out_with_no_void_value_get_a_notice_whose_advice_works)
{
    const char *path = write_variant(&(variant_t){"sea", .sparse = true});
    cr_expect(strstr(bake(path, "out", NULL).err, "--nodata none"));
    outcome_t outcome = bake(path, "out", ARGS("--nodata", "none"));
    cr_assert(strstr(outcome.out, "and 0 voids"), "%s", outcome.out);
    map_t map = baked_heights(scratch_path("out"));
    cr_expect_eq(MAP_AT(map, 5, 9), 0);
}

Test(geotiff, adjoining_files_are_joined_whichever_way_each_is_stored)
{
    const char *west = write_variant(&(variant_t){"west", .matrix = {2, [3] = 1000, [5] = -2}});
    const char *east = write_variant(
        &(variant_t){"east", .matrix = {-2, [3] = 1000 + 4 * SIDE, [5] = 2, [7] = -2 * SIDE},
                     .west_last = true, .south_first = true});
    outcome_t outcome = bake(east, "out", ARGS(west));
    cr_assert(strstr(outcome.out, "64 x 32 samples"), "%s%s", outcome.out, outcome.err);
    map_t map = baked_heights(scratch_path("out"));
    for (int z = 0; z < SIDE; z++)
        for (int x = 0; x < 2 * SIDE; x++)
            cr_assert_eq(MAP_AT(map, x, z), x % SIDE + 2 * z);
}

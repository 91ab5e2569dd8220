/* The first band of a TIFF, in strips or tiles, with GeoTIFF's cell size and GDAL's no-data value.
 */
#include "base/memory.h"
#include "base/text.h"
#include "tools/bake/terrain/heightmap.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <tiffio.h>

#define TAG_PIXEL_SCALE 33550
#define TAG_TIE_POINTS 33922
#define TAG_TRANSFORM 34264
#define TAG_GEO_KEYS 34735
#define TAG_NODATA 42113
#define KEY_MODEL_TYPE 1024
#define MODEL_GEOGRAPHIC 2

#define MAX_BAND_BYTES (2ULL << 30)
#define SAMPLE_TYPE(format, bits) ((format) << 8 | (bits))

typedef struct reader {
    TIFF *tiff;
    int type;
    size_t stride; /* bytes from one pixel to the next */
    char complaint[256];
} reader_t;

static int keep_complaint(TIFF *tiff, void *reader, const char *module, const char *format,
                          va_list arguments)
{
    (void)tiff, (void)module;
    char *complaint = reader ? ((reader_t *)reader)->complaint : NULL;
    if (complaint && !*complaint)
        vsnprintf(complaint, sizeof((reader_t *)reader)->complaint, format, arguments);
    return 1;
}

static bool tiff_failed(const reader_t *reader, failure_t *failure)
{
    return FAIL(failure, "the TIFF is cut short or damaged (%s); export it again",
                reader->complaint);
}

/* False for a type that is not known. */
static bool convert(const reader_t *reader, const char *pixels, uint32_t count, float *row)
{
#define CONVERT(format, c_type)                                                                    \
    case SAMPLE_TYPE(format, 8 * sizeof(c_type)):                                                  \
        for (uint32_t x = 0; x < count; x++)                                                       \
            row[x] = (float)*(const c_type *)(pixels + x * reader->stride);                        \
        return true
    switch (reader->type) {
        CONVERT(SAMPLEFORMAT_UINT, uint8_t);
        CONVERT(SAMPLEFORMAT_UINT, uint16_t);
        CONVERT(SAMPLEFORMAT_UINT, uint32_t);
        CONVERT(SAMPLEFORMAT_INT, int8_t);
        CONVERT(SAMPLEFORMAT_INT, int16_t);
        CONVERT(SAMPLEFORMAT_INT, int32_t);
        CONVERT(SAMPLEFORMAT_IEEEFP, float);
        CONVERT(SAMPLEFORMAT_IEEEFP, double);
    default:
        return false;
    }
}

static bool read_layout(heightmap_t *map, reader_t *reader, failure_t *failure)
{
    uint32_t width = 0, height = 0;
    uint16_t bits = 0, format = 0, bands = 0, planes = 0;
    TIFFGetField(reader->tiff, TIFFTAG_IMAGEWIDTH, &width);
    TIFFGetField(reader->tiff, TIFFTAG_IMAGELENGTH, &height);
    TIFFGetFieldDefaulted(reader->tiff, TIFFTAG_BITSPERSAMPLE, &bits);
    TIFFGetFieldDefaulted(reader->tiff, TIFFTAG_SAMPLEFORMAT, &format);
    TIFFGetFieldDefaulted(reader->tiff, TIFFTAG_SAMPLESPERPIXEL, &bands);
    TIFFGetFieldDefaulted(reader->tiff, TIFFTAG_PLANARCONFIG, &planes);
    reader->type = SAMPLE_TYPE(format, bits);
    reader->stride = (size_t)(bits / 8) * (planes == PLANARCONFIG_CONTIG ? bands : 1);
    map->eight_bit = bits == 8;
    if (bits > 64 || !convert(reader, NULL, 0, NULL))
        return FAIL(failure,
                    "the TIFF has %u-bit samples of format %u; export 8, 16 or 32-bit integers, "
                    "or 32 or 64-bit floats",
                    bits, format);
    if (bands > 1)
        log_line(NULL, "the TIFF has %u bands; taking the first for the heights", bands);
    return heightmap_set_size(map, width, height, failure);
}

/* A strip is read by scanlines, which serve here as tiles of one row. */
static bool read_samples(heightmap_t *map, reader_t *reader, failure_t *failure)
{
    uint32_t width = map->samples.width, height = map->samples.height;
    uint32_t tile_width = width, tile_height = 1;
    bool tiled = TIFFIsTiled(reader->tiff);
    if (tiled) {
        TIFFGetField(reader->tiff, TIFFTAG_TILEWIDTH, &tile_width);
        TIFFGetField(reader->tiff, TIFFTAG_TILELENGTH, &tile_height);
    }
    uint64_t tile_bytes = tiled ? TIFFTileSize64(reader->tiff) : TIFFScanlineSize64(reader->tiff);
    if (tile_bytes > MAX_BAND_BYTES || sizeof(float) * width * tile_height > MAX_BAND_BYTES)
        return FAIL(failure, "a row of the TIFF's tiles is over %s; export it with smaller ones",
                    text_of_size(MAX_BAND_BYTES).text);
    if (tile_bytes / reader->stride < (uint64_t)tile_width * tile_height)
        return FAIL(failure, "the TIFF holds subsampled colour; export the heights as one band");

    char *tile = memory_zeroed(tile_bytes, 1);
    float *band = NEW_ARRAY(float, (size_t)width *tile_height);
    bool good = true;
    for (uint32_t top = 0; good && top < height; top += tile_height) {
        for (uint32_t x = 0; good && x < width; x += tile_width) {
            good = (tiled ? TIFFReadTile(reader->tiff, tile, x, top, 0, 0)
                          : TIFFReadScanline(reader->tiff, tile, top, 0)) > 0 ||
                   tiff_failed(reader, failure);
            for (size_t z = 0; good && z < tile_height; z++)
                convert(reader, tile + z * tile_width * reader->stride,
                        tile_width < width - x ? tile_width : width - x, band + z * width + x);
        }
        for (uint32_t z = 0; good && z < tile_height && top + z < height; z++)
            good = heightmap_put_row(map, top + z, band + (size_t)z * width, failure);
    }
    free(band);
    free(tile);
    return good;
}

/* The values of a tag that libtiff does not know, or NULL if there are not `at_least` of them. */
static const void *foreign_tag(TIFF *tiff, uint32_t tag, TIFFDataType type, uint32_t at_least,
                               uint32_t *count)
{
    const TIFFField *field = TIFFFindField(tiff, tag, type);
    void *values = NULL;
    bool found = field && TIFFFieldPassCount(field) &&
                 TIFFFieldReadCount(field) == TIFF_VARIABLE2 &&
                 TIFFGetField(tiff, tag, count, &values) && *count >= at_least;
    return found ? values : NULL;
}

static bool is_in_degrees(TIFF *tiff)
{
    uint32_t count;
    const uint16_t *keys = foreign_tag(tiff, TAG_GEO_KEYS, TIFF_SHORT, 4, &count);
    for (uint32_t i = 4; keys && i + 4 <= count; i += 4)
        if (keys[i] == KEY_MODEL_TYPE)
            return keys[i + 3] == MODEL_GEOGRAPHIC;
    return false;
}

static void read_geography(heightmap_t *map, TIFF *tiff)
{
    uint32_t count;
    const char *nodata = foreign_tag(tiff, TAG_NODATA, TIFF_ASCII, 1, &count);
    if (nodata && memchr(nodata, '\0', count) && *nodata)
        map->nodata = (float)strtod(nodata, NULL);

    const double *matrix = foreign_tag(tiff, TAG_TRANSFORM, TIFF_DOUBLE, 16, &count);
    const double *scale = foreign_tag(tiff, TAG_PIXEL_SCALE, TIFF_DOUBLE, 2, &count);
    const double *tie = foreign_tag(tiff, TAG_TIE_POINTS, TIFF_DOUBLE, 6, &count);
    double latitude = 0, middle_row = map->samples.height / 2.0;
    if (scale) {
        memcpy(map->cell_size, scale, sizeof map->cell_size);
        latitude = tie ? tie[4] - (middle_row - tie[1]) * scale[1] : 0;
    } else if (matrix) {
        map->cell_size[0] = hypot(matrix[0], matrix[4]);
        map->cell_size[1] = hypot(matrix[1], matrix[5]);
        latitude = matrix[7] + middle_row * matrix[5];
    }
    if (is_in_degrees(tiff))
        heightmap_set_cell_degrees(map, map->cell_size[0], map->cell_size[1], latitude);
}

bool read_tiff(heightmap_t *map, failure_t *failure)
{
    reader_t reader = {0};
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    TIFFOpenOptionsSetErrorHandlerExtR(options, keep_complaint, &reader);
    TIFFOpenOptionsSetWarningHandlerExtR(options, keep_complaint, NULL);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options, MAX_BAND_BYTES);
    /* "m": a mapped file would count as memory that grows with the area. */
    reader.tiff = TIFFOpenExt(map->path, "rm", options);
    TIFFOpenOptionsFree(options);
    if (!reader.tiff)
        return tiff_failed(&reader, failure);

    bool done = read_layout(map, &reader, failure) && read_samples(map, &reader, failure);
    if (done)
        read_geography(map, reader.tiff);
    TIFFClose(reader.tiff);
    return done;
}

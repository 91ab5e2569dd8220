/* The first band of a TIFF, with what GeoTIFF and GDAL say of it: the size and direction of its
 * cells, the scale of its heights, and its voids, which may be marked by a value, an alpha band, a
 * mask or tiles that were never written. */
#include "tools/bake/terrain/heightmap.h"
#include "tools/bake/terrain/tiff_band.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define TAG_PIXEL_SCALE 33550
#define TAG_TIE_POINTS 33922
#define TAG_TRANSFORM 34264
#define TAG_GEO_KEYS 34735
#define TAG_METADATA 42112
#define TAG_NODATA 42113
#define KEY_MODEL_TYPE 1024
#define KEY_VERTICAL_SYSTEM 4096
#define MODEL_GEOGRAPHIC 2

/* How the stored order differs from rows that run east, from north to south. */
typedef struct flips {
    bool columns, rows;
} flips_t;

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

static const char *foreign_text(TIFF *tiff, uint32_t tag)
{
    uint32_t count;
    const char *text = foreign_tag(tiff, tag, TIFF_ASCII, 1, &count);
    return text && memchr(text, '\0', count) ? text : "";
}

/* Zero if it is absent. */
static unsigned geo_key(TIFF *tiff, unsigned key)
{
    uint32_t count;
    const uint16_t *keys = foreign_tag(tiff, TAG_GEO_KEYS, TIFF_SHORT, 4, &count);
    for (uint32_t i = 4; keys && i + 4 <= count; i += 4)
        if (keys[i] == key)
            return keys[i + 3];
    return 0;
}

/* GDAL writes <Item name="SCALE" sample="0" role="scale">0.5</Item> for each band. */
static void read_metadata_item(const char *xml, const char *role, double *value)
{
    for (const char *end; (xml = strstr(xml, "<Item")) && (end = strchr(xml, '>')); xml = end) {
        size_t length = (size_t)(end - xml);
        if (memmem(xml, length, role, strlen(role)) && memmem(xml, length, "sample=\"0\"", 10))
            *value = strtod(end + 1, NULL);
    }
}

static bool read_height_scale(heightmap_t *map, TIFF *tiff, failure_t *failure)
{
    uint32_t count;
    const double *scale = foreign_tag(tiff, TAG_PIXEL_SCALE, TIFF_DOUBLE, 3, &count);
    const double *tie = foreign_tag(tiff, TAG_TIE_POINTS, TIFF_DOUBLE, 6, &count);
    if (scale && tie && scale[2] != 0 && geo_key(tiff, KEY_VERTICAL_SYSTEM)) {
        map->scale = scale[2];
        map->offset = tie[5] - tie[2] * scale[2];
    }
    read_metadata_item(foreign_text(tiff, TAG_METADATA), "role=\"scale\"", &map->scale);
    read_metadata_item(foreign_text(tiff, TAG_METADATA), "role=\"offset\"", &map->offset);
    return (isnormal(map->scale) && isfinite(map->offset)) ||
           FAIL(failure, "the TIFF's band has a scale of %g and an offset of %g; export it again",
                map->scale, map->offset);
}

/* A turned grid cannot be made north-up without resampling, but it can be kept from mirroring. */
static flips_t flips_of_matrix(const double *matrix)
{
    bool mirrored = matrix[0] * matrix[5] - matrix[1] * matrix[4] > 0;
    bool westward = matrix[0] < -fabs(matrix[4]);
    double degrees =
        atan2(westward ? -matrix[4] : matrix[4], westward ? -matrix[0] : matrix[0]) * 180 / M_PI;
    if (fabs(degrees) >= 0.5)
        log_line(NULL,
                 "the TIFF's grid is turned by %.0f degrees, and so is the terrain; gdalwarp makes "
                 "it north-up",
                 degrees);
    return (flips_t){westward, mirrored != westward};
}

static flips_t read_geography(heightmap_t *map, TIFF *tiff)
{
    uint32_t count;
    const double *matrix = foreign_tag(tiff, TAG_TRANSFORM, TIFF_DOUBLE, 16, &count);
    const double *scale = foreign_tag(tiff, TAG_PIXEL_SCALE, TIFF_DOUBLE, 2, &count);
    const double *tie = foreign_tag(tiff, TAG_TIE_POINTS, TIFF_DOUBLE, 6, &count);
    double latitude = 0, middle_row = map->samples.height / 2.0;
    uint16_t corner = ORIENTATION_TOPLEFT;
    TIFFGetField(tiff, TIFFTAG_ORIENTATION, &corner);
    flips_t flips = {corner == ORIENTATION_TOPRIGHT || corner == ORIENTATION_BOTRIGHT,
                     corner == ORIENTATION_BOTLEFT || corner == ORIENTATION_BOTRIGHT};
    if (scale) {
        memcpy(map->cell_size, scale, sizeof map->cell_size);
        latitude = tie ? tie[4] - (middle_row - tie[1]) * scale[1] : 0;
        flips = (flips_t){scale[0] < 0, scale[1] < 0};
    } else if (matrix) {
        map->cell_size[0] = hypot(matrix[0], matrix[4]);
        map->cell_size[1] = hypot(matrix[1], matrix[5]);
        latitude = matrix[7] + middle_row * matrix[5];
        flips = flips_of_matrix(matrix);
    }
    if (geo_key(tiff, KEY_MODEL_TYPE) == MODEL_GEOGRAPHIC)
        heightmap_set_cell_degrees(map, map->cell_size[0], map->cell_size[1], latitude);
    return flips;
}

/* Zero if there is none. */
static uint16_t find_alpha_band(const tiff_band_t *heights)
{
    uint16_t count = 0, *kinds = NULL;
    TIFFGetField(heights->tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds);
    for (uint16_t i = 0; i < count; i++)
        if (kinds[i] == EXTRASAMPLE_ASSOCALPHA || kinds[i] == EXTRASAMPLE_UNASSALPHA)
            return (uint16_t)(heights->band_count - count + i);
    return 0;
}

static bool go_to_mask(TIFF *tiff)
{
    for (uint32_t kind = 0; TIFFReadDirectory(tiff); kind = 0)
        if (TIFFGetField(tiff, TIFFTAG_SUBFILETYPE, &kind) && kind == FILETYPE_MASK)
            return true;
    return false;
}

/* The band that is zero at voids. It is left without rows if there is none. */
static bool open_mask(const heightmap_t *map, const tiff_band_t *heights, tiff_band_t *mask,
                      failure_t *failure)
{
    uint16_t alpha = find_alpha_band(heights);
    if (heights->band_count > (alpha ? 2 : 1))
        log_line(NULL, "the TIFF has %u bands; taking the first for the heights",
                 heights->band_count);
    if (!tiff_band_open(mask, map->path, failure))
        return false;
    if (!alpha && !go_to_mask(mask->tiff))
        return true;
    return tiff_band_choose(mask, alpha, failure) &&
           ((mask->width == heights->width && mask->height == heights->height) ||
            FAIL(failure, "the TIFF's mask has another size than its heights; export it again"));
}

static bool read_rows(heightmap_t *map, tiff_band_t *heights, tiff_band_t *mask, failure_t *failure)
{
    flips_t flips = read_geography(map, heights->tiff);
    map->south_first = flips.rows;
    uint32_t width = heights->width, height = heights->height;
    for (uint32_t z = 0; z < height; z++) {
        float *row = tiff_band_row(heights, z, failure);
        const float *shown = mask->rows ? tiff_band_row(mask, z, failure) : NULL;
        if (!row || (mask->rows && !shown))
            return false;
        for (uint32_t x = 0; x < width; x++)
            row[x] = shown && shown[x] == 0 ? NAN : map->scale < 0 ? -row[x] : row[x];
        for (uint32_t x = 0; flips.columns && x < width / 2; x++) {
            float west = row[width - 1 - x];
            row[width - 1 - x] = row[x];
            row[x] = west;
        }
        if (!heightmap_put_row(map, z, row, failure))
            return false;
    }
    return true;
}

static bool open_heights(heightmap_t *map, tiff_band_t *heights, failure_t *failure)
{
    if (!tiff_band_open(heights, map->path, failure) || !tiff_band_choose(heights, 0, failure))
        return false;
    if (heights->bits == 1)
        return FAIL(failure, "the TIFF has 1-bit samples; export 16 or 32 bits");
    map->eight_bit = heights->bits == 8;
    const char *nodata = foreign_text(heights->tiff, TAG_NODATA);
    if (*nodata)
        map->nodata = (float)strtod(nodata, NULL);
    /* Without a no-data value, GDAL also leaves out tiles that are all zero. */
    heights->unwritten = !*nodata && map->no_voids_wanted ? 0 : NAN;
    return read_height_scale(map, heights->tiff, failure) &&
           heightmap_set_size(map, heights->width, heights->height, failure);
}

bool read_tiff(heightmap_t *map, failure_t *failure)
{
    tiff_band_t heights = {0}, mask = {0};
    bool done = open_heights(map, &heights, failure) && open_mask(map, &heights, &mask, failure) &&
                read_rows(map, &heights, &mask, failure);
    if (done && heights.is_sparse && !map->no_voids_wanted &&
        !*foreign_text(heights.tiff, TAG_NODATA))
        log_line(NULL, "taking the tiles that the TIFF leaves out for voids; if they are sea, "
                       "--nodata none makes them 0");
    tiff_band_close(&heights);
    tiff_band_close(&mask);
    return done;
}

/* TIFF, GeoTIFF and ESRI's binary grids, through GDAL: the first band, where it lies, the scale of
 * its heights, and its voids, which may be marked by a value, an alpha band, a mask or tiles that
 * were never written. */
#include "base/memory.h"
#include "base/text.h"
#include "schema/names.h"
#include "tools/bake/terrain/heightmap.h"

#include <cpl_conv.h>
#include <gdal.h>
#include <gdal_frmts.h>
#include <math.h>
#include <ogr_srs_api.h>
#include <sys/param.h>
#include <tiffio.h>

#define MAX_TILE_ROW_BYTES (2ULL << 30)

typedef struct raster {
    GDALDatasetH file;
    GDALRasterBandH heights;
    GDALRasterBandH mask; /* zero at voids; may be NULL */
    int width, height;
    int tile_width;
    bool east_first;
    bool unwritten_is_void;
    bool has_unwritten;
} raster_t;

static bool gdal_failed(failure_t *failure)
{
    return FAIL(failure, "the file is cut short or damaged (%s); export it again",
                CPLGetLastErrorMsg());
}

/* GDAL passes over the tag by which a plain TIFF says where its first sample is. */
static void read_orientation(heightmap_t *map, raster_t *raster)
{
    uint16_t corner = ORIENTATION_TOPLEFT;
    TIFF *tiff = TIFFOpen(map->path, "rm");
    if (!tiff)
        return;
    TIFFGetField(tiff, TIFFTAG_ORIENTATION, &corner);
    TIFFClose(tiff);
    raster->east_first = corner == ORIENTATION_TOPRIGHT || corner == ORIENTATION_BOTRIGHT;
    map->south_first = corner == ORIENTATION_BOTLEFT || corner == ORIENTATION_BOTRIGHT;
}

static void read_projection(location_t *location, OGRSpatialReferenceH system)
{
    char *definition = NULL;
    if (system && OSRIsGeographic(system))
        location->units = UNITS_DEGREES;
    else if (system && OSRExportToProj4(system, &definition) == OGRERR_NONE && *definition)
        location->projection = name_id(definition);
    CPLFree(definition);
}

/* A turned grid cannot be made north-up without resampling, but it can be kept from mirroring. */
static void read_location(heightmap_t *map, raster_t *raster)
{
    double t[6] = {[1] = 1, [5] = 1}; /* x = t[0] + t[1] * column + t[2] * row; y from t[3] */
    bool has_origin = GDALGetGeoTransform(raster->file, t) == CE_None;
    /* For a pixel scale without a tie point GDAL fails, but still gives the scale. */
    if (!has_origin && t[1] == 1 && t[5] == 1) {
        read_orientation(map, raster);
        return;
    }
    raster->east_first = t[1] < -fabs(t[4]);
    map->south_first = (t[1] * t[5] - t[2] * t[4] > 0) != raster->east_first;
    double sign = raster->east_first ? -1 : 1;
    double degrees = atan2(sign * t[4], sign * t[1]) * 180 / M_PI;
    if (fabs(degrees) >= 0.5)
        log_line(NULL,
                 "the grid is turned by %.0f degrees, and so is the terrain; gdalwarp makes it "
                 "north-up",
                 degrees);
    double column = raster->east_first ? raster->width - 0.5 : 0.5;
    double row = map->south_first ? raster->height - 0.5 : 0.5;
    map->location = (location_t){.step = {hypot(t[1], t[4]), hypot(t[2], t[5])},
                                 .west = t[0] + t[1] * column + t[2] * row,
                                 .north = t[3] + t[4] * column + t[5] * row,
                                 .is_placed = has_origin && t[2] == 0 && t[4] == 0};
    read_projection(&map->location, GDALGetSpatialRef(raster->file));
}

static bool read_meaning(heightmap_t *map, raster_t *raster, failure_t *failure)
{
    int bands = GDALGetRasterCount(raster->file), has_nodata = 0;
    for (int i = 2; i <= bands; i++)
        if (GDALGetRasterColorInterpretation(GDALGetRasterBand(raster->file, i)) == GCI_AlphaBand)
            raster->mask = GDALGetRasterBand(raster->file, i);
    int colours = bands - (raster->mask != NULL);
    if (!raster->mask && GDALGetMaskFlags(raster->heights) == GMF_PER_DATASET)
        raster->mask = GDALGetMaskBand(raster->heights);

    GDALDataType type = GDALGetRasterDataType(raster->heights);
    const char *bits = GDALGetMetadataItem(raster->heights, "NBITS", "IMAGE_STRUCTURE");
    if (GDALDataTypeIsComplex(type) || (bits && strcmp(bits, "1") == 0))
        return FAIL(failure, "it has 1-bit or complex samples; export 16 or 32 bits");
    if (map->encoding && colours >= 3 && type == GDT_Byte) {
        heightmap_set_encoding(map, map->encoding);
        return true;
    }
    if (colours > 1)
        log_line(NULL, "the file has %d bands; taking the first for the heights%s", bands,
                 type == GDT_Byte ? ", unless --encoding says that they are in its colours" : "");
    map->encoding = ENCODING_GREY;
    map->eight_bit = type == GDT_Byte;
    double nodata = GDALGetRasterNoDataValue(raster->heights, &has_nodata);
    map->nodata = has_nodata ? (float)nodata : NAN;
    /* Without a no-data value, GDAL's writer also leaves out tiles that are all zero. */
    raster->unwritten_is_void = !has_nodata && !map->no_voids_wanted;
    map->scale = GDALGetRasterScale(raster->heights, NULL);
    map->offset = GDALGetRasterOffset(raster->heights, NULL);
    return (isnormal(map->scale) && isfinite(map->offset)) ||
           FAIL(failure, "its band has a scale of %g and an offset of %g; export it again",
                map->scale, map->offset);
}

/* GDAL's cache gets room for one row of tiles, so memory does not grow with the area. */
static bool size_cache(raster_t *raster, failure_t *failure)
{
    int tile_height;
    GDALGetBlockSize(raster->heights, &raster->tile_width, &tile_height);
    int pixel_bytes = GDALGetDataTypeSizeBytes(GDALGetRasterDataType(raster->heights)) *
                          GDALGetRasterCount(raster->file) +
                      (raster->mask != NULL);
    double bytes = ceil((double)raster->width / raster->tile_width) * raster->tile_width *
                   tile_height * pixel_bytes;
    if (bytes > MAX_TILE_ROW_BYTES)
        return FAIL(failure,
                    "a strip or a row of its tiles is over %s; export it with smaller ones",
                    text_of_size(MAX_TILE_ROW_BYTES).text);
    GDALSetCacheMax64((GIntBig)(1.25 * bytes) + (1 << 20));
    return true;
}

static bool read_band_row(GDALRasterBandH band, int z, int width, float *row)
{
    return GDALRasterIO(band, GF_Read, 0, z, width, 1, row, width, 1, GDT_Float32, 0, 0) == CE_None;
}

static bool read_row(const heightmap_t *map, raster_t *raster, int z, float *row, float *other)
{
    int width = raster->width;
    bool good = read_band_row(raster->heights, z, width, row);
    for (int band = 2; good && map->encoding && band <= 3; band++) {
        good = read_band_row(GDALGetRasterBand(raster->file, band), z, width, other);
        for (int x = 0; x < width; x++)
            row[x] = row[x] * 256 + other[x];
    }
    /* GDAL 3.6 has no signed bytes, and says so on the side. */
    bool signed_bytes = GDALGetMetadataItem(raster->heights, "PIXELTYPE", "IMAGE_STRUCTURE");
    good = good && (!raster->mask || read_band_row(raster->mask, z, width, other));
    for (int x = 0; x < width; x++) {
        row[x] -= signed_bytes && row[x] > INT8_MAX ? 256 : 0;
        row[x] = raster->mask && other[x] == 0 ? NAN : map->scale < 0 ? -row[x] : row[x];
    }
    for (int x = 0; raster->unwritten_is_void && x < width; x += raster->tile_width) {
        int count = MIN(raster->tile_width, width - x);
        int coverage = GDALGetDataCoverageStatus(
            raster->heights, x, z, count, 1,
            GDAL_DATA_COVERAGE_STATUS_DATA | GDAL_DATA_COVERAGE_STATUS_EMPTY, NULL);
        for (int i = 0; coverage == GDAL_DATA_COVERAGE_STATUS_EMPTY && i < count; i++)
            row[x + i] = NAN;
        raster->has_unwritten |= coverage == GDAL_DATA_COVERAGE_STATUS_EMPTY;
    }
    return good;
}

static bool read_rows(heightmap_t *map, raster_t *raster, failure_t *failure)
{
    int width = raster->width;
    float *row = NEW_ARRAY(float, 2 * (size_t)width), *other = row + width;
    bool good = true;
    for (int z = 0; good && z < raster->height; z++) {
        good = read_row(map, raster, z, row, other) || gdal_failed(failure);
        for (int x = 0; raster->east_first && x < width; x++)
            other[x] = row[width - 1 - x];
        good =
            good && heightmap_put_row(map, (uint32_t)z, raster->east_first ? other : row, failure);
    }
    free(row);
    if (good && raster->has_unwritten)
        log_line(NULL, "taking the tiles that the TIFF leaves out for voids; if they are sea, "
                       "--nodata none makes them 0");
    return good;
}

bool read_with_gdal(heightmap_t *map, failure_t *failure)
{
    /* No other driver is registered: some follow links to other files and to servers. */
    GDALRegister_GTiff();
    GDALRegister_EHdr();
    CPLSetErrorHandler(CPLQuietErrorHandler);
    CPLSetConfigOption("GTIFF_HONOUR_NEGATIVE_SCALEY", "YES");
    CPLSetConfigOption("GTIFF_REPORT_COMPD_CS", "YES"); /* for the scale of heights */
    raster_t raster = {.file = GDALOpen(map->path, GA_ReadOnly)};
    if (!raster.file)
        return gdal_failed(failure);
    raster.width = GDALGetRasterXSize(raster.file);
    raster.height = GDALGetRasterYSize(raster.file);
    raster.heights = GDALGetRasterBand(raster.file, 1);
    read_location(map, &raster);
    bool done = read_meaning(map, &raster, failure) &&
                heightmap_set_size(map, (uint64_t)raster.width, (uint64_t)raster.height, failure) &&
                size_cache(&raster, failure) && read_rows(map, &raster, failure);
    GDALClose(raster.file);
    return done;
}

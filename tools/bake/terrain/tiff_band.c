#include "tools/bake/terrain/tiff_band.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <sys/param.h>

#define MAX_BAND_BYTES (2ULL << 30)
#define SAMPLE_TYPE(format, bits) ((format) << 8 | (bits))

static int keep_complaint(TIFF *tiff, void *band, const char *module, const char *format,
                          va_list arguments)
{
    (void)tiff, (void)module;
    char *complaint = band ? ((tiff_band_t *)band)->complaint : NULL;
    if (complaint && !*complaint)
        vsnprintf(complaint, sizeof((tiff_band_t *)band)->complaint, format, arguments);
    return 1;
}

static bool tiff_failed(const tiff_band_t *band, failure_t *failure)
{
    return FAIL(failure, "the TIFF is cut short or damaged (%s); export it again", band->complaint);
}

/* False for a type that is not known. */
static bool convert(const tiff_band_t *band, const char *pixels, uint32_t count, float *row)
{
#define CONVERT(format, c_type)                                                                    \
    case SAMPLE_TYPE(format, 8 * sizeof(c_type)):                                                  \
        for (uint32_t x = 0; x < count; x++)                                                       \
            row[x] = (float)*(const c_type *)(pixels + x * band->stride);                          \
        return true
    switch (band->type) {
    case SAMPLE_TYPE(SAMPLEFORMAT_UINT, 1):
        for (uint32_t x = 0; x < count; x++)
            row[x] = (float)((uint8_t)pixels[x / 8] >> (7 - x % 8) & 1);
        return true;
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

bool tiff_band_open(tiff_band_t *band, const char *path, failure_t *failure)
{
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    TIFFOpenOptionsSetErrorHandlerExtR(options, keep_complaint, band);
    TIFFOpenOptionsSetWarningHandlerExtR(options, keep_complaint, NULL);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options, MAX_BAND_BYTES);
    /* "m": a mapped file would count as memory that grows with the area. */
    band->tiff = TIFFOpenExt(path, "rm", options);
    TIFFOpenOptionsFree(options);
    return band->tiff || tiff_failed(band, failure);
}

void tiff_band_close(tiff_band_t *band)
{
    if (band->tiff)
        TIFFClose(band->tiff);
    free(band->tile);
    free(band->rows);
}

static bool make_buffers(tiff_band_t *band, uint64_t pixel_bits, failure_t *failure)
{
    TIFF *tiff = band->tiff;
    band->tile_width = band->width;
    band->tile_height = 1;
    if (TIFFIsTiled(tiff)) {
        TIFFGetField(tiff, TIFFTAG_TILEWIDTH, &band->tile_width);
        TIFFGetField(tiff, TIFFTAG_TILELENGTH, &band->tile_height);
    }
    uint64_t tile_bytes = TIFFIsTiled(tiff) ? TIFFTileSize64(tiff) : TIFFScanlineSize64(tiff);
    uint64_t samples = (uint64_t)band->width * band->tile_height;
    if (tile_bytes > MAX_BAND_BYTES || samples > MAX_BAND_BYTES / sizeof(float))
        return FAIL(failure, "a row of the TIFF's tiles is over %s; export it with smaller ones",
                    text_of_size(MAX_BAND_BYTES).text);
    if (tile_bytes * 8 / pixel_bits < (uint64_t)band->tile_width * band->tile_height)
        return FAIL(failure, "the TIFF holds subsampled colour; export the heights as one band");
    band->tile = memory_zeroed(tile_bytes, 1);
    band->rows = NEW_ARRAY(float, samples);
    return true;
}

bool tiff_band_choose(tiff_band_t *band, uint16_t index, failure_t *failure)
{
    uint16_t format = 0, planes = 0;
    TIFFGetField(band->tiff, TIFFTAG_IMAGEWIDTH, &band->width);
    TIFFGetField(band->tiff, TIFFTAG_IMAGELENGTH, &band->height);
    TIFFGetFieldDefaulted(band->tiff, TIFFTAG_BITSPERSAMPLE, &band->bits);
    TIFFGetFieldDefaulted(band->tiff, TIFFTAG_SAMPLEFORMAT, &format);
    TIFFGetFieldDefaulted(band->tiff, TIFFTAG_SAMPLESPERPIXEL, &band->band_count);
    TIFFGetFieldDefaulted(band->tiff, TIFFTAG_PLANARCONFIG, &planes);
    bool interleaved = planes == PLANARCONFIG_CONTIG;
    uint64_t pixel_bits = (uint64_t)band->bits * (interleaved ? band->band_count : 1);
    band->type = SAMPLE_TYPE(format, band->bits);
    band->plane = interleaved ? 0 : index;
    band->offset = interleaved ? (size_t)index * band->bits / 8 : 0;
    band->stride = pixel_bits / 8;
    if (band->bits > 64 || !convert(band, NULL, 0, NULL))
        return FAIL(failure,
                    "the TIFF has %u-bit samples of format %u; export 8, 16 or 32-bit integers, "
                    "or 32 or 64-bit floats",
                    band->bits, format);
    return make_buffers(band, pixel_bits, failure);
}

static bool read_tile(tiff_band_t *band, uint32_t x, uint32_t top)
{
    TIFF *tiff = band->tiff;
    bool tiled = TIFFIsTiled(tiff);
    uint32_t index = tiled ? TIFFComputeTile(tiff, x, top, 0, band->plane)
                           : TIFFComputeStrip(tiff, top, band->plane);
    int error = 0;
    bool written = TIFFGetStrileByteCountWithErr(tiff, index, &error) || error;
    if (written && (tiled ? TIFFReadTile(tiff, band->tile, x, top, 0, band->plane)
                          : TIFFReadScanline(tiff, band->tile, top, band->plane)) <= 0)
        return false;
    band->is_sparse |= !written;
    size_t row_bytes = tiled ? TIFFTileRowSize64(tiff) : 0;
    uint32_t count = MIN(band->tile_width, band->width - x);
    for (size_t z = 0; z < band->tile_height; z++) {
        float *row = band->rows + z * band->width + x;
        if (written)
            convert(band, band->tile + z * row_bytes + band->offset, count, row);
        for (uint32_t i = 0; !written && i < count; i++)
            row[i] = band->unwritten;
    }
    return true;
}

float *tiff_band_row(tiff_band_t *band, uint32_t z, failure_t *failure)
{
    for (uint64_t x = 0; z % band->tile_height == 0 && x < band->width; x += band->tile_width)
        if (!read_tile(band, (uint32_t)x, z)) {
            tiff_failed(band, failure);
            return NULL;
        }
    return band->rows + (size_t)(z % band->tile_height) * band->width;
}

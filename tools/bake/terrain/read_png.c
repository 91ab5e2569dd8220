/* Grey PNGs of any depth and layout, a row at a time. */
#include "base/memory.h"
#include "tools/bake/terrain/heightmap.h"

#include <math.h>
#include <spng.h>
#include <stdlib.h>

/* The decoder widens 8 bits to 16 by this factor. */
#define WIDENING 257

typedef struct pixel {
    uint16_t red, green, blue, alpha;
} pixel_t;

static bool png_failed(int error, failure_t *failure)
{
    if (error == SPNG_IO_EOF)
        return FAIL(failure, "the PNG is cut short; export it again");
    return FAIL(failure, "the PNG is damaged (%s); export it again", spng_strerror(error));
}

/* A pass of an interlaced file fills only some pixels of a row, so it starts from the others. */
static bool recall_row(const heightmap_t *map, uint32_t z, float *row, pixel_t *pixels,
                       failure_t *failure)
{
    if (!spool_read(&map->samples, z, row, failure))
        return false;
    for (uint32_t x = 0; x < map->samples.width; x++) {
        uint16_t grey = isnan(row[x]) ? 0 : (uint16_t)(row[x] * (map->eight_bit ? WIDENING : 1));
        pixels[x] = (pixel_t){grey, grey, grey, isnan(row[x]) ? 0 : UINT16_MAX};
    }
    return true;
}

static bool convert_row(const heightmap_t *map, const pixel_t *pixels, float *row,
                        failure_t *failure)
{
    for (uint32_t x = 0; x < map->samples.width; x++) {
        pixel_t pixel = pixels[x];
        if (pixel.alpha && (pixel.red != pixel.green || pixel.red != pixel.blue))
            return FAIL(failure, "the PNG is in colour; export the heights as 16-bit grey");
        row[x] = pixel.alpha ? (float)pixel.red / (map->eight_bit ? WIDENING : 1) : NAN;
    }
    return true;
}

static bool decode_rows(heightmap_t *map, spng_ctx *png, bool interlaced, failure_t *failure)
{
    pixel_t *pixels = NEW_ARRAY(pixel_t, map->samples.width);
    float *row = NEW_ARRAY(float, map->samples.width);
    int error = spng_decode_image(png, NULL, 0, SPNG_FMT_RGBA16,
                                  SPNG_DECODE_PROGRESSIVE | SPNG_DECODE_TRNS);
    bool good = true;
    for (struct spng_row_info next; good && !error && !(error = spng_get_row_info(png, &next));) {
        good = !interlaced || recall_row(map, next.row_num, row, pixels, failure);
        error = spng_decode_row(png, pixels, map->samples.width * sizeof *pixels);
        if (good && (!error || error == SPNG_EOI))
            good = convert_row(map, pixels, row, failure) &&
                   heightmap_put_row(map, next.row_num, row, failure);
    }
    free(row);
    free(pixels);
    return good && (error == SPNG_EOI || png_failed(error, failure));
}

bool read_png(heightmap_t *map, FILE *file, failure_t *failure)
{
    spng_ctx *png = spng_ctx_new(0);
    struct spng_ihdr header = {0};
    spng_set_png_file(png, file);
    spng_set_chunk_limits(png, 16 << 20, 64 << 20);
    int error = spng_get_ihdr(png, &header);
    map->eight_bit = header.bit_depth < 16;
    bool done = (!error || png_failed(error, failure)) &&
                heightmap_set_size(map, header.width, header.height, failure) &&
                decode_rows(map, png, header.interlace_method, failure);
    spng_ctx_free(png);
    return done;
}

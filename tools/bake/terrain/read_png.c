/* PNGs of any depth and layout, a row at a time: grey, or with heights in their colours. */
#include "base/memory.h"
#include "tools/bake/terrain/heightmap.h"

#include <math.h>
#include <spng.h>
#include <stdlib.h>

/* The decoder widens 8 bits to 16 by this factor. */
#define WIDENING 257

/* Terrain-RGB with more red than this would be higher than 9,660 m. */
#define MOST_RED 2

typedef struct decoding {
    heightmap_t *map;
    bool is_guess; /* that it is Terrain-RGB */
    bool met_colour;
} decoding_t;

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
        uint32_t sample = isnan(row[x]) ? 0 : (uint32_t)row[x];
        uint16_t grey = (uint16_t)(sample * (map->eight_bit ? WIDENING : 1));
        pixels[x] = map->encoding ? (pixel_t){(uint16_t)((sample >> 16) * WIDENING),
                                              (uint16_t)((sample >> 8 & 255) * WIDENING),
                                              (uint16_t)((sample & 255) * WIDENING), 0}
                                  : (pixel_t){grey, grey, grey, 0};
        pixels[x].alpha = isnan(row[x]) ? 0 : UINT16_MAX;
    }
    return true;
}

static bool convert_row(decoding_t *decoding, const pixel_t *pixels, float *row, failure_t *failure)
{
    const heightmap_t *map = decoding->map;
    for (uint32_t x = 0; x < map->samples.width; x++) {
        pixel_t pixel = pixels[x];
        bool is_grey = pixel.red == pixel.green && pixel.red == pixel.blue;
        decoding->met_colour =
            pixel.alpha &&
            (map->encoding ? decoding->is_guess && pixel.red >> 8 > MOST_RED : !is_grey);
        if (decoding->met_colour)
            return FAIL(failure, "the PNG is in colour, and not Terrain-RGB; export the heights as "
                                 "16-bit grey, or give --encoding terrarium if it is that");
        if (!pixel.alpha)
            row[x] = NAN;
        else if (map->encoding)
            row[x] = (float)(pixel.red >> 8 << 16 | pixel.green >> 8 << 8 | pixel.blue >> 8);
        else
            row[x] = (float)pixel.red / (map->eight_bit ? WIDENING : 1);
    }
    return true;
}

static bool decode_rows(decoding_t *decoding, spng_ctx *png, bool interlaced, failure_t *failure)
{
    heightmap_t *map = decoding->map;
    pixel_t *pixels = NEW_ARRAY(pixel_t, map->samples.width);
    float *row = NEW_ARRAY(float, map->samples.width);
    int error = spng_decode_image(png, NULL, 0, SPNG_FMT_RGBA16,
                                  SPNG_DECODE_PROGRESSIVE | SPNG_DECODE_TRNS);
    bool good = true;
    for (struct spng_row_info next; good && !error && !(error = spng_get_row_info(png, &next));) {
        good = !interlaced || recall_row(map, next.row_num, row, pixels, failure);
        error = spng_decode_row(png, pixels, map->samples.width * sizeof *pixels);
        if (good && (!error || error == SPNG_EOI))
            good = convert_row(decoding, pixels, row, failure) &&
                   heightmap_put_row(map, next.row_num, row, failure);
    }
    free(row);
    free(pixels);
    return good && (error == SPNG_EOI || png_failed(error, failure));
}

static bool decode(decoding_t *decoding, FILE *file, failure_t *failure)
{
    heightmap_t *map = decoding->map;
    spng_ctx *png = spng_ctx_new(0);
    struct spng_ihdr header = {0};
    spng_set_png_file(png, file);
    spng_set_chunk_limits(png, 16 << 20, 64 << 20);
    int error = spng_get_ihdr(png, &header);
    map->eight_bit = header.bit_depth < 16;
    if (map->encoding && map->eight_bit)
        heightmap_set_encoding(map, map->encoding);
    else
        map->encoding = ENCODING_GREY;
    bool done = (!error || png_failed(error, failure)) &&
                heightmap_set_size(map, header.width, header.height, failure) &&
                decode_rows(decoding, png, header.interlace_method, failure);
    spng_ctx_free(png);
    return done;
}

bool read_png(heightmap_t *map, FILE *file, failure_t *failure)
{
    decoding_t decoding = {.map = map};
    bool done = decode(&decoding, file, failure);
    if (!done && decoding.met_colour && map->eight_bit) {
        rewind(file);
        spool_close(&map->samples);
        map->encoding = ENCODING_TERRAIN_RGB;
        decoding.is_guess = true;
        done = decode(&decoding, file, failure);
    }
    if (done && map->encoding)
        map->location = location_of_web_tile(map->path, map->samples.width, map->samples.height);
    return done;
}

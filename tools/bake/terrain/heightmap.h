/* A source heightmap, copied into a spool as floats in its own units. Voids that the format itself
 * marks, such as transparent pixels, are NaN. */
#ifndef STREAMD_BAKE_TERRAIN_HEIGHTMAP_H
#define STREAMD_BAKE_TERRAIN_HEIGHTMAP_H

#include "tools/bake/terrain/location.h"
#include "tools/bake/terrain/progress.h"
#include "tools/bake/terrain/spool.h"

#include <stdio.h>

typedef enum byte_order {
    BYTE_ORDER_UNKNOWN,
    BYTE_ORDER_LITTLE,
    BYTE_ORDER_BIG
} byte_order_t;

/* What a file without a header cannot say. */
typedef struct raw_layout {
    uint32_t width; /* zero for a square */
    uint32_t height;
    byte_order_t order;
    bool is_signed;
    bool is_float;
} raw_layout_t;

/* How a picture holds heights. In colour, a sample is red * 65536 + green * 256 + blue. */
typedef enum encoding {
    ENCODING_GREY,
    ENCODING_TERRAIN_RGB,
    ENCODING_TERRARIUM
} encoding_t;

typedef struct heightmap {
    const char *path;
    raw_layout_t raw;
    encoding_t encoding;
    bool no_voids_wanted; /* --nodata none */
    bool follows_another; /* in a set, where the first file's notices stand for all */
    progress_t *progress;

    spool_t samples;
    location_t location;
    float nodata; /* NaN if the file does not say */
    /* The file's values times `scale`, plus `offset`, are heights. If the scale is negative, the
     * samples are negated, so that higher is always more. */
    double scale, offset;
    bool south_first; /* the file's rows, which heightmap_put_row then turns over */
    bool eight_bit;
    byte_order_t order; /* in which bare samples were read */
} heightmap_t;

bool heightmap_set_size(heightmap_t *map, uint64_t width, uint64_t height, failure_t *failure);
bool heightmap_put_row(heightmap_t *map, uint32_t z, const float *row, failure_t *failure);
void heightmap_set_encoding(heightmap_t *map, encoding_t encoding);

/* Each fills in everything from `samples` on. */
bool read_png(heightmap_t *map, FILE *file, failure_t *failure);
bool read_with_gdal(heightmap_t *map, failure_t *failure);
bool read_ascii_grid(heightmap_t *map, FILE *file, failure_t *failure);
bool read_raw(heightmap_t *map, FILE *file, uint64_t bytes, failure_t *failure);
bool read_hgt(heightmap_t *map, FILE *file, uint64_t bytes, failure_t *failure);
bool read_zipped_hgt(heightmap_t *map, failure_t *failure);

bool has_extension(const char *name, const char *extension);

/* Opens the file that has the same name but for `extension`, in lower or upper case; or NULL. */
FILE *open_beside(const char *path, const char *extension);

#endif

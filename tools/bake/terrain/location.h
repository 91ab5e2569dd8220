/* Where a heightmap lies on the earth, as its file or its name says. */
#ifndef STREAMD_BAKE_TERRAIN_LOCATION_H
#define STREAMD_BAKE_TERRAIN_LOCATION_H

#include <stdbool.h>
#include <stdint.h>

typedef enum location_units {
    UNITS_LINEAR, /* metres, or whatever a projection uses */
    UNITS_DEGREES,
    UNITS_WEB_MERCATOR /* metres at the equator */
} location_units_t;

typedef struct location {
    location_units_t units;
    double step[2]; /* from sample to sample, east and south; zero if unknown */
    double west;    /* of the middle of the north-west sample */
    double north;
    bool is_placed;      /* `west` and `north` are known, and the grid is not turned */
    uint64_t projection; /* a hash of its definition; zero if unknown */
} location_t;

/* In metres at the middle of `rows` rows, or else in the file's own units, or else 1. */
void location_cell_size(const location_t *location, uint32_t rows, double cell[2]);

/* Of an SRTM file of one degree, whose name holds its south-west corner, as in N42E001. */
location_t location_of_srtm(const char *path, uint32_t width, uint32_t height);

/* Of a web map's tile, named ZOOM/X/Y or with '-' or '_' between. Unknown for another name. */
location_t location_of_web_tile(const char *path, uint32_t width, uint32_t height);

/* The column and row in a name such as island_x2_y0.r16. */
bool location_in_grid(const char *path, long place[2]);

#endif

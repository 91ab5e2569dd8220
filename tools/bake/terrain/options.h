/* The command line of `streamd-bake terrain`. */
#ifndef STREAMD_BAKE_TERRAIN_OPTIONS_H
#define STREAMD_BAKE_TERRAIN_OPTIONS_H

#include "tools/bake/terrain/heightmap.h"
#include "tools/bake/terrain/piece.h"

typedef struct terrain_options {
    char **inputs;
    size_t input_count;
    const char *output;
    double cell_size[2]; /* zero unless given */
    double height_scale;
    double height_offset;
    bool nodata_given;
    float nodata; /* NaN for none */
    raw_layout_t raw;
    encoding_t encoding;
    grid_layout_t grid;
    bool json;
    bool quiet;
} terrain_options_t;

/* Exits on bad usage. */
terrain_options_t terrain_options_parse(int argc, char **argv);

#endif

/* The command line of `streamd-bake terrain`. */
#ifndef STREAMD_BAKE_TERRAIN_OPTIONS_H
#define STREAMD_BAKE_TERRAIN_OPTIONS_H

#include "tools/bake/terrain/heightmap.h"

typedef struct terrain_options {
    const char *input;
    const char *output;
    double cell_size[2]; /* zero unless given */
    double height_scale;
    double height_offset;
    bool nodata_given;
    float nodata; /* NaN for none */
    raw_layout_t raw;
    bool json;
    bool quiet;
} terrain_options_t;

/* Exits on bad usage. */
terrain_options_t terrain_options_parse(int argc, char **argv);

#endif

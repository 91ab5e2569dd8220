#include "tools/bake/terrain/options.h"

#include "base/arguments.h"
#include "schema/terrain.h"

#include <math.h>
#include <string.h>

#define MAX_INPUTS 65536

enum {
    KEY_CELL_SIZE = 256,
    KEY_HEIGHT_SCALE,
    KEY_HEIGHT_OFFSET,
    KEY_NODATA,
    KEY_SIZE,
    KEY_BYTE_ORDER,
    KEY_SIGNED,
    KEY_FLOAT,
    KEY_ENCODING,
    KEY_OVERLAP,
    KEY_Y_AXIS,
    KEY_JSON
};

static const flag_t flags[] = {
    {"output", 'o', "DIR", 0, "Folder for the terrain, under one of the daemon's roots"},
    {"cell-size", KEY_CELL_SIZE, "X[,Z]", 0,
     "Horizontal scale: world units from one sample to the next (default: the file's own, in "
     "metres, or else 1)"},
    {"height-scale", KEY_HEIGHT_SCALE, "N", 0,
     "Vertical scale: world units for one unit of the source (default 1)"},
    {"height-offset", KEY_HEIGHT_OFFSET, "N", 0, "World units added after scaling (default 0)"},
    {"nodata", KEY_NODATA, "VALUE", 0,
     "The value that marks a void, or \"none\" (default: the file's own, or else a usual marker "
     "that lies far below all other samples)"},
    {"encoding", KEY_ENCODING, "NAME", 0,
     "How a picture's colours hold heights: \"terrain-rgb\" or \"terrarium\" (default: a PNG in "
     "colour is Terrain-RGB)"},
    {"json", KEY_JSON, NULL, 0, "Print the summary as JSON"},
    {"quiet", 'q', NULL, 0, "Show no progress"},
    {.help = "For RAW, R16 and R32:"},
    {"size", KEY_SIZE, "WIDTHxHEIGHT", 0, "Samples along each side (default: a square)"},
    {"byte-order", KEY_BYTE_ORDER, "ORDER", 0,
     "\"little\" or \"big\" (default: little, unless only big looks like ground)"},
    {"signed", KEY_SIGNED, NULL, 0, "The samples are signed"},
    {"float", KEY_FLOAT, NULL, 0, "The samples are 32-bit floats"},
    {.help = "For several files that are named as in map_x0_y0:"},
    {"overlap", KEY_OVERLAP, "N", 0,
     "Samples that neighbours share (default: 0 or 1, by how their borders fit)"},
    {"y-axis", KEY_Y_AXIS, "DIRECTION", 0,
     "\"north\" or \"south\": where y grows (default: by how their borders fit)"},
    {0},
};

/* For an option that takes one of two words. */
static bool is_second(flag_state_t *state, const char *option, const char *text, const char *first,
                      const char *second)
{
    if (strcasecmp(text, first) != 0 && strcasecmp(text, second) != 0)
        flags_error(state, "%s takes \"%s\" or \"%s\"", option, first, second);
    return strcasecmp(text, second) == 0;
}

static int parse_option(int key, char *text, flag_state_t *state)
{
    terrain_options_t *options = state->input;
    double pair[2] = {0};
    switch (key) {
    case KEY_CELL_SIZE:
        if (!argument_parse_pair(text, ",xX", pair) || pair[0] <= 0 || pair[1] <= 0)
            flags_error(state, "--cell-size takes one or two positive numbers, as in 68.3,92.7");
        memcpy(options->cell_size, pair, sizeof pair);
        return 0;
    case KEY_HEIGHT_SCALE:
        if (!argument_parse_pair(text, "", pair) || pair[0] <= 0)
            flags_error(state, "--height-scale takes a positive number, as in 0.25");
        options->height_scale = pair[0];
        return 0;
    case KEY_HEIGHT_OFFSET:
        if (!argument_parse_pair(text, "", pair))
            flags_error(state, "--height-offset takes a number, as in -32768");
        options->height_offset = pair[0];
        return 0;
    case KEY_NODATA:
        if (strcasecmp(text, "none") == 0 || strcasecmp(text, "nan") == 0)
            pair[0] = NAN;
        else if (!argument_parse_pair(text, "", pair))
            flags_error(state, "--nodata takes a number or \"none\"");
        options->nodata_given = true;
        options->nodata = (float)pair[0];
        return 0;
    case KEY_SIZE:
        argument_sides(state, "--size", text, TERRAIN_MAX_SIDE, &options->raw.width,
                       &options->raw.height);
        return 0;
    case KEY_BYTE_ORDER:
        options->raw.order = is_second(state, "--byte-order", text, "little", "big")
                                 ? BYTE_ORDER_BIG
                                 : BYTE_ORDER_LITTLE;
        return 0;
    case 'o':
        options->output = text;
        return 0;
    case 'q':
        options->quiet = true;
        return 0;
    case KEY_JSON:
        options->json = true;
        return 0;
    case KEY_SIGNED:
        options->raw.is_signed = true;
        return 0;
    case KEY_FLOAT:
        options->raw.is_float = true;
        return 0;
    case KEY_ENCODING:
        options->encoding = is_second(state, "--encoding", text, "terrain-rgb", "terrarium")
                                ? ENCODING_TERRARIUM
                                : ENCODING_TERRAIN_RGB;
        return 0;
    case KEY_OVERLAP:
        options->grid.overlap =
            strcmp(text, "0") == 0
                ? 0
                : (int)argument_count(state, "--overlap", text, TERRAIN_MAX_SIDE);
        return 0;
    case KEY_Y_AXIS:
        options->grid.y_south = is_second(state, "--y-axis", text, "north", "south") ? 1 : -1;
        return 0;
    case FLAG_ARGUMENTS:
        options->inputs = state->argv + state->next;
        options->input_count = (size_t)(state->argc - state->next);
        if (options->input_count > MAX_INPUTS)
            flags_error(state, "name at most %d files", MAX_INPUTS);
        return 0;
    case FLAG_END:
        if (!options->input_count || !options->output || !*options->output)
            flags_error(state, "name a heightmap, and a folder with -o");
        return 0;
    default:
        return FLAG_UNKNOWN;
    }
}

terrain_options_t terrain_options_parse(int argc, char **argv)
{
    const flag_set_t parser = {
        .options = flags,
        .parser = parse_option,
        .arguments = "HEIGHTMAP... -o DIR",
        .doc = "Bakes a heightmap of any size, or several that adjoin, into a pyramid of tiles. It "
               "reads PNG, Terrain-RGB, RAW, R16, R32, SRTM .hgt (zipped or not), GeoTIFF and ESRI "
               "grids.",
    };
    terrain_options_t options = {.height_scale = 1, .grid.overlap = -1};
    flags_parse(&parser, argc, argv, FLAGS_ANYWHERE, &options);
    return options;
}

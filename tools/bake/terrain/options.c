#include "tools/bake/terrain/options.h"

#include "base/arguments.h"
#include "schema/terrain.h"

#include <math.h>
#include <string.h>

enum {
    KEY_CELL_SIZE = 256,
    KEY_HEIGHT_SCALE,
    KEY_HEIGHT_OFFSET,
    KEY_NODATA,
    KEY_SIZE,
    KEY_BYTE_ORDER,
    KEY_SIGNED,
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
    {"json", KEY_JSON, NULL, 0, "Print the summary as JSON"},
    {"quiet", 'q', NULL, 0, "Show no progress"},
    {.help = "For RAW and R16:"},
    {"size", KEY_SIZE, "WIDTHxHEIGHT", 0, "Samples along each side (default: a square)"},
    {"byte-order", KEY_BYTE_ORDER, "ORDER", 0,
     "\"little\" or \"big\" (default: little, unless only big looks like ground)"},
    {"signed", KEY_SIGNED, NULL, 0, "The samples are signed"},
    {0},
};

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
        if (strcasecmp(text, "little") != 0 && strcasecmp(text, "big") != 0)
            flags_error(state, "--byte-order takes \"little\" or \"big\"");
        options->raw.order = strcasecmp(text, "big") == 0 ? BYTE_ORDER_BIG : BYTE_ORDER_LITTLE;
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
    case FLAG_ARGUMENT:
        if (options->input)
            flags_error(state, "name one heightmap at a time");
        options->input = text;
        return 0;
    case FLAG_END:
        if (!options->input || !options->output || !*options->output)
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
        .arguments = "HEIGHTMAP -o DIR",
        .doc = "Bakes a PNG, RAW, R16, SRTM .hgt (zipped or not) or GeoTIFF heightmap of any size "
               "into a pyramid of tiles.",
    };
    terrain_options_t options = {.height_scale = 1};
    flags_parse(&parser, argc, argv, FLAGS_ANYWHERE, &options);
    return options;
}

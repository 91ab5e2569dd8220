/* ESRI's ASCII grid: lines of a key and a value, and then the samples from the north-west, with
 * line ends anywhere. GDAL's reader is not used, since it takes any word for a height of 0. */
#include "base/memory.h"
#include "tools/bake/terrain/heightmap.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define WORD_BYTES 400 /* the lowest double, written out in full, takes 317 */

/* No cell in metres is as small as this, and cells of up to an arc minute are smaller. */
#define LARGEST_STEP_IN_DEGREES 0.02

enum {
    COLUMNS,
    ROWS,
    X_CORNER,
    Y_CORNER,
    X_CENTRE,
    Y_CENTRE,
    CELL,
    CELL_X,
    CELL_Y,
    NODATA,
    KEY_COUNT
};

static const struct {
    const char *name;
    int key;
} keys[] = {{"ncols", COLUMNS},      {"nrows", ROWS},         {"xllcorner", X_CORNER},
            {"yllcorner", Y_CORNER}, {"xllcenter", X_CENTRE}, {"yllcenter", Y_CENTRE},
            {"xllcentre", X_CENTRE}, {"yllcentre", Y_CENTRE}, {"cellsize", CELL},
            {"dx", CELL_X},          {"dy", CELL_Y},          {"nodata_value", NODATA},
            {"nodata", NODATA}};

typedef struct scanner {
    FILE *file;
    unsigned long line;
    bool commas_separate;  /* otherwise a comma is a decimal point */
    char word[WORD_BYTES]; /* empty at the end of the file */
} scanner_t;

static bool separates(const scanner_t *scanner, int c)
{
    /* 0x1a ends a file from DOS. */
    return isspace(c) || c == ';' || c == '"' || c == '=' || c == 0x1a ||
           (c == ',' && scanner->commas_separate);
}

static void next_word(scanner_t *scanner)
{
    int c;
    while (separates(scanner, c = getc_unlocked(scanner->file)))
        scanner->line += c == '\n';
    size_t length = 0;
    for (; c != EOF && !separates(scanner, c); c = getc_unlocked(scanner->file))
        if (length + 1 < WORD_BYTES)
            scanner->word[length++] = c ? (char)c : '?';
    scanner->word[length] = '\0';
    ungetc(c, scanner->file);
}

static bool take_number(scanner_t *scanner, double *value, failure_t *failure)
{
    char *end, *comma = strchr(scanner->word, ',');
    if (comma)
        *comma = '.';
    *value = strtod(scanner->word, &end);
    if (comma)
        *comma = ',';
    if (*end || end == scanner->word)
        return FAIL(failure, "line %lu has \"%.40s\" where a number should be; correct it",
                    scanner->line, scanner->word);
    next_word(scanner);
    return true;
}

/* -1 for none. */
static int key_named(const char *word)
{
    word += strncmp(word, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (strcasecmp(word, keys[i].name) == 0)
            return keys[i].key;
    return -1;
}

/* Skips a title. A comma straight after the first key shows that a spreadsheet saved the file. */
static void find_header(scanner_t *scanner)
{
    scanner->commas_separate = true;
    do
        next_word(scanner);
    while (*scanner->word && key_named(scanner->word) < 0);
    scanner->commas_separate = ungetc(getc(scanner->file), scanner->file) == ',';
}

static bool read_header(scanner_t *scanner, double values[KEY_COUNT], failure_t *failure)
{
    for (int key = 0; key < KEY_COUNT; key++)
        values[key] = NAN;
    find_header(scanner);
    for (int key; (key = key_named(scanner->word)) >= 0;) {
        next_word(scanner);
        if (!take_number(scanner, &values[key], failure))
            return false;
    }
    for (int key = COLUMNS; key <= ROWS; key++)
        if (!(values[key] >= 0 && values[key] < 1e15 && values[key] == floor(values[key])))
            return FAIL(failure, "the header needs a whole number for %s before line %lu; add it",
                        keys[key].name, scanner->line);
    return true;
}

static bool is_in_degrees(const heightmap_t *map)
{
    const location_t *location = &map->location;
    FILE *file = open_beside(map->path, "prj");
    if (file) {
        char text[200] = "";
        bool named = fread(text, 1, sizeof text - 1, file) && !strcasestr(text, "PROJCS") &&
                     !strcasestr(text, "PROJCRS") && strcasestr(text, "GEOG");
        fclose(file);
        return named;
    }
    bool likely = location->is_placed && location->step[0] < LARGEST_STEP_IN_DEGREES &&
                  fabs(location->north) <= 90 && fabs(location->west) <= 360;
    if (likely && !map->follows_another)
        log_line(NULL,
                 "%s has no .prj file; taking its cells of %g for degrees, which --cell-size "
                 "overrides",
                 map->path, location->step[0]);
    return likely;
}

static double either(double value, double otherwise)
{
    return isnan(value) ? otherwise : value;
}

static bool locate(heightmap_t *map, const double values[KEY_COUNT], failure_t *failure)
{
    double east = either(values[CELL_X], values[CELL]),
           south = either(values[CELL_Y], values[CELL]);
    if (isnan(east) && isnan(south))
        return true;
    if (!(east > 0 && south > 0))
        return FAIL(failure, "the header needs a cellsize, or dx and dy, above zero; correct it");
    double west = either(values[X_CENTRE], values[X_CORNER] + east / 2);
    double north =
        either(values[Y_CENTRE], values[Y_CORNER] + south / 2) + (values[ROWS] - 1) * south;
    map->location = (location_t){.step = {east, south},
                                 .west = either(west, 0),
                                 .north = either(north, 0),
                                 .is_placed = isfinite(west + north)};
    if (is_in_degrees(map))
        map->location.units = UNITS_DEGREES;
    return true;
}

static bool read_row(scanner_t *scanner, const spool_t *size, uint32_t z, float *row,
                     failure_t *failure)
{
    for (uint32_t x = 0; x < size->width; x++) {
        double value;
        if (!*scanner->word)
            return FAIL(failure,
                        "it ends in row %u of %u; it is cut short, or its ncols or nrows is wrong",
                        z + 1, size->height);
        if (!take_number(scanner, &value, failure))
            return false;
        row[x] = (float)value;
    }
    return true;
}

bool read_ascii_grid(heightmap_t *map, FILE *file, failure_t *failure)
{
    scanner_t scanner = {.file = file, .line = 1};
    double values[KEY_COUNT];
    if (!read_header(&scanner, values, failure) || !locate(map, values, failure) ||
        !heightmap_set_size(map, (uint64_t)values[COLUMNS], (uint64_t)values[ROWS], failure))
        return false;
    map->nodata = (float)values[NODATA];

    float *row = NEW_ARRAY(float, map->samples.width);
    bool good = true;
    for (uint32_t z = 0; good && z < map->samples.height; z++)
        good = read_row(&scanner, &map->samples, z, row, failure) &&
               heightmap_put_row(map, z, row, failure);
    free(row);
    return good && (!*scanner.word ||
                    FAIL(failure, "line %lu goes on past %u x %u samples; check ncols and nrows",
                         scanner.line, map->samples.width, map->samples.height));
}

#include "tools/bake/terrain/location.h"

#include "base/memory.h"

#include <ctype.h>
#include <math.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#define METRES_PER_DEGREE 111195.0
#define MERCATOR_RADIUS 6378137.0
#define MAX_ZOOM 24

void location_cell_size(const location_t *location, uint32_t rows, double cell[2])
{
    double middle = location->north - location->step[1] * (rows - 1) / 2;
    double factors[2] = {1, 1};
    if (location->units == UNITS_DEGREES) {
        factors[0] = METRES_PER_DEGREE * fabs(cos(middle * M_PI / 180));
        factors[1] = METRES_PER_DEGREE;
    } else if (location->units == UNITS_WEB_MERCATOR) {
        factors[0] = factors[1] = 1 / cosh(middle / MERCATOR_RADIUS);
    }
    for (int axis = 0; axis < 2; axis++)
        cell[axis] = location->step[axis] != 0 ? location->step[axis] * factors[axis] : 1;
}

/* Points `groups` at where each of the pattern's first four groups starts in the text. */
static bool match(const char *pattern, const char *text, const char *groups[4])
{
    regex_t compiled;
    regmatch_t found[5];
    if (regcomp(&compiled, pattern, REG_EXTENDED | REG_ICASE) != 0)
        return false;
    bool matches = regexec(&compiled, text, COUNT_OF(found), found, 0) == 0;
    regfree(&compiled);
    for (int i = 0; matches && i < 4; i++)
        groups[i] = found[i + 1].rm_so < 0 ? "" : text + found[i + 1].rm_so;
    return matches;
}

static double number_at(const char *digits)
{
    return (double)strtol(digits, NULL, 10);
}

location_t location_of_srtm(const char *path, uint32_t width, uint32_t height)
{
    location_t location = {UNITS_DEGREES, {1.0 / (width - 1), 1.0 / (height - 1)}, .north = 0.5};
    const char *groups[4];
    location.is_placed = match("([ns])([0-9]{2})[_-]?([ew])([0-9]+)", basename(path), groups);
    if (location.is_placed) {
        location.north = number_at(groups[1]) * (tolower(*groups[0]) == 'n' ? 1 : -1) + 1;
        location.west = number_at(groups[3]) * (tolower(*groups[2]) == 'e' ? 1 : -1);
    }
    return location;
}

location_t location_of_web_tile(const char *path, uint32_t width, uint32_t height)
{
    const char *groups[4];
    char *full = realpath(path, NULL);
    const char *pattern = "(^|[^0-9])([0-9]{1,2})[/_-]([0-9]+)[/_-]([0-9]+)(@[0-9]x)?\\.[a-z]+$";
    location_t location = {0};
    /* The full path has the zoom for a name that was given from within its folder. */
    if (match(pattern, path, groups) || (full && match(pattern, full, groups))) {
        double zoom = number_at(groups[1]), x = number_at(groups[2]), y = number_at(groups[3]);
        double half = M_PI * MERCATOR_RADIUS, side = 2 * half / exp2(zoom);
        /* Some sources add a border of a few samples to a side that is a power of two. */
        double inner = exp2(floor(log2(width))), step = side / inner;
        double first = (1 - (width - inner)) / 2 * step;
        if (zoom <= MAX_ZOOM && fmax(x, y) < exp2(zoom) && width == height && width - inner <= 4)
            location = (location_t){UNITS_WEB_MERCATOR,
                                    {step, step},
                                    x * side - half + first,
                                    half - y * side - first,
                                    .is_placed = true};
    }
    free(full);
    return location;
}

bool location_in_grid(const char *path, long place[2])
{
    const char *groups[4];
    if (!match("([xy])[_-]?([0-9]{1,6})[ ._-]*([xy])[_-]?([0-9]{1,6})", basename(path), groups) ||
        tolower(*groups[0]) == tolower(*groups[2]))
        return false;
    bool y_first = tolower(*groups[0]) == 'y';
    place[y_first] = strtol(groups[1], NULL, 10);
    place[!y_first] = strtol(groups[3], NULL, 10);
    return true;
}

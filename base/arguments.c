#include "base/arguments.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

bool argument_parse_pair(const char *text, const char *separators, double pair[2])
{
    char *end;
    pair[0] = pair[1] = strtod(text, &end);
    if (end > text && *end && strchr(separators, *end)) {
        text = end + 1;
        pair[1] = strtod(text, &end);
    }
    return end > text && !*end && isfinite(pair[0]) && isfinite(pair[1]);
}

double argument_number(flag_state_t *state, const char *option, const char *text, double least,
                       double most)
{
    double pair[2];
    if (!argument_parse_pair(text, "", pair) || pair[0] < least || pair[0] > most)
        flags_error(state, "%s needs a number from %g to %.10g, not \"%s\"", option, least, most,
                    text);
    return pair[0];
}

static bool is_count(double value, unsigned most)
{
    return value >= 1 && value <= most && value == (unsigned)value;
}

unsigned argument_count(flag_state_t *state, const char *option, const char *text, unsigned most)
{
    double pair[2];
    if (!argument_parse_pair(text, "", pair) || !is_count(pair[0], most))
        flags_error(state, "%s needs a whole number from 1 to %u, not \"%s\"", option, most, text);
    return (unsigned)pair[0];
}

void argument_sides(flag_state_t *state, const char *option, const char *text, unsigned most,
                    unsigned *width, unsigned *height)
{
    double pair[2];
    if (!argument_parse_pair(text, ",xX", pair) || !is_count(pair[0], most) ||
        !is_count(pair[1], most) || pair[0] < 2 || pair[1] < 2)
        flags_error(state, "%s takes two sides of 2 to %u, as in 1025x513", option, most);
    *width = (unsigned)pair[0];
    *height = (unsigned)pair[1];
}

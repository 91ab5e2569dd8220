/* Numbers on a command line. A bad one ends the program through flags_error, naming `option`. */
#ifndef STREAMD_BASE_ARGUMENTS_H
#define STREAMD_BASE_ARGUMENTS_H

#include "base/flags.h"

#include <stdbool.h>

double argument_number(flag_state_t *state, const char *option, const char *text, double least,
                       double most);

/* A whole number from 1. */
unsigned argument_count(flag_state_t *state, const char *option, const char *text, unsigned most);

/* Two whole numbers from 2, as in 960x540 or 960,540. One stands for both. */
void argument_sides(flag_state_t *state, const char *option, const char *text, unsigned most,
                    unsigned *width, unsigned *height);

/* One finite number, which then stands for both, or with `separators` also two. */
bool argument_parse_pair(const char *text, const char *separators, double pair[2]);

#endif

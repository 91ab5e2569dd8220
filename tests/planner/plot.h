/* Draws docs/lateness.svg: late uses against budget on hdd, a panel for each recorded game. */
#ifndef STREAMD_TESTS_PLOT_H
#define STREAMD_TESTS_PLOT_H

#include <stdbool.h>

bool plot_lateness(const char *path);

#endif

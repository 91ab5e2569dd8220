/* Writes heightmaps in the formats that the baker reads, and checks what it makes of them. Each
 * writer returns the full path. */
#ifndef STREAMD_TESTS_TERRAIN_SOURCES_H
#define STREAMD_TESTS_TERRAIN_SOURCES_H

#include "tests/terrain/maps.h"

/* Bakes to the scratch folder "out". `flags` may be NULL, and may name further files. */
outcome_t expect_heights(const char *source, const char *const *flags, map_t map, float tolerance);

/* The message must name the source and the cause, and is returned. */
const char *expect_refusal(const char *source, const char *const *flags, const char *cause);

/* `format` is printf's, for one sample and what follows it. */
const char *write_ascii_grid(map_t map, const char *name, const char *header, const char *format,
                             const char *line_end);

/* Each height becomes the 24-bit colour (height + lift) * factor. */
const char *write_colour_png(map_t map, const char *name, double lift, double factor,
                             bool interlaced);

#endif

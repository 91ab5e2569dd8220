/* One run of the game: a fresh daemon and client, a loading screen, and the flight along the route.
 */
#ifndef STREAMD_WORLD_FLIGHT_H
#define STREAMD_WORLD_FLIGHT_H

#include "examples/support/surface.h"
#include "examples/world/content.h"
#include "examples/world/footprint.h"
#include "examples/world/learned.h"

typedef struct flight_plan {
    const content_t *content;
    const learned_t *learned;
    surface_t *surface;
    const char *db;
    const char *budget;
    const char *device;
    const char *png_folder; /* NULL in a window */
    unsigned run;           /* from 1 */
    unsigned walkers;
    int width;
    int height;
    float seconds;
} flight_plan_t;

typedef struct flight_log {
    bool abandoned; /* the window was closed */
    unsigned frames;
    unsigned footsteps;
    float peak_level; /* zero on a sound card */
    double loading_seconds;
    double flying_seconds;
    uint64_t peak_bytes; /* used in the heap */
    uint32_t peak_tiles;
    float peak_pixel_error;
    footprint_t streamed;
    footprint_t everything;
} flight_log_t;

bool flight_run(const flight_plan_t *plan, flight_log_t *log, failure_t *failure);

#endif

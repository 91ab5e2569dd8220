/* The winding way, along +x, that the camera flies and the crowd walks, and the zones that it
 * passes through. Each zone is a context, with sounds and a gait of its own. */
#ifndef STREAMD_WORLD_ROUTE_H
#define STREAMD_WORLD_ROUTE_H

#include <streamd/streamd.h>

#define ZONE_COUNT 4

typedef enum gait {
    GAIT_WALK,
    GAIT_RUN,
    GAIT_CHEER,
    GAIT_COUNT
} gait_t;

typedef struct zone {
    const char *name;
    float brightness; /* of its sounds, from 0 to 1 */
    gait_t gait;      /* of every other walker */
} zone_t;

extern const zone_t zones[ZONE_COUNT];

typedef struct route {
    float start; /* x */
    float length;
    float middle; /* z */
    float swing;
} route_t;

/* Through the middle of the map, and no longer than `length`. */
route_t route_across(const streamd_box *map, float length);

float route_z(const route_t *route, float x);

/* About +y, from +z toward +x. */
float route_heading(const route_t *route, float x);

int route_zone(const route_t *route, float x);

#endif

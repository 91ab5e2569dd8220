/* A crowd strung out along the route. Each member sets off when the camera comes near, so clips are
 * wanted where they are first seen, and keeps its feet on the ground that is drawn. */
#ifndef STREAMD_WORLD_WALKERS_H
#define STREAMD_WORLD_WALKERS_H

#include "examples/world/route.h"

#include <streamd/crowd.h>
#include <streamd/terrain.h>

#define FOOTSTEP_EVENT "footstep"

typedef struct walker {
    streamd_member member; /* zero until it sets off */
    float x;
    float aside; /* of the route */
    bool oncoming;
    gait_t gait;
} walker_t;

typedef struct walkers {
    streamd_crowd *crowd;
    walker_t *all;
    unsigned count;
    float scale;
    int clips[GAIT_COUNT];
    float push[GAIT_COUNT]; /* metres a second, for a clip without root motion */
    unsigned short random[3];
} walkers_t;

/* The clip whose name fits best, or else the first. */
int walkers_find_clip(const streamd_character *character, gait_t gait);

walkers_t walkers_line_up(streamd_crowd *crowd, const route_t *route, unsigned count);
void walkers_free(walkers_t *walkers);

void walkers_update(walkers_t *walkers, const route_t *route, const streamd_terrain *terrain,
                    float camera_x, float seconds);

#endif

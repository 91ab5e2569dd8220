/* Draws the terrain and the crowd under one sun. */
#ifndef STREAMD_WORLD_SCENE_H
#define STREAMD_WORLD_SCENE_H

#include "examples/support/shadow_map.h"
#include "examples/support/surface.h"

#include <streamd/terrain_gl.h>

typedef struct scene {
    surface_t *surface;
    streamd_terrain *terrain;
    streamd_crowd *crowd;
    streamd_terrain_gl *terrain_gl;
    streamd_crowd_gl *crowd_gl;
    shadow_map_t shadows;

    /* Of the last frame. */
    uint32_t terrain_draws;
    uint32_t crowd_draws;
    uint32_t walkers;
    uint64_t triangles;
} scene_t;

/* Close it whether or not this succeeds. */
bool scene_open(scene_t *scene, surface_t *surface, streamd_terrain *terrain, streamd_crowd *crowd,
                failure_t *failure);
void scene_close(scene_t *scene);

void scene_draw(scene_t *scene, const streamd_terrain_view *view, const float forward[3]);

#endif

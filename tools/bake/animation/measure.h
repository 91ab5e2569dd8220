/* Skins the baked vertices on the CPU, for a clip's bounds and its errors. */
#ifndef STREAMD_BAKE_ANIMATION_MEASURE_H
#define STREAMD_BAKE_ANIMATION_MEASURE_H

#include "tools/bake/animation/baked.h"

#include <cglm/cglm.h>

/* The distinct positions of all LODs, with their weights. */
typedef struct probes {
    character_vertex_t *points;
    size_t count;
    size_t bones;
    vec3 boxes[CHARACTER_MAX_BONES][2]; /* of the vertices that each bone has much say in */
    float pivots[CHARACTER_MAX_BONES][3];
    const baked_t *baked;
} probes_t;

typedef struct reach {
    vec3 box[2];
    float radius;
    float stretch;
} reach_t;

void probes_init(probes_t *probes, const baked_t *baked);
void probes_free(probes_t *probes);

/* The skin matrices `share` of the way between two frames, as the crowd library blends rotations.
 */
void probes_blend(const probes_t *probes, mat4 *from, mat4 *to, float share, mat4 *skin);

/* Widens `reach` by the vertices and sockets under these skin matrices. */
void probes_reach(const probes_t *probes, mat4 *skin, reach_t *reach);

/* How far the vertices lie apart under two sets of skin matrices. */
typedef struct deviation {
    float worst;
    const character_vertex_t *worst_point;
    double penalty; /* the sum of eighth powers, which falls when any of the worst improves */
} deviation_t;

deviation_t probes_error(const probes_t *probes, mat4 *skin, mat4 *exact);

#endif

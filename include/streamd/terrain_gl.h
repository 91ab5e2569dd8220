/* libstreamd-terrain-gl: draws a terrain with GLES 3.0, all levels in one instanced call.
 *
 *     streamd_terrain_gl_create(terrain, NULL, &renderer, error, sizeof error);
 *     ...after streamd_terrain_update, for each pass:
 *         streamd_terrain_gl_draw(renderer, &pass);
 *
 * Every call needs the renderer's context current, counts as a [writer] call on the terrain, and
 * blocks only as long as the driver does.
 *
 * The game owns the framebuffer, the viewport, blending, face culling and the depth test; front
 * faces are counter-clockwise. These calls change the program, the vertex array, the array buffer,
 * the active texture, and the 2D array textures and samplers of units 0 and 1. */
#ifndef STREAMD_TERRAIN_GL_H
#define STREAMD_TERRAIN_GL_H

#include "terrain.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct streamd_terrain_gl streamd_terrain_gl;

typedef struct streamd_terrain_gl_options {
    uint32_t size;
    /* GLSL ES 3.00 that defines `vec4 terrain_shade(vec3 position, vec3 normal)`, both in world
     * space. Default: grass, rock and snow under a sun. */
    const char *shading;
} streamd_terrain_gl_options;

typedef struct streamd_terrain_pass {
    uint32_t size;
    float view_projection[16];
    bool no_culling;
    /* These serve the default shading. */
    float to_sun[3];    /* default high, toward -x and +z */
    float fog_color[3]; /* linear, and written with a gamma of 2.2 */
    float fog_density;  /* light fades by exp(-fog_density * depth) */
} streamd_terrain_pass;

typedef struct streamd_terrain_gl_counters {
    uint32_t size;
    uint32_t draws; /* these four are of the last pass */
    uint32_t patches;
    uint32_t triangles;
    uint32_t uploads; /* tiles; each takes one small draw more, for its normals */
    uint64_t pool_bytes;
} streamd_terrain_gl_counters;

/* Compiles the shaders and makes the GPU's pool. Allocates. `options` may be NULL. On failure
 * `error`, which may be NULL, gets a sentence that names the cause. After a lost context, just
 * create another. */
STREAMD_API streamd_status streamd_terrain_gl_create(streamd_terrain *terrain,
                                                     const streamd_terrain_gl_options *options,
                                                     streamd_terrain_gl **renderer, char *error,
                                                     size_t error_size);

/* Before or after its terrain. */
STREAMD_API void streamd_terrain_gl_destroy(streamd_terrain_gl *renderer);

/* Uploads the tiles that have arrived since the last call, then draws. PENDING until the coarsest
 * tile is there. */
STREAMD_API streamd_status streamd_terrain_gl_draw(streamd_terrain_gl *renderer,
                                                   const streamd_terrain_pass *pass);

/* The GL program, for setting the uniforms of the game's own shading. */
STREAMD_API uint32_t streamd_terrain_gl_program(const streamd_terrain_gl *renderer);

STREAMD_API streamd_status streamd_terrain_gl_get_counters(const streamd_terrain_gl *renderer,
                                                           streamd_terrain_gl_counters *counters);

#ifdef __cplusplus
}
#endif

#endif

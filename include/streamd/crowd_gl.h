/* libstreamd-crowd-gl: draws a crowd with GLES 3.0, in one instanced call for each part and LOD.
 *
 *     streamd_crowd_gl_create(crowd, &renderer, error, sizeof error);
 *     ...for each pass:
 *         streamd_crowd_batch_view(crowd, &view, &batch);
 *         streamd_crowd_gl_draw(renderer, &batch, &pass);
 *
 * Every call but streamd_crowd_gl_skinning needs the renderer's context current, counts as a use
 * of the crowd, and blocks only as long as the driver does. A crowd has one renderer at a time.
 *
 * The game owns the framebuffer, the viewport, blending and the depth test. These calls change the
 * program, the vertex array, the array and unpack buffers, the unpack layout, face culling, and
 * the 2D textures and samplers of units 0 to 2. */
#ifndef STREAMD_CROWD_GL_H
#define STREAMD_CROWD_GL_H

#include "crowd.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct streamd_crowd_gl streamd_crowd_gl;

/* How poses are blended. Rotations keep each bone's length, and cost a vertex a walk up the
 * skeleton. Matrices cost little, and shrink a limb between two poses that differ much. */
typedef enum streamd_crowd_blend {
    STREAMD_BLEND_DEFAULT = 0,   /* matrices, only where they stay within 0.25% of the height */
    STREAMD_BLEND_ROTATIONS = 1, /* always */
    STREAMD_BLEND_MATRICES = 2   /* always, as in release 1.0 */
} streamd_crowd_blend;

/* Colours are linear, and the built-in program writes them with a gamma of 2.2. */
typedef struct streamd_crowd_pass {
    uint32_t size;
    float view_projection[16];
    bool depth_only;           /* for a shadow map */
    uint32_t bones_per_vertex; /* 1, 2 or 4; default 4 */
    uint32_t program;          /* the game's own, built on streamd_crowd_gl_skinning */
    float to_sun[3];           /* default straight up */
    float sun_color[3];        /* if this and `ambient` are both zero, a neutral daylight */
    float ambient[3];
    float fog_color[3];
    float fog_density;                /* light fades by exp(-fog_density * depth) */
    uint32_t shadow_texture;          /* a depth texture; default no shadows */
    float shadow_view_projection[16]; /* of the pass that drew it */
    streamd_crowd_blend blend;        /* needs `size` */
} streamd_crowd_pass;

/* Uploads the character and compiles the shaders. Allocates. On failure `error`, which may be
 * NULL, gets a sentence that names the cause. After a lost context, just create another. */
STREAMD_API streamd_status streamd_crowd_gl_create(streamd_crowd *crowd,
                                                   streamd_crowd_gl **renderer, char *error,
                                                   size_t error_size);

/* The same for a further crowd of a pool, which shares the pose texture of `sibling`: a renderer of
 * that pool in this context, or NULL. They can be destroyed in any order. */
STREAMD_API streamd_status streamd_crowd_gl_create_beside(streamd_crowd *crowd,
                                                          streamd_crowd_gl *sibling,
                                                          streamd_crowd_gl **renderer, char *error,
                                                          size_t error_size);

/* Before its crowd. */
STREAMD_API void streamd_crowd_gl_destroy(streamd_crowd_gl *renderer);

/* Uploads the poses, or the new bake, that have arrived since the last call, then draws. */
STREAMD_API streamd_status streamd_crowd_gl_draw(streamd_crowd_gl *renderer,
                                                 const streamd_crowd_batch *batch,
                                                 const streamd_crowd_pass *pass);

/* GLSL ES 3.00 to put after the #version line of a vertex shader. It declares the attributes, and
 *
 *     void streamd_skin(out vec3 position, out vec3 normal);
 *
 * which gives the vertex in world space. Any thread. */
STREAMD_API const char *streamd_crowd_gl_skinning(void);

#ifdef __cplusplus
}
#endif

#endif

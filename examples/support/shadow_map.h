/* The sun's shadow of a crowd, as a depth texture for sampler2DShadow. */
#ifndef STREAMD_EXAMPLES_SHADOW_MAP_H
#define STREAMD_EXAMPLES_SHADOW_MAP_H

#include <GLES3/gl3.h>
#include <streamd/crowd_gl.h>

typedef struct shadow_map {
    GLuint texture;
    GLuint framebuffer;
    GLsizei side;
} shadow_map_t;

shadow_map_t shadow_map_create(GLsizei side);
void shadow_map_destroy(shadow_map_t *map);

/* Draws the shadows within `radius` of `center`, for the sun of `pass` and with the LODs of `view`,
 * and sets the shadow fields of `pass`. Leaves its own framebuffer bound and the depth test on.
 * Returns the number of draws. */
uint32_t shadow_map_draw(const shadow_map_t *map, streamd_crowd *crowd, streamd_crowd_gl *renderer,
                         const streamd_crowd_view *view, const float center[3], float radius,
                         streamd_crowd_pass *pass);

#endif

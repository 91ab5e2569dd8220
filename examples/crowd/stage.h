/* Draws the parade on a sunny field. */
#ifndef STREAMD_EXAMPLES_STAGE_H
#define STREAMD_EXAMPLES_STAGE_H

#include "examples/crowd/parade.h"
#include "examples/support/shadow_map.h"
#include "examples/support/surface.h"

typedef struct stage {
    surface_t *surface;
    streamd_crowd_gl *renderer;
    shadow_map_t shadows;
    GLuint ground;
    float aspect;
    streamd_crowd_view view;   /* of the last frame */
    streamd_crowd_batch batch; /* likewise */
} stage_t;

/* Headless without a `title`. Close it even if this fails. */
bool stage_open(stage_t *stage, streamd_crowd *crowd, const char *title, int width, int height,
                failure_t *failure);
void stage_close(stage_t *stage);

void stage_draw(stage_t *stage, const parade_t *parade, float time);

#endif

/* Reads back what the GPU makes of each vertex, through the real draw call and a game's own program
 * built on the skinning function. Transform feedback of indexed draws needs GLES 3.2. */
#ifndef STREAMD_TESTS_CROWD_CAPTURE_H
#define STREAMD_TESTS_CROWD_CAPTURE_H

#include "examples/support/surface.h"
#include "tests/crowd/reference.h"

#include <streamd/crowd_gl.h>

#define CAPTURE_WIDTH 320
#define CAPTURE_HEIGHT 180

typedef struct capture {
    surface_t *surface;
    streamd_crowd *crowd;
    streamd_crowd_gl *renderer;
    GLuint program;
    uint32_t bones_per_vertex;
    streamd_crowd_blend blend;
} capture_t;

capture_t capture_open(streamd_crowd *crowd);
void capture_close(capture_t *capture);

/* The corners of every triangle of every member, at full detail and in the order drawn. */
cloud_t capture_corners(const capture_t *capture);

#endif

/* Draws the baselines, with one call for each character: its shown parts are merged, and take its
 * first image. The shaders are streamd's own, with another function for skinning. */
#ifndef STREAMD_TESTS_CROWD_BASELINE_GL_H
#define STREAMD_TESTS_CROWD_BASELINE_GL_H

#include "tests/crowd/baseline.h"

typedef struct baseline_gl baseline_gl_t;

baseline_gl_t *baseline_gl_create(baseline_t *baseline, const streamd_character *character);
void baseline_gl_destroy(baseline_gl_t *renderer);

/* Skeletons on the CPU. All matrices go up in one uniform buffer, and each draw binds its range. */
void baseline_gl_draw_posed(baseline_gl_t *renderer, const streamd_crowd_batch *batch,
                            const float view_projection[16]);

/* Skeletons and skinning on the CPU. All vertices go up in one buffer. */
void baseline_gl_draw_skinned(baseline_gl_t *renderer, const streamd_crowd_batch *batch,
                              const float view_projection[16]);

#endif

/* The six planes of a view, and tests that may keep something unseen but never drop something
 * seen. Needs no GL. */
#ifndef STREAMD_GL_FRUSTUM_H
#define STREAMD_GL_FRUSTUM_H

#include <stdbool.h>

/* Each plane is a unit normal that points inward, and an offset. */
typedef struct frustum {
    float planes[6][4];
} frustum_t;

/* From a column-major view-projection matrix with GL's clip space. A plane at infinity, and so
 * every plane of a zero matrix, keeps everything. */
frustum_t frustum_from_matrix(const float view_projection[16]);

bool frustum_sees_box(const frustum_t *frustum, const float min[3], const float max[3]);

static inline bool frustum_sees_sphere(const frustum_t *frustum, const float center[3],
                                       float radius)
{
    for (int i = 0; i < 6; i++) {
        const float *plane = frustum->planes[i];
        if (plane[0] * center[0] + plane[1] * center[1] + plane[2] * center[2] + plane[3] < -radius)
            return false;
    }
    return true;
}

#endif

/* The six planes of a view, and a test that may keep something unseen but never drops something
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

#endif

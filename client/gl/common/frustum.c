#include "client/gl/common/frustum.h"

#include <math.h>

frustum_t frustum_from_matrix(const float view_projection[16])
{
    frustum_t frustum;
    for (int i = 0; i < 6; i++) {
        float *plane = frustum.planes[i];
        float side = i % 2 ? -1.0F : 1.0F;
        for (int column = 0; column < 4; column++)
            plane[column] =
                view_projection[4 * column + 3] + side * view_projection[4 * column + i / 2];
        float length = sqrtf(plane[0] * plane[0] + plane[1] * plane[1] + plane[2] * plane[2]);
        for (int column = 0; column < 4; column++)
            plane[column] = length > 0 ? plane[column] / length : 0;
    }
    return frustum;
}

bool frustum_sees_box(const frustum_t *frustum, const float min[3], const float max[3])
{
    for (int i = 0; i < 6; i++) {
        const float *plane = frustum->planes[i];
        float innermost = plane[3];
        for (int axis = 0; axis < 3; axis++)
            innermost += plane[axis] * (plane[axis] > 0 ? max[axis] : min[axis]);
        if (innermost < 0)
            return false;
    }
    return true;
}

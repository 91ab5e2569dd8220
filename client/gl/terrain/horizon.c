#include "client/gl/terrain/horizon.h"

#include <math.h>
#include <string.h>

/* A box seen from above: the sectors that it spans, with `to` above `from`, and how far it is. */
typedef struct bearing {
    float from;
    float to;
    float nearest;
    float furthest;
} bearing_t;

void horizon_clear(horizon_t *horizon, const float eye[3])
{
    memcpy(horizon->eye, eye, sizeof horizon->eye);
    for (int sector = 0; sector < HORIZON_SECTORS; sector++)
        horizon->slopes[sector] = -INFINITY;
}

/* Grows with the angle from +x toward +z, though not evenly, which saves an arc tangent. */
static float sector_of(float x, float z)
{
    float lean = x / (fabsf(x) + fabsf(z));
    return (z < 0 ? 3 + lean : 1 - lean) * (HORIZON_SECTORS / 4.0F);
}

/* False if the eye is over the box. */
static bool take_bearing(const horizon_t *horizon, const streamd_box *box, bearing_t *bearing)
{
    float left = box->min[0] - horizon->eye[0], right = box->max[0] - horizon->eye[0];
    float top = box->min[2] - horizon->eye[2], bottom = box->max[2] - horizon->eye[2];
    float near_x = left > 0 ? left : right < 0 ? right : 0;
    float near_z = top > 0 ? top : bottom < 0 ? bottom : 0;
    float far_x = left + right > 0 ? right : left, far_z = top + bottom > 0 ? bottom : top;
    bearing->nearest = sqrtf(near_x * near_x + near_z * near_z);
    bearing->furthest = sqrtf(far_x * far_x + far_z * far_z);
    if (bearing->nearest == 0)
        return false;

    /* The two corners on the outline. */
    bearing->from = sector_of(near_z > 0 || (near_z == 0 && near_x < 0) ? right : left,
                              near_x > 0 || (near_x == 0 && near_z > 0) ? top : bottom);
    bearing->to = sector_of(near_z > 0 || (near_z == 0 && near_x > 0) ? left : right,
                            near_x > 0 || (near_x == 0 && near_z < 0) ? bottom : top);
    if (bearing->to < bearing->from - HORIZON_SECTORS / 4.0F)
        bearing->to += HORIZON_SECTORS;
    return bearing->to > bearing->from;
}

void horizon_raise(horizon_t *horizon, const streamd_box *box)
{
    bearing_t bearing;
    if (!take_bearing(horizon, box, &bearing))
        return;
    float rise = box->min[1] - horizon->eye[1];
    float slope = rise / (rise > 0 ? bearing.furthest : bearing.nearest);
    for (unsigned sector = (unsigned)bearing.from + 1; sector < (unsigned)bearing.to; sector++) {
        float *known = &horizon->slopes[sector % HORIZON_SECTORS];
        *known = slope > *known ? slope : *known;
    }
}

bool horizon_hides(const horizon_t *horizon, const streamd_box *box)
{
    bearing_t bearing;
    if (!take_bearing(horizon, box, &bearing))
        return false;
    float rise = box->max[1] - horizon->eye[1];
    float slope = rise / (rise > 0 ? bearing.nearest : bearing.furthest);
    for (unsigned sector = (unsigned)bearing.from; sector <= (unsigned)bearing.to; sector++)
        if (horizon->slopes[sector % HORIZON_SECTORS] <= slope)
            return false;
    return true;
}

#include "client/gl/crowd/blend.h"

#include <math.h>

/* Dividing by a parent that has shrunk further would only enlarge its rounding. */
#define LEAST_VOLUME 1e-5F

void blend_find_pivots(const character_socket_t *sockets, uint32_t count, float (*pivots)[3])
{
    while (count--)
        for (int axis = 0; axis < 3; axis++)
            pivots[sockets[count].bone][axis] = sockets[count].bind[axis][3];
}

affine_t blend_local(affine_t parent, affine_t bone)
{
    if (fabsf(affine_determinant(&parent)) < LEAST_VOLUME)
        return AFFINE_IDENTITY;
    return affine_multiply(affine_inverse(parent), bone);
}

/* Of a matrix that is close to a multiple of a rotation. Not normalised, and w is not negative. */
static void find_quaternion(const affine_t *turn, float q[4])
{
    const float(*m)[4] = turn->m;
    float squares = 0;
    for (int i = 0; i < 9; i++)
        squares += m[i / 3][i % 3] * m[i / 3][i % 3];
    float scale = sqrtf(squares / 3);
    float x = m[2][1] - m[1][2], y = m[0][2] - m[2][0], z = m[1][0] - m[0][1];
    float xy = m[0][1] + m[1][0], xz = m[0][2] + m[2][0], yz = m[1][2] + m[2][1];
    /* Each row is a multiple of the quaternion, and the longest is the most exact. */
    const float rows[4][4] = {{scale + m[0][0] - m[1][1] - m[2][2], xy, xz, x},
                              {xy, scale - m[0][0] + m[1][1] - m[2][2], yz, y},
                              {xz, yz, scale - m[0][0] - m[1][1] + m[2][2], z},
                              {x, y, z, scale + m[0][0] + m[1][1] + m[2][2]}};
    int best = 3;
    for (int i = 0; i < 3; i++)
        best = rows[i][i] > rows[best][best] ? i : best;
    for (int i = 0; i < 4; i++)
        q[i] = rows[best][3] < 0 ? -rows[best][i] : rows[best][i];
}

static affine_t turn_about(const float axis[3], float half_angle)
{
    float sine = sinf(half_angle);
    return affine_from_quaternion(
        (float[]){axis[0] * sine, axis[1] * sine, axis[2] * sine, cosf(half_angle)});
}

affine_t blend_turning(affine_t from, affine_t to, const float pivot[3], float share)
{
    affine_t straight = affine_mix(from, to, share);
    if (affine_determinant(&from) * affine_determinant(&to) < LEAST_VOLUME * LEAST_VOLUME)
        return straight;
    float q[4];
    affine_t change = affine_multiply(to, affine_inverse(from));
    find_quaternion(&change, q);
    float length = sqrtf(q[0] * q[0] + q[1] * q[1] + q[2] * q[2]);
    if (!(length > 0))
        return straight;

    const float axis[3] = {q[0] / length, q[1] / length, q[2] / length};
    float half_angle = atan2f(length, q[3]);
    affine_t unturned = affine_multiply(turn_about(axis, -half_angle), to);
    affine_t result =
        affine_multiply(turn_about(axis, half_angle * share), affine_mix(from, unturned, share));
    for (int row = 0; row < 3; row++) {
        result.m[row][3] = straight.m[row][3];
        for (int i = 0; i < 3; i++)
            result.m[row][3] += (straight.m[row][i] - result.m[row][i]) * pivot[i];
    }
    return result;
}

/* Affine transforms as three rows, which is how the pose texture and the instances hold them. */
#ifndef STREAMD_CROWD_AFFINE_H
#define STREAMD_CROWD_AFFINE_H

#include <string.h>

typedef struct affine {
    float m[3][4];
} affine_t;

#define AFFINE_IDENTITY ((affine_t){{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}})

/* Of a unit quaternion: x, y, z, w. */
static inline affine_t affine_from_quaternion(const float q[4])
{
    float x = q[0], y = q[1], z = q[2], w = q[3];
    return (affine_t){{{1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w), 0},
                       {2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w), 0},
                       {2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y), 0}}};
}

static inline affine_t affine_from_rows(const void *rows)
{
    affine_t a;
    memcpy(&a, rows, sizeof a);
    return a;
}

static inline affine_t affine_mix(affine_t a, affine_t b, float share)
{
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++)
            a.m[row][column] += (b.m[row][column] - a.m[row][column]) * share;
    return a;
}

/* `b` first, then `a`. */
static inline affine_t affine_multiply(affine_t a, affine_t b)
{
    affine_t product;
    for (int row = 0; row < 3; row++) {
        for (int column = 0; column < 4; column++)
            product.m[row][column] = a.m[row][0] * b.m[0][column] + a.m[row][1] * b.m[1][column] +
                                     a.m[row][2] * b.m[2][column];
        product.m[row][3] += a.m[row][3];
    }
    return product;
}

static inline float affine_cofactor(const affine_t *a, int row, int column)
{
    const float *next = a->m[(row + 1) % 3];
    const float *last = a->m[(row + 2) % 3];
    return next[(column + 1) % 3] * last[(column + 2) % 3] -
           next[(column + 2) % 3] * last[(column + 1) % 3];
}

static inline float affine_determinant(const affine_t *a)
{
    return a->m[0][0] * affine_cofactor(a, 0, 0) + a->m[0][1] * affine_cofactor(a, 0, 1) +
           a->m[0][2] * affine_cofactor(a, 0, 2);
}

/* All zero if there is none. */
static inline affine_t affine_inverse(affine_t a)
{
    affine_t inverse = {0};
    float determinant = affine_determinant(&a);
    for (int row = 0; row < 3 && determinant != 0; row++)
        for (int column = 0; column < 3; column++) {
            inverse.m[row][column] = affine_cofactor(&a, column, row) / determinant;
            inverse.m[row][3] -= inverse.m[row][column] * a.m[column][3];
        }
    return inverse;
}

#endif

/* The skyline ahead of an eye, for culling ground that nearer ground hides. It may keep something
 * hidden, but never drops something seen, provided that ground is offered from near to far along
 * every line of sight.
 *
 * Points are projected onto an upright screen that faces the camera's heading, whatever its pitch
 * and roll. Straight lines stay straight there, and upright ones fall in one column. */
#ifndef STREAMD_TERRAIN_HORIZON_H
#define STREAMD_TERRAIN_HORIZON_H

#include <streamd/streamd.h>

#include <math.h>

#define HORIZON_COLUMNS 1024

typedef struct horizon {
    float eye[3];
    float forward[2];              /* x and z, of unit length */
    float sideways[2];             /* in columns */
    float slopes[HORIZON_COLUMNS]; /* every line of sight that is less steep has met the ground */
} horizon_t;

/* A point on the upright screen. One that is not ahead of the eye has an infinite slope. */
typedef struct sight {
    float column;
    float slope;
} sight_t;

/* False for a camera that has no heading, since it looks straight up or down. */
bool horizon_clear(horizon_t *horizon, const float eye[3], const float view_projection[16]);

/* Of a point relative to the eye. */
static inline sight_t horizon_sight(const horizon_t *horizon, float x, float y, float z)
{
    float depth = x * horizon->forward[0] + z * horizon->forward[1];
    float side = x * horizon->sideways[0] + z * horizon->sideways[1];
    /* Far beside the screen a column has too few digits. */
    if (!(fabsf(side) < 16 * HORIZON_COLUMNS * depth))
        return (sight_t){0, INFINITY};
    return (sight_t){side / depth + HORIZON_COLUMNS / 2.0F, y / depth};
}

/* Adds a line on the ground, through `count` points that are `stride` apart. */
void horizon_raise(horizon_t *horizon, const sight_t *points, size_t count, size_t stride);

/* Of a cell of the ground with the corners -x-z, +x-z, -x+z, +x+z, cut from first to last. */
bool horizon_hides_cell(const horizon_t *horizon, sight_t a, sight_t b, sight_t c, sight_t d);
bool horizon_hides_box(const horizon_t *horizon, const streamd_box *box);

#endif

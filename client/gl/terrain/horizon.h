/* The skyline all round an eye, for culling ground that nearer ground hides. It may keep something
 * hidden, but never drops something seen, provided that ground is offered from near to far along
 * every line of sight. */
#ifndef STREAMD_TERRAIN_HORIZON_H
#define STREAMD_TERRAIN_HORIZON_H

#include <streamd/streamd.h>

#define HORIZON_SECTORS 2048

typedef struct horizon {
    float eye[3];
    float slopes[HORIZON_SECTORS]; /* every line of sight that is less steep has met the ground */
} horizon_t;

void horizon_clear(horizon_t *horizon, const float eye[3]);

/* Adds ground that is nowhere lower than the bottom of the box. */
void horizon_raise(horizon_t *horizon, const streamd_box *box);

bool horizon_hides(const horizon_t *horizon, const streamd_box *box);

#endif

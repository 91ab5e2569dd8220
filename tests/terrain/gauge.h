/* How far the drawn ground lies from the map on the screen, at rest and in motion. Hidden samples
 * count like any other. */
#ifndef STREAMD_TESTS_TERRAIN_GAUGE_H
#define STREAMD_TESTS_TERRAIN_GAUGE_H

#include "tests/terrain/rig.h"

#define GAUGE_WIDTH 1280
#define GAUGE_HEIGHT 720

/* One of `count` level views from 50 m above a map with the Pyrenees' cells. They are a Hammersley
 * set, even in place and heading, so nobody chooses them. */
camera_t gauge_camera(map_t map, unsigned index, unsigned count);

/* The largest error of any sample in view, in pixels. Adds up the squares and the samples in
 * `sums`. */
double gauge_still(const streamd_terrain *terrain, map_t map, const streamd_terrain_view *view,
                   double sums[2]);

typedef struct motion {
    float cells_per_second; /* along the first heading */
    float degrees_per_second;
    int frames; /* at 60 a second */
} motion_t;

typedef struct wobble {
    double error; /* the largest, in pixels */
    double jump;  /* the most that one update moves the ground, in pixels */
    double samples;
    double samples_over; /* with an error above 2 pixels */
} wobble_t;

/* Flies 50 m above the map, gathering speed for a quarter of a second, with every tile arriving at
 * once. Looks at every sample near the eye and at fewer further off, and adds to `wobble`. */
void gauge_motion(const rig_t *rig, map_t map, camera_t camera, motion_t motion, wobble_t *wobble);

#endif

/* Samples a motion into a clip file, and measures how far that strays from the source. */
#ifndef STREAMD_BAKE_ANIMATION_CLIPS_H
#define STREAMD_BAKE_ANIMATION_CLIPS_H

#include "tools/bake/animation/events.h"
#include "tools/bake/animation/measure.h"

typedef struct clip_baker {
    baked_t *baked;
    const events_t *events;
    size_t root_bone;
    /* A clip that strays further between frames gets more of them. */
    float max_error;
    float max_matrix_error;
    float gentle_error;  /* up to this, matrices are blended and not rotations */
    bool automatic_rate; /* then with lower limits on the rate, and never for STEP keys */
    probes_t probes;
} clip_baker_t;

typedef struct baked_clip {
    bytes_t file;
    float error;          /* the worst vertex on any frame, from rounding to half floats */
    float error_between;  /* the worst between two frames, as blended by default */
    float matrix_error;   /* the same with only matrices */
    uint32_t sharp_spans; /* where that is above gentle_error */
} baked_clip_t;

/* Also adds the row of the clip table, which names `file_name`. Free the file even on failure. */
bool clip_bake(clip_baker_t *baker, const motion_t *motion, const char *file_name,
               baked_clip_t *clip, failure_t *failure);

#endif

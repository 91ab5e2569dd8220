/* Keyframes as the source file has them, and their value at any time. */
#ifndef STREAMD_BAKE_ANIMATION_CURVES_H
#define STREAMD_BAKE_ANIMATION_CURVES_H

#include <cglm/cglm.h>
#include <stddef.h>

typedef enum property {
    TRANSLATION,
    ROTATION, /* a quaternion: x, y, z, w */
    SCALE,
    PROPERTIES
} property_t;

typedef enum interpolation {
    LINEAR,
    STEP,
    CUBIC_SPLINE /* three values a key: the tangent in, the value, and the tangent out */
} interpolation_t;

typedef struct curve {
    size_t node;
    property_t property;
    interpolation_t interpolation;
    size_t keys;
    double *times; /* seconds */
    vec4 *values;
} curve_t;

/* A clip before it is baked. It runs from its first key to its last. */
typedef struct take {
    char *name; /* may be empty */
    curve_t *curves;
    size_t curve_count;
    size_t curve_capacity;
    double start;
    double duration;
} take_t;

/* Returns a curve whose keys the caller fills. */
curve_t *take_add_curve(take_t *take, size_t node, property_t property,
                        interpolation_t interpolation, size_t keys);

/* Sets the start and the duration. False if a number is not finite or keys are out of order. */
bool take_finish(take_t *take);

/* Whether a STEP curve really changes. */
bool take_jumps(const take_t *take);

/* The distinct times of its keys, from its start and in order. The caller frees them. */
double *take_key_times(const take_t *take, size_t *count);

void take_free(take_t *take);

void curve_sample(const curve_t *curve, double time, vec4 value);

#endif

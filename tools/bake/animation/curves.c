#include "tools/bake/animation/curves.h"

#include "base/memory.h"

#include <stdlib.h>

/* Key times are stored as floats, so a frame that is meant to be on a key can fall just short. */
#define KEY_SLACK_SECONDS 1e-5
#define SAME_KEY_SECONDS 1e-4
#define VISIBLE_JUMP 2e-3F

static size_t value_count(const curve_t *curve)
{
    return curve->keys * (curve->interpolation == CUBIC_SPLINE ? 3 : 1);
}

curve_t *take_add_curve(take_t *take, size_t node, property_t property,
                        interpolation_t interpolation, size_t keys)
{
    RESERVE(take->curves, take->curve_capacity, take->curve_count + 1);
    curve_t *curve = &take->curves[take->curve_count++];
    *curve = (curve_t){node, property, interpolation, keys, NEW_ARRAY(double, keys), NULL};
    curve->values = NEW_ARRAY(vec4, value_count(curve));
    return curve;
}

bool take_finish(take_t *take)
{
    double first = INFINITY;
    double last = -INFINITY;
    for (const curve_t *curve = take->curves; curve < take->curves + take->curve_count; curve++) {
        for (size_t key = 0; key < curve->keys; key++)
            if (!isfinite(curve->times[key]) || (key && curve->times[key] < curve->times[key - 1]))
                return false;
        for (size_t i = 0; i < value_count(curve); i++)
            if (!glm_vec4_isvalid(curve->values[i]))
                return false;
        if (curve->keys > 1) {
            first = fmin(first, curve->times[0]);
            last = fmax(last, curve->times[curve->keys - 1]);
        }
    }
    take->start = last > 0 ? fmax(first, 0) : 0;
    take->duration = last > 0 ? last - take->start : 0;
    return true;
}

bool take_jumps(const take_t *take)
{
    for (const curve_t *curve = take->curves; curve < take->curves + take->curve_count; curve++)
        for (size_t key = 1; curve->interpolation == STEP && key < curve->keys; key++)
            if (glm_vec4_distance(curve->values[key - 1], curve->values[key]) > VISIBLE_JUMP)
                return true;
    return false;
}

static int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double *take_key_times(const take_t *take, size_t *count)
{
    size_t total = 0;
    for (size_t i = 0; i < take->curve_count; i++)
        total += take->curves[i].keys;
    double *times = NEW_ARRAY(double, total + 1);
    total = 1;
    for (const curve_t *curve = take->curves; curve < take->curves + take->curve_count; curve++)
        for (size_t key = 0; key < curve->keys; key++)
            times[total++] = fmin(fmax(curve->times[key] - take->start, 0), take->duration);
    qsort(times, total, sizeof *times, compare_times);
    *count = 1;
    for (size_t i = 1; i < total; i++)
        if (times[i] - times[*count - 1] > SAME_KEY_SECONDS)
            times[(*count)++] = times[i];
    return times;
}

void take_free(take_t *take)
{
    for (size_t i = 0; i < take->curve_count; i++) {
        free(take->curves[i].times);
        free(take->curves[i].values);
    }
    free(take->curves);
    free(take->name);
}

/* The last key at or before `time`, or else the first. */
static size_t key_before(const curve_t *curve, double time)
{
    size_t low = 0;
    for (size_t high = curve->keys; high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(curve->times[middle] <= time ? &low : &high) = middle;
    }
    return low;
}

static void sample_spline(vec4 *from, float span, float t, vec4 value)
{
    float rest = 1 - t;
    glm_vec4_scale(from[1], rest * rest * (1 + 2 * t), value);
    glm_vec4_muladds(from[2], span * t * rest * rest, value);
    glm_vec4_muladds(from[3], -span * t * t * rest, value);
    glm_vec4_muladds(from[4], t * t * (3 - 2 * t), value);
}

static void sample_arc(vec4 from, vec4 to, float t, vec4 value)
{
    /* glm_quat_slerp goes the long way between nearly opposite quaternions. */
    versor start;
    versor end;
    glm_quat_normalize_to(from, start);
    glm_quat_normalize_to(to, end);
    if (glm_vec4_dot(start, end) < 0)
        glm_vec4_negate(end);
    glm_quat_slerp(start, end, t, value);
}

void curve_sample(const curve_t *curve, double time, vec4 value)
{
    bool steps = curve->interpolation == STEP;
    bool spline = curve->interpolation == CUBIC_SPLINE;
    size_t key = key_before(curve, steps ? time + KEY_SLACK_SECONDS : time);
    if (steps || key + 1 == curve->keys || time <= curve->times[key]) {
        glm_vec4_copy(curve->values[spline ? 3 * key + 1 : key], value);
        return;
    }
    double span = curve->times[key + 1] - curve->times[key];
    float t = (float)((time - curve->times[key]) / span);
    if (spline)
        sample_spline(curve->values + 3 * key, (float)span, t, value);
    else if (curve->property == ROTATION)
        sample_arc(curve->values[key], curve->values[key + 1], t, value);
    else
        glm_vec4_lerp(curve->values[key], curve->values[key + 1], t, value);
}

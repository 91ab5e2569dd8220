#include "tools/bake/terrain/survey.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

/* Floats from here up have no fraction. */
#define WHOLE_FLOATS 8388608.0F

static void survey_row(survey_t *survey, float *row, uint32_t width, float nodata)
{
    for (uint32_t x = 0; x < width; x++) {
        float value = row[x];
        if (!isfinite(value) || value == nodata) {
            row[x] = NAN;
            survey->voids++;
            continue;
        }
        if (value < survey->min) {
            survey->above_min = survey->min;
            survey->min = value;
        } else if (value < survey->above_min && value > survey->min) {
            survey->above_min = value;
        }
        survey->max = value > survey->max ? value : survey->max;
        survey->whole &= fabsf(value) >= WHOLE_FLOATS || (float)(int32_t)value == value;
    }
}

bool survey_take(const spool_t *samples, float nodata, survey_t *survey, failure_t *failure)
{
    *survey = (survey_t){.min = INFINITY, .above_min = INFINITY, .max = -INFINITY, .whole = true};
    float *row = NEW_ARRAY(float, samples->width);
    bool good = true;
    for (uint32_t z = 0; good && z < samples->height; z++) {
        uint64_t voids_before = survey->voids;
        good = spool_read(samples, z, row, failure);
        survey_row(survey, row, samples->width, nodata);
        good = good && (survey->voids == voids_before || spool_write(samples, z, row, failure));
    }
    free(row);
    return good && (survey->min <= survey->max ||
                    FAIL(failure, "every sample is a void; check the file and --nodata"));
}

bool survey_min_is_marker(const survey_t *survey)
{
    float min = survey->min, gap = survey->above_min - min, rest = survey->max - survey->above_min;
    if (min < SURVEY_ABYSS)
        return isfinite(gap);
    if (min == -32768 || min == -32767 || min == -9999)
        return isfinite(gap) && gap > 9000;
    /* Zero is also the sea, unless the ground was lifted to the middle of the unsigned range. */
    return min == 0 && gap > 16384 && rest > 0 && gap > 2 * rest;
}

double survey_step(const survey_t *survey)
{
    double range = (double)survey->max - survey->min;
    return range == 0 || (survey->whole && range <= UINT16_MAX) ? 1 : range / UINT16_MAX;
}

bool survey_narrow(const survey_t *survey, spool_t *samples, uint64_t *hash, failure_t *failure)
{
    /* The narrow rows overwrite only wide ones that have been read. */
    const spool_t wide = *samples;
    samples->sample_bytes = sizeof(uint16_t);

    double per_unit = 1 / survey_step(survey);
    float *row = NEW_ARRAY(float, wide.width);
    uint16_t *steps = NEW_ARRAY(uint16_t, wide.width);
    uint64_t mixed = (uint64_t)wide.width << 32 | wide.height;
    bool good = true;
    for (uint32_t z = 0; good && z < wide.height; z++) {
        good = spool_read(&wide, z, row, failure);
        for (uint32_t x = 0; good && x < wide.width; x++) {
            double step = ((double)row[x] - survey->min) * per_unit + 0.5;
            steps[x] = (uint16_t)(step < 0 ? 0 : step > UINT16_MAX ? UINT16_MAX : step);
            mixed = ((mixed << 23 | mixed >> 41) ^ steps[x]) * 0x9e3779b97f4a7c15U;
        }
        good = good && spool_write(samples, z, steps, failure);
    }
    *hash = mixed;
    free(steps);
    free(row);
    return good;
}

/* Learns the range and the voids of a spool of floats, and narrows it to 16 bits. */
#ifndef STREAMD_BAKE_TERRAIN_SURVEY_H
#define STREAMD_BAKE_TERRAIN_SURVEY_H

#include "tools/bake/terrain/spool.h"

/* No ground is this low. */
#define SURVEY_ABYSS (-1e30F)

/* Voids count in none of the other fields. */
typedef struct survey {
    uint64_t voids;
    float min;
    float max;
    float above_min; /* the second lowest value */
    bool whole;      /* all values are integers */
} survey_t;

/* Also turns infinities and `nodata` into NaN, which is the only void from then on. */
bool survey_take(const spool_t *samples, float nodata, survey_t *survey, failure_t *failure);

/* Whether the lowest value is one that tools write for "no data", and lies far below the rest. */
bool survey_min_is_marker(const survey_t *survey);

/* What one step of a 16-bit sample stands for: exactly 1 wherever that is enough. */
double survey_step(const survey_t *survey);

/* Rewrites a spool without voids as steps above the minimum, and hashes them. */
bool survey_narrow(const survey_t *survey, spool_t *samples, uint64_t *hash, failure_t *failure);

#endif

/* Pull and push: halve the grid until it has no voids, then go back down, filling each grid's voids
 * from the one above and easing them toward their neighbours. */
#include "tools/bake/terrain/voids.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

static uint32_t at_most(uint32_t value, uint32_t limit)
{
    return value < limit ? value : limit;
}

/* NaN if none is real. */
static float mean_of_real(const float values[4])
{
    double sum = 0;
    int count = 0;
    for (int i = 0; i < 4; i++)
        if (!isnan(values[i])) {
            sum += values[i];
            count++;
        }
    return count ? (float)(sum / count) : NAN;
}

static bool halve(const spool_t *fine, const spool_t *coarse, bool *has_voids, failure_t *failure)
{
    float *upper = NEW_ARRAY(float, 2 * (size_t)fine->width), *lower = upper + fine->width;
    bool good = true;
    for (uint32_t z = 0; good && z < coarse->height; z++) {
        good = spool_read(fine, 2 * z, upper, failure) &&
               spool_read(fine, at_most(2 * z + 1, fine->height - 1), lower, failure);
        for (uint32_t x = 0; x < coarse->width; x++) {
            uint32_t left = 2 * x, right = at_most(left + 1, fine->width - 1);
            upper[x] =
                mean_of_real((float[]){upper[left], upper[right], lower[left], lower[right]});
            *has_voids |= isnan(upper[x]);
        }
        good = good && spool_write(coarse, z, upper, failure);
    }
    free(upper);
    return good;
}

/* The coarse sample that is second nearest to a fine one. */
static uint32_t second_nearest(uint32_t fine, uint32_t coarse_count)
{
    return at_most(fine % 2 || fine == 0 ? fine / 2 + fine % 2 : fine / 2 - 1, coarse_count - 1);
}

/* Reads a fine row with its voids interpolated from the coarse grid. */
static bool read_estimate(const spool_t *fine, const spool_t *coarse, uint32_t z, float *row,
                          float *scratch, failure_t *failure)
{
    float *near = scratch, *far = scratch + coarse->width;
    if (!spool_read(fine, z, row, failure) || !spool_read(coarse, z / 2, near, failure) ||
        !spool_read(coarse, second_nearest(z, coarse->height), far, failure))
        return false;
    for (uint32_t x = 0; x < fine->width; x++)
        if (isnan(row[x])) {
            uint32_t a = x / 2, b = second_nearest(x, coarse->width);
            row[x] = (float)((9.0 * near[a] + 3.0 * near[b] + 3.0 * far[a] + far[b]) / 16);
        }
    return true;
}

static bool fill_from(const spool_t *fine, const spool_t *coarse, failure_t *failure)
{
    size_t width = fine->width;
    float *row = NEW_ARRAY(float, 5 * width + 1), *scratch = row + 4 * width;
    float *estimates[3] = {row + width, row + 2 * width, row + 3 * width};
    bool good = read_estimate(fine, coarse, 0, estimates[0], scratch, failure);
    for (uint32_t z = 0; good && z < fine->height; z++) {
        uint32_t next = at_most(z + 1, fine->height - 1);
        const float *above = estimates[(z ? z - 1 : 0) % 3], *here = estimates[z % 3];
        float *below = estimates[next % 3];
        good = read_estimate(fine, coarse, next, below, scratch, failure) &&
               spool_read(fine, z, row, failure);
        for (uint32_t x = 0; x < width; x++)
            if (isnan(row[x]))
                row[x] = mean_of_real((float[]){above[x], below[x], here[x ? x - 1 : 0],
                                                here[at_most(x + 1, fine->width - 1)]});
        good = good && spool_write(fine, z, row, failure);
    }
    free(row);
    return good;
}

bool voids_fill(const spool_t *samples, failure_t *failure)
{
    spool_t coarse = spool_in(samples->folder);
    bool has_voids = false;
    bool done = spool_open(&coarse, (samples->width + 1) / 2, (samples->height + 1) / 2, failure) &&
                halve(samples, &coarse, &has_voids, failure) &&
                (!has_voids || voids_fill(&coarse, failure)) &&
                fill_from(samples, &coarse, failure);
    spool_close(&coarse);
    return done;
}

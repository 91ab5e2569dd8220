/* Octaves of gradient noise, some folded into ridges. A row is made from one line through each
 * octave's lattice, which is what makes a quarter of a billion samples a matter of seconds. */
#include "examples/support/landscape.h"

#include "base/memory.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BASE_METRES 2700

typedef struct octave {
    float cells; /* no two are multiples, so that the lattices never line up */
    float metres;
    bool ridged;
} octave_t;

static const octave_t octaves[] = {
    {523, 1900, false}, {211, 1750, true},  {97, 1250, true},  {43, 830, true},
    {19.3F, 450, true}, {9.1F, 245, false}, {4.3F, 92, false}, {2.1F, 30, false},
};

/* The noise at a lattice column, along one row. */
typedef struct knot {
    float value;
    float slope;
} knot_t;

static float ease(float t)
{
    return t * t * (3 - 2 * t);
}

static void gradient_at(uint32_t octave, uint32_t x, uint32_t z, float gradient[2])
{
    uint64_t hash = ((uint64_t)x << 36 | (uint64_t)z << 8 | octave) * 0x9e3779b97f4a7c15U;
    hash = (hash ^ hash >> 31) * 0xbf58476d1ce4e5b9U;
    hash = (hash ^ hash >> 29) * 0x94d049bb133111ebU;
    gradient[0] = (float)(uint16_t)(hash >> 48) / 32768 - 1;
    gradient[1] = (float)(uint16_t)(hash >> 32) / 32768 - 1;
}

static knot_t knot_at(uint32_t octave, uint32_t x, float z)
{
    uint32_t row = (uint32_t)z;
    float down = z - (float)row, share = ease(down), upper[2], lower[2];
    gradient_at(octave, x, row, upper);
    gradient_at(octave, x, row + 1, lower);
    return (knot_t){upper[1] * down * (1 - share) + lower[1] * (down - 1) * share,
                    upper[0] * (1 - share) + lower[0] * share};
}

static void add_octave(uint32_t index, uint32_t z, uint32_t width, float *heights)
{
    const octave_t octave = octaves[index];
    float rate = 1 / octave.cells, shift = 0.37F * (float)(index + 1),
          down = (float)z * rate + shift;
    uint32_t column = (uint32_t)shift;
    knot_t left = knot_at(index, column, down), right = knot_at(index, column + 1, down);
    for (uint32_t x = 0; x < width; x++) {
        float across = (float)x * rate + shift - (float)column;
        if (across >= 1) {
            across--;
            left = right;
            right = knot_at(index, ++column + 1, down);
        }
        float from = left.value + left.slope * across,
              to = right.value + right.slope * (across - 1);
        float noise = from + (to - from) * ease(across);
        heights[x] += octave.metres * (octave.ridged ? -fabsf(noise) : noise);
    }
}

void landscape_row(uint32_t z, uint32_t width, float *heights)
{
    for (uint32_t x = 0; x < width; x++)
        heights[x] = BASE_METRES;
    for (uint32_t index = 0; index < COUNT_OF(octaves); index++)
        add_octave(index, z, width, heights);
}

bool landscape_write_raw(const char *path, uint32_t width, uint32_t height, float per_metre,
                         failure_t *failure)
{
    FILE *file = fopen(path, "wbe");
    float *heights = NEW_ARRAY(float, width);
    uint16_t *samples = NEW_ARRAY(uint16_t, width);
    bool good = file;
    for (uint32_t z = 0; good && z < height; z++) {
        landscape_row(z, width, heights);
        for (uint32_t x = 0; x < width; x++)
            samples[x] = (uint16_t)(heights[x] > 0 ? heights[x] * per_metre : 0);
        good = fwrite(samples, sizeof *samples, width, file) == width;
    }
    free(samples);
    free(heights);
    return (file && fclose(file) == 0 && good) ||
           FAIL(failure, "cannot write %s: %s", path, strerror(errno));
}

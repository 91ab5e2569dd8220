#include "codec/filter.h"

#include <string.h>

enum {
    MANTISSA_OCTAVES = 5
};

static int32_t multiply_taps(int32_t a, int32_t b)
{
    return (int32_t)((int64_t)a * b >> TAP_SHIFT);
}

void filter_set_reflections(filter_t *filter, const int reflections[ORDER])
{
#pragma GCC unroll 8
    for (int n = 0; n < ORDER; n++) {
        int32_t reflection = reflection_value(reflections[n], reflection_bits[n]);
#pragma GCC unroll 8
        for (int i = 0; i < n; i++)
            filter->taps[n][i] =
                filter->taps[n - 1][i] - multiply_taps(reflection, filter->taps[n - 1][n - 1 - i]);
        filter->taps[n][n] = reflection;
    }

    /* Row j predicts j + 1 samples ahead. No reflection exceeds 1, so no weight reaches 2^13. */
    const int32_t *taps = filter->taps[ORDER - 1];
    int32_t ahead[4][ORDER + 1] = {{0}};
    memcpy(ahead[0], taps, sizeof filter->taps[0]);
    int32_t sizes = 1 << TAP_SHIFT;
#pragma GCC unroll 4
    for (int j = 0; j < 4; j++)
#pragma GCC unroll 8
        for (int i = 0; i < ORDER; i++) {
            if (j > 0)
                ahead[j][i] = ahead[j - 1][i + 1] + multiply_taps(ahead[j - 1][0], taps[i]);
            sizes |= ahead[j][i] ^ ahead[j][i] >> 31;
        }

    int drop = 32 - __builtin_clz((uint32_t)sizes) - 15;
    filter->shift = TAP_SHIFT - drop;
    int32_t half = 1 << (drop - 1);
#pragma GCC unroll 4
    for (int pair = 0; pair < 4; pair++) {
        int i = ORDER - 1 - 2 * pair;
        i32x4 low = {ahead[0][i], ahead[0][i - 1], ahead[1][i], ahead[1][i - 1]};
        i32x4 high = {ahead[2][i], ahead[2][i - 1], ahead[3][i], ahead[3][i - 1]};
        filter->past[pair] = lanes_saturate((low + half) >> drop, (high + half) >> drop);
    }
    int16_t one = (int16_t)(1 << filter->shift);
    i16x8 latest = filter->past[3];
    filter->impulse[0] =
        (i16x8){one, 0, latest[1], one, latest[3], latest[1], latest[5], latest[3]};
    filter->impulse[1] = (i16x8){0, 0, 0, 0, one, 0, latest[1], one};
}

void filter_set_level(filter_t *filter, int level)
{
    int octave = level / LEVELS_PER_OCTAVE;
    filter->exponent = octave > MANTISSA_OCTAVES ? octave - MANTISSA_OCTAVES : 0;
    filter->mantissa = level_step(level) >> filter->exponent;
}

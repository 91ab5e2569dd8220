#include "codec/analysis.h"

#include "schema/compact.h"

#include <string.h>

enum {
    HEADER_BITS = 80, /* a stream's header, and what its first group and its modes add */
    RICE_LEVELS = 13, /* what a code takes beyond half the logarithm of signal over noise */
    ESTIMATES = 4,
    FADE_SHARE = 10,
    /* Samples are cut to this size, so that the products of half a packet fit in 32-bit sums. */
    PEAK_BITS = 12,
    SUM_FRAMES = COMPACT_PACKET_FRAMES / 2,
};

spectrum_t analyse_spectrum(const int16_t *samples, uint32_t frames)
{
    int16_t sizes = 0, any = 0;
    for (uint32_t i = 0; i < frames; i++) {
        sizes |= (int16_t)(samples[i] ^ samples[i] >> 15);
        any |= samples[i];
    }
    spectrum_t spectrum = {.silent = !any};
    if (spectrum.silent)
        return spectrum;
    int up = __builtin_clz((uint32_t)sizes | 1) - 17;
    int16_t scaled[COMPACT_PACKET_FRAMES + ORDER + GROUP_FRAMES];
    for (uint32_t i = 0; i < frames; i++)
        scaled[i] = (int16_t)((int16_t)(samples[i] * (1 << up)) >> (15 - PEAK_BITS));
    memset(scaled + frames, 0, (ORDER + GROUP_FRAMES) * sizeof *scaled);

    /* Both ends fade, or the jumps there would hide the quiet parts of the spectrum. */
    uint32_t fade = frames / FADE_SHARE, slope = (1 << 15) / (fade + 1);
    for (uint32_t i = 0; i < fade; i++) {
        uint32_t t = (i + 1) * slope;
        int32_t gain = (int32_t)((t * t >> 15) * ((3 << 15) - 2 * t) >> 15);
        scaled[i] = (int16_t)(scaled[i] * gain >> 15);
        scaled[frames - 1 - i] = (int16_t)(scaled[frames - 1 - i] * gain >> 15);
    }
    /* A fade keeps 3/8 of its samples' energy. */
    double unit = (double)(1 << (15 - PEAK_BITS)) / (1 << up);
    double weight = unit * unit / (frames - fade * 1.25);

    for (uint32_t from = 0; from < frames; from += SUM_FRAMES) {
        u32x4 sums[ORDER + 1] = {{0}};
        for (uint32_t i = from; i < frames && i < from + SUM_FRAMES; i += GROUP_FRAMES)
#pragma GCC unroll 9
            for (int lag = 0; lag <= ORDER; lag++)
                sums[lag] +=
                    lanes_multiply_pairs(lanes_load(scaled + i), lanes_load(scaled + i + lag));
        for (int lag = 0; lag <= ORDER; lag++) {
            i32x4 sum = (i32x4)sums[lag];
            spectrum.lags[lag] += (double)((int64_t)sum[0] + sum[1] + sum[2] + sum[3]) * weight;
        }
    }
    return spectrum;
}

/* The Levinson-Durbin recursion. The decoder predicts from samples that carry the quantiser's white
 * noise, so that is added first. Returns the residual's power over the noise's. */
static double solve(const spectrum_t *spectrum, int level, double reflections[ORDER])
{
    double step = level_step(level), noise = step * step / 12;
    double power = spectrum->lags[0] + noise, taps[ORDER], before[ORDER];
#pragma GCC unroll 8
    for (int n = 0; n < ORDER; n++) {
        double unexplained = spectrum->lags[n + 1];
#pragma GCC unroll 8
        for (int i = 0; i < n; i++) {
            unexplained -= taps[i] * spectrum->lags[n - i];
            before[i] = taps[i];
        }
        double reflection = unexplained / power;
#pragma GCC unroll 8
        for (int i = 0; i < n; i++)
            taps[i] -= reflection * before[n - 1 - i];
        reflections[n] = taps[n] = reflection;
        power -= reflection * unexplained;
    }
    return power / noise;
}

/* Half the binary logarithm of a power, in levels, from the bits of its representation. */
static int power_levels(double power)
{
    uint64_t bits;
    memcpy(&bits, &power, sizeof bits);
    return power > 1 ? (int)(bits >> 48) - 1023 * LEVELS_PER_OCTAVE / 2 : 0;
}

int analyse_level(const spectrum_t *spectra, int count, uint32_t frames, uint32_t bits)
{
    /* A step twice as large saves a bit a sample, so rates are counted in levels too. */
    int target = ((int)bits - count * HEADER_BITS) * LEVELS_PER_OCTAVE / (int)frames;
    int level = power_levels(spectra[0].lags[0]) - 4 * LEVELS_PER_OCTAVE;
    for (int round = 0; round < ESTIMATES; round++) {
        level = level < 1 ? 1 : level > MAX_LEVEL ? MAX_LEVEL : level;
        int rate = 0, coded = 0;
        for (int i = 0; i < count; i++) {
            double reflections[ORDER];
            int levels = power_levels(solve(&spectra[i], level, reflections));
            rate += levels ? levels + RICE_LEVELS : 0;
            coded += levels > 0;
        }
        int change = (rate - target) * 5 / (coded > 1 ? 8 : 4);
        level += change;
        if (change >= -2 && change <= 2)
            break;
    }
    return level < 1 ? 1 : level > MAX_LEVEL ? MAX_LEVEL : level;
}

/* The code whose reflection_value is nearest. */
static int reflection_code(double reflection, int bits)
{
    double twice = (reflection < 0 ? -reflection : reflection) * (2 << TAP_SHIFT);
    int code = 0;
    for (int bit = 1 << (bits - 2); bit > 0; bit >>= 1)
        code += reflection_value(code + bit - 1, bits) + reflection_value(code + bit, bits) < twice
                    ? bit
                    : 0;
    return reflection < 0 ? -code : code;
}

void analyse_reflections(const spectrum_t *spectrum, int level, int reflections[ORDER])
{
    double exact[ORDER];
    solve(spectrum, level, exact);
    for (int n = 0; n < ORDER; n++)
        reflections[n] = reflection_code(exact[n], reflection_bits[n]);
}

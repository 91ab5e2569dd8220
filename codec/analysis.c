#include "codec/analysis.h"

#include "codec/codec.h"

#include <string.h>

#ifndef TAPER
#define TAPER 4
#endif
#ifndef OVERHEAD
#define OVERHEAD 13
#endif
enum { HEADER_BITS = 80, ESTIMATES = 4 };

typedef double f64x2 __attribute__((vector_size(16)));

spectrum_t analyse_spectrum(const int16_t *samples, uint32_t frames)
{
    double padded[COMPACT_PACKET_FRAMES + ORDER + 2];
    for (uint32_t i = 0; i < frames; i++)
        padded[i] = samples[i];
    memset(padded + frames, 0, (ORDER + 2) * sizeof *padded);

    /* Both ends fade, or the jumps there would hide the quiet parts of the spectrum. */
    uint32_t fade = frames / TAPER;
    double weight = frames - 2 * fade, slope = 1.0 / (fade + 1);
    for (uint32_t i = 0; i < fade; i++) {
        double t = (i + 1) * slope, gain = t * t * (3 - 2 * t);
        padded[i] *= gain;
        padded[frames - 1 - i] *= gain;
        weight += 2 * gain * gain;
    }

    f64x2 sums[ORDER + 1] = {{0}};
    for (uint32_t i = 0; i < frames; i += 2) {
        f64x2 now, later;
        memcpy(&now, padded + i, sizeof now);
#pragma GCC unroll 9
        for (int lag = 0; lag <= ORDER; lag++) {
            memcpy(&later, padded + i + lag, sizeof later);
            sums[lag] += now * later;
        }
    }
    spectrum_t spectrum;
    for (int lag = 0; lag <= ORDER; lag++)
        spectrum.lags[lag] = (sums[lag][0] + sums[lag][1]) / weight;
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
            rate += levels ? levels + OVERHEAD : 0;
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

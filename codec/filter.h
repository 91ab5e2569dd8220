/* What the encoder and the decoder share: a stream's header, and the filter that it describes.
 *
 * A stream is one channel of one packet. Each sample is a linear prediction from the ORDER before
 * it, plus a residual: a whole number of quantiser steps. The filter gives four samples at a time
 * straight from the eight before them and their four residuals, so that they need not wait for each
 * other. Its rounding is part of the format, and its sums wrap, so every header is valid. */
#ifndef STREAMD_CODEC_FILTER_H
#define STREAMD_CODEC_FILTER_H

#include "codec/lanes.h"

enum {
    ORDER = 8,
    GROUP_FRAMES = 8,  /* are coded together. A stream's first group starts the filter */
    SLICE_FRAMES = 32, /* share a mode: 0 if every residual is zero, or 1 + the Rice parameter */
    FIRST_MODE = 2,
    MAX_MODE = 15,
    START_GOLOMB_ORDER = 2, /* of the exponential Golomb codes in the first group */
    LEVEL_BITS = 9,
    MAX_LEVEL = (1 << LEVEL_BITS) - 1,
    LEVELS_PER_OCTAVE = 32,
    TAP_SHIFT = 16,
    SILENT_STREAM_BYTES = 2,
    /* A stereo packet opens with 16 bits: a flag, and how many bytes more than a silent stream its
     * first stream has. */
    STEREO_PREFIX_BYTES = 2,
    STEREO_MID_SIDE = 0x8000,
};

static const uint8_t reflection_bits[ORDER] = {8, 7, 5, 5, 4, 4, 4, 4};

typedef struct header {
    int level; /* the logarithm of the step, or 0 for a silent stream */
    int reflections[ORDER];
} header_t;

typedef struct filter {
    i16x8 past[4];    /* for each pair of past samples, its weights in each of the four outputs */
    i16x8 impulse[2]; /* the same for the two pairs of residuals */
    int shift;        /* the weights' fraction bits */
    int mantissa, exponent;     /* the step is mantissa << exponent */
    int32_t taps[ORDER][ORDER]; /* row n predicts from n + 1 samples, the latest first */
} filter_t;

static inline int32_t level_step(int level)
{
    return ((LEVELS_PER_OCTAVE + level % LEVELS_PER_OCTAVE) << level / LEVELS_PER_OCTAVE) /
           LEVELS_PER_OCTAVE;
}

/* A reflection coefficient with TAP_SHIFT fraction bits. Codes lie closest together near 1 and -1,
 * where an error costs the most. */
static inline int32_t reflection_value(int code, int bits)
{
    int32_t from_end = (1 << (bits - 1)) - (code < 0 ? -code : code);
    int32_t size = (1 << TAP_SHIFT) - (from_end * from_end << (TAP_SHIFT + 2 - 2 * bits));
    return code < 0 ? -size : size;
}

void filter_set_reflections(filter_t *filter, const int reflections[ORDER]);
void filter_set_level(filter_t *filter, int level);

/* Predicts sample `n` of a stream's first group from those before it. */
static inline int32_t filter_predict_start(const filter_t *filter, const int16_t *samples, int n)
{
    int64_t sum = 1 << (TAP_SHIFT - 1);
    for (int i = 0; i < n; i++)
        sum += (int64_t)filter->taps[n - 1][i] * samples[n - 1 - i];
    return (int32_t)(sum >> TAP_SHIFT);
}

/* What the first four lanes, weighted by two rows, add to four outputs. */
static inline u32x4 filter_weigh(const i16x8 rows[2], i16x8 four)
{
    return lanes_multiply_pairs(rows[0], LANES_REPEAT_PAIR(four, 0)) +
           lanes_multiply_pairs(rows[1], LANES_REPEAT_PAIR(four, 1));
}

static inline u32x4 filter_past(const filter_t *filter, i16x8 older_four, i16x8 newer_four)
{
    return filter_weigh(filter->past, older_four) + filter_weigh(filter->past + 2, newer_four);
}

/* 0, -1, 1, -2, 2... are coded as 0, 1, 2, 3, 4... */
static inline uint32_t zigzag(int32_t value)
{
    return (uint32_t)value << 1 ^ (uint32_t)(value >> 31);
}

static inline int32_t unzigzag(uint32_t code)
{
    return (int32_t)(code >> 1) ^ -(int32_t)(code & 1);
}

#endif

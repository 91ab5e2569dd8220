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
    /* A stereo packet opens with 16 bits: the first stream's size in bytes, and this flag. */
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
int32_t filter_predict_start(const filter_t *filter, const int16_t *samples, int n);

/* What eight past samples add to the next four. They are pairs `older` and `older` + 1 of `a`, and
 * then pairs `newer` and `newer` + 1 of `b`. */
static inline u32x4 filter_past(const filter_t *filter, i16x8 a, int older, i16x8 b, int newer)
{
    return lanes_multiply_pairs(filter->past[0], lanes_repeat_pair(a, older)) +
           lanes_multiply_pairs(filter->past[1], lanes_repeat_pair(a, older + 1)) +
           (lanes_multiply_pairs(filter->past[2], lanes_repeat_pair(b, newer)) +
            lanes_multiply_pairs(filter->past[3], lanes_repeat_pair(b, newer + 1)));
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

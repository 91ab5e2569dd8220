/* The encoder's look at a stream before it codes it: the best predictor, and the step that is
 * likely to fill the room. Nothing here is part of the format. It uses only the four basic
 * floating-point operations in a fixed order, so every machine makes the same choices. */
#ifndef STREAMD_CODEC_ANALYSIS_H
#define STREAMD_CODEC_ANALYSIS_H

#include "codec/filter.h"

#include <stdbool.h>

typedef struct spectrum {
    double lags[ORDER + 1]; /* the autocorrelation, for one sample */
    bool silent;
} spectrum_t;

spectrum_t analyse_spectrum(const int16_t *samples, uint32_t frames);

/* The level at which `count` streams with one step take about `bits` in all. */
int analyse_level(const spectrum_t *spectra, int count, uint32_t frames, uint32_t bits);

/* The predictor that does best on samples that were quantised at `level`. */
void analyse_reflections(const spectrum_t *spectrum, int level, int reflections[ORDER]);

#endif

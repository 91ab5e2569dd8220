/* One band of a TIFF, in strips or tiles, as rows of floats. */
#ifndef STREAMD_BAKE_TERRAIN_TIFF_BAND_H
#define STREAMD_BAKE_TERRAIN_TIFF_BAND_H

#include "base/message.h"

#include <tiffio.h>

typedef struct tiff_band {
    TIFF *tiff; /* each band has its own, so that each is decompressed in one pass */
    uint32_t width, height;
    uint16_t bits, band_count;
    float unwritten; /* what a tile or strip that is not in the file holds */
    bool is_sparse;  /* one such has been met */

    int type;
    uint16_t plane;
    size_t offset, stride;            /* in bytes: within a pixel, and from one to the next */
    uint32_t tile_width, tile_height; /* a strip's scanlines serve as tiles of one row */
    char *tile;
    float *rows; /* one row of tiles */
    char complaint[256];
} tiff_band_t;

/* Opens the file at its first image. Close it even if this fails. */
bool tiff_band_open(tiff_band_t *band, const char *path, failure_t *failure);
void tiff_band_close(tiff_band_t *band);

/* Chooses a band of the current image, counted from zero. */
bool tiff_band_choose(tiff_band_t *band, uint16_t index, failure_t *failure);

/* Rows are read in order. The caller may change one. NULL on failure. */
float *tiff_band_row(tiff_band_t *band, uint32_t z, failure_t *failure);

#endif

/* One file of a set, between being read and being joined to the others. */
#ifndef STREAMD_BAKE_TERRAIN_PIECE_H
#define STREAMD_BAKE_TERRAIN_PIECE_H

#include "tools/bake/terrain/location.h"
#include "tools/bake/terrain/spool.h"

typedef struct piece {
    const char *path;
    spool_t samples;      /* with NaN for voids */
    double scale, offset; /* which make heights of them; the scale is positive */
    location_t location;
    double column, row; /* of its first sample in the joined map: whole numbers from any origin */
} piece_t;

/* What the names of a grid of files cannot say. */
typedef struct grid_layout {
    int overlap; /* samples that neighbours share; negative to guess */
    int y_south; /* 1 if y in the names grows southward, -1 if northward, 0 to guess */
} grid_layout_t;

/* Set each piece's column and row: from their locations, or from names such as a_x0_y1. */
bool pieces_place_on_earth(piece_t *pieces, size_t count, failure_t *failure);
bool pieces_place_in_grid(piece_t *pieces, size_t count, grid_layout_t layout, failure_t *failure);

#endif

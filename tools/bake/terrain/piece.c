#include "tools/bake/terrain/piece.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

/* How far a sample may lie from its place in the joined grid, in cells. Headers round numbers. */
#define TOLERANCE 0.1

#define RESAMPLE "; gdalwarp makes one file of them"

/* Then the set is taken to lie across the 180th meridian, and not round the rest of the earth. */
static bool all_are_far_from_greenwich(const piece_t *pieces, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (pieces[i].location.units != UNITS_DEGREES || fabs(pieces[i].location.west) < 90)
            return false;
    return true;
}

bool pieces_place_on_earth(piece_t *pieces, size_t count, failure_t *failure)
{
    const location_t *first = &pieces[0].location;
    bool wraps = all_are_far_from_greenwich(pieces, count);
    for (piece_t *piece = pieces; piece < pieces + count; piece++) {
        const location_t *own = &piece->location;
        if (own->units != first->units ||
            (own->projection && first->projection && own->projection != first->projection))
            return FAIL(failure, "%s has another projection than %s" RESAMPLE, piece->path,
                        pieces[0].path);
        if (!(fabs(own->step[0] / first->step[0] - 1) * piece->samples.width < TOLERANCE &&
              fabs(own->step[1] / first->step[1] - 1) * piece->samples.height < TOLERANCE))
            return FAIL(failure, "%s has cells of %g x %g, and %s of %g x %g" RESAMPLE, piece->path,
                        own->step[0], own->step[1], pieces[0].path, first->step[0], first->step[1]);
        double east = wraps ? remainder(own->west - first->west, 360) : own->west - first->west;
        double column = east / first->step[0], row = (first->north - own->north) / first->step[1];
        piece->column = round(column);
        piece->row = round(row);
        if (!(fabs(column - piece->column) < TOLERANCE && fabs(row - piece->row) < TOLERANCE))
            return FAIL(failure, "the samples of %s lie between those of %s" RESAMPLE, piece->path,
                        pieces[0].path);
    }
    return true;
}

/* Sums of differences in height, over all pairs of neighbours. */
typedef struct misfit {
    double across; /* between one's border and the other's */
    double within; /* between the border and the next line of the same piece */
} misfit_t;

static void add_misfit(misfit_t *misfit, const piece_t *a, float border, const piece_t *b,
                       const float next[2])
{
    double across = border * a->scale + a->offset - (next[0] * b->scale + b->offset);
    double within = (next[0] - next[1]) * b->scale;
    if (!isnan(across + within)) {
        misfit->across += fabs(across);
        misfit->within += fabs(within);
    }
}

/* `rows` has room for three. The border of `a` is `inset` samples from its end. */
static bool compare_east(const piece_t *a, const piece_t *b, uint32_t inset, float *rows,
                         misfit_t *misfit, failure_t *failure)
{
    uint32_t width = a->samples.width;
    for (uint32_t z = 0; z < a->samples.height; z++) {
        if (!spool_read(&a->samples, z, rows, failure) ||
            !spool_read(&b->samples, z, rows + width, failure))
            return false;
        add_misfit(misfit, a, rows[width - inset], b, rows + width);
    }
    return true;
}

static bool compare_south(const piece_t *a, const piece_t *b, uint32_t inset, float *rows,
                          misfit_t *misfit, failure_t *failure)
{
    size_t width = a->samples.width;
    if (!spool_read(&a->samples, a->samples.height - inset, rows, failure) ||
        !spool_read(&b->samples, 0, rows + width, failure) ||
        !spool_read(&b->samples, 1, rows + 2 * width, failure))
        return false;
    for (size_t x = 0; x < width; x++)
        add_misfit(misfit, a, rows[x], b, (float[]){rows[width + x], rows[2 * width + x]});
    return true;
}

/* Columns and rows are still those in the names. */
static bool guess_layout(const piece_t *pieces, size_t count, grid_layout_t *layout,
                         failure_t *failure)
{
    misfit_t east = {0}, south = {0}, north = {0};
    uint32_t width = pieces[0].samples.width,
             inset = layout->overlap > 1 ? (uint32_t)layout->overlap : 1;
    float *rows = NEW_ARRAY(float, 3 * (size_t)width);
    bool good = true;
    for (const piece_t *a = pieces; a < pieces + count; a++)
        for (const piece_t *b = pieces; good && b < pieces + count; b++)
            if (b->row == a->row && b->column == a->column + 1)
                good = compare_east(a, b, inset, rows, &east, failure);
            else if (b->column == a->column && b->row == a->row + 1)
                good = compare_south(a, b, inset, rows, &south, failure) &&
                       compare_south(b, a, inset, rows, &north, failure);
    free(rows);

    if (!layout->y_south)
        layout->y_south = north.across < south.across ? -1 : 1;
    misfit_t down = layout->y_south > 0 ? south : north;
    double across = east.across + down.across, within = east.within + down.within;
    /* Flat borders tell nothing, but editors share borders between tiles of 2^n + 1 samples. */
    if (layout->overlap < 0)
        layout->overlap = across + within == 0 ? (int)(width % 2) : across < within / 4;
    if (good)
        log_line(NULL,
                 "joining the files as with --overlap %d --y-axis %s, by how their borders fit",
                 layout->overlap, layout->y_south > 0 ? "south" : "north");
    return good;
}

bool pieces_place_in_grid(piece_t *pieces, size_t count, grid_layout_t layout, failure_t *failure)
{
    uint32_t width = pieces[0].samples.width, height = pieces[0].samples.height;
    if (layout.overlap >= (int)width || layout.overlap >= (int)height)
        return FAIL(failure, "--overlap must be less than the files' %u x %u samples", width,
                    height);
    for (piece_t *piece = pieces; piece < pieces + count; piece++) {
        long place[2];
        if (!location_in_grid(piece->path, place))
            return FAIL(failure,
                        "%s does not say where it lies among the others; use files that all have "
                        "coordinates, or name all as in map_x0_y0, map_x1_y0",
                        piece->path);
        if (piece->samples.width != width || piece->samples.height != height)
            return FAIL(failure,
                        "%s has %u x %u samples, and %s has %u x %u; export them at one size",
                        piece->path, piece->samples.width, piece->samples.height, pieces[0].path,
                        width, height);
        piece->column = (double)place[0];
        piece->row = (double)place[1];
        for (const piece_t *other = pieces; other < piece; other++)
            if (other->column == piece->column && other->row == piece->row)
                return FAIL(failure, "%s and %s name the same place; leave one out", other->path,
                            piece->path);
    }
    if ((layout.overlap < 0 || !layout.y_south) && !guess_layout(pieces, count, &layout, failure))
        return false;
    for (piece_t *piece = pieces; piece < pieces + count; piece++) {
        piece->column *= (int)width - layout.overlap;
        piece->row *= ((int)height - layout.overlap) * layout.y_south;
    }
    return true;
}

#include "tools/bake/terrain/mosaic.h"

#include "base/memory.h"
#include "schema/terrain.h"
#include "tools/bake/terrain/sources.h"
#include "tools/bake/terrain/survey.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Sets leave out the sea, but files that cover less of their rectangle than this do not adjoin. */
#define LEAST_COVER (1.0 / 16)

/* Samples that differ by less than this share are one height, written in two formats. */
#define ROUNDING 1e-5

typedef struct mosaic {
    piece_t *pieces;
    size_t count;
    spool_t store; /* all pieces, one after another, so that only one file is open */
} mosaic_t;

static bool store_piece(mosaic_t *mosaic, const heightmap_t *source, float nodata,
                        failure_t *failure)
{
    const spool_t *samples = &source->samples;
    const spool_t *last =
        mosaic->count ? &mosaic->pieces[mosaic->count - 1].samples : &mosaic->store;
    piece_t *piece = &mosaic->pieces[mosaic->count++];
    *piece = (piece_t){.path = source->path,
                       .samples = spool_after(last, samples->width, samples->height),
                       .scale = fabs(source->scale),
                       .offset = source->offset,
                       .location = source->location};
    nodata = source->scale < 0 ? -nodata : nodata;
    float *row = NEW_ARRAY(float, samples->width);
    bool good = true;
    for (uint32_t z = 0; good && z < samples->height; z++) {
        good = spool_read(samples, z, row, failure);
        for (uint32_t x = 0; x < samples->width; x++)
            if (!isfinite(row[x]) || row[x] == nodata ||
                (nodata < SURVEY_ABYSS && row[x] < SURVEY_ABYSS))
                row[x] = NAN;
        good = good && spool_write(&piece->samples, z, row, failure);
    }
    free(row);
    return good;
}

/* A flat file gives no hint of its byte order, and would be read as another height. */
static bool check_order(heightmap_t *map, const heightmap_t *source, failure_t *failure)
{
    map->order = map->order ? map->order : source->order;
    return !source->order || source->order == map->order ||
           FAIL(failure,
                "%s seems to have another byte order than the files before it; give --byte-order",
                source->path);
}

static bool read_pieces(mosaic_t *mosaic, heightmap_t *map, const terrain_options_t *options,
                        failure_t *failure)
{
    const heightmap_t blank = *map;
    bool good = spool_open(&mosaic->store, 0, 0, failure);
    for (size_t i = 0; good && i < options->input_count; i++) {
        heightmap_t source = blank;
        source.path = options->inputs[i];
        source.follows_another = i > 0;
        source.progress = &(progress_t){.quiet = true};
        good = source_read(&source, failure) && check_order(map, &source, failure) &&
               store_piece(mosaic, &source, options->nodata_given ? options->nodata : source.nodata,
                           failure);
        spool_close(&source.samples);
        map->eight_bit |= source.eight_bit;
        if (good)
            progress_show(map->progress, "reading", i + 1, options->input_count);
    }
    return good;
}

static int compare_pieces(const void *left, const void *right)
{
    const piece_t *a = left, *b = right;
    double order = a->row != b->row ? a->row - b->row : a->column - b->column;
    return order < 0 ? -1 : order > 0 ? 1 : strcmp(a->path, b->path);
}

/* An editor with no coordinates may give every tile the same corner, and its place in its name. */
static bool has_coordinates(const mosaic_t *mosaic)
{
    const location_t *first = &mosaic->pieces[0].location;
    bool placed = true, only_named = true;
    for (const piece_t *piece = mosaic->pieces; piece < mosaic->pieces + mosaic->count; piece++) {
        placed &= piece->location.is_placed;
        only_named = only_named && piece->location.west == first->west &&
                     piece->location.north == first->north &&
                     location_in_grid(piece->path, (long[2]){0});
    }
    return placed && !only_named;
}

static bool place_pieces(mosaic_t *mosaic, grid_layout_t layout, failure_t *failure)
{
    bool done = has_coordinates(mosaic)
                    ? pieces_place_on_earth(mosaic->pieces, mosaic->count, failure)
                    : pieces_place_in_grid(mosaic->pieces, mosaic->count, layout, failure);
    if (done)
        qsort(mosaic->pieces, mosaic->count, sizeof(piece_t), compare_pieces);
    return done;
}

/* Sets the map's size, location and scale, and moves the pieces' origin to its corner. */
static bool frame_pieces(mosaic_t *mosaic, heightmap_t *map, failure_t *failure)
{
    piece_t *first = mosaic->pieces, *end = first + mosaic->count;
    double left = first->column, top = first->row, right = left, bottom = top, covered = 0;
    bool one_scale = true;
    for (const piece_t *piece = first; piece < end; piece++) {
        left = fmin(left, piece->column);
        right = fmax(right, piece->column + piece->samples.width);
        bottom = fmax(bottom, piece->row + piece->samples.height);
        covered += (double)piece->samples.width * piece->samples.height;
        one_scale &= piece->scale == first->scale && piece->offset == first->offset;
    }
    double width = right - left, height = bottom - top;
    if (!(covered >= LEAST_COVER * width * height))
        return FAIL(
            failure,
            "the files do not adjoin: they cover %.2g%% of the %.0f x %.0f samples that they "
            "span; add those between, or bake them apart",
            100 * covered / width / height, width, height);
    if (fmax(width, height) > TERRAIN_MAX_SIDE)
        return FAIL(failure, "the files span %.0f x %.0f samples; a side may have %u", width,
                    height, TERRAIN_MAX_SIDE);
    for (piece_t *piece = first; piece < end; piece++) {
        piece->column -= left;
        piece->row -= top;
    }
    map->location = first->location;
    map->location.west -= first->column * first->location.step[0];
    map->nodata = NAN;
    /* Whole numbers stay whole, and so are stored exactly. */
    map->scale = one_scale ? first->scale : 1;
    map->offset = one_scale ? first->offset : 0;
    return heightmap_set_size(map, (uint64_t)width, (uint64_t)height, failure);
}

/* Heights that were left out because an earlier file has another at their place. */
typedef struct conflicts {
    uint64_t count;
    double worst;
    const char *path; /* that lost the worst one */
} conflicts_t;

static void note_overlap(conflicts_t *conflicts, const piece_t *piece, double kept, double lost)
{
    double difference = fabs(kept - lost);
    if (!(difference > ROUNDING * fabs(kept)))
        return;
    conflicts->count++;
    if (difference > conflicts->worst) {
        conflicts->worst = difference;
        conflicts->path = piece->path;
    }
}

static void paste_row(const heightmap_t *map, const piece_t *piece, const float *from, float *row,
                      bool *covered, conflicts_t *conflicts)
{
    double scale = piece->scale / map->scale, offset = (piece->offset - map->offset) / map->scale;
    size_t column = (size_t)piece->column;
    for (size_t x = 0; x < piece->samples.width; x++) {
        covered[column + x] = true;
        float sample = (float)(from[x] * scale + offset);
        if (isnan(row[column + x]))
            row[column + x] = sample;
        else
            note_overlap(conflicts, piece, row[column + x], sample);
    }
}

static bool paste_pieces(const mosaic_t *mosaic, heightmap_t *map, failure_t *failure)
{
    const piece_t *end = mosaic->pieces + mosaic->count;
    uint32_t width = map->samples.width, height = map->samples.height;
    float *row = NEW_ARRAY(float, 2 * (size_t)width), *from = row + width;
    bool *covered = NEW_ARRAY(bool, width), good = true;
    double uncovered = 0;
    conflicts_t conflicts = {0};
    for (uint32_t z = 0; good && z < height; z++) {
        for (uint32_t x = 0; x < width; x++) {
            row[x] = NAN;
            covered[x] = false;
        }
        for (const piece_t *piece = mosaic->pieces; good && piece < end && piece->row <= z; piece++)
            if (z < piece->row + piece->samples.height) {
                good = spool_read(&piece->samples, z - (uint32_t)piece->row, from, failure);
                paste_row(map, piece, from, row, covered, &conflicts);
            }
        for (uint32_t x = 0; x < width; x++)
            uncovered += !covered[x];
        good = good && spool_write(&map->samples, z, row, failure);
    }
    free(covered);
    free(row);
    if (good && uncovered > 0)
        log_line(NULL, "no file covers %.2g%% of the map; that part is filled like other voids",
                 100 * uncovered / width / height);
    if (good && conflicts.count)
        log_line(NULL,
                 "warning: leaving out %" PRIu64 " samples where files overlap and differ, by up "
                 "to %g in %s; check the files' places and units",
                 conflicts.count, conflicts.worst * map->scale, conflicts.path);
    return good;
}

bool mosaic_read(heightmap_t *map, const terrain_options_t *options, failure_t *failure)
{
    mosaic_t mosaic = {.pieces = NEW_ARRAY(piece_t, options->input_count),
                       .store = spool_in(map->samples.folder)};
    bool done = read_pieces(&mosaic, map, options, failure) &&
                place_pieces(&mosaic, options->grid, failure) &&
                frame_pieces(&mosaic, map, failure) && paste_pieces(&mosaic, map, failure);
    spool_close(&mosaic.store);
    free(mosaic.pieces);
    return done;
}

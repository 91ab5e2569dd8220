/* `streamd-bake terrain`: read, survey, fill the voids, narrow to 16 bits, cut into tiles. No file
 * is replaced until the whole source has been read and found good. */
#include "base/text.h"
#include "tools/bake/commands.h"
#include "tools/bake/output.h"
#include "tools/bake/terrain/mosaic.h"
#include "tools/bake/terrain/pyramid.h"
#include "tools/bake/terrain/sources.h"
#include "tools/bake/terrain/survey.h"
#include "tools/bake/terrain/voids.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>

typedef struct bake {
    terrain_options_t options;
    progress_t progress;
    heightmap_t source;
    survey_t survey;
    terrain_map_file_t map;
} bake_t;

static bool read_inputs(bake_t *bake, failure_t *failure)
{
    if (bake->options.input_count == 1)
        return source_read(&bake->source, failure);
    bool done = mosaic_read(&bake->source, &bake->options, failure);
    bake->options.nodata = NAN; /* it has been applied to each file, in that file's units */
    return done;
}

static bool find_voids(bake_t *bake, failure_t *failure)
{
    const spool_t *samples = &bake->source.samples;
    float nodata = bake->options.nodata_given ? bake->options.nodata : bake->source.nodata;
    nodata = bake->source.scale < 0 ? -nodata : nodata;
    if (!survey_take(samples, nodata, &bake->survey, failure))
        return false;
    /* Files declare the lowest float in too few digits to match it. */
    if (nodata < SURVEY_ABYSS && bake->survey.min < SURVEY_ABYSS)
        return survey_take(samples, bake->survey.min, &bake->survey, failure);
    if (bake->options.nodata_given || !isnan(nodata) || !survey_min_is_marker(&bake->survey))
        return true;
    log_line(
        NULL,
        "taking samples of %g for voids, since the next lowest is %g; --nodata none keeps them",
        bake->survey.min, bake->survey.above_min);
    return survey_take(samples, bake->survey.min, &bake->survey, failure);
}

static double source_height(const bake_t *bake, float sample)
{
    return sample * fabs(bake->source.scale) + bake->source.offset;
}

static bool set_scale(bake_t *bake, failure_t *failure)
{
    const terrain_options_t *options = &bake->options;
    double cell[2] = {options->cell_size[0], options->cell_size[1]};
    if (cell[0] == 0)
        location_cell_size(&bake->source.location, bake->source.samples.height, cell);
    terrain_map_file_t *map = &bake->map;
    *map = (terrain_map_file_t){
        .samples = {bake->source.samples.width, bake->source.samples.height},
        .cell_size = {(float)cell[0], (float)cell[1]},
        .height_base = (float)(source_height(bake, bake->survey.min) * options->height_scale +
                               options->height_offset),
        .height_step =
            (float)(survey_step(&bake->survey) * fabs(bake->source.scale) * options->height_scale)};
    return terrain_scale_is_valid(map) ||
           FAIL(failure, "the scaled terrain is too large or too small for floats; check "
                         "--cell-size, --height-scale and --nodata");
}

static bool write_terrain(bake_t *bake, failure_t *failure)
{
    spool_t *samples = &bake->source.samples;
    if (!find_voids(bake, failure) || !set_scale(bake, failure))
        return false;
    if (bake->source.eight_bit)
        log_line(NULL, "warning: 8-bit heights show as steps on slopes; export 16 bits if you can");

    uint64_t hash;
    if ((bake->survey.voids && !voids_fill(samples, failure)) ||
        !survey_narrow(&bake->survey, samples, &hash, failure))
        return false;
    bake->map.stamp = pyramid_stamp(TERRAIN_MAP_MAGIC, sizeof bake->map, hash);
    return pyramid_write(&bake->map, samples, bake->options.output, &bake->progress, failure);
}

static bool run_bake(bake_t *bake, failure_t *failure)
{
    failure_t cause;
    return output_make_folder(bake->options.output, failure) && read_inputs(bake, failure) &&
           (write_terrain(bake, &cause) ||
            FAIL(failure, "%s%s: %s", bake->source.path,
                 bake->options.input_count > 1 ? " and the others" : "", cause.text));
}

static json_t *json_height(const bake_t *bake, float sample)
{
    double height = source_height(bake, sample);
    return bake->survey.whole && height == floor(height) && fabs(height) < 1e15
               ? json_integer((json_int_t)height)
               : json_real(height);
}

static void print_json(const bake_t *bake)
{
    const terrain_map_file_t *map = &bake->map;
    const survey_t *survey = &bake->survey;
    json_int_t tiles = (json_int_t)pyramid_tile_count(map);
    json_t *summary =
        json_pack("{si si so so sI si sI sI s[ff] sf}", "width", (int)map->samples[0], "height",
                  (int)map->samples[1], "min", json_height(bake, survey->min), "max",
                  json_height(bake, survey->max), "voids", (json_int_t)survey->voids, "levels",
                  (int)terrain_levels(map->samples), "tiles", tiles, "bytes",
                  tiles * (json_int_t)sizeof(terrain_tile_file_t) + (json_int_t)sizeof *map,
                  "cell_size", (double)map->cell_size[0], (double)map->cell_size[1], "height_step",
                  (double)map->height_step);
    json_dumpf(summary, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
    putchar('\n');
    json_decref(summary);
}

static void print_text(const bake_t *bake)
{
    const terrain_map_file_t *map = &bake->map;
    uint64_t tiles = pyramid_tile_count(map);
    printf("source: %u x %u samples from %g to %g, and %" PRIu64 " voids\n", map->samples[0],
           map->samples[1], source_height(bake, bake->survey.min),
           source_height(bake, bake->survey.max), bake->survey.voids);
    printf("world:  cells of %g x %g, heights from %g in steps of %g\n", map->cell_size[0],
           map->cell_size[1], map->height_base, map->height_step);
    printf("baked:  %u levels, %" PRIu64 " tiles, %s\n", terrain_levels(map->samples), tiles,
           text_of_size(tiles * sizeof(terrain_tile_file_t)).text);
}

int bake_terrain(int argc, char **argv)
{
    bake_t bake = {.options = terrain_options_parse(argc, argv)};
    bake.progress.quiet = bake.options.quiet;
    bake.source =
        (heightmap_t){.path = bake.options.inputs[0],
                      .raw = bake.options.raw,
                      .encoding = bake.options.encoding,
                      .no_voids_wanted = bake.options.nodata_given && isnan(bake.options.nodata),
                      .progress = &bake.progress,
                      .samples = spool_in(bake.options.output)};
    failure_t failure;
    bool done = run_bake(&bake, &failure);
    spool_close(&bake.source.samples);
    progress_break(&bake.progress);
    if (!done)
        log_line(NULL, "%s", failure.text);
    else if (bake.options.json)
        print_json(&bake);
    else
        print_text(&bake);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}

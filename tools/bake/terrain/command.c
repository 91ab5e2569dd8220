/* `streamd-bake terrain`: read, survey, fill the voids, narrow to 16 bits, cut into tiles. No file
 * is replaced until the whole source has been read and found good. */
#include "base/text.h"
#include "tools/bake/commands.h"
#include "tools/bake/output.h"
#include "tools/bake/terrain/options.h"
#include "tools/bake/terrain/pyramid.h"
#include "tools/bake/terrain/survey.h"
#include "tools/bake/terrain/voids.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct bake {
    terrain_options_t options;
    progress_t progress;
    heightmap_t source;
    survey_t survey;
    terrain_map_file_t map;
} bake_t;

/* Formats are told by content, and those without a header by the file's name. */
static bool read_any(heightmap_t *map, FILE *file, failure_t *failure)
{
    struct stat status;
    if (fstat(fileno(file), &status) != 0 || !S_ISREG(status.st_mode))
        return FAIL(failure, "it is not a regular file; name the heightmap itself");
    if (status.st_size == 0)
        return FAIL(failure, "the file is empty; export it again");

    char magic[4] = "";
    if (fread(magic, 1, sizeof magic, file) < sizeof magic)
        return FAIL(failure, "the file is cut short; export it again");
    rewind(file);

    /* Without a header the first samples may spell anything, TIFF's short signature included. */
    bool raw = has_extension(map->path, "raw") || has_extension(map->path, "r16") || map->raw.width;
    if (!memcmp(magic, "\x89PNG", 4))
        return read_png(map, file, failure);
    if (has_extension(map->path, "gz"))
        return FAIL(failure, "it is compressed; unpack it with gunzip first");
    if (has_extension(map->path, "hgt"))
        return read_hgt(map, file, (uint64_t)status.st_size, failure);
    if (raw)
        return read_raw(map, file, (uint64_t)status.st_size, failure);
    if (!memcmp(magic, "II*", 4) || !memcmp(magic, "MM\0*", 4) || !memcmp(magic, "II+", 4) ||
        !memcmp(magic, "MM\0+", 4))
        return read_tiff(map, failure);
    if (!memcmp(magic, "PK\3\4", 4))
        return read_zipped_hgt(map, failure);
    return FAIL(failure, "it is not a PNG, TIFF, .hgt, .raw or .r16 heightmap; export it as one, "
                         "or give --size if it holds bare 16-bit samples");
}

static bool read_source(heightmap_t *map, failure_t *failure)
{
    map->nodata = NAN;
    map->scale = 1;
    FILE *file = fopen(map->path, "rbe");
    if (!file)
        return FAIL(failure, "cannot open it: %s", strerror(errno));
    bool done = read_any(map, file, failure);
    fclose(file);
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
    const double *cell = options->cell_size[0] > 0 ? options->cell_size : bake->source.cell_size;
    terrain_map_file_t *map = &bake->map;
    *map = (terrain_map_file_t){
        .samples = {bake->source.samples.width, bake->source.samples.height},
        .cell_size = {cell[0] != 0 ? (float)fabs(cell[0]) : 1,
                      cell[1] != 0 ? (float)fabs(cell[1]) : 1},
        .height_base = (float)(source_height(bake, bake->survey.min) * options->height_scale +
                               options->height_offset),
        .height_step =
            (float)(survey_step(&bake->survey) * fabs(bake->source.scale) * options->height_scale)};
    return terrain_scale_is_valid(map) ||
           FAIL(failure, "the scaled terrain is too large or too small for floats; check "
                         "--cell-size, --height-scale and --nodata");
}

static bool run_bake(bake_t *bake, failure_t *failure)
{
    spool_t *samples = &bake->source.samples;
    bake->source.no_voids_wanted = bake->options.nodata_given && isnan(bake->options.nodata);
    if (!output_make_folder(bake->options.output, failure) ||
        !read_source(&bake->source, failure) || !find_voids(bake, failure) ||
        !set_scale(bake, failure))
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
    bake.source = (heightmap_t){.path = bake.options.input,
                                .raw = bake.options.raw,
                                .progress = &bake.progress,
                                .samples = spool_in(bake.options.output)};
    failure_t failure;
    bool done = run_bake(&bake, &failure);
    spool_close(&bake.source.samples);
    progress_break(&bake.progress);
    if (!done)
        log_line(NULL, "%s: %s", bake.options.input, failure.text);
    else if (bake.options.json)
        print_json(&bake);
    else
        print_text(&bake);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}

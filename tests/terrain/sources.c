#include "tests/terrain/sources.h"

#include "base/memory.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>
#include <math.h>
#include <spng.h>
#include <unistd.h>

outcome_t expect_heights(const char *source, const char *const *flags, map_t map, float tolerance)
{
    outcome_t outcome = bake(source, "out", flags);
    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    map_t baked = baked_heights(scratch_path("out"));
    cr_assert(baked.width == map.width && baked.height == map.height);
    float worst = 0;
    for (size_t i = 0; i < (size_t)map.width * map.height; i++)
        worst = fmaxf(worst, fabsf(baked.heights[i] - map.heights[i]));
    cr_expect_leq(worst, tolerance, "%s is off by %g", source, worst);
    return outcome;
}

const char *expect_refusal(const char *source, const char *const *flags, const char *cause)
{
    outcome_t outcome = bake(source, "refused", flags);
    cr_expect_eq(outcome.status, 1, "%s", source);
    cr_expect(strstr(outcome.err, cause) && strstr(outcome.err, source), "%s", outcome.err);
    cr_expect_neq(access(scratch_path("refused/terrain.map"), F_OK), 0);
    return outcome.err;
}

const char *write_ascii_grid(map_t map, const char *name, const char *header, const char *format,
                             const char *line_end)
{
    const char *path = scratch_write_text(name, header);
    FILE *file = fopen(path, "a");
    for (uint32_t z = 0; z < map.height; z++) {
        for (uint32_t x = 0; x < map.width; x++)
            fprintf(file, format, MAP_AT(map, x, z));
        fputs(line_end, file);
    }
    cr_assert_eq(fclose(file), 0);
    return path;
}

const char *write_colour_png(map_t map, const char *name, double lift, double factor,
                             bool interlaced)
{
    size_t count = (size_t)map.width * map.height * 3, size;
    uint8_t *pixels = scratch_keep(NEW_ARRAY(uint8_t, count));
    for (size_t i = 0; i < count; i++)
        pixels[i] = (uint8_t)(lround((map.heights[i / 3] + lift) * factor) >> (16 - i % 3 * 8));
    spng_ctx *png = spng_ctx_new(SPNG_CTX_ENCODER);
    spng_set_option(png, SPNG_ENCODE_TO_BUFFER, 1);
    spng_set_ihdr(png, &(struct spng_ihdr){.width = map.width,
                                           .height = map.height,
                                           .bit_depth = 8,
                                           .color_type = SPNG_COLOR_TYPE_TRUECOLOR,
                                           .interlace_method = interlaced});
    int error = spng_encode_image(png, pixels, count, SPNG_FMT_PNG, SPNG_ENCODE_FINALIZE);
    cr_assert_eq(error, 0);
    void *bytes = scratch_keep(spng_get_png_buffer(png, &size, &error));
    spng_ctx_free(png);
    return scratch_write(name, bytes, size);
}

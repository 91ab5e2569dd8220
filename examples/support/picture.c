#include "examples/support/picture.h"

#include "base/memory.h"

#include <errno.h>
#include <spng.h>
#include <stdlib.h>
#include <string.h>

bool picture_save_png(const char *path, const uint8_t *rgba, int width, int height,
                      failure_t *failure)
{
    FILE *file = fopen(path, "wbe");
    if (!file)
        return FAIL(failure, "cannot write %s: %s", path, strerror(errno));

    size_t count = (size_t)width * (size_t)height;
    uint8_t *rgb = memory_zeroed(count, 3);
    for (size_t i = 0; i < count; i++)
        memcpy(rgb + 3 * i, rgba + 4 * i, 3);

    spng_ctx *png = spng_ctx_new(SPNG_CTX_ENCODER);
    spng_set_png_file(png, file);
    spng_set_ihdr(png, &(struct spng_ihdr){.width = (uint32_t)width,
                                           .height = (uint32_t)height,
                                           .bit_depth = 8,
                                           .color_type = SPNG_COLOR_TYPE_TRUECOLOR});
    int error = spng_encode_image(png, rgb, count * 3, SPNG_FMT_PNG, SPNG_ENCODE_FINALIZE);
    spng_ctx_free(png);
    free(rgb);
    if (fclose(file) != 0 || error)
        return FAIL(failure, "cannot write %s: %s", path,
                    error ? spng_strerror(error) : strerror(errno));
    return true;
}

#include "tools/bake/terrain/heightmap.h"

#include "base/memory.h"
#include "schema/terrain.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

bool has_extension(const char *name, const char *extension)
{
    const char *dot = strrchr(name, '.');
    return dot && strcasecmp(dot + 1, extension) == 0;
}

FILE *open_beside(const char *path, const char *extension)
{
    const char *dot = strrchr(basename(path), '.');
    int stem = (int)(dot ? (size_t)(dot - path) : strlen(path));
    char *other = text_format("%.*s.%s", stem, path, extension);
    FILE *file = fopen(other, "rbe");
    for (char *c = other + stem; *c; c++)
        *c = (char)toupper(*c);
    file = file ? file : fopen(other, "rbe");
    free(other);
    return file;
}

bool heightmap_set_size(heightmap_t *map, uint64_t width, uint64_t height, failure_t *failure)
{
    if (width < 2 || height < 2 || width > TERRAIN_MAX_SIDE || height > TERRAIN_MAX_SIDE)
        return FAIL(failure, "it has %" PRIu64 " x %" PRIu64 " samples; a side must have 2 to %u",
                    width, height, TERRAIN_MAX_SIDE);
    return spool_open(&map->samples, (uint32_t)width, (uint32_t)height, failure);
}

bool heightmap_put_row(heightmap_t *map, uint32_t z, const float *row, failure_t *failure)
{
    progress_show(map->progress, "reading", z + 1, map->samples.height);
    return spool_write(&map->samples, map->south_first ? map->samples.height - 1 - z : z, row,
                       failure);
}

void heightmap_set_encoding(heightmap_t *map, encoding_t encoding)
{
    map->encoding = encoding;
    map->eight_bit = false;
    map->scale = encoding == ENCODING_TERRARIUM ? 1.0 / 256 : 0.1;
    map->offset = encoding == ENCODING_TERRARIUM ? -32768 : -10000;
}

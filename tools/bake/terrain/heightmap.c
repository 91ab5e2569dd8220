#include "tools/bake/terrain/heightmap.h"

#include "schema/terrain.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

#define METRES_PER_DEGREE 111195.0

bool has_extension(const char *name, const char *extension)
{
    const char *dot = strrchr(name, '.');
    return dot && strcasecmp(dot + 1, extension) == 0;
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
    return spool_write(&map->samples, z, row, failure);
}

void heightmap_set_cell_degrees(heightmap_t *map, double east, double south, double latitude)
{
    map->cell_size[0] = east * METRES_PER_DEGREE * cos(latitude * M_PI / 180);
    map->cell_size[1] = south * METRES_PER_DEGREE;
}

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

bool heightmap_read(heightmap_t *map, failure_t *failure)
{
    map->nodata = NAN;
    FILE *file = fopen(map->path, "rbe");
    if (!file)
        return FAIL(failure, "cannot open it: %s", strerror(errno));
    bool done = read_any(map, file, failure);
    fclose(file);
    return done;
}

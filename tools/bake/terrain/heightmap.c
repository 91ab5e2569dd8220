#include "tools/bake/terrain/heightmap.h"

#include "schema/terrain.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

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
    return spool_write(&map->samples, map->south_first ? map->samples.height - 1 - z : z, row,
                       failure);
}

void heightmap_set_cell_degrees(heightmap_t *map, double east, double south, double latitude)
{
    map->cell_size[0] = east * METRES_PER_DEGREE * cos(latitude * M_PI / 180);
    map->cell_size[1] = south * METRES_PER_DEGREE;
}

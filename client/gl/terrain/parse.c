#include "client/gl/terrain/parse.h"

#include <string.h>

static const char *copy_stamped(const void *bytes, size_t size, const char *magic, void *file,
                                size_t file_size)
{
    terrain_stamp_t stamp = {0};
    if (size == 0)
        return "is empty; bake the terrain again";
    memcpy(&stamp, bytes, size < sizeof stamp ? size : sizeof stamp);
    if (memcmp(stamp.magic, magic, size < sizeof stamp.magic ? size : sizeof stamp.magic) != 0)
        return "is not what streamd-bake terrain writes under that name; check the folder";
    if (size >= sizeof stamp && stamp.version != TERRAIN_VERSION)
        return "has a format version that this library does not know; update it, or bake again";
    if (size < file_size)
        return "is cut short; bake the terrain again";
    if (size > file_size || stamp.bytes != file_size)
        return "has the wrong length; bake the terrain again";
    memcpy(file, bytes, file_size);
    return NULL;
}

const char *terrain_parse_map(const void *bytes, size_t size, terrain_map_file_t *map)
{
    const char *cause = copy_stamped(bytes, size, TERRAIN_MAP_MAGIC, map, sizeof *map);
    if (cause)
        return cause;
    for (int axis = 0; axis < 2; axis++)
        if (map->samples[axis] < 2 || map->samples[axis] > TERRAIN_MAX_SIDE)
            return "gives an impossible size; bake the terrain again";
    return terrain_scale_is_valid(map) ? NULL : "gives an impossible scale; bake the terrain again";
}

static bool patch_is_in_bounds(const terrain_tile_file_t *tile, uint32_t patch_x, uint32_t patch_z)
{
    patch_bounds_t bounds = tile->patches[patch_z][patch_x];
    bool outside = false;
    for (uint32_t z = 0; z <= PATCH_CELLS; z++) {
        const uint16_t *row =
            &tile->heights[patch_z * PATCH_CELLS + z + TILE_APRON][patch_x * PATCH_CELLS];
        for (uint32_t x = TILE_APRON; x <= PATCH_CELLS + TILE_APRON; x++)
            outside |= row[x] < bounds.min || row[x] > bounds.max;
    }
    return !outside;
}

const char *terrain_parse_tile(const void *bytes, size_t size, const terrain_map_file_t *map,
                               place_t place, terrain_tile_file_t *tile)
{
    const char *cause = copy_stamped(bytes, size, TERRAIN_TILE_MAGIC, tile, sizeof *tile);
    if (cause)
        return cause;
    if (tile->stamp.bake != map->stamp.bake)
        return "is from another bake than " TERRAIN_MAP_NAME "; let the bake finish, or bake again";
    if (tile->level != place.level || tile->x != place.x || tile->z != place.z)
        return "belongs elsewhere in the map; bake the terrain again";

    uint32_t across = terrain_pieces(map->samples[0], PATCH_CELLS, place.level);
    uint32_t down = terrain_pieces(map->samples[1], PATCH_CELLS, place.level);
    for (uint32_t z = 0; z < TILE_PATCHES && place.z * TILE_PATCHES + z < down; z++)
        for (uint32_t x = 0; x < TILE_PATCHES && place.x * TILE_PATCHES + x < across; x++)
            if (!patch_is_in_bounds(tile, x, z))
                return "has heights outside its own bounds; bake the terrain again";
    return NULL;
}

/* The input is tried as a map, and as a tile of the stored map. */
#include "client/gl/terrain/parse.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static terrain_map_file_t stored;
    static terrain_tile_file_t tile;
    if (!stored.samples[0]) {
        size_t bytes;
        char *file = scratch_keep(file_read(FIXTURE("terrain/version1/terrain.map"), &bytes));
        CHECK(!terrain_parse_map(file, bytes, &stored));
    }
    terrain_map_file_t map;
    if (!terrain_parse_map(data, size, &map))
        CHECK(map.samples[0] > 1 && terrain_pieces(map.samples[1], PATCH_CELLS, 0) > 0);
    for (uint32_t level = 0; level < 2; level++)
        if (!terrain_parse_tile(data, size, &stored, (place_t){level, 0, 0}, &tile))
            CHECK(tile.patches[0][0].min <= tile.heights[TILE_APRON][TILE_APRON] &&
                  tile.patches[0][0].max >= tile.heights[TILE_APRON][TILE_APRON]);
    return 0;
}

// What every stage knows about the map and its tiles.
precision highp float;
precision highp int;

const int PATCH_CELLS = 16;
const int TILE_PATCHES = 8;
const int TILE_CELLS = PATCH_CELLS * TILE_PATCHES;

uniform ivec2 terrain_last_sample;
uniform vec3 terrain_scale; // of a source cell along x and z, and of a height step along y

// The place in the source of a sample of a level.
vec2 terrain_source(ivec2 index, int level)
{
    return vec2(min(max(index, 0) << level, terrain_last_sample));
}

// Places one vertex of the shared grid. Until the last line all values are exact in a float, so
// two patches that share a vertex get the same bits for it.
layout(location = 0) in ivec2 vertex;
layout(location = 1) in uvec4 place; // x, z, slot, parent's slot
layout(location = 2) in vec4 edge_morph;
layout(location = 3) in vec4 corner_morph;
layout(location = 4) in uvec4 part; // morph, level, and the first vertex of a square of the patch

uniform highp usampler2DArray terrain_heights;
uniform mat4 terrain_view_projection;
uniform vec3 terrain_origin;

out vec4 terrain_position; // w: how much of the parent's normal to take
out vec4 terrain_texels;   // in the tile's normals, and in its parent's
flat out vec2 terrain_slots;

const float FULL_MORPH = 128.0;

vec3 grid_point(ivec2 at, int level)
{
    ivec2 index = ivec2(place.xy) * PATCH_CELLS + at;
    ivec2 texel = (ivec2(place.xy) & (TILE_PATCHES - 1)) * PATCH_CELLS + at + 1;
    uint height = texelFetch(terrain_heights, ivec3(texel, place.z), 0).r;
    return vec3(terrain_source(index, level), height).xzy;
}

void main()
{
    ivec2 grid = vertex + ivec2(part.zw);
    float morph = grid.x == 0             ? edge_morph.x
                  : grid.x == PATCH_CELLS ? edge_morph.y
                  : grid.y == 0           ? edge_morph.z
                  : grid.y == PATCH_CELLS ? edge_morph.w
                                          : float(part.x);
    morph /= FULL_MORPH;

    // An odd vertex slides onto the even one before it, which leaves the parent's triangles.
    int level = int(part.y);
    vec3 own = grid_point(grid, level);
    vec3 point = own + (grid_point(grid & ~1, level) - own) * morph;

    vec2 across = (vec2(grid) - vec2(grid & 1) * morph) / float(PATCH_CELLS);
    vec2 rows = mix(corner_morph.xz, corner_morph.yw, across.x);
    vec2 in_level = point.xz / float(1 << level);
    ivec2 tile = ivec2(place.xy) / TILE_PATCHES;
    vec4 texels = vec4(in_level, in_level / 2.0) - vec4(ivec4(tile, tile / 2) * TILE_CELLS);
    terrain_texels = (texels + 0.5) / float(TILE_CELLS + 1);
    terrain_slots = vec2(place.zw);
    terrain_position =
        vec4(terrain_origin + point * terrain_scale, mix(rows.x, rows.y, across.y) / FULL_MORPH);
    gl_Position = terrain_view_projection * vec4(terrain_position.xyz, 1.0);
}

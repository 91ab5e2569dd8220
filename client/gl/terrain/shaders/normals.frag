// The x and z of a sample's normal. The apron gives both tiles at a border the same neighbours.
uniform highp usampler2DArray terrain_heights;
uniform ivec4 tile; // x, z, slot, level

layout(location = 0) out vec2 lean;

// Rise over run, between the neighbours on either side.
float slope(ivec2 at, ivec2 axis)
{
    ivec2 index = tile.xy * TILE_CELLS + at;
    vec2 cells = terrain_source(index + axis, tile.w) - terrain_source(index - axis, tile.w);
    float after = float(texelFetch(terrain_heights, ivec3(at + 1 + axis, tile.z), 0).r);
    float before = float(texelFetch(terrain_heights, ivec3(at + 1 - axis, tile.z), 0).r);
    return (after - before) * terrain_scale.y / dot(max(cells, 1.0) * vec2(axis), terrain_scale.xz);
}

void main()
{
    ivec2 at = ivec2(gl_FragCoord.xy);
    vec3 normal = normalize(vec3(-slope(at, ivec2(1, 0)), 1.0, -slope(at, ivec2(0, 1))));
    lean = (normal.xz * 127.0 + 127.0) / 255.0;
}

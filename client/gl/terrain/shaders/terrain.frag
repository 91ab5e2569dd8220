// Blends the normals of two levels, so that light is continuous where levels meet.
uniform mediump sampler2DArray terrain_normals;

in vec4 terrain_position;
in vec4 terrain_texels;
flat in vec2 terrain_slots;

layout(location = 0) out vec4 terrain_color;

vec4 terrain_shade(vec3 position, vec3 normal);

void main()
{
    vec2 own = texture(terrain_normals, vec3(terrain_texels.xy, terrain_slots.x)).rg;
    vec2 parent = texture(terrain_normals, vec3(terrain_texels.zw, terrain_slots.y)).rg;
    vec2 lean = (mix(own, parent, terrain_position.w) * 255.0 - 127.0) / 127.0;
    vec3 normal = vec3(lean.x, sqrt(max(1.0 - dot(lean, lean), 0.0)), lean.y);
    terrain_color = terrain_shade(terrain_position.xyz, normal);
}

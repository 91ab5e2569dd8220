// Follows skinning.glsl. Both passes use it, so a shadow is skinned exactly like its caster.
uniform mat4 streamd_view_projection;
uniform mat4 streamd_shadow_view_projection;
uniform vec4 streamd_base_color;

out vec3 normal;
out vec2 uv;
out vec4 color;
out vec4 shadow_position;
out float depth;

void main()
{
    vec3 position;
    streamd_skin(position, normal);
    gl_Position = streamd_view_projection * vec4(position, 1.0);
    uv = streamd_uv;
    color = streamd_base_color * streamd_color * streamd_tint;
    shadow_position = streamd_shadow_view_projection * vec4(position, 1.0);
    depth = gl_Position.w;
}

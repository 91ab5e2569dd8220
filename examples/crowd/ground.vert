// A square from four vertices without attributes.
uniform mat4 view_projection;
uniform mat4 shadow_view_projection;
uniform float reach;

out vec3 shadow_position;
out float depth;

void main()
{
    vec2 corner = vec2(gl_VertexID >> 1, gl_VertexID & 1) * 2.0 - 1.0;
    vec4 position = vec4(corner.x * reach, 0.0, corner.y * reach, 1.0);
    gl_Position = view_projection * position;
    shadow_position = (shadow_view_projection * position).xyz;
    depth = gl_Position.w;
}

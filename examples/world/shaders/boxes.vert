// The 12 edges of a box, from 24 vertex numbers. Shares glyphs.frag, as a glyph that is all ink.
layout(location = 0) in vec3 low;
layout(location = 1) in vec3 high;
layout(location = 2) in vec4 color;

uniform mat4 view_projection;

out vec2 dot_at;
flat out int dots;
flat out vec4 ink;

void main()
{
    int axis = gl_VertexID / 8;
    int corner = (gl_VertexID % 8 * 9) << axis >> 3;
    dot_at = vec2(0.0);
    dots = -1;
    ink = color;
    gl_Position = view_projection * vec4(mix(low, high, vec3(ivec3(corner) >> ivec3(0, 1, 2) & 1)), 1.0);
}

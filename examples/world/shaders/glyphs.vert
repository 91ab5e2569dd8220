// A rectangle of 3 by 5 dots.
layout(location = 0) in vec4 rectangle; // in pixels from the top left, and its size
layout(location = 1) in float pattern;
layout(location = 2) in vec4 color;

uniform vec2 screen;

out vec2 dot_at;
flat out int dots;
flat out vec4 ink;

void main()
{
    vec2 corner = vec2(gl_VertexID / 2, gl_VertexID % 2);
    vec2 at = (rectangle.xy + corner * rectangle.zw) / screen;
    dot_at = corner * vec2(3.0, 5.0);
    dots = int(pattern);
    ink = color;
    gl_Position = vec4(2.0 * at.x - 1.0, 1.0 - 2.0 * at.y, -1.0, 1.0);
}

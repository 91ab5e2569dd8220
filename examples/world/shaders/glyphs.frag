precision highp float;
precision highp int;

in vec2 dot_at;
flat in int dots;
flat in vec4 ink;

out vec4 color;

void main()
{
    ivec2 at = min(ivec2(dot_at), ivec2(2, 4));
    color = vec4(ink.rgb, ink.a * float(dots >> (14 - 3 * at.y - at.x) & 1));
}

precision highp float;

uniform highp sampler2D streamd_image;
uniform float streamd_alpha_cutoff;

in vec2 uv;
in vec4 color;

void main()
{
#ifdef CUT_OUT
    if (color.a * texture(streamd_image, uv).a < streamd_alpha_cutoff)
        discard;
#endif
}

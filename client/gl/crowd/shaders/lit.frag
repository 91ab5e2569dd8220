precision highp float;

uniform highp sampler2D streamd_image;
uniform highp sampler2DShadow streamd_shadow;
uniform float streamd_alpha_cutoff;
uniform vec3 streamd_to_sun;
uniform vec3 streamd_sun_color;
uniform vec3 streamd_ambient;
uniform vec4 streamd_fog; // colour and density

in vec3 normal;
in vec2 uv;
in vec4 color;
in vec4 shadow_position;
in float depth;

out vec4 pixel;

float sunlight()
{
    float w = shadow_position.w;
    if (w <= 0.0 || any(greaterThan(abs(shadow_position.xyz), vec3(w))))
        return 1.0;
    return textureLod(streamd_shadow, shadow_position.xyz / w * 0.5 + 0.5, 0.0);
}

void main()
{
    vec4 surface = color * texture(streamd_image, uv);
#ifdef CUT_OUT
    if (surface.a < streamd_alpha_cutoff)
        discard;
#endif
    vec3 facing = normalize(gl_FrontFacing ? normal : -normal);
    vec3 light = streamd_ambient * (0.75 + 0.25 * facing.y) +
                 streamd_sun_color * max(dot(facing, normalize(streamd_to_sun)), 0.0) * sunlight();
    vec3 seen = mix(streamd_fog.rgb, surface.rgb * light, exp(-streamd_fog.a * depth));
    pixel = vec4(pow(seen, vec3(1.0 / 2.2)), surface.a);
}

precision highp float;

uniform highp sampler2DShadow shadow;
uniform vec4 fog;

in vec3 shadow_position;
in float depth;

out vec4 pixel;

void main()
{
    float sun = textureLod(shadow, shadow_position * 0.5 + 0.5, 0.0);
    if (any(greaterThan(abs(shadow_position), vec3(1.0))))
        sun = 1.0;
    vec3 grass = vec3(0.17, 0.27, 0.08) * (0.4 + 0.7 * sun);
    pixel = vec4(pow(mix(fog.rgb, grass, exp(-fog.a * depth)), vec3(1.0 / 2.2)), 1.0);
}

// The terrain's shading: meadow, rock and snow, in the crowd's light and under its shadows.
uniform highp sampler2DShadow shadows;
uniform mat4 shadow_view_projection;
uniform vec3 to_sun;
uniform vec3 sun_color;
uniform vec3 ambient;
uniform vec4 fog;    // its colour and density
uniform vec2 relief; // the lowest height, and the span

vec4 terrain_shade(vec3 position, vec3 normal)
{
    float altitude = (position.y - relief.x) / relief.y;
    vec3 ground = mix(vec3(0.07, 0.17, 0.03), vec3(0.25, 0.26, 0.07), smoothstep(0.2, 0.7, altitude));
    ground = mix(vec3(0.24, 0.20, 0.14), ground, smoothstep(0.70, 0.80, normal.y));
    ground = mix(ground, vec3(0.8, 0.84, 0.9), smoothstep(0.93, 0.96, altitude + 0.3 * normal.y));

    vec3 in_map = (shadow_view_projection * vec4(position, 1.0)).xyz;
    bool mapped = all(lessThan(abs(in_map), vec3(1.0)));
    float lit = mapped ? textureLod(shadows, in_map * 0.5 + 0.5, 0.0) : 1.0;
    vec3 light = ambient * (0.5 + 0.5 * normal.y) + sun_color * lit * max(dot(normal, to_sun), 0.0);
    vec3 color = mix(fog.rgb, ground * light, exp(-fog.a / gl_FragCoord.w));
    return vec4(pow(color, vec3(1.0 / 2.2)), 1.0);
}

// The default look: grass, rock and snow by height and slope, under a sun and in fog.
uniform vec3 terrain_to_sun;
uniform vec4 terrain_fog;          // its colour, and its density
uniform vec2 terrain_height_range; // the lowest height, and one over the span

vec4 terrain_shade(vec3 position, vec3 normal)
{
    float altitude = (position.y - terrain_height_range.x) * terrain_height_range.y;
    vec3 ground = mix(vec3(0.27, 0.42, 0.18), vec3(0.50, 0.49, 0.28), min(altitude * 1.6, 1.0));
    ground = mix(vec3(0.47, 0.43, 0.40), ground, smoothstep(0.76, 0.88, normal.y));
    ground = mix(ground, vec3(0.93, 0.95, 0.98), smoothstep(0.98, 1.04, altitude + 0.3 * normal.y));

    vec3 light = vec3(0.30, 0.34, 0.42) * (0.5 + 0.5 * normal.y) +
                 vec3(0.95, 0.88, 0.76) * max(dot(normal, terrain_to_sun), 0.0);
    return vec4(mix(terrain_fog.rgb, ground * light, exp(-terrain_fog.a / gl_FragCoord.w)), 1.0);
}

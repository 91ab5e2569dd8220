#version 300 es
// One instance is one box, and its 24 vertices are the ends of its 12 edges.
layout(location = 0) in vec3 centre;
layout(location = 1) in vec3 half_size;
layout(location = 2) in float tone;

uniform vec3 eye;
uniform mat3 basis;       // right, up and backward
uniform vec2 focal;
uniform float near;
uniform float least_half; // at a depth of one, so that a point or a far box stays visible
uniform vec3 tones[4];
uniform float opacity;

flat out vec4 colour;

void main()
{
    // Four edges run along each axis. Rotating the three bits turns those along x into the others.
    int axis = gl_VertexID >> 3;
    int bits = (gl_VertexID & 7) << axis;
    ivec3 corner = ivec3(bits | bits >> 3) >> ivec3(0, 1, 2) & 1;

    vec3 from_eye = centre - eye;
    vec3 extent = max(half_size, -dot(from_eye, basis[2]) * least_half);
    vec3 view = (from_eye + vec3(2 * corner - 1) * extent) * basis;
    gl_Position = vec4(view.xy * focal, -near, -view.z);
    colour = vec4(tones[int(tone)], opacity);
}

// streamd's skinning, for a GLSL ES 3.00 vertex shader: call streamd_skin() from main().
// A mat3x4 holds the three rows of an affine transform, so vec4(point, 1.0) * m applies it.
precision highp float;
precision highp int;

// streamd_character_vertex
layout(location = 0) in vec3 streamd_position;
layout(location = 1) in vec2 streamd_uv;
layout(location = 2) in vec3 streamd_normal;
layout(location = 3) in vec4 streamd_weights;
layout(location = 4) in uvec4 streamd_bones;
layout(location = 5) in vec4 streamd_color;

// streamd_crowd_instance
layout(location = 6) in mat3x4 streamd_transform;
layout(location = 9) in uvec4 streamd_body_frames;
layout(location = 10) in uvec3 streamd_layer_frames; // z is layer_bones
layout(location = 11) in vec4 streamd_tint;
layout(location = 12) in vec3 streamd_between;
layout(location = 13) in vec2 streamd_track_weights; // fade, layer

uniform highp sampler2D streamd_poses;
uniform int streamd_influences;

mat3x4 streamd_stored_bone(uint frame, uint bone)
{
    ivec2 texel = ivec2((frame & 0xffffu) + 3u * bone, frame >> 16);
    return mat3x4(texelFetch(streamd_poses, texel, 0),
                  texelFetch(streamd_poses, texel + ivec2(1, 0), 0),
                  texelFetch(streamd_poses, texel + ivec2(2, 0), 0));
}

mat3x4 streamd_track_bone(uvec2 frames, float between, uint bone)
{
    mat3x4 matrix = streamd_stored_bone(frames.x, bone);
    if (between > 0.0)
        matrix += (streamd_stored_bone(frames.y, bone) - matrix) * between;
    return matrix;
}

mat3x4 streamd_body_bone(uint bone)
{
    mat3x4 matrix = streamd_track_bone(streamd_body_frames.xy, streamd_between.x, bone);
    if (streamd_track_weights.x > 0.0) {
        mat3x4 fading = streamd_track_bone(streamd_body_frames.zw, streamd_between.y, bone);
        matrix += (fading - matrix) * streamd_track_weights.x;
    }
    return matrix;
}

mat3x4 streamd_layer_bone(uint bone)
{
    return streamd_track_bone(streamd_layer_frames.xy, streamd_between.z, bone);
}

// The determinant times the inverse of the transpose.
mat3 streamd_cofactors(mat3 m)
{
    return mat3(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1]));
}

// Moves the layer from where its own clip has the anchor bone to where the body has it. `layer` is
// a sum of matrices whose weights add up to `weight`.
mat3x4 streamd_join_layer(mat3x4 layer, float weight)
{
    uint anchor = streamd_layer_frames.z >> 16;
    if (anchor == 0u)
        return layer;
    mat3x4 from = streamd_layer_bone(anchor - 1u);
    mat3x4 to = streamd_body_bone(anchor - 1u);
    mat3 cofactors = streamd_cofactors(mat3(from));
    float volume = dot(cofactors[0], from[0].xyz);
    mat3 turn = transpose(cofactors) * mat3(to) * (volume == 0.0 ? 0.0 : 1.0 / volume);
    vec3 shift = vec3(to[0].w, to[1].w, to[2].w) - vec3(from[0].w, from[1].w, from[2].w) * turn;
    mat3x4 joined = layer * turn;
    joined[0].w += shift.x * weight;
    joined[1].w += shift.y * weight;
    joined[2].w += shift.z * weight;
    return joined;
}

// The vertex's blended transform, from bind space to the member's own.
mat3x4 streamd_skin_matrix()
{
    uint first = streamd_layer_frames.z & 0xffu;
    uint last = (streamd_layer_frames.z >> 8) & 0xffu;
    mat3x4 body = mat3x4(0.0);
    mat3x4 layer = mat3x4(0.0);
    float total = 0.0;
    float layered = 0.0;
    vec4 weights = streamd_weights;
    uvec4 bones = streamd_bones;
    for (int i = 0; i < streamd_influences && weights.x > 0.0; i++) {
        float share = bones.x >= first && bones.x <= last ? streamd_track_weights.y : 0.0;
        body += streamd_body_bone(bones.x) * (weights.x * (1.0 - share));
        if (share > 0.0)
            layer += streamd_layer_bone(bones.x) * (weights.x * share);
        total += weights.x;
        layered += weights.x * share;
        weights = weights.yzwx;
        bones = bones.yzwx;
    }
    if (layered > 0.0)
        body += streamd_join_layer(layer, layered);
    return body / total;
}

void streamd_skin(out vec3 position, out vec3 normal)
{
    mat3x4 skin = streamd_skin_matrix();
    position = vec4(vec4(streamd_position, 1.0) * skin, 1.0) * streamd_transform;
    vec3 turned = streamd_normal * streamd_cofactors(mat3(skin)) * mat3(streamd_transform);
    normal = turned * inversesqrt(max(dot(turned, turned), 1e-30));
}

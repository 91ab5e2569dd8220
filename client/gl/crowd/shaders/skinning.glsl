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
uniform uint streamd_skeleton; // as in streamd_crowd_source
uniform int streamd_rotations; // blend them 0: never, 1: where matrices would stray, 2: always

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

// Quick, but a limb cuts the corner between two poses that differ much.
mat3x4 streamd_blend_matrices()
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

// From here to streamd_blend_rotations a transform is a mat4x3, and m * vec4(point, 1.0) applies
// it. A bone's local transform is its skin matrix with its parent's taken out.
const float streamd_least_volume = 1e-5;

mat4x3 streamd_stored_local(uint frame, int bone, int parent)
{
    mat4x3 own = transpose(streamd_stored_bone(frame, uint(bone)));
    if (parent < 0)
        return own;
    mat4x3 above = transpose(streamd_stored_bone(frame, uint(parent)));
    mat3 cofactors = streamd_cofactors(mat3(above));
    float volume = dot(cofactors[0], above[0]);
    own[3] -= above[3];
    return abs(volume) < streamd_least_volume ? mat4x3(1.0) : transpose(cofactors) * own / volume;
}

// Of a matrix that is close to a multiple of a rotation. Not normalised, and w is not negative.
vec4 streamd_quaternion(mat3 m)
{
    float scale = sqrt((dot(m[0], m[0]) + dot(m[1], m[1]) + dot(m[2], m[2])) / 3.0);
    vec3 diagonal = vec3(m[0].x, m[1].y, m[2].z);
    float trace = diagonal.x + diagonal.y + diagonal.z;
    vec3 sizes = scale - trace + 2.0 * diagonal;
    vec3 sums = vec3(m[1].z + m[2].y, m[2].x + m[0].z, m[0].y + m[1].x);
    vec3 gaps = vec3(m[1].z - m[2].y, m[2].x - m[0].z, m[0].y - m[1].x);
    float most = max(sizes.x, max(sizes.y, sizes.z));
    vec4 q = scale + trace >= most ? vec4(gaps, scale + trace)
             : sizes.x == most     ? vec4(most, sums.z, sums.y, gaps.x)
             : sizes.y == most     ? vec4(sums.z, most, sums.x, gaps.y)
                                   : vec4(sums.y, sums.x, most, gaps.z);
    return q.w < 0.0 ? -q : q;
}

mat3 streamd_turn_about(vec3 axis, float half_angle)
{
    // Normalised, because some GPUs have only three or four digits of a sine.
    vec2 turn = normalize(vec2(sin(half_angle), cos(half_angle)));
    vec3 v = axis * turn.x;
    vec3 s = 2.0 * turn.y * v;
    float c = 1.0 - 2.0 * dot(v, v);
    return outerProduct(2.0 * v, v) + mat3(c, s.z, -s.y, -s.z, c, s.x, s.y, -s.x, c);
}

// Turns the short way, at an even speed. The pivot, scale and shear go in a straight line.
mat4x3 streamd_turn_toward(mat4x3 from, mat4x3 to, vec3 pivot, float share)
{
    mat4x3 straight = from + (to - from) * share;
    mat3 cofactors = streamd_cofactors(mat3(from));
    float volume = dot(cofactors[0], from[0]);
    if (volume * dot(cross(to[0], to[1]), to[2]) < streamd_least_volume * streamd_least_volume)
        return straight;
    vec4 q = streamd_quaternion(mat3(to) * transpose(cofactors) / volume);
    float size = length(q.xyz);
    if (size < 1e-6 * q.w)
        return straight;
    vec3 axis = q.xyz / size;
    float half_angle = atan(size, q.w);
    mat3 unturned = streamd_turn_about(axis, -half_angle) * mat3(to);
    mat3 m = streamd_turn_about(axis, half_angle * share) *
             (mat3(from) + (unturned - mat3(from)) * share);
    return mat4x3(m[0], m[1], m[2], straight * vec4(pivot, 1.0) - m * pivot);
}

mat4x3 streamd_posed_local(int bone, int parent, vec3 pivot)
{
    uint mask = streamd_layer_frames.z;
    bool layered = bone >= int(mask & 0xffu) && bone <= int((mask >> 8) & 0xffu);
    vec3 shares = vec3(1.0, streamd_track_weights.x, layered ? streamd_track_weights.y : 0.0);
    mat4x3 local = mat4x3(1.0);
    for (int i = shares.z == 1.0 ? 2 : 0; i < 3; i += i == 0 && shares.y == 0.0 ? 2 : 1) {
        if (shares[i] == 0.0)
            break;
        uvec2 frames = i == 0   ? streamd_body_frames.xy
                       : i == 1 ? streamd_body_frames.zw
                                : streamd_layer_frames.xy;
        mat4x3 track = streamd_turn_toward(streamd_stored_local(frames.x, bone, parent),
                                           streamd_stored_local(frames.y, bone, parent), pivot,
                                           streamd_between[i]);
        local = shares[i] == 1.0 ? track : streamd_turn_toward(local, track, pivot, shares[i]);
    }
    return local;
}

// Walks from the vertex's bones up to the root, so every bone keeps its length. A parent has a
// lower number than its children: taking the highest first poses a shared ancestor only once.
mat3x4 streamd_blend_rotations()
{
    vec4 weights = streamd_weights * vec4(lessThan(ivec4(0, 1, 2, 3), ivec4(streamd_influences)));
    ivec4 bones = (ivec4(streamd_bones) + 1) * ivec4(greaterThan(weights, vec4(0.0))) - 1;
    mat4x3 a = mat4x3(1.0), b = a, c = a, d = a;
    int bone = max(max(bones.x, bones.y), max(bones.z, bones.w));
    while (bone >= 0) {
        ivec2 texel = ivec2(int(streamd_skeleton & 0xffffu) + 3 * bone, streamd_skeleton >> 16);
        vec4 joint = texelFetch(streamd_poses, texel, 0);
        vec3 pivot = joint.xyz + texelFetch(streamd_poses, texel + ivec2(1, 0), 0).xyz;
        int parent = min(int(joint.w), bone - 1); // ends the loop, whatever the texture holds
        mat4x3 local = streamd_posed_local(bone, parent, pivot);
        bvec4 here = equal(bones, ivec4(bone));
        a = here.x ? local * mat4(a) : a;
        b = here.y ? local * mat4(b) : b;
        c = here.z ? local * mat4(c) : c;
        d = here.w ? local * mat4(d) : d;
        bones += ivec4(here) * (parent - bone);
        bone = max(max(bones.x, bones.y), max(bones.z, bones.w));
    }
    weights /= dot(weights, vec4(1.0));
    return transpose(a * weights.x + b * weights.y + c * weights.z + d * weights.w);
}

// The vertex's blended transform, from bind space to the member's own.
mat3x4 streamd_skin_matrix()
{
    bool strays = any(greaterThan(vec3(streamd_track_weights, streamd_between.y), vec3(0.0)));
    if (streamd_rotations > (strays ? 0 : 1))
        return streamd_blend_rotations();
    return streamd_blend_matrices();
}

void streamd_skin(out vec3 position, out vec3 normal)
{
    mat3x4 skin = streamd_skin_matrix();
    position = vec4(vec4(streamd_position, 1.0) * skin, 1.0) * streamd_transform;
    vec3 turned = streamd_normal * streamd_cofactors(mat3(skin)) * mat3(streamd_transform);
    normal = turned * inversesqrt(max(dot(turned, turned), 1e-30));
}

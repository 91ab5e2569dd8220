#include "tools/bake/animation/rig.h"

#include "base/memory.h"
#include "tools/bake/animation/options.h"

#include <string.h>

#define SAME_POSE 1e-4F
#define FBX_HELPER_MARK "$AssimpFbx$"

/* One bone's hold on one mesh. */
typedef struct binding {
    mat4 from_mesh;
    size_t node;
    bool deforms;
} binding_t;

/* A transform that flattens things, as one that hides a prop does, is replaced by none. */
static void copy_invertible(mat4 matrix, mat4 copy)
{
    glm_mat4_copy(isnormal(glm_mat4_det(matrix)) ? matrix : GLM_MAT4_IDENTITY, copy);
}

static void invert(mat4 matrix, mat4 inverse)
{
    copy_invertible(matrix, inverse);
    glm_mat4_inv(inverse, inverse);
}

static size_t bone_of_node(const rig_t *rig, size_t node)
{
    for (size_t i = 0; i < rig->bone_count; i++)
        if (rig->bones[i].node == node)
            return i;
    return NO_BONE;
}

size_t rig_find_bone(const rig_t *rig, const char *name)
{
    return bone_of_node(rig, source_find_node(rig->source, name));
}

static size_t add_bone(rig_t *rig, size_t node, mat4 from_bind)
{
    RESERVE(rig->bones, rig->bone_capacity, rig->bone_count + 1);
    rig->bones[rig->bone_count] = (bone_t){.node = node};
    glm_mat4_copy(from_bind, rig->bones[rig->bone_count].from_bind);
    return rig->bone_count++;
}

static size_t ensure_bone(rig_t *rig, size_t node)
{
    mat4 from_bind;
    invert(rig->source->rest_pose[node], from_bind);
    size_t bone = bone_of_node(rig, node);
    return bone == NO_BONE ? add_bone(rig, node, from_bind) : bone;
}

/* Widens `box` by the piece's vertices. */
static void measure_piece(piece_t *piece, vec3 box[2])
{
    for (unsigned i = 0; i < piece->mesh->mNumVertices; i++) {
        struct aiVector3D vertex = piece->mesh->mVertices[i];
        vec3 point;
        glm_mat4_mulv3(piece->to_bind, (vec3){vertex.x, vertex.y, vertex.z}, 1, point);
        glm_vec3_minv(box[0], point, box[0]);
        glm_vec3_maxv(box[1], point, box[1]);
    }
}

static bool same_pose(mat4 a, mat4 b, float size)
{
    mat4 difference;
    invert(a, difference);
    glm_mat4_mul(difference, b, difference);
    for (int column = 0; column < 4; column++)
        for (int row = 0; row < 3; row++)
            if (!(fabsf(difference[column][row] - (float)(column == row)) <=
                  SAME_POSE * (column == 3 ? size : 1)))
                return false;
    return true;
}

static size_t bone_for(rig_t *rig, piece_t *piece, binding_t *binding, float size)
{
    mat4 from_bind;
    invert(piece->to_bind, from_bind);
    glm_mat4_mul(binding->from_mesh, from_bind, from_bind);
    for (size_t i = 0; i < rig->bone_count; i++)
        if (rig->bones[i].node == binding->node &&
            same_pose(rig->bones[i].from_bind, from_bind, size))
            return i;
    return add_bone(rig, binding->node, from_bind);
}

static piece_t *add_piece(rig_t *rig, const source_t *source, unsigned mesh, const char *name)
{
    RESERVE(rig->pieces, rig->piece_capacity, rig->piece_count + 1);
    piece_t *piece = &rig->pieces[rig->piece_count++];
    *piece = (piece_t){.source = source, .mesh = source->scene->mMeshes[mesh], .name = name};
    piece->bones = NEW_ARRAY(size_t, piece->mesh->mNumBones);
    return piece;
}

/* Places the piece so that `binding` agrees with its bone, and returns that bone. */
static size_t place_piece(rig_t *rig, piece_t *piece, binding_t *binding)
{
    size_t bone = ensure_bone(rig, binding->node);
    invert(rig->bones[bone].from_bind, piece->to_bind);
    glm_mat4_mul(piece->to_bind, binding->from_mesh, piece->to_bind);
    return bone;
}

static bool read_binding(const source_t *source, const struct aiBone *bone, binding_t *binding,
                         failure_t *failure)
{
    *binding = (binding_t){.node = source_find_node(source, bone->mName.data)};
    matrix_from_assimp(&bone->mOffsetMatrix, binding->from_mesh);
    for (unsigned i = 0; i < bone->mNumWeights; i++)
        binding->deforms |= bone->mWeights[i].mWeight > 0;
    return binding->node != NO_NODE ||
           FAIL(failure, "%s: the joint \"%s\" is not in the scene; export the skeleton too",
                source->path, bone->mName.data);
}

/* The topmost one with weight, but first of all one whose bone is already fixed. */
static size_t leading_binding(const rig_t *rig, const binding_t *bindings, size_t count)
{
    size_t best = 0;
    int best_rank = -1;
    for (size_t i = 0; i < count; i++) {
        int rank = 2 * bindings[i].deforms + (bone_of_node(rig, bindings[i].node) != NO_BONE);
        if (rank > best_rank || (rank == best_rank && bindings[i].node < bindings[best].node)) {
            best = i;
            best_rank = rank;
        }
    }
    return best;
}

static bool bind_skinned(rig_t *rig, piece_t *piece, bool *joints, failure_t *failure)
{
    size_t count = piece->mesh->mNumBones;
    binding_t *bindings = NEW_ARRAY(binding_t, count);
    bool read = true;
    for (size_t i = 0; i < count && read; i++)
        read = read_binding(rig->source, piece->mesh->mBones[i], &bindings[i], failure);

    vec3 box[2] = {0};
    if (read) {
        piece->main_bone =
            place_piece(rig, piece, &bindings[leading_binding(rig, bindings, count)]);
        measure_piece(piece, box);
    }
    for (size_t i = 0; i < count && read; i++) {
        joints[bindings[i].node] = true;
        piece->bones[i] = bindings[i].deforms
                              ? bone_for(rig, piece, &bindings[i], glm_aabb_size(box))
                              : piece->main_bone;
        rig->bones[piece->bones[i]].deforms |= bindings[i].deforms;
    }
    free(bindings);
    return read;
}

/* The nearest node at or above `node` that can move, and the way from `node` to it. */
static binding_t carrier_of(const rig_t *rig, size_t node)
{
    node_t *nodes = rig->source->nodes;
    binding_t binding = {.from_mesh = GLM_MAT4_IDENTITY_INIT};
    for (; node && !nodes[node].animated && bone_of_node(rig, node) == NO_BONE;
         node = nodes[node].parent)
        glm_mat4_mul(nodes[node].rest, binding.from_mesh, binding.from_mesh);
    binding.node = node;
    return binding;
}

static bool bind_meshes(rig_t *rig, bool skinned, bool *joints, failure_t *failure)
{
    const source_t *source = rig->source;
    for (size_t node = 0; node < source->node_count; node++) {
        const struct aiNode *imported = source->nodes[node].imported;
        for (unsigned i = 0; i < imported->mNumMeshes; i++) {
            if ((source->scene->mMeshes[imported->mMeshes[i]]->mNumBones > 0) != skinned)
                continue;
            piece_t *piece = add_piece(rig, source, imported->mMeshes[i], imported->mName.data);
            binding_t carrier = carrier_of(rig, node);
            if (!skinned)
                piece->main_bone = place_piece(rig, piece, &carrier);
            else if (!bind_skinned(rig, piece, joints, failure))
                return false;
        }
    }
    return true;
}

static bool find_bones(rig_t *rig, failure_t *failure)
{
    const source_t *source = rig->source;
    bool *joints = NEW_ARRAY(bool, source->node_count);
    bool found = bind_meshes(rig, true, joints, failure);
    if (found && rig->piece_count == 0)
        found = FAIL(failure,
                     "%s has no skin: none of its meshes is bound to a skeleton; export it with "
                     "its armature and weights",
                     source->path);
    for (size_t node = 0; node < source->node_count && found; node++)
        if (joints[node])
            ensure_bone(rig, node);
    found = found && bind_meshes(rig, false, joints, failure);
    free(joints);
    if (found && rig->bone_count > CHARACTER_MAX_BONES)
        return FAIL(failure, "%s needs %zu bones and the limit is %d; export only deforming bones",
                    source->path, rig->bone_count, CHARACTER_MAX_BONES);
    return found;
}

static void sort_bones(rig_t *rig)
{
    size_t new_index[CHARACTER_MAX_BONES];
    bone_t *sorted = NEW_ARRAY(bone_t, rig->bone_count);
    for (size_t i = 0; i < rig->bone_count; i++) {
        new_index[i] = 0;
        for (size_t other = 0; other < rig->bone_count; other++)
            new_index[i] += rig->bones[other].node < rig->bones[i].node + (other < i);
        sorted[new_index[i]] = rig->bones[i];
    }
    free(rig->bones);
    rig->bones = sorted;
    rig->bone_capacity = rig->bone_count;
    for (piece_t *piece = rig->pieces; piece < rig->pieces + rig->piece_count; piece++) {
        piece->main_bone = new_index[piece->main_bone];
        for (unsigned i = 0; i < piece->mesh->mNumBones; i++)
            piece->bones[i] = new_index[piece->bones[i]];
    }
}

/* A joint's second bone hangs from its first, so that a layer takes both. */
static void link_bones(rig_t *rig)
{
    for (size_t i = 0; i < rig->bone_count; i++) {
        bone_t *bone = &rig->bones[i];
        bone->parent = NO_BONE;
        for (size_t node = bone->node; node != NO_NODE && bone->parent >= i;
             node = rig->source->nodes[node].parent)
            bone->parent = bone_of_node(rig, node);
        if (bone->parent >= i)
            bone->parent = NO_BONE;
        for (size_t above = i; above != NO_BONE; above = rig->bones[above].parent)
            rig->bones[above].end = i + 1;
    }
}

static void center_bind_space(rig_t *rig, character_header_t *header)
{
    vec3 box[2];
    glm_aabb_invalidate(box);
    for (size_t i = 0; i < rig->piece_count; i++)
        measure_piece(&rig->pieces[i], box);
    glm_aabb_center(box, header->center);
    glm_vec3_sub(box[1], box[0], header->extent);
    for (size_t i = 0; i < rig->piece_count; i++)
        glm_vec3_sub(rig->pieces[i].to_bind[3], header->center, rig->pieces[i].to_bind[3]);
    for (size_t i = 0; i < rig->bone_count; i++)
        glm_translate(rig->bones[i].from_bind, header->center);
}

static void add_tables(const rig_t *rig, baked_t *baked)
{
    for (size_t i = 0; i < rig->bone_count; i++) {
        character_bone_t bone = {baked_add_text(baked, rig_bone_name(rig, i)),
                                 (uint32_t)rig->bones[i].parent, (uint32_t)rig->bones[i].end};
        baked_add(baked, CHARACTER_BONES, &bone, 1);
    }
    for (size_t node = 0; node < rig->source->node_count; node++) {
        const char *name = rig->source->nodes[node].name;
        binding_t carrier = carrier_of(rig, node);
        size_t bone = bone_of_node(rig, carrier.node);
        if (bone == NO_BONE || strstr(name, FBX_HELPER_MARK))
            continue;
        mat4 bind;
        invert(rig->bones[bone].from_bind, bind);
        glm_mat4_mul(bind, carrier.from_mesh, bind);
        glm_mat4_transpose(bind);
        character_socket_t socket = {.name = baked_add_text(baked, name), .bone = (uint32_t)bone};
        memcpy(socket.bind, bind, sizeof socket.bind);
        baked_add(baked, CHARACTER_SOCKETS, &socket, 1);
    }
}

bool rig_build(rig_t *rig, const source_t *source, baked_t *baked, failure_t *failure)
{
    *rig = (rig_t){.source = source};
    if (!find_bones(rig, failure))
        return false;
    sort_bones(rig);
    link_bones(rig);
    center_bind_space(rig, &baked->header);
    add_tables(rig, baked);
    return true;
}

static const character_socket_t *find_socket(const baked_t *baked, const char *name,
                                             failure_t *failure)
{
    nearest_t nearest = {.typed = name};
    for (uint32_t i = 0; i < baked_count(baked, CHARACTER_SOCKETS); i++) {
        const character_socket_t *socket = baked_row(baked, CHARACTER_SOCKETS, i);
        if (strcmp(baked_text(baked, socket->name), name) == 0)
            return socket;
        nearest_offer(&nearest, baked_text(baked, socket->name));
    }
    fail_unknown(failure, "--attach", "socket", &nearest);
    return NULL;
}

bool rig_attach(rig_t *rig, const baked_t *baked, const char *socket, const source_t *prop,
                const char *name, failure_t *failure)
{
    const character_socket_t *found = find_socket(baked, socket, failure);
    if (!found)
        return false;
    mat4 bind = GLM_MAT4_IDENTITY_INIT;
    memcpy(bind, found->bind, sizeof found->bind);
    glm_mat4_transpose(bind);

    size_t pieces_before = rig->piece_count;
    for (size_t node = 0; node < prop->node_count; node++) {
        const struct aiNode *imported = prop->nodes[node].imported;
        for (unsigned i = 0; i < imported->mNumMeshes; i++) {
            piece_t *piece = add_piece(rig, prop, imported->mMeshes[i], name);
            glm_mat4_mul(bind, prop->rest_pose[node], piece->to_bind);
            piece->main_bone = found->bone;
            for (unsigned bone = 0; bone < piece->mesh->mNumBones; bone++)
                piece->bones[bone] = found->bone;
        }
    }
    return rig->piece_count > pieces_before ||
           FAIL(failure, "%s has no mesh to attach", prop->path);
}

void rig_free(rig_t *rig)
{
    for (size_t i = 0; i < rig->piece_count; i++)
        free(rig->pieces[i].bones);
    free(rig->pieces);
    free(rig->bones);
}

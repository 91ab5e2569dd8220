#include "tools/bake/animation/parts.h"

#include "base/memory.h"
#include "tools/bake/animation/lods.h"
#include "tools/bake/animation/materials.h"

#include <string.h>

/* A vertex's largest weights, in order. */
typedef struct influence {
    float weights[4];
    size_t bones[4];
    unsigned offered;
} influence_t;

static void offer(influence_t *influence, size_t bone, float weight)
{
    influence->offered++;
    for (int i = 0; i < 4; i++) {
        if (weight <= influence->weights[i])
            continue;
        float displaced_weight = influence->weights[i];
        size_t displaced_bone = influence->bones[i];
        influence->weights[i] = weight;
        influence->bones[i] = bone;
        weight = displaced_weight;
        bone = displaced_bone;
    }
}

static influence_t *gather_influences(const piece_t *piece)
{
    const struct aiMesh *mesh = piece->mesh;
    influence_t *influences = NEW_ARRAY(influence_t, mesh->mNumVertices);
    for (unsigned bone = 0; bone < mesh->mNumBones; bone++)
        for (unsigned i = 0; i < mesh->mBones[bone]->mNumWeights; i++) {
            struct aiVertexWeight weight = mesh->mBones[bone]->mWeights[i];
            if (weight.mWeight > 0 && isfinite(weight.mWeight) &&
                weight.mVertexId < mesh->mNumVertices)
                offer(&influences[weight.mVertexId], piece->bones[bone], weight.mWeight);
        }
    for (unsigned i = 0; i < mesh->mNumVertices; i++)
        if (influences[i].offered == 0)
            offer(&influences[i], piece->main_bone, 1);
    return influences;
}

/* Returns how many weights the vertex got. */
static uint32_t set_weights(character_vertex_t *vertex, const influence_t *influence, unsigned most)
{
    double total = 0;
    for (unsigned i = 0; i < most; i++)
        total += influence->weights[i];
    uint32_t count = 1;
    vertex->weights[0] = UINT16_MAX;
    vertex->bones[0] = (uint8_t)influence->bones[0];
    for (; count < most && influence->weights[count] / total * UINT16_MAX >= 1; count++) {
        vertex->weights[count] = (uint16_t)(influence->weights[count] / total * UINT16_MAX);
        vertex->bones[count] = (uint8_t)influence->bones[count];
        vertex->weights[0] -= vertex->weights[count];
    }
    return count;
}

static character_vertex_t convert_vertex(piece_t *piece, mat4 normal_matrix, unsigned index,
                                         bool textured)
{
    const struct aiMesh *mesh = piece->mesh;
    character_vertex_t vertex = {.color = {255, 255, 255, 255}};
    struct aiVector3D at = mesh->mVertices[index];
    glm_mat4_mulv3(piece->to_bind, (vec3){at.x, at.y, at.z}, 1, vertex.position);

    struct aiVector3D out = mesh->mNormals ? mesh->mNormals[index] : (struct aiVector3D){0};
    vec3 normal;
    glm_mat4_mulv3(normal_matrix, (vec3){out.x, out.y, out.z}, 0, normal);
    vertex_set_normal(&vertex, normal);

    if (textured && mesh->mTextureCoords[0]) {
        vertex.uv[0] = mesh->mTextureCoords[0][index].x;
        vertex.uv[1] = mesh->mTextureCoords[0][index].y;
    }
    if (mesh->mColors[0]) {
        struct aiColor4D color = mesh->mColors[0][index];
        const float channels[4] = {color.r, color.g, color.b, color.a};
        for (int i = 0; i < 4; i++)
            vertex.color[i] = (uint8_t)lrintf(fminf(fmaxf(channels[i], 0), 1) * 255);
    }
    return vertex;
}

static void convert_triangles(piece_t *piece, mesh_t *mesh)
{
    bool mirrored = glm_mat4_det(piece->to_bind) < 0;
    mesh->indices = NEW_ARRAY(uint32_t, 3 * (size_t)piece->mesh->mNumFaces);
    for (unsigned i = 0; i < piece->mesh->mNumFaces; i++) {
        const struct aiFace *face = &piece->mesh->mFaces[i];
        for (unsigned corner = 0; face->mNumIndices == 3 && corner < 3; corner++)
            mesh->indices[mesh->index_count++] = face->mIndices[mirrored ? 2 - corner : corner];
    }
}

/* Returns how many vertices lost weights. */
static size_t convert_vertices(piece_t *piece, unsigned most_weights, character_part_t *part,
                               mesh_t *mesh)
{
    mat4 normal_matrix;
    glm_mat4_inv(piece->to_bind, normal_matrix);
    glm_mat4_transpose(normal_matrix);

    size_t trimmed = 0;
    influence_t *influences = gather_influences(piece);
    mesh->vertex_count = piece->mesh->mNumVertices;
    mesh->vertices = NEW_ARRAY(character_vertex_t, mesh->vertex_count);
    for (unsigned i = 0; i < mesh->vertex_count; i++) {
        mesh->vertices[i] = convert_vertex(piece, normal_matrix, i, part->image != CHARACTER_NONE);
        uint32_t count = set_weights(&mesh->vertices[i], &influences[i], most_weights);
        part->influences = count > part->influences ? count : part->influences;
        trimmed += influences[i].offered > most_weights;
    }
    free(influences);
    return trimmed;
}

static bool is_sound(const mesh_t *mesh)
{
    for (size_t i = 0; i < mesh->index_count; i++)
        if (mesh->indices[i] >= mesh->vertex_count)
            return false;
    for (size_t i = 0; i < mesh->vertex_count; i++)
        if (!glm_vec3_isvalid(mesh->vertices[i].position) ||
            !isfinite(mesh->vertices[i].uv[0] + mesh->vertices[i].uv[1]))
            return false;
    return true;
}

static bool bake_piece(piece_t *piece, const animation_options_t *options, materials_t *materials,
                       failure_t *failure)
{
    baked_t *baked = materials->baked;
    character_part_t part = {
        .name = baked_add_text(baked, piece->name),
        .flags = words_match(&options->hide, piece->name) ? CHARACTER_PART_HIDDEN : 0,
    };
    materials_apply(materials, piece->source, piece->mesh->mMaterialIndex, &part);

    mesh_t mesh = {0};
    convert_triangles(piece, &mesh);
    size_t trimmed = convert_vertices(piece, options->weights, &part, &mesh);
    bool sound = is_sound(&mesh) || FAIL(failure, "%s: the mesh \"%s\" is damaged; export it again",
                                         piece->source->path, piece->name);
    if (sound && mesh.index_count) {
        lods_bake(&mesh, baked, &part);
        baked_add(baked, CHARACTER_PARTS, &part, 1);
    }
    if (trimmed)
        log_line(NULL, "%s: %zu vertices have more than %u weights, and keep their largest",
                 piece->name, trimmed, options->weights);
    if (piece->mesh->mNumAnimMeshes)
        log_line(NULL, "%s: morph targets are not baked", piece->name);
    mesh_free(&mesh);
    return sound;
}

static bool check_hidden_names(const rig_t *rig, const words_t *hide, failure_t *failure)
{
    for (size_t i = 0; i < hide->count; i++) {
        nearest_t nearest = {.typed = hide->items[i]};
        bool matched = false;
        for (size_t piece = 0; piece < rig->piece_count; piece++) {
            matched |= words_match(&(words_t){hide->items + i, 1, 0}, rig->pieces[piece].name);
            nearest_offer(&nearest, rig->pieces[piece].name);
        }
        if (!matched) {
            fail_unknown(failure, "--hide", "part", &nearest);
            return false;
        }
    }
    return true;
}

bool parts_bake(const rig_t *rig, const animation_options_t *options, baked_t *baked,
                failure_t *failure)
{
    if (rig->piece_count > CHARACTER_MAX_PARTS)
        return FAIL(failure, "%s has %zu mesh parts and the limit is %d; join some",
                    rig->source->path, rig->piece_count, CHARACTER_MAX_PARTS);
    baked->header.lods = options->lods;
    materials_t materials = {baked, options->image_size, json_object()};
    bool done = check_hidden_names(rig, &options->hide, failure);
    for (size_t i = 0; i < rig->piece_count && done; i++)
        done = bake_piece(&rig->pieces[i], options, &materials, failure);
    json_decref(materials.image_by_name);
    return done && (baked_count(baked, CHARACTER_PARTS) ||
                    FAIL(failure, "%s has no triangles", rig->source->path));
}

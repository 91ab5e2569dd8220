#include "tools/bake/animation/source.h"

#include "base/memory.h"
#include "tools/bake/animation/gltf_accessors.h"

#include <assimp/cimport.h>
#include <assimp/postprocess.h>
#include <string.h>

#define IMPORT_STEPS (aiProcess_Triangulate | aiProcess_GenSmoothNormals | aiProcess_FlipUVs)
#define DEFAULT_TICKS_PER_SECOND 25

void matrix_from_assimp(const struct aiMatrix4x4 *imported, mat4 matrix)
{
    memcpy(matrix, imported, sizeof(mat4));
    glm_mat4_transpose(matrix);
}

static void set_vector(vec4 value, struct aiVector3D vector)
{
    glm_vec4_copy((vec4){vector.x, vector.y, vector.z, 0}, value);
}

static void set_quaternion(vec4 value, struct aiQuaternion turn)
{
    glm_vec4_copy((vec4){turn.x, turn.y, turn.z, turn.w}, value);
}

static void add_nodes(source_t *source, const struct aiNode *imported, size_t parent)
{
    size_t index = source->node_count++;
    RESERVE(source->nodes, source->node_capacity, source->node_count);
    node_t *node = &source->nodes[index];
    *node = (node_t){.imported = imported, .name = imported->mName.data, .parent = parent};
    matrix_from_assimp(&imported->mTransformation, node->rest);

    struct aiVector3D scale;
    struct aiVector3D position;
    struct aiQuaternion turn;
    aiDecomposeMatrix(&imported->mTransformation, &scale, &turn, &position);
    set_vector(node->still[TRANSLATION], position);
    set_quaternion(node->still[ROTATION], turn);
    set_vector(node->still[SCALE], scale);

    /* The root may be Assimp's own, so a node of the file takes the name from it. */
    size_t namesake = source_find_node(source, node->name);
    if (namesake == NO_NODE || namesake == 0)
        json_object_set_new_nocheck(source->node_by_name, node->name,
                                    json_integer((json_int_t)index));
    for (unsigned i = 0; i < imported->mNumChildren; i++)
        add_nodes(source, imported->mChildren[i], index);
}

size_t source_find_node(const source_t *source, const char *name)
{
    const json_t *index = json_object_get(source->node_by_name, name);
    return index ? (size_t)json_integer_value(index) : NO_NODE;
}

static void add_vector_curve(take_t *take, size_t node, property_t property,
                             const struct aiVectorKey *keys, size_t count, double ticks)
{
    curve_t *curve = count ? take_add_curve(take, node, property, LINEAR, count) : NULL;
    for (size_t i = 0; i < count; i++) {
        curve->times[i] = keys[i].mTime / ticks;
        set_vector(curve->values[i], keys[i].mValue);
    }
}

static void add_channel(take_t *take, size_t node, const struct aiNodeAnim *channel, double ticks)
{
    add_vector_curve(take, node, TRANSLATION, channel->mPositionKeys, channel->mNumPositionKeys,
                     ticks);
    add_vector_curve(take, node, SCALE, channel->mScalingKeys, channel->mNumScalingKeys, ticks);
    size_t count = channel->mNumRotationKeys;
    curve_t *curve = count ? take_add_curve(take, node, ROTATION, LINEAR, count) : NULL;
    for (size_t i = 0; i < count; i++) {
        curve->times[i] = channel->mRotationKeys[i].mTime / ticks;
        set_quaternion(curve->values[i], channel->mRotationKeys[i].mValue);
    }
}

static void read_imported_takes(source_t *source)
{
    source->take_count = source->scene->mNumAnimations;
    source->takes = NEW_ARRAY(take_t, source->take_count);
    for (size_t i = 0; i < source->take_count; i++) {
        const struct aiAnimation *animation = source->scene->mAnimations[i];
        double ticks =
            animation->mTicksPerSecond > 0 ? animation->mTicksPerSecond : DEFAULT_TICKS_PER_SECOND;
        source->takes[i].name = text_copy(animation->mName.data);
        for (unsigned c = 0; c < animation->mNumChannels; c++) {
            size_t node = source_find_node(source, animation->mChannels[c]->mNodeName.data);
            if (node != NO_NODE)
                add_channel(&source->takes[i], node, animation->mChannels[c], ticks);
        }
    }
}

static bool adopt_scene(source_t *source, const struct aiScene *scene, failure_t *failure)
{
    source->scene = scene;
    if (!scene || !scene->mRootNode)
        return FAIL(failure, "%s is damaged, or is not a glTF, GLB or FBX model (Assimp says: %s)",
                    source->path, aiGetErrorString());
    add_nodes(source, scene->mRootNode, NO_NODE);
    return true;
}

static bool import_gltf(source_t *source, const bytes_t *file, failure_t *failure)
{
    gltf_t gltf;
    bool imported =
        gltf_read(&gltf, source->path, file, failure) && gltf_rewrite_attributes(&gltf, failure);
    if (imported) {
        bytes_t glb = gltf_pack(&gltf);
        const struct aiScene *scene =
            aiImportFileFromMemory(glb.data, (unsigned)glb.size, IMPORT_STEPS, "glb");
        imported = adopt_scene(source, scene, failure) &&
                   gltf_read_takes(&gltf, source->node_by_name, &source->takes, &source->take_count,
                                   failure);
        free(glb.data);
    }
    gltf_free(&gltf);
    return imported;
}

static bool import(source_t *source, failure_t *failure)
{
    bytes_t file = {0};
    bool imported = file_append(&file, source->path, failure);
    source->is_gltf = imported && gltf_is_in(&file);
    if (source->is_gltf) {
        imported = import_gltf(source, &file, failure);
    } else if (imported) {
        imported = adopt_scene(source, aiImportFile(source->path, IMPORT_STEPS), failure);
        if (imported)
            read_imported_takes(source);
    }
    free(file.data);
    return imported;
}

/* Later versions of Assimp turn such a file themselves, in the root node. */
static bool has_z_up(const source_t *source)
{
    const struct aiMetadata *data = source->scene->mMetaData;
    for (unsigned i = 0; data && i < data->mNumProperties; i++)
        if (strcmp(data->mKeys[i].data, "UpAxis") == 0 && data->mValues[i].mType == AI_INT32)
            return *(const int32_t *)data->mValues[i].mData == 2 &&
                   source->nodes[0].rest[2][1] == 0;
    return false;
}

bool source_load(source_t *source, const char *path, float scale, failure_t *failure)
{
    *source = (source_t){.path = path, .node_by_name = json_object()};
    if (!import(source, failure))
        return false;

    for (take_t *take = source->takes; take < source->takes + source->take_count; take++) {
        if (!take_finish(take))
            return FAIL(failure,
                        "%s: clip \"%s\" has keys that are out of order or not numbers; export it "
                        "again",
                        path, take->name);
        for (size_t i = 0; i < take->curve_count; i++)
            source->nodes[take->curves[i].node].animated = true;
    }
    glm_scale_make(source->to_output, (vec3){scale, scale, scale});
    if (has_z_up(source))
        glm_rotate_x(source->to_output, -GLM_PI_2f, source->to_output);
    source->rest_pose = NEW_ARRAY(mat4, source->node_count);
    source_pose(source, &(take_t){0}, 0, source->rest_pose);
    return true;
}

void source_free(source_t *source)
{
    for (size_t i = 0; i < source->take_count; i++)
        take_free(&source->takes[i]);
    free(source->takes);
    free(source->nodes);
    free(source->rest_pose);
    json_decref(source->node_by_name);
    if (source->scene)
        aiReleaseImport(source->scene);
}

static void compose(node_t *node)
{
    glm_quat_normalize(node->still[ROTATION]);
    glm_quat_mat4(node->still[ROTATION], node->rest);
    glm_scale(node->rest, node->still[SCALE]);
    glm_vec3_copy(node->still[TRANSLATION], node->rest[3]);
}

void source_pose(const source_t *source, const take_t *take, double time, mat4 *pose)
{
    node_t *nodes = NEW_ARRAY(node_t, source->node_count);
    for (size_t i = 0; i < source->node_count; i++) {
        nodes[i] = source->nodes[i];
        nodes[i].animated = false;
    }
    for (size_t i = 0; i < take->curve_count; i++) {
        const curve_t *curve = &take->curves[i];
        curve_sample(curve, take->start + time, nodes[curve->node].still[curve->property]);
        nodes[curve->node].animated = true;
    }
    for (size_t i = 0; i < source->node_count; i++) {
        if (nodes[i].animated)
            compose(&nodes[i]);
        glm_mat4_mul(i ? pose[nodes[i].parent] : (vec4 *)source->to_output, nodes[i].rest, pose[i]);
    }
    free(nodes);
}

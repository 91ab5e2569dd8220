#include "tests/crowd/reference.h"

#include "base/memory.h"
#include "tests/support/check.h"

#include <assimp/cimport.h>
#include <assimp/scene.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

#define MAX_NODES 512
#define MAX_WEIGHTS 16
#define KEPT_WEIGHTS 4

typedef struct matrix {
    double m[3][4];
} matrix_t;

typedef struct posed {
    const struct aiNode *nodes[MAX_NODES];
    matrix_t world[MAX_NODES];
    size_t count;
} posed_t;

typedef struct weighted {
    double weight;
    unsigned bone;
} weighted_t;

const struct aiScene *reference_load(const char *path)
{
    const struct aiScene *scene = aiImportFile(path, 0);
    CHECK(scene);
    return scene;
}

void reference_free(const struct aiScene *scene)
{
    aiReleaseImport(scene);
}

int reference_find_clip(const struct aiScene *scene, const char *name)
{
    unsigned clip = 0;
    while (strcmp(scene->mAnimations[clip]->mName.data, name) != 0)
        CHECK(++clip < scene->mNumAnimations);
    return (int)clip;
}

static matrix_t imported(struct aiMatrix4x4 a)
{
    return (matrix_t){
        {{a.a1, a.a2, a.a3, a.a4}, {a.b1, a.b2, a.b3, a.b4}, {a.c1, a.c2, a.c3, a.c4}}};
}

static matrix_t product(matrix_t a, matrix_t b)
{
    matrix_t result = {{{0, 0, 0, a.m[0][3]}, {0, 0, 0, a.m[1][3]}, {0, 0, 0, a.m[2][3]}}};
    for (int i = 0; i < 36; i++)
        result.m[i / 12][i % 4] += a.m[i / 12][i / 4 % 3] * b.m[i / 4 % 3][i % 4];
    return result;
}

static double share_between(double from, double to, double ticks)
{
    return to > from ? fmin(1, fmax(0, (ticks - from) / (to - from))) : 0;
}

static struct aiVector3D vector_at(const struct aiVectorKey *keys, unsigned count, double ticks)
{
    const struct aiVectorKey *a = keys;
    while (a + 2 < keys + count && a[1].mTime <= ticks)
        a++;
    const struct aiVectorKey *b = a + (count > 1);
    double t = share_between(a->mTime, b->mTime, ticks);
    return (struct aiVector3D){a->mValue.x + (b->mValue.x - a->mValue.x) * t,
                               a->mValue.y + (b->mValue.y - a->mValue.y) * t,
                               a->mValue.z + (b->mValue.z - a->mValue.z) * t};
}

static struct aiQuaternion rotation_at(const struct aiQuatKey *keys, unsigned count, double ticks)
{
    const struct aiQuatKey *a = keys;
    while (a + 2 < keys + count && a[1].mTime <= ticks)
        a++;
    const struct aiQuatKey *b = a + (count > 1);
    struct aiQuaternion turn;
    aiQuaternionInterpolate(&turn, &a->mValue, &b->mValue,
                            share_between(a->mTime, b->mTime, ticks));
    aiQuaternionNormalize(&turn);
    return turn;
}

static double first_tick(const struct aiAnimation *clip)
{
    double first = INFINITY;
    for (unsigned i = 0; i < clip->mNumChannels; i++) {
        const struct aiNodeAnim *channel = clip->mChannels[i];
        if (channel->mNumPositionKeys > 1)
            first = fmin(first, channel->mPositionKeys->mTime);
        if (channel->mNumRotationKeys > 1)
            first = fmin(first, channel->mRotationKeys->mTime);
    }
    return isfinite(first) ? fmax(first, 0) : 0;
}

typedef struct parts {
    struct aiVector3D scale;
    struct aiVector3D position;
    struct aiQuaternion turn;
    bool animated;
} parts_t;

static parts_t parts_at(const struct aiNode *node, const struct aiAnimation *clip, double time)
{
    parts_t parts = {0};
    aiDecomposeMatrix(&node->mTransformation, &parts.scale, &parts.turn, &parts.position);
    for (unsigned i = 0; i < clip->mNumChannels && !parts.animated; i++) {
        const struct aiNodeAnim *channel = clip->mChannels[i];
        if (strcmp(channel->mNodeName.data, node->mName.data) != 0)
            continue;
        double ticks = first_tick(clip) + time * clip->mTicksPerSecond;
        if (channel->mNumScalingKeys)
            parts.scale = vector_at(channel->mScalingKeys, channel->mNumScalingKeys, ticks);
        if (channel->mNumPositionKeys)
            parts.position = vector_at(channel->mPositionKeys, channel->mNumPositionKeys, ticks);
        if (channel->mNumRotationKeys)
            parts.turn = rotation_at(channel->mRotationKeys, channel->mNumRotationKeys, ticks);
        parts.animated = true;
    }
    return parts;
}

static parts_t mix_parts(parts_t a, parts_t b, double share)
{
    return (parts_t){vector_at((struct aiVectorKey[]){{0, a.scale}, {1, b.scale}}, 2, share),
                     vector_at((struct aiVectorKey[]){{0, a.position}, {1, b.position}}, 2, share),
                     rotation_at((struct aiQuatKey[]){{0, a.turn}, {1, b.turn}}, 2, share),
                     a.animated || b.animated};
}

static bool is_layered(const struct aiNode *node, const char *layer_node)
{
    while (layer_node && node && strcmp(node->mName.data, layer_node) != 0)
        node = node->mParent;
    return layer_node && node;
}

static matrix_t local_of(const struct aiScene *scene, const struct aiNode *node,
                         reference_pose_t pose)
{
    struct aiAnimation **clips = scene->mAnimations;
    parts_t parts = parts_at(node, clips[pose.clip], pose.time);
    if (pose.fade > 0)
        parts =
            mix_parts(parts, parts_at(node, clips[pose.fading_clip], pose.fading_time), pose.fade);
    if (is_layered(node, pose.layer_node))
        parts = mix_parts(parts_at(node, clips[pose.layer_clip], pose.layer_time), parts,
                          pose.layer_left_out);
    if (!parts.animated)
        return imported(node->mTransformation);
    struct aiMatrix4x4 local;
    struct aiVector3D scale = parts.scale;
    aiMatrix4FromScalingQuaternionPosition(&local, &(struct aiVector3D){1, 1, 1}, &parts.turn,
                                           &parts.position);
    return product(imported(local), (matrix_t){{{scale.x}, {0, scale.y}, {0, 0, scale.z}}});
}

static void pose_nodes(const struct aiScene *scene, const struct aiNode *node, matrix_t parent,
                       reference_pose_t pose, posed_t *posed)
{
    matrix_t world = product(parent, local_of(scene, node, pose));
    CHECK(posed->count < MAX_NODES);
    posed->nodes[posed->count] = node;
    posed->world[posed->count++] = world;
    for (unsigned i = 0; i < node->mNumChildren; i++)
        pose_nodes(scene, node->mChildren[i], world, pose, posed);
}

double reference_bone_length(const struct aiScene *scene, reference_pose_t pose,
                             const struct aiNode *node)
{
    matrix_t offset = local_of(scene, node, pose);
    while ((node = node->mParent)) {
        matrix_t above = local_of(scene, node, pose);
        above.m[0][3] = above.m[1][3] = above.m[2][3] = 0;
        offset = product(above, offset);
    }
    return hypot(hypot(offset.m[0][3], offset.m[1][3]), offset.m[2][3]);
}

static matrix_t skin_matrix(const posed_t *posed, const struct aiBone *bone)
{
    size_t i = 0;
    while (strcmp(posed->nodes[i]->mName.data, bone->mName.data) != 0)
        CHECK(++i < posed->count);
    return product(posed->world[i], imported(bone->mOffsetMatrix));
}

static void add_moved(point_t *point, const matrix_t *matrix, struct aiVector3D at, double weight)
{
    for (int axis = 0; axis < 3; axis++) {
        const double *row = matrix->m[axis];
        point->at[axis] += weight * (row[0] * at.x + row[1] * at.y + row[2] * at.z + row[3]);
    }
}

static void skin_mesh(const posed_t *posed, size_t node, const struct aiMesh *mesh, cloud_t *cloud)
{
    matrix_t *skin = NEW_ARRAY(matrix_t, mesh->mNumBones);
    weighted_t(*lists)[MAX_WEIGHTS] = memory_zeroed(mesh->mNumVertices, sizeof *lists);
    for (unsigned bone = 0; bone < mesh->mNumBones; bone++) {
        skin[bone] = skin_matrix(posed, mesh->mBones[bone]);
        for (unsigned i = 0; i < mesh->mBones[bone]->mNumWeights; i++) {
            struct aiVertexWeight weight = mesh->mBones[bone]->mWeights[i];
            weighted_t *list = lists[weight.mVertexId];
            int place = MAX_WEIGHTS - 1;
            for (; place > 0 && list[place - 1].weight < weight.mWeight; place--)
                list[place] = list[place - 1];
            list[place] = (weighted_t){weight.mWeight, bone};
        }
    }
    for (unsigned vertex = 0; vertex < mesh->mNumVertices; vertex++) {
        const weighted_t *list = lists[vertex];
        point_t point = {0};
        double total = 0;
        for (unsigned i = 0; i < KEPT_WEIGHTS; i++)
            total += list[i].weight;
        for (unsigned i = 0; i < KEPT_WEIGHTS && total > 0; i++)
            add_moved(&point, &skin[list[i].bone], mesh->mVertices[vertex], list[i].weight / total);
        if (mesh->mNumBones == 0)
            add_moved(&point, &posed->world[node], mesh->mVertices[vertex], 1);
        cloud_add(cloud, point);
    }
    free(lists);
    free(skin);
}

cloud_t reference_skin(const struct aiScene *scene, reference_pose_t pose)
{
    cloud_t cloud = {0};
    posed_t *posed = NEW(posed_t);
    pose_nodes(scene, scene->mRootNode, (matrix_t){{{1}, {0, 1}, {0, 0, 1}}}, pose, posed);
    for (size_t node = 0; node < posed->count; node++)
        for (unsigned i = 0; i < posed->nodes[node]->mNumMeshes; i++)
            skin_mesh(posed, node, scene->mMeshes[posed->nodes[node]->mMeshes[i]], &cloud);
    free(posed);
    return cloud;
}

void cloud_add(cloud_t *cloud, point_t point)
{
    RESERVE(cloud->points, cloud->capacity, cloud->count + 1);
    cloud->points[cloud->count++] = point;
}

/* Along a slanted line, so that flat and upright shapes spread out too. */
static double along(const point_t *point)
{
    return (2 * point->at[0] + 3 * point->at[1] + 6 * point->at[2]) / 7;
}

static int compare_along(const void *a, const void *b)
{
    return (along(a) > along(b)) - (along(a) < along(b));
}

static double furthest_from(const cloud_t *from, const cloud_t *to)
{
    double furthest = 0;
    size_t start = 0;
    for (const point_t *point = from->points; point < from->points + from->count; point++) {
        CHECK(isfinite(along(point)));
        while (start + 1 < to->count && along(&to->points[start]) < along(point))
            start++;
        double nearest = INFINITY;
        for (int step = -1; step <= 1; step += 2)
            for (size_t i = start + (step > 0); i < to->count && nearest > furthest; i += step) {
                const double *other = to->points[i].at;
                if (step * (along(&to->points[i]) - along(point)) > nearest)
                    break;
                nearest = fmin(nearest, sqrt(pow(other[0] - point->at[0], 2) +
                                             pow(other[1] - point->at[1], 2) +
                                             pow(other[2] - point->at[2], 2)));
            }
        furthest = fmax(furthest, nearest);
    }
    return furthest;
}

double cloud_distance(cloud_t a, cloud_t b)
{
    CHECK(a.count && b.count);
    qsort(a.points, a.count, sizeof *a.points, compare_along);
    qsort(b.points, b.count, sizeof *b.points, compare_along);
    double distance = fmax(furthest_from(&a, &b), furthest_from(&b, &a));
    free(a.points);
    free(b.points);
    return distance;
}

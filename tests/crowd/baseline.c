#include "tests/crowd/baseline.h"

#include "base/memory.h"
#include "client/gl/crowd/character_file.h"

#include <cglm/cglm.h>
#include <string.h>

#define MAX_PLACES 65536

/* Unlike cglm's arrays, these stay in registers, which halves the time. */
typedef float lanes_t __attribute__((vector_size(16), may_alias));
#define SWIZZLE(v, a, b, c, d) __builtin_shufflevector(v, v, a, b, c, d)

typedef struct local {
    lanes_t turn;
    lanes_t position;
    lanes_t scale;
} local_t;

typedef struct joint {
    mat4 from_bind;
    int parent; /* among the joints, or -1 */
    int socket;
    uint32_t bone;
} joint_t;

typedef struct vertex {
    vec4 position;
    vec4 normal;
    float weights[4];
    uint8_t joints[4];
    int count;
} vertex_t;

struct baseline {
    character_file_t file;
    joint_t joints[CHARACTER_MAX_BONES];
    int joint_of_bone[CHARACTER_MAX_BONES];
    size_t joint_count;
    local_t *keys[MAX_PLACES]; /* by the frame's place in the pose texture */
    vertex_t *vertices[CHARACTER_MAX_LODS];
    size_t vertex_counts[CHARACTER_MAX_LODS];
    float *output;
    size_t output_capacity;
};

/* A frame is at least 32 texels wide, and a row at most 2048. */
static size_t key_index(uint32_t place)
{
    return (place >> 16) * 64 + (place & 0xffff) / 32;
}

/* Marks the vertices that a LOD of the shown parts uses. The caller frees the marks. */
static bool *mark_vertices(const character_file_t *file, uint32_t lod)
{
    bool *used = NEW_ARRAY(bool, character_rows(file, CHARACTER_VERTICES));
    for (uint32_t part = 0; part < character_rows(file, CHARACTER_PARTS); part++) {
        character_range_t range = file->parts[part].lods[lod];
        for (uint32_t i = 0; i < range.count && !(file->parts[part].flags & CHARACTER_PART_HIDDEN);
             i++)
            used[file->indices[range.first + i]] = true;
    }
    return used;
}

static void find_joints(baseline_t *baseline, const fixture_t *fixture)
{
    const character_file_t *file = &baseline->file;
    bool needed[CHARACTER_MAX_BONES] = {0};
    bool *used = mark_vertices(file, 0);
    for (uint32_t v = 0; v < character_rows(file, CHARACTER_VERTICES); v++)
        for (int i = 0; i < 4 && used[v] && file->vertices[v].weights[i]; i++)
            for (uint32_t bone = file->vertices[v].bones[i]; bone != CHARACTER_NONE;
                 bone = file->bones[bone].parent)
                needed[bone] = true;
    free(used);

    for (uint32_t bone = 0; bone < character_rows(file, CHARACTER_BONES); bone++) {
        if (!needed[bone])
            continue;
        uint32_t parent = file->bones[bone].parent;
        baseline->joint_of_bone[bone] = (int)baseline->joint_count;
        joint_t *joint = &baseline->joints[baseline->joint_count++];
        *joint = (joint_t){GLM_MAT4_IDENTITY_INIT,
                           parent == CHARACTER_NONE ? -1 : baseline->joint_of_bone[parent],
                           socket_named(fixture, file->text + file->bones[bone].name), bone};
        memcpy(joint->from_bind, file->sockets[joint->socket].bind, sizeof file->sockets->bind);
        glm_mat4_transpose(joint->from_bind);
        glm_mat4_inv(joint->from_bind, joint->from_bind);
    }
}

static void gather_vertices(baseline_t *baseline, uint32_t lod)
{
    const character_file_t *file = &baseline->file;
    bool *used = mark_vertices(file, lod);
    baseline->vertices[lod] = NEW_ARRAY(vertex_t, character_rows(file, CHARACTER_VERTICES));
    for (uint32_t v = 0; v < character_rows(file, CHARACTER_VERTICES); v++) {
        const character_vertex_t *from = &file->vertices[v];
        if (!used[v])
            continue;
        vertex_t *to = &baseline->vertices[lod][baseline->vertex_counts[lod]++];
        for (int i = 0; i < 4; i++) {
            to->position[i] = i < 3 ? from->position[i] : 1;
            to->normal[i] = (float)from->normal[i] / INT16_MAX;
            to->weights[i] = (float)from->weights[i] / UINT16_MAX;
            to->joints[i] = (uint8_t)baseline->joint_of_bone[from->bones[i]];
            to->count += from->weights[i] > 0;
        }
    }
    free(used);
}

static void take_keys(baseline_t *baseline, const fixture_t *fixture, streamd_member member)
{
    streamd_crowd_batch batch = {0};
    streamd_crowd_batch_view(fixture->crowd, &(streamd_crowd_view){0}, &batch);
    local_t *keys = NEW_ARRAY(local_t, baseline->joint_count);
    size_t index = key_index(batch.instances->frames[0][0]);
    CHECK(index < MAX_PLACES && !baseline->keys[index]);
    baseline->keys[index] = keys;

    mat4 world[CHARACTER_MAX_BONES];
    for (size_t i = 0; i < baseline->joint_count; i++) {
        const joint_t *joint = &baseline->joints[i];
        mat4 local = GLM_MAT4_IDENTITY_INIT;
        mat4 turn;
        streamd_crowd_get_socket(fixture->crowd, member, joint->socket, (float *)world[i]);
        glm_vec3_sub(world[i][3], baseline->file.header.center, world[i][3]);
        if (joint->parent >= 0)
            glm_mat4_inv(world[joint->parent], local);
        glm_mat4_mul(local, world[i], local);
        glm_decompose(local, (float *)&keys[i].position, turn, (float *)&keys[i].scale);
        glm_mat4_quat(turn, (float *)&keys[i].turn);
    }
}

baseline_t *baseline_create(fixture_t *fixture, const int *clips, size_t clip_count)
{
    baseline_t *baseline = NEW(baseline_t);
    size_t size;
    char *bytes = file_read(scratch_path("assets/model.character"), &size);
    CHECK(!character_file_parse(bytes, size, &baseline->file));
    free(bytes);
    find_joints(baseline, fixture);
    for (uint32_t lod = 0; lod < CHARACTER_MAX_LODS; lod++)
        gather_vertices(baseline, lod);

    for (size_t i = 0; i < clip_count; i++) {
        streamd_character_clip info = clip_info(fixture, clips[i]);
        streamd_clip_play request = {
            .clip = clips[i], .mode = STREAMD_CLIP_ONCE, .in_place = true, .stepped = true};
        streamd_member member = add_playing(fixture, NULL, request);
        for (uint32_t frame = 0; frame < info.frames; frame++) {
            take_keys(baseline, fixture, member);
            advance(fixture, info.duration / (float)(info.frames - 1));
        }
        streamd_crowd_remove(fixture->crowd, member);
    }
    return baseline;
}

void baseline_destroy(baseline_t *baseline)
{
    for (size_t i = 0; i < MAX_PLACES; i++)
        free(baseline->keys[i]);
    for (size_t lod = 0; lod < CHARACTER_MAX_LODS; lod++)
        free(baseline->vertices[lod]);
    character_file_free(&baseline->file);
    free(baseline->output);
    free(baseline);
}

size_t baseline_bones(const baseline_t *baseline)
{
    return baseline->joint_count;
}

bool baseline_is_double_sided(const baseline_t *baseline)
{
    for (uint32_t part = 0; part < character_rows(&baseline->file, CHARACTER_PARTS); part++)
        if (baseline->file.parts[part].flags == CHARACTER_PART_DOUBLE_SIDED)
            return true;
    return false;
}

baseline_mesh_t baseline_mesh(const baseline_t *baseline, uint32_t lod)
{
    const character_file_t *file = &baseline->file;
    uint32_t total = character_rows(file, CHARACTER_VERTICES);
    baseline_mesh_t mesh = {.vertices = NEW_ARRAY(streamd_character_vertex, total),
                            .indices =
                                NEW_ARRAY(uint32_t, character_rows(file, CHARACTER_INDICES))};
    bool *used = mark_vertices(file, lod);
    uint32_t *new_index = NEW_ARRAY(uint32_t, total);
    for (uint32_t v = 0; v < total; v++) {
        new_index[v] = (uint32_t)mesh.vertex_count;
        mesh.vertex_count += used[v];
    }
    for (uint32_t p = 0; p < character_rows(file, CHARACTER_PARTS); p++) {
        const character_part_t *part = &file->parts[p];
        for (uint32_t i = 0; i < part->lods[lod].count && !(part->flags & CHARACTER_PART_HIDDEN);
             i++) {
            uint32_t v = file->indices[part->lods[lod].first + i];
            mesh.indices[mesh.index_count++] = new_index[v];
            streamd_character_vertex *vertex =
                memcpy(&mesh.vertices[new_index[v]], &file->vertices[v], sizeof *vertex);
            for (int k = 0; k < 4; k++) {
                vertex->bones[k] = (uint8_t)baseline->joint_of_bone[vertex->bones[k]];
                vertex->color[k] = (uint8_t)lrintf((float)vertex->color[k] * part->color[k]);
            }
        }
    }
    free(new_index);
    free(used);
    return mesh;
}

static inline lanes_t dot(lanes_t a, lanes_t b)
{
    lanes_t products = a * b;
    products += SWIZZLE(products, 1, 0, 3, 2);
    return products + SWIZZLE(products, 2, 3, 0, 1);
}

/* The quaternion is normalised only once, when it becomes a matrix. */
static inline local_t blend(local_t a, local_t b, float share)
{
    return (local_t){a.turn * (1 - share) + b.turn * copysignf(share, dot(a.turn, b.turn)[0]),
                     a.position + (b.position - a.position) * share,
                     a.scale + (b.scale - a.scale) * share};
}

/* The matrix's columns are combined with the parent's as they are made. */
static inline void compose(const lanes_t *parent, local_t local, lanes_t *world)
{
    lanes_t q = local.turn;
    lanes_t twice = q * 2 / dot(q, q);
    lanes_t squares = q * twice;
    lanes_t diagonal = 1 - SWIZZLE(squares, 1, 0, 0, 3) - SWIZZLE(squares, 2, 2, 1, 3);
    lanes_t pairs = SWIZZLE(q, 1, 2, 0, 3) * SWIZZLE(twice, 2, 0, 1, 3);
    lanes_t sums = pairs + twice * q[3];
    lanes_t differences = pairs - twice * q[3];
    lanes_t x = parent[0];
    lanes_t y = parent[1];
    lanes_t z = parent[2];
    world[3] = parent[3] + x * local.position[0] + y * local.position[1] + z * local.position[2];
    world[0] = (x * diagonal[0] + y * sums[2] + z * differences[1]) * local.scale[0];
    world[1] = (x * differences[2] + y * diagonal[1] + z * sums[0]) * local.scale[1];
    world[2] = (x * sums[1] + y * differences[0] + z * diagonal[2]) * local.scale[2];
}

static void evaluate(baseline_t *baseline, const streamd_crowd_instance *instance, mat4 *world)
{
    mat4 placement = GLM_MAT4_IDENTITY_INIT;
    memcpy(placement, instance->transform, sizeof instance->transform);
    glm_mat4_transpose(placement);
    const local_t *keys[3][2];
    for (int i = 0; i < 6; i++)
        keys[i / 2][i % 2] = baseline->keys[key_index(instance->frames[i / 2][i % 2])];

    const float *between = instance->between;
    for (size_t i = 0; i < baseline->joint_count; i++) {
        const joint_t *joint = &baseline->joints[i];
        local_t local = blend(keys[0][0][i], keys[0][1][i], between[0]);
        if (instance->fade > 0)
            local = blend(local, blend(keys[1][0][i], keys[1][1][i], between[1]), instance->fade);
        if (instance->layer > 0 && joint->bone >= (instance->layer_bones & 0xff) &&
            joint->bone <= (instance->layer_bones >> 8 & 0xff))
            local = blend(local, blend(keys[2][0][i], keys[2][1][i], between[2]), instance->layer);
        compose((lanes_t *)(joint->parent < 0 ? placement : world[joint->parent]), local,
                (lanes_t *)world[i]);
    }
}

const float *baseline_pose(baseline_t *baseline, const streamd_crowd_batch *batch, size_t stride)
{
    RESERVE(baseline->output, baseline->output_capacity, batch->visible * stride);
    mat4 world[CHARACTER_MAX_BONES];
    for (uint32_t member = 0; member < batch->visible; member++) {
        float *out = baseline->output + member * stride;
        evaluate(baseline, &batch->instances[member], world);
        for (size_t i = 0; i < baseline->joint_count; i++, out += 12) {
            mat4 skin;
            glm_mul(world[i], baseline->joints[i].from_bind, skin);
            glm_mat4_transpose(skin);
            memcpy(out, skin, 12 * sizeof(float));
        }
    }
    return baseline->output;
}

/* Six floats a vertex; each store's fourth lane is overwritten by the next. */
static float *skin_vertices(vertex_t *vertices, size_t count, mat4 *skin, float *out)
{
    for (vertex_t *vertex = vertices; vertex < vertices + count; vertex++, out += 6) {
        const lanes_t *matrix = (lanes_t *)skin[vertex->joints[0]];
        lanes_t x = matrix[0] * vertex->weights[0];
        lanes_t y = matrix[1] * vertex->weights[0];
        lanes_t z = matrix[2] * vertex->weights[0];
        lanes_t shift = matrix[3] * vertex->weights[0];
        for (int i = 1; i < vertex->count; i++) {
            matrix = (lanes_t *)skin[vertex->joints[i]];
            x += matrix[0] * vertex->weights[i];
            y += matrix[1] * vertex->weights[i];
            z += matrix[2] * vertex->weights[i];
            shift += matrix[3] * vertex->weights[i];
        }
        const float *at = vertex->position;
        lanes_t position = x * at[0] + y * at[1] + z * at[2] + shift;
        lanes_t normal = x * vertex->normal[0] + y * vertex->normal[1] + z * vertex->normal[2];
        memcpy(out, &position, sizeof position);
        memcpy(out + 3, &normal, sizeof normal);
    }
    return out;
}

const float *baseline_skin(baseline_t *baseline, const streamd_crowd_batch *batch, size_t *count)
{
    size_t floats = 0;
    mat4 skin[CHARACTER_MAX_BONES];
    for (const streamd_crowd_draw *draw = batch->draws; draw < batch->draws + batch->draw_count;
         draw++) {
        if (draw > batch->draws && draw->lod == draw[-1].lod)
            continue;
        size_t vertices = baseline->vertex_counts[draw->lod];
        RESERVE(baseline->output, baseline->output_capacity,
                floats + draw->instance_count * vertices * 6 + 1);
        float *out = baseline->output + floats;
        for (uint32_t member = 0; member < draw->instance_count; member++) {
            evaluate(baseline, &batch->instances[draw->first_instance + member], skin);
            for (size_t i = 0; i < baseline->joint_count; i++)
                glm_mul(skin[i], baseline->joints[i].from_bind, skin[i]);
            out = skin_vertices(baseline->vertices[draw->lod], vertices, skin, out);
        }
        floats = (size_t)(out - baseline->output);
    }
    *count = floats;
    return baseline->output;
}

void baseline_locate(baseline_t *baseline, const streamd_crowd_instance *instance, int socket,
                     float position[3])
{
    mat4 world[CHARACTER_MAX_BONES];
    evaluate(baseline, instance, world);
    glm_vec3_copy(world[baseline->joint_of_bone[baseline->file.sockets[socket].bone]][3], position);
}

#include "tools/bake/animation/measure.h"

#include "base/memory.h"
#include "client/gl/crowd/blend.h"

#include <meshoptimizer.h>
#include <string.h>

static void find_boxes(probes_t *probes)
{
    bool begun[CHARACTER_MAX_BONES] = {0};
    for (character_vertex_t *point = probes->points; point < probes->points + probes->count;
         point++)
        for (int i = 0; i < 4 && point->weights[i] > UINT16_MAX / 5; i++) {
            vec3 *box = probes->boxes[point->bones[i]];
            if (!begun[point->bones[i]])
                glm_aabb_invalidate(box);
            begun[point->bones[i]] = true;
            glm_vec3_minv(box[0], point->position, box[0]);
            glm_vec3_maxv(box[1], point->position, box[1]);
        }
}

void probes_init(probes_t *probes, const baked_t *baked)
{
    size_t total = baked_count(baked, CHARACTER_VERTICES);
    size_t padded = (total + 2) / 3 * 3; /* meshoptimizer takes whole triangles */
    *probes = (probes_t){.points = NEW_ARRAY(character_vertex_t, padded),
                         .bones = baked_count(baked, CHARACTER_BONES),
                         .baked = baked};
    for (uint32_t i = 0; i < padded; i++) {
        const character_vertex_t *vertex = baked_row(baked, CHARACTER_VERTICES, i < total ? i : 0);
        memcpy(probes->points[i].position, vertex->position, sizeof vertex->position);
        memcpy(probes->points[i].weights, vertex->weights, sizeof vertex->weights);
        memcpy(probes->points[i].bones, vertex->bones, sizeof vertex->bones);
    }
    uint32_t *new_index = NEW_ARRAY(uint32_t, padded);
    size_t stride = sizeof *probes->points;
    probes->count =
        meshopt_generateVertexRemap(new_index, NULL, padded, probes->points, padded, stride);
    meshopt_remapVertexBuffer(probes->points, probes->points, padded, stride, new_index);
    free(new_index);
    find_boxes(probes);
    blend_find_pivots(baked_row(baked, CHARACTER_SOCKETS, 0), baked_count(baked, CHARACTER_SOCKETS),
                      probes->pivots);
}

void probes_free(probes_t *probes)
{
    free(probes->points);
}

static affine_t rows_of(mat4 *skin, uint32_t bone)
{
    affine_t rows = AFFINE_IDENTITY;
    for (int i = 0; i < 12 && bone != CHARACTER_NONE; i++)
        rows.m[i / 4][i % 4] = skin[bone][i % 4][i / 4];
    return rows;
}

void probes_blend(const probes_t *probes, mat4 *from, mat4 *to, float share, mat4 *skin)
{
    const character_bone_t *bones = baked_row(probes->baked, CHARACTER_BONES, 0);
    for (uint32_t bone = 0; bone < probes->bones; bone++) {
        uint32_t parent = bones[bone].parent;
        affine_t local = blend_turning(blend_local(rows_of(from, parent), rows_of(from, bone)),
                                       blend_local(rows_of(to, parent), rows_of(to, bone)),
                                       probes->pivots[bone], share);
        affine_t posed = affine_multiply(rows_of(skin, parent), local);
        glm_mat4_identity(skin[bone]);
        for (int i = 0; i < 12; i++)
            skin[bone][i % 4][i / 4] = posed.m[i / 4][i % 4];
    }
}

static inline void skin_point(character_vertex_t *point, mat4 *skin, vec4 skinned)
{
    vec4 position;
    glm_vec4(point->position, 1, position);
    glm_vec4_zero(skinned);
    for (int i = 0; i < 4 && point->weights[i]; i++) {
        vec4 moved;
        glm_mat4_mulv(skin[point->bones[i]], position, moved);
        glm_vec4_muladds(moved, (float)point->weights[i] / UINT16_MAX, skinned);
    }
}

static inline void widen(reach_t *reach, vec3 point)
{
    glm_vec3_minv(reach->box[0], point, reach->box[0]);
    glm_vec3_maxv(reach->box[1], point, reach->box[1]);
    reach->radius = glm_max(reach->radius, glm_vec3_norm(point));
}

void probes_reach(const probes_t *probes, mat4 *skin, reach_t *reach)
{
    for (size_t i = 0; i < probes->count; i++) {
        vec4 point;
        skin_point(&probes->points[i], skin, point);
        widen(reach, point);
    }
    for (uint32_t i = 0; i < baked_count(probes->baked, CHARACTER_SOCKETS); i++) {
        const character_socket_t *socket = baked_row(probes->baked, CHARACTER_SOCKETS, i);
        vec3 point = {socket->bind[0][3], socket->bind[1][3], socket->bind[2][3]};
        glm_mat4_mulv3(skin[socket->bone], point, 1, point);
        reach->radius = glm_max(reach->radius, glm_vec3_norm(point));
        for (int axis = 0; axis < 3; axis++)
            reach->stretch = glm_max(reach->stretch, glm_vec3_norm(skin[socket->bone][axis]));
    }
}

deviation_t probes_error(const probes_t *probes, mat4 *skin, mat4 *exact)
{
    mat4 difference[CHARACTER_MAX_BONES];
    for (size_t bone = 0; bone < probes->bones; bone++)
        for (int column = 0; column < 4; column++)
            glm_vec4_sub(skin[bone][column], exact[bone][column], difference[bone][column]);

    deviation_t deviation = {.worst_point = probes->points};
    for (size_t i = 0; i < probes->count; i++) {
        vec4 apart;
        skin_point(&probes->points[i], difference, apart);
        float square = glm_vec3_norm2(apart);
        deviation.penalty += (double)square * square * square * square;
        if (square > deviation.worst) {
            deviation.worst = square;
            deviation.worst_point = &probes->points[i];
        }
    }
    deviation.worst = sqrtf(deviation.worst);
    return deviation;
}

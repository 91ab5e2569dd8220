#include "tools/bake/animation/lods.h"

#include "base/memory.h"

#include <cglm/cglm.h>
#include <meshoptimizer.h>
#include <string.h>

/* The error is a share of the whole character's size. At the crowd library's default distances it
 * comes to under two pixels of a 1080-line, 60-degree view. */
static const struct {
    float triangles;
    float error;
} goals[CHARACTER_MAX_LODS] = {{1, 0}, {0.4F, 0.01F}, {0.15F, 0.025F}, {0.05F, 0.055F}};

void mesh_free(mesh_t *mesh)
{
    free(mesh->vertices);
    free(mesh->indices);
}

void vertex_set_normal(character_vertex_t *vertex, const float direction[3])
{
    float length = hypotf(hypotf(direction[0], direction[1]), direction[2]);
    for (int i = 0; i < 3; i++)
        vertex->normal[i] = (int16_t)lrintf(
            (isnormal(length) ? direction[i] / length : (float)(i == 1)) * INT16_MAX);
}

/* Joins equal vertices. With `smooth`, also those that differ only in their normals, since the
 * simplifier would keep every hard edge. */
static mesh_t weld(const mesh_t *mesh, bool smooth)
{
    size_t stride = sizeof(character_vertex_t);
    character_vertex_t *keys = NEW_ARRAY(character_vertex_t, mesh->vertex_count);
    memcpy(keys, mesh->vertices, mesh->vertex_count * stride);
    for (size_t i = 0; smooth && i < mesh->vertex_count; i++)
        memset(keys[i].normal, 0, sizeof keys[i].normal);

    uint32_t *new_index = NEW_ARRAY(uint32_t, mesh->vertex_count);
    size_t count = meshopt_generateVertexRemap(new_index, mesh->indices, mesh->index_count, keys,
                                               mesh->vertex_count, stride);
    mesh_t welded = {NEW_ARRAY(character_vertex_t, count), count,
                     NEW_ARRAY(uint32_t, mesh->index_count), mesh->index_count};
    meshopt_remapVertexBuffer(welded.vertices, keys, mesh->vertex_count, stride, new_index);
    meshopt_remapIndexBuffer(welded.indices, mesh->indices, mesh->index_count, new_index);

    vec3 *sums = NEW_ARRAY(vec3, count);
    for (size_t i = 0; smooth && i < mesh->index_count; i++)
        for (int axis = 0; axis < 3; axis++)
            sums[welded.indices[i]][axis] += mesh->vertices[mesh->indices[i]].normal[axis];
    for (size_t i = 0; smooth && i < count; i++)
        vertex_set_normal(&welded.vertices[i], sums[i]);
    free(sums);
    free(new_index);
    free(keys);
    return welded;
}

static character_range_t add_level(baked_t *baked, mesh_t *mesh)
{
    uint32_t *indices = mesh->indices;
    size_t index_count = mesh->index_count;
    character_vertex_t *used = NEW_ARRAY(character_vertex_t, mesh->vertex_count);
    meshopt_optimizeVertexCache(indices, indices, index_count, mesh->vertex_count);
    size_t used_count = meshopt_optimizeVertexFetch(used, indices, index_count, mesh->vertices,
                                                    mesh->vertex_count, sizeof *used);
    uint32_t first_vertex = baked_add(baked, CHARACTER_VERTICES, used, used_count);
    free(used);
    for (size_t i = 0; i < index_count; i++)
        indices[i] += first_vertex;
    return (character_range_t){baked_add(baked, CHARACTER_INDICES, indices, index_count),
                               (uint32_t)index_count};
}

/* Sees only positions, so that no seam holds it back. Returns the number of indices. */
static size_t simplify_across_seams(const mesh_t *mesh, size_t goal, float error, uint32_t *indices)
{
    const struct meshopt_Stream stream = {mesh->vertices, sizeof(vec3), sizeof *mesh->vertices};
    uint32_t *point_of = NEW_ARRAY(uint32_t, mesh->vertex_count);
    size_t point_count = meshopt_generateVertexRemapMulti(
        point_of, mesh->indices, mesh->index_count, mesh->vertex_count, &stream, 1);
    vec3 *points = NEW_ARRAY(vec3, point_count);
    uint32_t *vertex_of = NEW_ARRAY(uint32_t, point_count);
    for (uint32_t i = 0; i < mesh->vertex_count; i++) {
        glm_vec3_copy(mesh->vertices[i].position, points[point_of[i]]);
        vertex_of[point_of[i]] = i;
    }
    meshopt_remapIndexBuffer(indices, mesh->indices, mesh->index_count, point_of);
    size_t count = meshopt_simplify(indices, indices, mesh->index_count, *points, point_count,
                                    sizeof *points, goal, error, 0, NULL);
    meshopt_remapIndexBuffer(indices, indices, count, vertex_of);
    free(vertex_of);
    free(points);
    free(point_of);
    return count;
}

/* Keeps texture seams in the nearest LODs, and wherever that still gets close to the goal. */
static mesh_t simplify(const mesh_t *mesh, uint32_t lod, float character_size)
{
    const float *positions = mesh->vertices->position;
    size_t stride = sizeof *mesh->vertices;
    size_t goal = (size_t)((float)mesh->index_count * goals[lod].triangles);
    float error = fminf(1, goals[lod].error * character_size /
                               meshopt_simplifyScale(positions, mesh->vertex_count, stride));
    uint32_t *indices = NEW_ARRAY(uint32_t, mesh->index_count);
    size_t count = meshopt_simplify(indices, mesh->indices, mesh->index_count, positions,
                                    mesh->vertex_count, stride, goal, error, 0, NULL);
    if (lod > 1 && count > goal + goal / 2)
        count = simplify_across_seams(mesh, goal, error, indices);

    mesh_t loose = seams_restore(mesh, indices, count);
    mesh_t welded = weld(&loose, false);
    mesh_free(&loose);
    free(indices);
    return welded;
}

void lods_bake(const mesh_t *mesh, baked_t *baked, character_part_t *part)
{
    mesh_t full = weld(mesh, false);
    mesh_t smooth = weld(mesh, true);
    part->lods[0] = add_level(baked, &full);
    for (uint32_t lod = 1; lod < baked->header.lods; lod++) {
        mesh_t simple = simplify(&smooth, lod, baked_size(baked));
        /* A blade is thinner than the error allowed, but would be missed. */
        bool worthwhile =
            simple.index_count > 0 && simple.index_count < part->lods[lod - 1].count * 9 / 10;
        part->lods[lod] = worthwhile ? add_level(baked, &simple) : part->lods[lod - 1];
        mesh_free(&simple);
    }
    mesh_free(&smooth);
    mesh_free(&full);
}

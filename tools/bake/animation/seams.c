#include "tools/bake/animation/seams.h"

#include "base/memory.h"

#include <meshoptimizer.h>
#include <stdlib.h>
#include <string.h>

typedef struct islands {
    uint32_t *leader; /* a forest: vertices that triangles join have one root */
    uint32_t *twin;   /* rings of the vertices that share a position */
} islands_t;

static uint32_t island_of(const islands_t *islands, uint32_t vertex)
{
    while (islands->leader[vertex] != vertex)
        vertex = islands->leader[vertex] = islands->leader[islands->leader[vertex]];
    return vertex;
}

static islands_t find_islands(const mesh_t *mesh)
{
    islands_t islands = {NEW_ARRAY(uint32_t, mesh->vertex_count),
                         NEW_ARRAY(uint32_t, mesh->vertex_count)};
    for (uint32_t i = 0; i < mesh->vertex_count; i++)
        islands.leader[i] = islands.twin[i] = i;

    uint32_t *first_there = NEW_ARRAY(uint32_t, mesh->index_count);
    meshopt_generateShadowIndexBuffer(first_there, mesh->indices, mesh->index_count, mesh->vertices,
                                      mesh->vertex_count, sizeof mesh->vertices->position,
                                      sizeof *mesh->vertices);
    for (size_t i = 0; i < mesh->index_count; i++) {
        uint32_t vertex = mesh->indices[i];
        uint32_t joined = island_of(&islands, mesh->indices[i - i % 3]);
        islands.leader[island_of(&islands, vertex)] = joined;
        if (vertex != first_there[i] && islands.twin[vertex] == vertex) {
            islands.twin[vertex] = islands.twin[first_there[i]];
            islands.twin[first_there[i]] = vertex;
        }
    }
    free(first_there);
    return islands;
}

/* The vertex itself or a twin of it, or else CHARACTER_NONE. */
static uint32_t twin_on(const islands_t *islands, uint32_t vertex, uint32_t island)
{
    uint32_t twin = vertex;
    do {
        if (island_of(islands, twin) == island)
            return twin;
        twin = islands->twin[twin];
    } while (twin != vertex);
    return CHARACTER_NONE;
}

/* A vertex at one of the corners, on the island that reaches most of them. */
static uint32_t choose_anchor(const islands_t *islands, const uint32_t corners[3])
{
    uint32_t best = corners[0];
    int most = 0;
    for (int corner = 0; corner < 3; corner++) {
        uint32_t twin = corners[corner];
        do {
            int reached = 0;
            for (int other = 0; other < 3; other++)
                reached +=
                    twin_on(islands, corners[other], island_of(islands, twin)) != CHARACTER_NONE;
            best = reached > most ? twin : best;
            most = reached > most ? reached : most;
            twin = islands->twin[twin];
        } while (twin != corners[corner] && most < 3);
    }
    return best;
}

mesh_t seams_restore(const mesh_t *mesh, const uint32_t *indices, size_t index_count)
{
    islands_t islands = find_islands(mesh);
    mesh_t loose = {NEW_ARRAY(character_vertex_t, index_count), index_count,
                    NEW_ARRAY(uint32_t, index_count), index_count};
    for (size_t first = 0; first < index_count; first += 3) {
        uint32_t anchor = choose_anchor(&islands, indices + first);
        for (size_t i = first; i < first + 3; i++) {
            uint32_t twin = twin_on(&islands, indices[i], island_of(&islands, anchor));
            character_vertex_t *vertex = &loose.vertices[i];
            loose.indices[i] = (uint32_t)i;
            *vertex = mesh->vertices[twin == CHARACTER_NONE ? indices[i] : twin];
            if (twin == CHARACTER_NONE) {
                memcpy(vertex->uv, mesh->vertices[anchor].uv, sizeof vertex->uv);
                memcpy(vertex->color, mesh->vertices[anchor].color, sizeof vertex->color);
            }
        }
    }
    free(islands.leader);
    free(islands.twin);
    return loose;
}

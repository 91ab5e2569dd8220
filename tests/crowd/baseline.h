/* What an engine without animation textures does each frame, written to be fast: it blends local
 * transforms, walks the hierarchy with SIMD matrices, and perhaps skins on the CPU.
 *
 * It starts from the crowd's finished batch, so it has the same clips, fades, layers, culling and
 * LODs, and pays nothing for playback, events, root motion or culling. Its keys are evenly spaced,
 * so it never searches for one. */
#ifndef STREAMD_TESTS_CROWD_BASELINE_H
#define STREAMD_TESTS_CROWD_BASELINE_H

#include "tests/crowd/fixture.h"

typedef struct baseline baseline_t;

/* Brings the clips into the pool of a crowd that has no members yet, and takes their keys. The
 * skeleton is pruned of the bones that move no shown vertex. */
baseline_t *baseline_create(fixture_t *fixture, const int *clips, size_t clip_count);
void baseline_destroy(baseline_t *baseline);

size_t baseline_bones(const baseline_t *baseline);

/* Whether any shown part is. */
bool baseline_is_double_sided(const baseline_t *baseline);

/* The shown parts of a LOD as one mesh, with the pruned skeleton's bones and each part's colour in
 * its vertices. The caller frees both arrays. */
typedef struct baseline_mesh {
    streamd_character_vertex *vertices;
    size_t vertex_count;
    uint32_t *indices;
    size_t index_count;
} baseline_mesh_t;

baseline_mesh_t baseline_mesh(const baseline_t *baseline, uint32_t lod);

/* Each visible member's skin matrices, `stride` floats apart. They last until the next of these. */
const float *baseline_pose(baseline_t *baseline, const streamd_crowd_batch *batch, size_t stride);

/* Each visible member's positions and normals instead, for the mesh of its LOD. */
const float *baseline_skin(baseline_t *baseline, const streamd_crowd_batch *batch, size_t *count);

/* Where a bone's socket is for one instance, to check that both sides do the same work. */
void baseline_locate(baseline_t *baseline, const streamd_crowd_instance *instance, int socket,
                     float position[3]);

#endif

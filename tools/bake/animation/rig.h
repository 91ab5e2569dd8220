/* Finds the bones of a model and moves all its meshes into one bind space, so that a bone needs one
 * matrix however many meshes it moves. A rigid mesh counts as skinned to a single bone. Only where
 * two meshes bind a joint in different poses does the joint become two bones. */
#ifndef STREAMD_BAKE_ANIMATION_RIG_H
#define STREAMD_BAKE_ANIMATION_RIG_H

#include "tools/bake/animation/baked.h"
#include "tools/bake/animation/source.h"

#define NO_BONE SIZE_MAX

typedef struct bone {
    mat4 from_bind; /* bind space to the node's */
    size_t node;
    size_t parent;
    size_t end;   /* as in character_bone_t */
    bool deforms; /* a skinned mesh has weight on it */
} bone_t;

/* One mesh of one node. */
typedef struct piece {
    mat4 to_bind;
    const source_t *source;
    const struct aiMesh *mesh;
    const char *name;
    size_t *bones;    /* for each of the mesh's own */
    size_t main_bone; /* for vertices that have no weight */
} piece_t;

typedef struct rig {
    const source_t *source;
    bone_t *bones; /* in depth-first order */
    size_t bone_count;
    size_t bone_capacity;
    piece_t *pieces;
    size_t piece_count;
    size_t piece_capacity;
} rig_t;

/* Also sets the center and the extent, and adds the bones and sockets. Bind space is measured from
 * that center. Free the rig even if this fails. */
bool rig_build(rig_t *rig, const source_t *source, baked_t *baked, failure_t *failure);
void rig_free(rig_t *rig);

/* Adds every mesh of `prop` as a rigid piece on a socket. */
bool rig_attach(rig_t *rig, const baked_t *baked, const char *socket, const source_t *prop,
                const char *name, failure_t *failure);

size_t rig_find_bone(const rig_t *rig, const char *name);

static inline const char *rig_bone_name(const rig_t *rig, size_t bone)
{
    return rig->source->nodes[rig->bones[bone].node].name;
}

#endif

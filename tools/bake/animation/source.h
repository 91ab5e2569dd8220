/* A model file as imported: Assimp's meshes and materials, its nodes in depth-first order, and its
 * takes. Poses come out scaled, and with Y up. */
#ifndef STREAMD_BAKE_ANIMATION_SOURCE_H
#define STREAMD_BAKE_ANIMATION_SOURCE_H

#include "base/message.h"
#include "tools/bake/animation/curves.h"

#include <assimp/scene.h>
#include <jansson.h>
#include <stdint.h>

#define NO_NODE SIZE_MAX

typedef struct node {
    mat4 rest;              /* relative to its parent */
    vec4 still[PROPERTIES]; /* the same in parts, for what a take leaves alone */
    const struct aiNode *imported;
    const char *name;
    size_t parent;
    bool animated; /* by any take */
} node_t;

typedef struct source {
    mat4 to_output;
    const char *path;
    const struct aiScene *scene;
    bool is_gltf;
    node_t *nodes;
    size_t node_count;
    size_t node_capacity;
    json_t *node_by_name;
    mat4 *rest_pose; /* of each node, in the output's space */
    take_t *takes;
    size_t take_count;
} source_t;

/* Free it even if this fails. */
bool source_load(source_t *source, const char *path, float scale, failure_t *failure);
void source_free(source_t *source);

size_t source_find_node(const source_t *source, const char *name);

/* Fills in every node's transform, `time` seconds after the start of the take. */
void source_pose(const source_t *source, const take_t *take, double time, mat4 *pose);

void matrix_from_assimp(const struct aiMatrix4x4 *imported, mat4 matrix);

#endif

/* What Assimp gets silently wrong about glTF. It plays every curve as linear, finds nodes by names
 * that need not be unique, and keeps one skin for each mesh. So a file is tidied before Assimp sees
 * it, and its curves are read here. */
#ifndef STREAMD_BAKE_ANIMATION_GLTF_H
#define STREAMD_BAKE_ANIMATION_GLTF_H

#include "tools/bake/animation/curves.h"
#include "tools/bake/animation/files.h"

enum {
    GLTF_BYTE = 5120,
    GLTF_UNSIGNED_BYTE = 5121,
    GLTF_SHORT = 5122,
    GLTF_UNSIGNED_SHORT = 5123,
    GLTF_UNSIGNED_INT = 5125,
    GLTF_FLOAT = 5126
};

typedef struct gltf {
    const char *path;
    json_t *json;   /* every node has a name of its own */
    bytes_t buffer; /* all buffers in one; every buffer view lies inside it */
} gltf_t;

bool gltf_is_in(const bytes_t *file);

/* Free it even if this fails. */
bool gltf_read(gltf_t *gltf, const char *path, const bytes_t *file, failure_t *failure);
void gltf_free(gltf_t *gltf);

/* The tidied file as a GLB, without its animations. The caller frees its data. */
bytes_t gltf_pack(gltf_t *gltf);

/* Reads the animations, whose curves refer to nodes by `node_by_name`. In gltf_curves.c. */
bool gltf_read_takes(const gltf_t *gltf, const json_t *node_by_name, take_t **takes, size_t *count,
                     failure_t *failure);

/* Element `index` of the top-level array `list`, or NULL. */
json_t *gltf_element(const gltf_t *gltf, const char *list, const json_t *index);

/* Zero if the key is absent, and more than any file holds if it is out of range. */
size_t gltf_size(const json_t *object, const char *key);

/* Empty if the key is absent. */
const char *gltf_text(const json_t *object, const char *key);

/* Adds an accessor of a type such as "VEC3" or "MAT4", and returns its index. */
json_t *gltf_append_floats(gltf_t *gltf, const float *values, size_t count, const char *type);

#endif

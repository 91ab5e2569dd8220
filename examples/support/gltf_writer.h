/* Writes small GLB files, for generated characters. */
#ifndef STREAMD_EXAMPLES_GLTF_WRITER_H
#define STREAMD_EXAMPLES_GLTF_WRITER_H

#include "base/bytes.h"

#include <jansson.h>
#include <stdint.h>

/* Zeroed is an empty file, whose scene is node 0. */
typedef struct gltf_writer {
    json_t *json;
    bytes_t buffer;
} gltf_writer_t;

/* Each returns the index of what it adds. This one takes over `element`. */
int gltf_add(gltf_writer_t *writer, const char *list, json_t *element);
int gltf_add_view(gltf_writer_t *writer, const void *bytes, size_t size);

/* Accessors of `count` elements, with 1 to 4 or 16 components each. */
int gltf_add_floats(gltf_writer_t *writer, const float *values, size_t count, size_t components);
int gltf_add_shorts(gltf_writer_t *writer, const uint16_t *values, size_t count, size_t components);

typedef struct gltf_curve {
    int node;
    const char *path;          /* "translation", "rotation" or "scale" */
    const char *interpolation; /* NULL for "LINEAR" */
    size_t keys;
    const float *times;
    const float *values;
} gltf_curve_t;

/* `name` may be NULL. Curves go to the latest animation. */
void gltf_add_animation(gltf_writer_t *writer, const char *name);
void gltf_add_curve(gltf_writer_t *writer, const gltf_curve_t *curve);

/* Also frees the writer's memory. */
bool gltf_save(gltf_writer_t *writer, const char *path, failure_t *failure);

#endif

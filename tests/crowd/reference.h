/* Skins a model straight from its file, in double precision, sharing no code with the baker or the
 * crowd library. Only linear keys come out right. */
#ifndef STREAMD_TESTS_CROWD_REFERENCE_H
#define STREAMD_TESTS_CROWD_REFERENCE_H

#include <stddef.h>

struct aiNode;

typedef struct point {
    double at[3];
    double normal[3]; /* only from the GPU */
} point_t;

/* The caller frees `points`. */
typedef struct cloud {
    point_t *points;
    size_t count;
    size_t capacity;
} cloud_t;

typedef struct reference_pose {
    int clip;
    double time;            /* from the clip's first key */
    const char *layer_node; /* from here down, nodes play the layer's clip instead */
    int layer_clip;
    double layer_time;
    double layer_left_out; /* one less the layer's weight */
    int fading_clip;
    double fading_time;
    double fade; /* the weight of the fading clip */
} reference_pose_t;

const struct aiScene *reference_load(const char *path);
void reference_free(const struct aiScene *scene);
int reference_find_clip(const struct aiScene *scene, const char *name);

/* With the four largest weights of each vertex, and always in the same order for one model. */
cloud_t reference_skin(const struct aiScene *scene, reference_pose_t pose);

/* A node's distance from its parent. */
double reference_bone_length(const struct aiScene *scene, reference_pose_t pose,
                             const struct aiNode *node);

void cloud_add(cloud_t *cloud, point_t point);

/* The furthest that a point of either lies from the nearest of the other. Frees both. */
double cloud_distance(cloud_t a, cloud_t b);

#endif

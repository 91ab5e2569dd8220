/* The GPU's copy of the tile pool: a layer of heights and a layer of normals for each slot. */
#ifndef STREAMD_TERRAIN_GPU_POOL_H
#define STREAMD_TERRAIN_GPU_POOL_H

#include <GLES3/gl3.h>
#include <streamd/terrain.h>

enum {
    HEIGHTS_UNIT,
    NORMALS_UNIT
};

typedef struct gpu_pool {
    uint32_t capacity;
    uint64_t *serials; /* the caller's */
    GLuint heights;
    GLuint normals;
    GLuint framebuffer;
    GLuint normals_program;
} gpu_pool_t;

extern const char terrain_layout_glsl[];

/* `serials` are zeroed, one for each slot. Free it whether or not this succeeds. */
streamd_status gpu_pool_init(gpu_pool_t *pool, uint32_t capacity, uint64_t *serials, char *error,
                             size_t error_size);
void gpu_pool_free(gpu_pool_t *pool);
uint64_t gpu_pool_bytes(const gpu_pool_t *pool);

/* Uploads the slots that changed, leaves both textures bound, and returns how many there were. */
uint32_t gpu_pool_sync(gpu_pool_t *pool, streamd_terrain *terrain,
                       const streamd_terrain_info *info);

/* Makes a program current, and sets its samplers and the uniforms of layout.glsl. */
void gpu_pool_use_program(GLuint program, const streamd_terrain_info *info);

#endif

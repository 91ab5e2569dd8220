/* The public calls of libstreamd-terrain-gl, which knows the terrain only by its public header. */
#include "client/gl/common/shader.h"
#include "client/gl/terrain/gpu_pool.h"
#include "schema/sized.h"

#include <math.h>
#include <stdlib.h>
#include <streamd/terrain_gl.h>

#define GRID_CELLS STREAMD_TERRAIN_PATCH_CELLS
#define GRID_SIDE (GRID_CELLS + 1)
#define GRID_TRIANGLES (2 * GRID_CELLS * GRID_CELLS)

extern const char terrain_vert[], terrain_frag[], terrain_shading_glsl[];

enum {
    GRID_VERTICES,
    GRID_INDICES,
    PATCHES,
    BUFFER_COUNT
};

struct streamd_terrain_gl {
    streamd_terrain *terrain;
    gpu_pool_t pool;
    GLuint program;
    GLuint vertex_array;
    GLuint buffers[BUFFER_COUNT];
    streamd_terrain_gl_counters counters;
};

static void make_grid(const streamd_terrain_gl *renderer)
{
    GLshort vertices[GRID_SIDE * GRID_SIDE][2];
    GLushort indices[3 * GRID_TRIANGLES], *next = indices;
    const int corners[6] = {0, GRID_SIDE + 1, 1, 0, GRID_SIDE, GRID_SIDE + 1};
    for (int i = 0; i < GRID_SIDE * GRID_SIDE; i++) {
        int x = i % GRID_SIDE, z = i / GRID_SIDE;
        vertices[i][0] = (GLshort)x;
        vertices[i][1] = (GLshort)z;
        for (int corner = 0; x < GRID_CELLS && z < GRID_CELLS && corner < 6; corner++)
            *next++ = (GLushort)(i + corners[corner]);
    }
    glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, renderer->buffers[GRID_INDICES]);
    glBufferData(GL_ELEMENT_ARRAY_BUFFER, sizeof indices, indices, GL_STATIC_DRAW);
    glBindBuffer(GL_ARRAY_BUFFER, renderer->buffers[GRID_VERTICES]);
    glBufferData(GL_ARRAY_BUFFER, sizeof vertices, vertices, GL_STATIC_DRAW);
    glVertexAttribIPointer(0, 2, GL_SHORT, 0, NULL);
    glEnableVertexAttribArray(0);
}

static void describe_patches(const streamd_terrain_gl *renderer)
{
    // NOLINTBEGIN(performance-no-int-to-ptr): GL takes offsets as pointers.
#define FIELD(name) sizeof(streamd_terrain_patch), (void *)offsetof(streamd_terrain_patch, name)
    glBindBuffer(GL_ARRAY_BUFFER, renderer->buffers[PATCHES]);
    glVertexAttribIPointer(1, 4, GL_UNSIGNED_SHORT, FIELD(x));
    glVertexAttribPointer(2, 4, GL_UNSIGNED_BYTE, GL_FALSE, FIELD(edge_morph));
    glVertexAttribPointer(3, 4, GL_UNSIGNED_BYTE, GL_FALSE, FIELD(corner_morph));
    glVertexAttribIPointer(4, 2, GL_UNSIGNED_BYTE, FIELD(morph));
    // NOLINTEND(performance-no-int-to-ptr)
    for (GLuint attribute = 1; attribute <= 4; attribute++) {
        glEnableVertexAttribArray(attribute);
        glVertexAttribDivisor(attribute, 1);
    }
}

static streamd_status set_up(streamd_terrain_gl *renderer,
                             const streamd_terrain_gl_options *options, char *error,
                             size_t error_size)
{
    streamd_terrain_counters counters = {0};
    streamd_terrain_get_counters(renderer->terrain, &counters);
    streamd_status status = gpu_pool_init(&renderer->pool, counters.pool_tiles, error, error_size);
    if (status != STREAMD_OK)
        return status;

    const char *shading = options && options->shading ? options->shading : terrain_shading_glsl;
    renderer->program =
        shader_build(&(shader_source_t){.name = "terrain",
                                        .vertex = SHADER_PIECES(terrain_layout_glsl, terrain_vert),
                                        .fragment = SHADER_PIECES(terrain_layout_glsl, terrain_frag,
                                                                  "#line 1\n", shading)},
                     error, error_size);
    if (!renderer->program)
        return STREAMD_ERROR_UNSUPPORTED;

    glGenBuffers(BUFFER_COUNT, renderer->buffers);
    glGenVertexArrays(1, &renderer->vertex_array);
    glBindVertexArray(renderer->vertex_array);
    make_grid(renderer);
    describe_patches(renderer);
    glBindVertexArray(0);
    return STREAMD_OK;
}

streamd_status streamd_terrain_gl_create(streamd_terrain *terrain,
                                         const streamd_terrain_gl_options *options,
                                         streamd_terrain_gl **renderer, char *error,
                                         size_t error_size)
{
    if (!terrain || !renderer)
        return STREAMD_ERROR_ARGUMENT;
    *renderer = calloc(1, sizeof **renderer);
    if (!*renderer)
        return STREAMD_ERROR_SYSTEM;
    (*renderer)->terrain = terrain;
    options = SIZED_TAKE(streamd_terrain_gl_options, options, shading);
    streamd_status status = set_up(*renderer, options, error, error_size);
    if (status != STREAMD_OK) {
        streamd_terrain_gl_destroy(*renderer);
        *renderer = NULL;
    }
    return status;
}

void streamd_terrain_gl_destroy(streamd_terrain_gl *renderer)
{
    if (!renderer)
        return;
    gpu_pool_free(&renderer->pool);
    glDeleteProgram(renderer->program);
    glDeleteVertexArrays(1, &renderer->vertex_array);
    glDeleteBuffers(BUFFER_COUNT, renderer->buffers);
    free(renderer);
}

static void set_shading(GLuint program, const streamd_terrain_pass *pass, const streamd_box *bounds)
{
    const float default_sun[3] = {-0.55F, 0.65F, 0.5F};
    const float *sun = pass->to_sun;
    if (sun[0] == 0 && sun[1] == 0 && sun[2] == 0)
        sun = default_sun;
    float length = hypotf(hypotf(sun[0], sun[1]), sun[2]);
    float span = bounds->max[1] - bounds->min[1];
    glUniform3f(glGetUniformLocation(program, "terrain_to_sun"), sun[0] / length, sun[1] / length,
                sun[2] / length);
    float fog[4] = {[3] = pass->fog_density};
    for (int i = 0; i < 3; i++)
        fog[i] = powf(pass->fog_color[i], 1 / 2.2F);
    glUniform4fv(glGetUniformLocation(program, "terrain_fog"), 1, fog);
    glUniform2f(glGetUniformLocation(program, "terrain_height_range"), bounds->min[1],
                span > 0 ? 1 / span : 0);
}

streamd_status streamd_terrain_gl_draw(streamd_terrain_gl *renderer,
                                       const streamd_terrain_pass *pass)
{
    pass = SIZED_TAKE(streamd_terrain_pass, pass, fog_density);
    if (!renderer || !pass)
        return STREAMD_ERROR_ARGUMENT;
    streamd_terrain_info info = {0};
    streamd_status status = streamd_terrain_get_info(renderer->terrain, &info);
    if (status != STREAMD_OK)
        return status;

    const streamd_terrain_patch *patches;
    size_t count;
    streamd_terrain_select(renderer->terrain, pass->no_culling ? NULL : pass->view_projection,
                           &patches, &count);
    renderer->counters = (streamd_terrain_gl_counters){
        .draws = count > 0,
        .patches = (uint32_t)count,
        .triangles = (uint32_t)count * GRID_TRIANGLES,
        .uploads = gpu_pool_sync(&renderer->pool, renderer->terrain, &info)};
    if (count == 0)
        return STREAMD_OK;

    GLuint program = renderer->program;
    gpu_pool_use_program(program, &info);
    glUniformMatrix4fv(glGetUniformLocation(program, "terrain_view_projection"), 1, GL_FALSE,
                       pass->view_projection);
    glUniform3fv(glGetUniformLocation(program, "terrain_origin"), 1, info.origin);
    set_shading(program, pass, &info.bounds);

    glBindVertexArray(renderer->vertex_array);
    glBindBuffer(GL_ARRAY_BUFFER, renderer->buffers[PATCHES]);
    glBufferData(GL_ARRAY_BUFFER, (GLsizeiptr)(count * sizeof *patches), patches, GL_STREAM_DRAW);
    glDrawElementsInstanced(GL_TRIANGLES, 3 * GRID_TRIANGLES, GL_UNSIGNED_SHORT, NULL,
                            (GLsizei)count);
    glBindVertexArray(0);
    return STREAMD_OK;
}

uint32_t streamd_terrain_gl_program(const streamd_terrain_gl *renderer)
{
    return renderer ? renderer->program : 0;
}

streamd_status streamd_terrain_gl_get_counters(const streamd_terrain_gl *renderer,
                                               streamd_terrain_gl_counters *counters)
{
    if (!renderer || !counters)
        return STREAMD_ERROR_ARGUMENT;
    streamd_terrain_gl_counters result = renderer->counters;
    result.pool_bytes = gpu_pool_bytes(&renderer->pool);
    SIZED_GIVE(counters, result, pool_bytes);
    return STREAMD_OK;
}

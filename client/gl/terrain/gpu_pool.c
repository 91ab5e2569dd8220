#include "client/gl/terrain/gpu_pool.h"

#include "base/memory.h"
#include "client/gl/common/shader.h"

#include <stdio.h>

#define HEIGHTS_SIDE STREAMD_TERRAIN_TILE_SAMPLES
#define NORMALS_SIDE (HEIGHTS_SIDE - 2)

extern const char terrain_normals_vert[], terrain_normals_frag[];

static const GLenum switches[] = {GL_BLEND, GL_CULL_FACE, GL_DITHER, GL_RASTERIZER_DISCARD,
                                  GL_SCISSOR_TEST};
static const GLenum unpackings[] = {GL_UNPACK_ALIGNMENT,    GL_UNPACK_ROW_LENGTH,
                                    GL_UNPACK_IMAGE_HEIGHT, GL_UNPACK_SKIP_PIXELS,
                                    GL_UNPACK_SKIP_ROWS,    GL_UNPACK_SKIP_IMAGES};

/* The caller's state that an upload disturbs. */
typedef struct borrowed {
    GLint framebuffer;
    GLint unpack_buffer;
    GLint viewport[4];
    GLboolean color_mask[4];
    GLboolean switches[COUNT_OF(switches)];
    GLint unpackings[COUNT_OF(unpackings)];
} borrowed_t;

static GLuint make_layers(GLenum format, GLsizei side, uint32_t layers, GLint filter)
{
    GLuint texture;
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D_ARRAY, texture);
    glTexStorage3D(GL_TEXTURE_2D_ARRAY, 1, format, side, side, (GLsizei)layers);
    glTexParameteri(GL_TEXTURE_2D_ARRAY, GL_TEXTURE_MIN_FILTER, filter);
    glTexParameteri(GL_TEXTURE_2D_ARRAY, GL_TEXTURE_MAG_FILTER, filter);
    glTexParameteri(GL_TEXTURE_2D_ARRAY, GL_TEXTURE_WRAP_S, GL_CLAMP_TO_EDGE);
    glTexParameteri(GL_TEXTURE_2D_ARRAY, GL_TEXTURE_WRAP_T, GL_CLAMP_TO_EDGE);
    return texture;
}

streamd_status gpu_pool_init(gpu_pool_t *pool, uint32_t capacity, uint64_t *serials, char *error,
                             size_t error_size)
{
    *pool = (gpu_pool_t){.capacity = capacity};
    pool->serials = serials;
    pool->normals_program = shader_build(
        &(shader_source_t){.name = "terrain normals",
                           .vertex = SHADER_PIECES(terrain_normals_vert),
                           .fragment = SHADER_PIECES(terrain_layout_glsl, terrain_normals_frag)},
        error, error_size);
    if (!pool->normals_program)
        return STREAMD_ERROR_UNSUPPORTED;

    GLint max_layers = 0;
    glGetIntegerv(GL_MAX_ARRAY_TEXTURE_LAYERS, &max_layers);
    if ((GLint)capacity > max_layers) {
        if (error)
            snprintf(
                error, error_size,
                "the driver allows %d texture layers: lower streamd_terrain_options.pool_tiles",
                max_layers);
        return STREAMD_ERROR_UNSUPPORTED;
    }
    glActiveTexture(GL_TEXTURE0 + HEIGHTS_UNIT);
    pool->heights = make_layers(GL_R16UI, HEIGHTS_SIDE, capacity, GL_NEAREST);
    pool->normals = make_layers(GL_RG8, NORMALS_SIDE, capacity, GL_LINEAR);
    glGenFramebuffers(1, &pool->framebuffer);
    return STREAMD_OK;
}

void gpu_pool_free(gpu_pool_t *pool)
{
    glDeleteTextures(1, &pool->heights);
    glDeleteTextures(1, &pool->normals);
    glDeleteFramebuffers(1, &pool->framebuffer);
    glDeleteProgram(pool->normals_program);
}

uint64_t gpu_pool_bytes(const gpu_pool_t *pool)
{
    return (uint64_t)pool->capacity * 2 *
           (HEIGHTS_SIDE * HEIGHTS_SIDE + NORMALS_SIDE * NORMALS_SIDE);
}

void gpu_pool_use_program(GLuint program, const streamd_terrain_info *info)
{
    glUseProgram(program);
    glUniform1i(glGetUniformLocation(program, "terrain_heights"), HEIGHTS_UNIT);
    glUniform1i(glGetUniformLocation(program, "terrain_normals"), NORMALS_UNIT);
    glUniform2i(glGetUniformLocation(program, "terrain_last_sample"), (GLint)info->samples[0] - 1,
                (GLint)info->samples[1] - 1);
    glUniform3f(glGetUniformLocation(program, "terrain_scale"), info->cell_size[0],
                info->height_step, info->cell_size[1]);
}

static borrowed_t borrow_state(const gpu_pool_t *pool)
{
    borrowed_t state;
    glGetIntegerv(GL_DRAW_FRAMEBUFFER_BINDING, &state.framebuffer);
    glBindFramebuffer(GL_DRAW_FRAMEBUFFER, pool->framebuffer);
    glGetIntegerv(GL_PIXEL_UNPACK_BUFFER_BINDING, &state.unpack_buffer);
    glBindBuffer(GL_PIXEL_UNPACK_BUFFER, 0);
    glGetIntegerv(GL_VIEWPORT, state.viewport);
    glViewport(0, 0, NORMALS_SIDE, NORMALS_SIDE);
    glGetBooleanv(GL_COLOR_WRITEMASK, state.color_mask);
    glColorMask(GL_TRUE, GL_TRUE, GL_TRUE, GL_TRUE);
    for (size_t i = 0; i < COUNT_OF(switches); i++) {
        state.switches[i] = glIsEnabled(switches[i]);
        glDisable(switches[i]);
    }
    for (size_t i = 0; i < COUNT_OF(unpackings); i++) {
        glGetIntegerv(unpackings[i], &state.unpackings[i]);
        glPixelStorei(unpackings[i], unpackings[i] == GL_UNPACK_ALIGNMENT ? 2 : 0);
    }
    return state;
}

static void return_state(const borrowed_t *state)
{
    const GLboolean *mask = state->color_mask;
    glBindFramebuffer(GL_DRAW_FRAMEBUFFER, (GLuint)state->framebuffer);
    glBindBuffer(GL_PIXEL_UNPACK_BUFFER, (GLuint)state->unpack_buffer);
    glViewport(state->viewport[0], state->viewport[1], state->viewport[2], state->viewport[3]);
    glColorMask(mask[0], mask[1], mask[2], mask[3]);
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        if (state->switches[i])
            glEnable(switches[i]);
    for (size_t i = 0; i < COUNT_OF(unpackings); i++)
        glPixelStorei(unpackings[i], state->unpackings[i]);
}

static void upload(const gpu_pool_t *pool, GLint slot, const streamd_terrain_tile *tile)
{
    glTexSubImage3D(GL_TEXTURE_2D_ARRAY, 0, 0, 0, slot, HEIGHTS_SIDE, HEIGHTS_SIDE, 1,
                    GL_RED_INTEGER, GL_UNSIGNED_SHORT, tile->heights);
    glFramebufferTextureLayer(GL_DRAW_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, pool->normals, 0, slot);
    glUniform4i(glGetUniformLocation(pool->normals_program, "tile"), (GLint)tile->x, (GLint)tile->z,
                slot, (GLint)tile->level);
    glDrawArrays(GL_TRIANGLES, 0, 3);
}

static void bind_layers(GLuint unit, GLuint texture)
{
    glActiveTexture(GL_TEXTURE0 + unit);
    glBindTexture(GL_TEXTURE_2D_ARRAY, texture);
    glBindSampler(unit, 0);
}

uint32_t gpu_pool_sync(gpu_pool_t *pool, streamd_terrain *terrain, const streamd_terrain_info *info)
{
    bind_layers(NORMALS_UNIT, pool->normals);
    bind_layers(HEIGHTS_UNIT, pool->heights);

    uint32_t uploads = 0;
    borrowed_t state = {0};
    for (uint32_t slot = 0; slot < pool->capacity; slot++) {
        streamd_terrain_tile tile = {0};
        if (streamd_terrain_pin_tile(terrain, slot, pool->serials[slot], &tile) != STREAMD_OK ||
            !tile.heights)
            continue;
        if (uploads++ == 0) {
            state = borrow_state(pool);
            glBindVertexArray(0);
            gpu_pool_use_program(pool->normals_program, info);
        }
        upload(pool, (GLint)slot, &tile);
        pool->serials[slot] = tile.serial;
    }
    if (uploads)
        return_state(&state);
    return uploads;
}

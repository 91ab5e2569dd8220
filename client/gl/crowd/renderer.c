/* Draws batches with GLES 3.0. It uses only crowd.h, as any other renderer would. */
#include "client/gl/common/shader.h"
#include "schema/sized.h"

#include <stdio.h>
#include <stdlib.h>
#include <streamd/crowd_gl.h>

extern const char shader_skinning_glsl[], shader_crowd_vert[], shader_lit_frag[],
    shader_depth_frag[];

enum {
    UNIT_POSES,
    UNIT_IMAGE,
    UNIT_SHADOW
};

enum {
    BUFFER_VERTICES,
    BUFFER_INDICES,
    BUFFER_INSTANCES,
    BUFFERS
};

/* The character's images follow these. */
enum {
    TEXTURE_POSES,
    TEXTURE_WHITE,
    TEXTURE_NO_SHADOW,
    FIXED_TEXTURES
};

struct streamd_crowd_gl {
    streamd_crowd *crowd;
    GLuint lit;
    GLuint depth;
    GLuint vertex_array;
    GLuint shadow_sampler;
    GLuint buffers[BUFFERS];
    GLsizei texture_count;
    GLuint textures[];
};

typedef struct attribute {
    GLint components;
    GLenum type;
    bool integer;
    size_t offset;
} attribute_t;

/* In the order of the locations in shaders/skinning.glsl. */
static const attribute_t attributes[] = {
    {3, GL_FLOAT, false, offsetof(streamd_character_vertex, position)},
    {2, GL_FLOAT, false, offsetof(streamd_character_vertex, uv)},
    {4, GL_SHORT, false, offsetof(streamd_character_vertex, normal)},
    {4, GL_UNSIGNED_SHORT, false, offsetof(streamd_character_vertex, weights)},
    {4, GL_UNSIGNED_BYTE, true, offsetof(streamd_character_vertex, bones)},
    {4, GL_UNSIGNED_BYTE, false, offsetof(streamd_character_vertex, color)},
    {4, GL_FLOAT, false, offsetof(streamd_crowd_instance, transform[0])},
    {4, GL_FLOAT, false, offsetof(streamd_crowd_instance, transform[1])},
    {4, GL_FLOAT, false, offsetof(streamd_crowd_instance, transform[2])},
    {4, GL_UNSIGNED_INT, true, offsetof(streamd_crowd_instance, frames[0])},
    {3, GL_UNSIGNED_INT, true, offsetof(streamd_crowd_instance, frames[2])},
    {4, GL_UNSIGNED_BYTE, false, offsetof(streamd_crowd_instance, tint)},
    {3, GL_FLOAT, false, offsetof(streamd_crowd_instance, between)},
    {2, GL_FLOAT, false, offsetof(streamd_crowd_instance, fade)},
};
#define VERTEX_ATTRIBUTES 6
#define ATTRIBUTES (sizeof attributes / sizeof attributes[0])

static const void *buffer_offset(size_t bytes)
{
    return (const void *)bytes; /* NOLINT(performance-no-int-to-ptr): GL asks for this */
}

static void point_attributes(GLuint first, GLuint end, size_t stride, size_t row)
{
    for (GLuint location = first; location < end; location++) {
        const attribute_t *attribute = &attributes[location];
        const void *offset = buffer_offset(row * stride + attribute->offset);
        if (attribute->integer)
            glVertexAttribIPointer(location, attribute->components, attribute->type,
                                   (GLsizei)stride, offset);
        else
            glVertexAttribPointer(location, attribute->components, attribute->type,
                                  attribute->type != GL_FLOAT, (GLsizei)stride, offset);
    }
}

static void upload_meshes(streamd_crowd_gl *renderer, const streamd_character_info *info)
{
    glGenVertexArrays(1, &renderer->vertex_array);
    glBindVertexArray(renderer->vertex_array);
    glGenBuffers(BUFFERS, renderer->buffers);
    glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, renderer->buffers[BUFFER_INDICES]);
    glBufferData(GL_ELEMENT_ARRAY_BUFFER, (GLsizeiptr)(info->index_count * sizeof *info->indices),
                 info->indices, GL_STATIC_DRAW);
    glBindBuffer(GL_ARRAY_BUFFER, renderer->buffers[BUFFER_VERTICES]);
    glBufferData(GL_ARRAY_BUFFER, (GLsizeiptr)(info->vertex_count * sizeof *info->vertices),
                 info->vertices, GL_STATIC_DRAW);
    point_attributes(0, VERTEX_ATTRIBUTES, sizeof *info->vertices, 0);
    for (GLuint location = 0; location < ATTRIBUTES; location++) {
        glEnableVertexAttribArray(location);
        glVertexAttribDivisor(location, location >= VERTEX_ATTRIBUTES);
    }
    glBindVertexArray(0);
}

static void bind_texture(GLuint unit, GLuint texture, GLuint sampler)
{
    glActiveTexture(GL_TEXTURE0 + unit);
    glBindTexture(GL_TEXTURE_2D, texture);
    glBindSampler(unit, sampler);
}

static void reset_unpacking(void)
{
    glBindBuffer(GL_PIXEL_UNPACK_BUFFER, 0);
    glPixelStorei(GL_UNPACK_ALIGNMENT, 4);
    glPixelStorei(GL_UNPACK_ROW_LENGTH, 0);
    glPixelStorei(GL_UNPACK_SKIP_ROWS, 0);
    glPixelStorei(GL_UNPACK_SKIP_PIXELS, 0);
}

static void upload_image(GLuint texture, const streamd_character_image *image)
{
    bind_texture(UNIT_IMAGE, texture, 0);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_SRGB8_ALPHA8, (GLsizei)image->width, (GLsizei)image->height,
                 0, GL_RGBA, GL_UNSIGNED_BYTE, image->pixels);
    glGenerateMipmap(GL_TEXTURE_2D);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR_MIPMAP_NEAREST);
}

static void upload_textures(streamd_crowd_gl *renderer, const streamd_crowd_texels *poses)
{
    glGenTextures(renderer->texture_count, renderer->textures);
    reset_unpacking();
    bind_texture(UNIT_POSES, renderer->textures[TEXTURE_POSES], 0);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA16F, (GLsizei)poses->width, (GLsizei)poses->height, 0,
                 GL_RGBA, GL_HALF_FLOAT, poses->halves);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);

    const uint32_t full = UINT32_MAX;
    streamd_character_image image = {.width = 1, .height = 1, .pixels = &full};
    upload_image(renderer->textures[TEXTURE_WHITE], &image);
    const streamd_character *character = streamd_crowd_character(renderer->crowd);
    for (int i = 0; streamd_character_get_image(character, i, &image) == STREAMD_OK; i++)
        upload_image(renderer->textures[FIXED_TEXTURES + i], &image);

    /* WebGL refuses to draw unless a shadow sampler has a depth texture, used or not. */
    bind_texture(UNIT_SHADOW, renderer->textures[TEXTURE_NO_SHADOW], 0);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_DEPTH_COMPONENT24, 1, 1, 0, GL_DEPTH_COMPONENT,
                 GL_UNSIGNED_INT, &full);
    glGenSamplers(1, &renderer->shadow_sampler);
    glSamplerParameteri(renderer->shadow_sampler, GL_TEXTURE_COMPARE_MODE,
                        GL_COMPARE_REF_TO_TEXTURE);
    glSamplerParameteri(renderer->shadow_sampler, GL_TEXTURE_MIN_FILTER, GL_LINEAR);
    glSamplerParameteri(renderer->shadow_sampler, GL_TEXTURE_WRAP_S, GL_CLAMP_TO_EDGE);
    glSamplerParameteri(renderer->shadow_sampler, GL_TEXTURE_WRAP_T, GL_CLAMP_TO_EDGE);
    glActiveTexture(GL_TEXTURE0);
}

/* A shader that can discard loses the early depth test, so only such characters get one. */
static bool has_cut_outs(const streamd_character *character)
{
    streamd_character_part part = {0};
    for (int i = 0; streamd_character_get_part(character, i, &part) == STREAMD_OK; i++)
        if (part.alpha_cutoff > 0)
            return true;
    return false;
}

static GLuint build_program(const streamd_crowd *crowd, const char *fragment, char *error,
                            size_t error_size)
{
    const char *defines = has_cut_outs(streamd_crowd_character(crowd)) ? "#define CUT_OUT\n" : "";
    return shader_build(
        &(shader_source_t){.name = "the crowd's program",
                           .vertex = SHADER_PIECES(shader_skinning_glsl, shader_crowd_vert),
                           .fragment = SHADER_PIECES(defines, fragment)},
        error, error_size);
}

static bool pool_fits(const streamd_crowd_texels *poses, char *error, size_t error_size)
{
    GLint most = 0;
    glGetIntegerv(GL_MAX_TEXTURE_SIZE, &most);
    if (poses->height > (uint32_t)most)
        snprintf(error, error_size,
                 "the pose pool needs %u rows and this GPU allows %d; lower pool_bytes",
                 poses->height, most);
    return poses->height <= (uint32_t)most;
}

streamd_status streamd_crowd_gl_create(streamd_crowd *crowd, streamd_crowd_gl **renderer,
                                       char *error, size_t error_size)
{
    error_size = error ? error_size : 0;
    if (!crowd || !renderer) {
        snprintf(error, error_size, "%s", streamd_status_text(STREAMD_ERROR_ARGUMENT));
        return STREAMD_ERROR_ARGUMENT;
    }
    *renderer = NULL;
    streamd_character_info info = {0};
    streamd_crowd_texels poses = {0};
    streamd_character_get_info(streamd_crowd_character(crowd), &info);
    streamd_crowd_get_poses(crowd, &poses);

    streamd_crowd_gl *made =
        calloc(1, sizeof *made + (FIXED_TEXTURES + info.images) * sizeof(GLuint));
    if (!made) {
        snprintf(error, error_size, "there is not enough memory for the crowd's renderer");
        return STREAMD_ERROR_SYSTEM;
    }
    made->crowd = crowd;
    made->texture_count = (GLsizei)(FIXED_TEXTURES + info.images);
    made->lit = build_program(crowd, shader_lit_frag, error, error_size);
    made->depth = made->lit ? build_program(crowd, shader_depth_frag, error, error_size) : 0;
    if (!made->depth || !pool_fits(&poses, error, error_size)) {
        streamd_crowd_gl_destroy(made);
        return STREAMD_ERROR_UNSUPPORTED;
    }
    upload_meshes(made, &info);
    upload_textures(made, &poses);
    *renderer = made;
    return STREAMD_OK;
}

void streamd_crowd_gl_destroy(streamd_crowd_gl *renderer)
{
    if (!renderer)
        return;
    glDeleteProgram(renderer->lit);
    glDeleteProgram(renderer->depth);
    glDeleteVertexArrays(1, &renderer->vertex_array);
    glDeleteSamplers(1, &renderer->shadow_sampler);
    glDeleteBuffers(BUFFERS, renderer->buffers);
    glDeleteTextures(renderer->texture_count, renderer->textures);
    free(renderer);
}

static void upload_poses(streamd_crowd_gl *renderer)
{
    bind_texture(UNIT_POSES, renderer->textures[TEXTURE_POSES], 0);
    reset_unpacking();
    streamd_crowd_texels texels = {0};
    while (streamd_crowd_next_upload(renderer->crowd, &texels))
        glTexSubImage2D(GL_TEXTURE_2D, 0, (GLint)texels.x, (GLint)texels.y, (GLsizei)texels.width,
                        (GLsizei)texels.height, GL_RGBA, GL_HALF_FLOAT, texels.halves);
}

/* During transform feedback, even naming the current program again is an error. */
static void use_program(GLuint program)
{
    GLint current = 0;
    glGetIntegerv(GL_CURRENT_PROGRAM, &current);
    if ((GLuint)current != program)
        glUseProgram(program);
}

static bool is_zero(const float vector[3])
{
    return vector[0] == 0 && vector[1] == 0 && vector[2] == 0;
}

static void set_pass_uniforms(GLuint program, const streamd_crowd_pass *pass)
{
    static const float up[3] = {0, 1, 0};
    static const float daylight[2][3] = {{0.8F, 0.8F, 0.8F}, {0.35F, 0.35F, 0.35F}};
    static const float nowhere[16] = {0};
    bool unlit = is_zero(pass->sun_color) && is_zero(pass->ambient);

    glUniform1i(glGetUniformLocation(program, "streamd_poses"), UNIT_POSES);
    glUniform1i(glGetUniformLocation(program, "streamd_image"), UNIT_IMAGE);
    glUniform1i(glGetUniformLocation(program, "streamd_shadow"), UNIT_SHADOW);
    glUniformMatrix4fv(glGetUniformLocation(program, "streamd_view_projection"), 1, GL_FALSE,
                       pass->view_projection);
    glUniformMatrix4fv(glGetUniformLocation(program, "streamd_shadow_view_projection"), 1, GL_FALSE,
                       pass->shadow_texture ? pass->shadow_view_projection : nowhere);
    glUniform3fv(glGetUniformLocation(program, "streamd_to_sun"), 1,
                 is_zero(pass->to_sun) ? up : pass->to_sun);
    glUniform3fv(glGetUniformLocation(program, "streamd_sun_color"), 1,
                 unlit ? daylight[0] : pass->sun_color);
    glUniform3fv(glGetUniformLocation(program, "streamd_ambient"), 1,
                 unlit ? daylight[1] : pass->ambient);
    glUniform4f(glGetUniformLocation(program, "streamd_fog"), pass->fog_color[0],
                pass->fog_color[1], pass->fog_color[2], pass->fog_density);
}

static void draw_parts(const streamd_crowd_gl *renderer, const streamd_crowd_batch *batch,
                       GLuint program, uint32_t most_bones)
{
    GLint influences = glGetUniformLocation(program, "streamd_influences");
    GLint color = glGetUniformLocation(program, "streamd_base_color");
    GLint alpha_cutoff = glGetUniformLocation(program, "streamd_alpha_cutoff");
    glCullFace(GL_BACK);
    for (uint32_t i = 0; i < batch->draw_count; i++) {
        const streamd_crowd_draw *draw = &batch->draws[i];
        streamd_character_part part = {0};
        streamd_character_get_part(streamd_crowd_character(renderer->crowd), draw->part, &part);
        glUniform1i(influences,
                    (GLint)(part.influences < most_bones ? part.influences : most_bones));
        glUniform4fv(color, 1, part.color);
        glUniform1f(alpha_cutoff, part.alpha_cutoff);
        int texture = part.image < 0 ? TEXTURE_WHITE : FIXED_TEXTURES + part.image;
        bind_texture(UNIT_IMAGE, renderer->textures[texture], 0);
        (part.double_sided ? glDisable : glEnable)(GL_CULL_FACE);

        /* GLES 3.0 has no base instance. */
        if (i == 0 || draw->first_instance != draw[-1].first_instance)
            point_attributes(VERTEX_ATTRIBUTES, ATTRIBUTES, sizeof *batch->instances,
                             draw->first_instance);
        glDrawElementsInstanced(GL_TRIANGLES, (GLsizei)draw->index_count, GL_UNSIGNED_INT,
                                buffer_offset(draw->first_index * sizeof(uint32_t)),
                                (GLsizei)draw->instance_count);
    }
}

streamd_status streamd_crowd_gl_draw(streamd_crowd_gl *renderer, const streamd_crowd_batch *batch,
                                     const streamd_crowd_pass *pass)
{
    batch = SIZED_TAKE(streamd_crowd_batch, batch, draws);
    pass = SIZED_TAKE(streamd_crowd_pass, pass, shadow_view_projection);
    if (!renderer || !batch || !pass || pass->bones_per_vertex > 4)
        return STREAMD_ERROR_ARGUMENT;
    upload_poses(renderer);
    bool shadowed = pass->shadow_texture && !pass->depth_only;
    bind_texture(UNIT_SHADOW,
                 shadowed ? pass->shadow_texture : renderer->textures[TEXTURE_NO_SHADOW],
                 renderer->shadow_sampler);

    GLuint built_in = pass->depth_only ? renderer->depth : renderer->lit;
    GLuint program = pass->program ? pass->program : built_in;
    use_program(program);
    set_pass_uniforms(program, pass);
    glBindVertexArray(renderer->vertex_array);
    glBindBuffer(GL_ARRAY_BUFFER, renderer->buffers[BUFFER_INSTANCES]);
    glBufferData(GL_ARRAY_BUFFER, (GLsizeiptr)(batch->instance_count * sizeof *batch->instances),
                 batch->instances, GL_STREAM_DRAW);
    draw_parts(renderer, batch, program, pass->bones_per_vertex ? pass->bones_per_vertex : 4);

    glBindVertexArray(0);
    glDisable(GL_CULL_FACE);
    bind_texture(UNIT_SHADOW, 0, 0);
    glActiveTexture(GL_TEXTURE0);
    return STREAMD_OK;
}

const char *streamd_crowd_gl_skinning(void)
{
    return shader_skinning_glsl;
}

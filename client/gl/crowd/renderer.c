/* Draws batches with GLES 3.0. It uses only crowd.h, as any other renderer would. */
#include "client/allocate.h"
#include "client/gl/common/shader.h"
#include "schema/character.h"
#include "schema/sized.h"

#include <stdio.h>
#include <streamd/crowd_gl.h>

extern const char shader_skinning_glsl[], shader_crowd_vert[], shader_lit_frag[],
    shader_depth_frag[];

#define POSE_TEXEL_BYTES 8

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

/* The renderers of one pool's crowds can share it. */
typedef struct pose_texture {
    GLuint name;
    uint32_t users;
    uint64_t bytes;
    const streamd_crowd_gl *reporter; /* the user that counts those bytes */
} pose_texture_t;

struct streamd_crowd_gl {
    streamd_crowd *crowd;
    streamd_allocator allocator;
    streamd_crowd_source source; /* as of the last upload of the character */
    pose_texture_t *poses;
    GLuint lit;
    GLuint depth;
    bool cuts_out;
    GLuint vertex_array;
    GLuint shadow_sampler;
    GLuint buffers[BUFFERS];
    GLuint white;
    GLuint no_shadow;
    GLuint images[CHARACTER_MAX_PARTS];
    GLsizei image_count;
    uint64_t character_bytes;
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
    glBindVertexArray(renderer->vertex_array);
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

static void upload_character(streamd_crowd_gl *renderer)
{
    const streamd_character *character = streamd_crowd_character(renderer->crowd);
    streamd_character_info info = {0};
    streamd_character_get_info(character, &info);
    upload_meshes(renderer, &info);
    renderer->character_bytes =
        info.vertex_count * sizeof *info.vertices + info.index_count * sizeof *info.indices;

    glDeleteTextures(renderer->image_count, renderer->images);
    renderer->image_count = (GLsizei)info.images;
    glGenTextures(renderer->image_count, renderer->images);
    reset_unpacking();
    streamd_character_image image = {0};
    for (int i = 0; streamd_character_get_image(character, i, &image) == STREAMD_OK; i++) {
        upload_image(renderer->images[i], &image);
        /* Mipmaps add a third. */
        renderer->character_bytes += (uint64_t)image.width * image.height * 4 * 4 / 3;
    }
}

static pose_texture_t *create_poses(const streamd_allocator *allocator,
                                    const streamd_crowd_texels *texels)
{
    pose_texture_t *poses = allocate_zeroed(allocator, 1, sizeof *poses);
    if (!poses)
        return NULL;
    poses->bytes = (uint64_t)texels->width * texels->height * POSE_TEXEL_BYTES;
    glGenTextures(1, &poses->name);
    reset_unpacking();
    bind_texture(UNIT_POSES, poses->name, 0);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA16F, (GLsizei)texels->width, (GLsizei)texels->height, 0,
                 GL_RGBA, GL_HALF_FLOAT, texels->halves);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    return poses;
}

static void create_objects(streamd_crowd_gl *renderer)
{
    glGenVertexArrays(1, &renderer->vertex_array);
    glGenBuffers(BUFFERS, renderer->buffers);
    glGenTextures(1, &renderer->white);
    glGenTextures(1, &renderer->no_shadow);
    reset_unpacking();
    const uint32_t full = UINT32_MAX;
    streamd_character_image image = {.width = 1, .height = 1, .pixels = &full};
    upload_image(renderer->white, &image);

    /* WebGL refuses to draw unless a shadow sampler has a depth texture, used or not. */
    bind_texture(UNIT_SHADOW, renderer->no_shadow, 0);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_DEPTH_COMPONENT24, 1, 1, 0, GL_DEPTH_COMPONENT,
                 GL_UNSIGNED_INT, &full);
    glGenSamplers(1, &renderer->shadow_sampler);
    glSamplerParameteri(renderer->shadow_sampler, GL_TEXTURE_COMPARE_MODE,
                        GL_COMPARE_REF_TO_TEXTURE);
    glSamplerParameteri(renderer->shadow_sampler, GL_TEXTURE_MIN_FILTER, GL_LINEAR);
    glSamplerParameteri(renderer->shadow_sampler, GL_TEXTURE_WRAP_S, GL_CLAMP_TO_EDGE);
    glSamplerParameteri(renderer->shadow_sampler, GL_TEXTURE_WRAP_T, GL_CLAMP_TO_EDGE);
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

static GLuint build_program(bool cuts_out, const char *fragment, char *error, size_t error_size)
{
    const char *defines = cuts_out ? "#define CUT_OUT\n" : "";
    return shader_build(
        &(shader_source_t){.name = "the crowd's program",
                           .vertex = SHADER_PIECES(shader_skinning_glsl, shader_crowd_vert),
                           .fragment = SHADER_PIECES(defines, fragment)},
        error, error_size);
}

/* Keeps the programs that it has, if they are right or no others can be built. */
static bool build_programs(streamd_crowd_gl *renderer, char *error, size_t error_size)
{
    bool cuts_out = has_cut_outs(streamd_crowd_character(renderer->crowd));
    if (renderer->lit && cuts_out == renderer->cuts_out)
        return true;
    GLuint lit = build_program(cuts_out, shader_lit_frag, error, error_size);
    GLuint depth = lit ? build_program(cuts_out, shader_depth_frag, error, error_size) : 0;
    if (!depth) {
        glDeleteProgram(lit);
        return false;
    }
    glDeleteProgram(renderer->lit);
    glDeleteProgram(renderer->depth);
    renderer->lit = lit;
    renderer->depth = depth;
    renderer->cuts_out = cuts_out;
    return true;
}

static void report_memory(streamd_crowd_gl *renderer, uint64_t instance_bytes)
{
    pose_texture_t *poses = renderer->poses;
    if (!poses->reporter)
        poses->reporter = renderer;
    streamd_crowd_set_gpu_bytes(renderer->crowd,
                                renderer->character_bytes + instance_bytes +
                                    (poses->reporter == renderer ? poses->bytes : 0));
}

static bool pool_fits(const streamd_crowd_texels *poses, char *error, size_t error_size)
{
    GLint most = 0;
    glGetIntegerv(GL_MAX_TEXTURE_SIZE, &most);
    if (poses->height > (uint32_t)most)
        snprintf(
            error, error_size,
            "the pose pool needs %u rows and this GPU allows %d; lower its bytes or pool_bytes",
            poses->height, most);
    return poses->height <= (uint32_t)most;
}

static streamd_status refuse(streamd_status status, const char *why, char *error, size_t error_size)
{
    snprintf(error, error_size, "%s", why ? why : streamd_status_text(status));
    return status;
}

streamd_status streamd_crowd_gl_create_beside(streamd_crowd *crowd, streamd_crowd_gl *sibling,
                                              streamd_crowd_gl **renderer, char *error,
                                              size_t error_size)
{
    static const char no_memory[] = "there is not enough memory for the crowd's renderer";
    error_size = error ? error_size : 0;
    if (!crowd || !renderer)
        return refuse(STREAMD_ERROR_ARGUMENT, NULL, error, error_size);
    *renderer = NULL;
    streamd_crowd_source source = {0};
    streamd_crowd_texels texels = {0};
    streamd_crowd_get_source(crowd, &source);
    streamd_crowd_get_poses(crowd, &texels);
    if (sibling && (!source.pool || source.pool != sibling->source.pool))
        return refuse(STREAMD_ERROR_ARGUMENT,
                      "the two crowds are not in one pool; give both the same `pool`, and set "
                      "`size` in their options",
                      error, error_size);

    streamd_allocator allocator = streamd_get_allocator(source.client);
    streamd_crowd_gl *made = allocate_zeroed(&allocator, 1, sizeof *made);
    if (!made)
        return refuse(STREAMD_ERROR_NO_MEMORY, no_memory, error, error_size);
    *made = (streamd_crowd_gl){.crowd = crowd, .allocator = allocator, .source = source};
    if (!build_programs(made, error, error_size) || !pool_fits(&texels, error, error_size)) {
        streamd_crowd_gl_destroy(made);
        return STREAMD_ERROR_UNSUPPORTED;
    }
    made->poses = sibling ? sibling->poses : create_poses(&allocator, &texels);
    if (!made->poses) {
        streamd_crowd_gl_destroy(made);
        return refuse(STREAMD_ERROR_NO_MEMORY, no_memory, error, error_size);
    }
    made->poses->users++;
    if (source.pool)
        streamd_crowd_restart_uploads(crowd);
    create_objects(made);
    upload_character(made);
    glActiveTexture(GL_TEXTURE0);
    report_memory(made, 0);
    *renderer = made;
    return STREAMD_OK;
}

streamd_status streamd_crowd_gl_create(streamd_crowd *crowd, streamd_crowd_gl **renderer,
                                       char *error, size_t error_size)
{
    return streamd_crowd_gl_create_beside(crowd, NULL, renderer, error, error_size);
}

static void leave_poses(streamd_crowd_gl *renderer)
{
    pose_texture_t *poses = renderer->poses;
    /* A program of release 1.0 may have destroyed its crowd already. */
    if (renderer->source.pool)
        streamd_crowd_set_gpu_bytes(renderer->crowd, 0);
    if (poses->reporter == renderer)
        poses->reporter = NULL;
    if (--poses->users == 0) {
        glDeleteTextures(1, &poses->name);
        allocate_free(&renderer->allocator, poses);
    }
}

void streamd_crowd_gl_destroy(streamd_crowd_gl *renderer)
{
    if (!renderer)
        return;
    if (renderer->poses)
        leave_poses(renderer);
    glDeleteProgram(renderer->lit);
    glDeleteProgram(renderer->depth);
    glDeleteVertexArrays(1, &renderer->vertex_array);
    glDeleteSamplers(1, &renderer->shadow_sampler);
    glDeleteBuffers(BUFFERS, renderer->buffers);
    glDeleteTextures(1, &renderer->white);
    glDeleteTextures(1, &renderer->no_shadow);
    glDeleteTextures(renderer->image_count, renderer->images);
    allocate_free(&renderer->allocator, renderer);
}

static void follow_bake(streamd_crowd_gl *renderer)
{
    uint32_t had = renderer->source.bakes;
    streamd_crowd_get_source(renderer->crowd, &renderer->source);
    if (renderer->source.bakes != had) {
        build_programs(renderer, NULL, 0);
        upload_character(renderer);
    }
}

static void upload_poses(streamd_crowd_gl *renderer)
{
    bind_texture(UNIT_POSES, renderer->poses->name, 0);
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
                       GLuint program, const streamd_crowd_pass *pass)
{
    static const GLint rotations[] = {
        [STREAMD_BLEND_MATRICES] = 0, [STREAMD_BLEND_DEFAULT] = 1, [STREAMD_BLEND_ROTATIONS] = 2};
    uint32_t most_bones = pass->bones_per_vertex ? pass->bones_per_vertex : 4;
    glUniform1ui(glGetUniformLocation(program, "streamd_skeleton"), renderer->source.skeleton);
    glUniform1i(glGetUniformLocation(program, "streamd_rotations"), rotations[pass->blend]);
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
        bind_texture(UNIT_IMAGE, part.image < 0 ? renderer->white : renderer->images[part.image],
                     0);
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
    if (!renderer || !batch || !pass || pass->bones_per_vertex > 4 ||
        (unsigned)pass->blend > STREAMD_BLEND_MATRICES)
        return STREAMD_ERROR_ARGUMENT;
    follow_bake(renderer);
    upload_poses(renderer);
    bool shadowed = pass->shadow_texture && !pass->depth_only;
    bind_texture(UNIT_SHADOW, shadowed ? pass->shadow_texture : renderer->no_shadow,
                 renderer->shadow_sampler);

    GLuint built_in = pass->depth_only ? renderer->depth : renderer->lit;
    GLuint program = pass->program ? pass->program : built_in;
    use_program(program);
    set_pass_uniforms(program, pass);
    glBindVertexArray(renderer->vertex_array);
    glBindBuffer(GL_ARRAY_BUFFER, renderer->buffers[BUFFER_INSTANCES]);
    glBufferData(GL_ARRAY_BUFFER, (GLsizeiptr)(batch->instance_count * sizeof *batch->instances),
                 batch->instances, GL_STREAM_DRAW);
    draw_parts(renderer, batch, program, pass);
    report_memory(renderer, batch->instance_count * sizeof *batch->instances);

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

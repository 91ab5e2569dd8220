#include "tests/crowd/baseline_gl.h"

#include "base/memory.h"
#include "base/text.h"
#include "client/gl/common/shader.h"
#include "tests/support/check.h"

#include <math.h>
#include <string.h>

#define SHADERS STREAMD_SOURCE_DIR "/client/gl/crowd/shaders/"
#define OFFSET(bytes) ((const void *)(size_t)(bytes)) /* NOLINT(performance-no-int-to-ptr) */
#define SKINNED_BYTES (6 * sizeof(float))

enum {
    POSED,
    SKINNED,
    WAYS
};

typedef struct mesh {
    GLuint arrays[WAYS];
    GLuint buffers[2];
    GLsizei index_count;
    size_t vertex_count;
} mesh_t;

struct baseline_gl {
    baseline_t *baseline;
    GLuint programs[WAYS];
    GLuint streams[WAYS];
    GLuint image;
    mesh_t meshes[STREAMD_CROWD_LODS];
};

static const char skinning[] =
    "layout(location = 0) in vec3 streamd_position;\n"
    "layout(location = 1) in vec3 streamd_normal;\n"
    "layout(location = 2) in vec2 streamd_uv;\n"
    "layout(location = 3) in vec4 streamd_color;\n"
    "const vec4 streamd_tint = vec4(1.0);\n"
    "#if BONES\n"
    "layout(location = 4) in vec4 weights;\n"
    "layout(location = 5) in uvec4 bones;\n"
    "layout(std140) uniform pose { mat3x4 skin[BONES]; };\n"
    "#endif\n"
    "void streamd_skin(out vec3 position, out vec3 normal) {\n"
    "    position = streamd_position;\n"
    "    normal = streamd_normal;\n"
    "#if BONES\n"
    "    mat3x4 m = skin[bones.x] * weights.x + skin[bones.y] * weights.y +\n"
    "               skin[bones.z] * weights.z + skin[bones.w] * weights.w;\n"
    "    position = vec4(position, 1.0) * m;\n"
    "    normal = normal * mat3(m);\n"
    "#endif\n"
    "}\n";

static GLuint build_program(size_t bones)
{
    char error[1024] = "";
    GLuint program = shader_build(
        &(shader_source_t){"the baseline",
                           SHADER_PIECES(scratch_keep(text_format("#define BONES %zu\n", bones)),
                                         skinning,
                                         scratch_keep(file_read(SHADERS "crowd.vert", NULL))),
                           SHADER_PIECES(scratch_keep(file_read(SHADERS "lit.frag", NULL))), NULL},
        error, sizeof error);
    fputs(error, stderr);
    CHECK(program);
    glUseProgram(program);
    glUniform1i(glGetUniformLocation(program, "streamd_shadow"), 2);
    glUniform4f(glGetUniformLocation(program, "streamd_base_color"), 1, 1, 1, 1);
    glUniform3f(glGetUniformLocation(program, "streamd_to_sun"), 0, 1, 0);
    glUniform3f(glGetUniformLocation(program, "streamd_sun_color"), 0.8F, 0.8F, 0.8F);
    glUniform3f(glGetUniformLocation(program, "streamd_ambient"), 0.35F, 0.35F, 0.35F);
    return program;
}

static void describe_vertices(int way)
{
#define FIELD(name)                                                                                \
    sizeof(streamd_character_vertex), OFFSET(offsetof(streamd_character_vertex, name))
    glVertexAttribPointer(0, 3, GL_FLOAT, GL_FALSE, FIELD(position));
    glVertexAttribPointer(1, 3, GL_SHORT, GL_TRUE, FIELD(normal));
    glVertexAttribPointer(2, 2, GL_FLOAT, GL_FALSE, FIELD(uv));
    glVertexAttribPointer(3, 4, GL_UNSIGNED_BYTE, GL_TRUE, FIELD(color));
    glVertexAttribPointer(4, 4, GL_UNSIGNED_SHORT, GL_TRUE, FIELD(weights));
    glVertexAttribIPointer(5, 4, GL_UNSIGNED_BYTE, FIELD(bones));
    for (GLuint location = 0; location < (way == POSED ? 6 : 4); location++)
        glEnableVertexAttribArray(location);
}

static mesh_t upload_mesh(const baseline_t *baseline, uint32_t lod)
{
    baseline_mesh_t merged = baseline_mesh(baseline, lod);
    mesh_t mesh = {.index_count = (GLsizei)merged.index_count, .vertex_count = merged.vertex_count};
    glGenVertexArrays(WAYS, mesh.arrays);
    glGenBuffers(2, mesh.buffers);
    glBindBuffer(GL_ARRAY_BUFFER, mesh.buffers[0]);
    glBufferData(GL_ARRAY_BUFFER, (GLsizeiptr)(merged.vertex_count * sizeof *merged.vertices),
                 merged.vertices, GL_STATIC_DRAW);
    for (int way = 0; way < WAYS; way++) {
        glBindVertexArray(mesh.arrays[way]);
        glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, mesh.buffers[1]);
        describe_vertices(way);
    }
    glBufferData(GL_ELEMENT_ARRAY_BUFFER, (GLsizeiptr)(merged.index_count * sizeof *merged.indices),
                 merged.indices, GL_STATIC_DRAW);
    glBindVertexArray(0);
    free(merged.vertices);
    free(merged.indices);
    return mesh;
}

baseline_gl_t *baseline_gl_create(baseline_t *baseline, const streamd_character *character)
{
    baseline_gl_t *renderer = NEW(baseline_gl_t);
    renderer->baseline = baseline;
    renderer->programs[POSED] = build_program(baseline_bones(baseline));
    renderer->programs[SKINNED] = build_program(0);
    glGenBuffers(WAYS, renderer->streams);
    for (uint32_t lod = 0; lod < STREAMD_CROWD_LODS; lod++)
        renderer->meshes[lod] = upload_mesh(baseline, lod);

    streamd_character_image image = {.width = 1, .height = 1, .pixels = "\xff\xff\xff\xff"};
    streamd_character_get_image(character, 0, &image);
    glGenTextures(1, &renderer->image);
    glBindTexture(GL_TEXTURE_2D, renderer->image);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_SRGB8_ALPHA8, (GLsizei)image.width, (GLsizei)image.height, 0,
                 GL_RGBA, GL_UNSIGNED_BYTE, image.pixels);
    glGenerateMipmap(GL_TEXTURE_2D);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR_MIPMAP_NEAREST);
    return renderer;
}

void baseline_gl_destroy(baseline_gl_t *renderer)
{
    for (uint32_t lod = 0; lod < STREAMD_CROWD_LODS; lod++) {
        glDeleteVertexArrays(WAYS, renderer->meshes[lod].arrays);
        glDeleteBuffers(2, renderer->meshes[lod].buffers);
    }
    for (int way = 0; way < WAYS; way++)
        glDeleteProgram(renderer->programs[way]);
    glDeleteBuffers(WAYS, renderer->streams);
    glDeleteTextures(1, &renderer->image);
    free(renderer);
}

/* `stride` is a member's bytes in the stream, or zero if that is its vertices'. */
static void draw(const baseline_gl_t *renderer, int way, const streamd_crowd_batch *batch,
                 const float view_projection[16], size_t stride)
{
    glUseProgram(renderer->programs[way]);
    glUniformMatrix4fv(glGetUniformLocation(renderer->programs[way], "streamd_view_projection"), 1,
                       GL_FALSE, view_projection);
    glBindTexture(GL_TEXTURE_2D, renderer->image);
    size_t at = 0;
    for (const streamd_crowd_draw *lod = batch->draws; lod < batch->draws + batch->draw_count;
         lod++) {
        if (lod > batch->draws && lod->lod == lod[-1].lod)
            continue;
        const mesh_t *mesh = &renderer->meshes[lod->lod];
        (baseline_is_double_sided(renderer->baseline) ? glDisable : glEnable)(GL_CULL_FACE);
        glBindVertexArray(mesh->arrays[way]);
        for (uint32_t member = 0; member < lod->instance_count; member++) {
            if (way == POSED) {
                glBindBufferRange(GL_UNIFORM_BUFFER, 0, renderer->streams[way], (GLintptr)at,
                                  (GLsizeiptr)stride);
            } else {
                glVertexAttribPointer(0, 3, GL_FLOAT, GL_FALSE, SKINNED_BYTES, OFFSET(at));
                glVertexAttribPointer(1, 3, GL_FLOAT, GL_FALSE, SKINNED_BYTES,
                                      OFFSET(at + SKINNED_BYTES / 2));
            }
            glDrawElements(GL_TRIANGLES, mesh->index_count, GL_UNSIGNED_INT, NULL);
            at += stride ? stride : mesh->vertex_count * SKINNED_BYTES;
        }
    }
    glBindVertexArray(0);
}

void baseline_gl_draw_posed(baseline_gl_t *renderer, const streamd_crowd_batch *batch,
                            const float view_projection[16])
{
    GLint alignment;
    glGetIntegerv(GL_UNIFORM_BUFFER_OFFSET_ALIGNMENT, &alignment);
    size_t stride = baseline_bones(renderer->baseline) * 12 * sizeof(float);
    stride += ((size_t)alignment - stride % (size_t)alignment) % (size_t)alignment;
    const float *matrices = baseline_pose(renderer->baseline, batch, stride / sizeof(float));
    glBindBuffer(GL_UNIFORM_BUFFER, renderer->streams[POSED]);
    glBufferData(GL_UNIFORM_BUFFER, (GLsizeiptr)(batch->visible * stride), matrices,
                 GL_STREAM_DRAW);
    draw(renderer, POSED, batch, view_projection, stride);
}

void baseline_gl_draw_skinned(baseline_gl_t *renderer, const streamd_crowd_batch *batch,
                              const float view_projection[16])
{
    size_t floats;
    const float *vertices = baseline_skin(renderer->baseline, batch, &floats);
    glBindBuffer(GL_ARRAY_BUFFER, renderer->streams[SKINNED]);
    glBufferData(GL_ARRAY_BUFFER, (GLsizeiptr)(floats * sizeof(float)), vertices, GL_STREAM_DRAW);
    draw(renderer, SKINNED, batch, view_projection, 0);
}

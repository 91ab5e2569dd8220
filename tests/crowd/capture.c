#include "tests/crowd/capture.h"

#include "client/gl/common/shader.h"
#include "tests/support/check.h"

capture_t capture_open(streamd_crowd *crowd)
{
    static const char vertex[] = "out mat2x3 captured;\n"
                                 "void main() {\n"
                                 "    vec3 position, normal;\n"
                                 "    streamd_skin(position, normal);\n"
                                 "    captured = mat2x3(position, normal);\n"
                                 "    gl_Position = vec4(0.0);\n"
                                 "}\n";
    failure_t failure = {0};
    capture_t capture = {surface_open(NULL, CAPTURE_WIDTH, CAPTURE_HEIGHT, &failure),
                         .crowd = crowd};
    if (capture.surface && streamd_crowd_gl_create(crowd, &capture.renderer, failure.text,
                                                   sizeof failure.text) == STREAMD_OK)
        capture.program = shader_build(
            &(shader_source_t){"capture", SHADER_PIECES(streamd_crowd_gl_skinning(), vertex),
                               SHADER_PIECES("void main() {}\n"), "captured"},
            failure.text, sizeof failure.text);
    fputs(failure.text, stderr);
    CHECK(capture.program);
    return capture;
}

void capture_close(capture_t *capture)
{
    CHECK(glGetError() == GL_NO_ERROR);
    glDeleteProgram(capture->program);
    streamd_crowd_gl_destroy(capture->renderer);
    surface_close(capture->surface);
}

cloud_t capture_corners(const capture_t *capture)
{
    streamd_crowd_batch batch = {0};
    CHECK(streamd_crowd_batch_view(capture->crowd, &(streamd_crowd_view){.lod_scale = 1e9F},
                                   &batch) == STREAMD_OK);
    size_t corners = 3 * batch.triangles;
    GLsizeiptr bytes = (GLsizeiptr)(corners * 6 * sizeof(float));
    GLuint buffer;
    glGenBuffers(1, &buffer);
    glBindBufferBase(GL_TRANSFORM_FEEDBACK_BUFFER, 0, buffer);
    glBufferData(GL_TRANSFORM_FEEDBACK_BUFFER, bytes, NULL, GL_STREAM_READ);

    streamd_crowd_pass pass = {.size = sizeof pass,
                               .blend = capture->blend,
                               .program = capture->program,
                               .bones_per_vertex = capture->bones_per_vertex};
    glEnable(GL_RASTERIZER_DISCARD);
    glUseProgram(capture->program);
    glBeginTransformFeedback(GL_TRIANGLES);
    CHECK(streamd_crowd_gl_draw(capture->renderer, &batch, &pass) == STREAMD_OK);
    glEndTransformFeedback();
    glDisable(GL_RASTERIZER_DISCARD);

    cloud_t cloud = {0};
    const float *v = glMapBufferRange(GL_TRANSFORM_FEEDBACK_BUFFER, 0, bytes, GL_MAP_READ_BIT);
    CHECK(v && glGetError() == GL_NO_ERROR);
    for (size_t i = 0; i < corners; i++, v += 6)
        cloud_add(&cloud, (point_t){{v[0], v[1], v[2]}, {v[3], v[4], v[5]}});
    glUnmapBuffer(GL_TRANSFORM_FEEDBACK_BUFFER);
    glDeleteBuffers(1, &buffer);
    return cloud;
}

#include "client/gl/common/shader.h"

#include <assert.h>
#include <stdbool.h>
#include <stdio.h>

#define MAX_PIECES 16
#define LOG_BYTES 1024

static bool attach_stage(GLuint program, GLenum stage, const char *const *pieces, char *log)
{
    const char *all[MAX_PIECES] = {"#version 300 es\n"};
    GLsizei count = 1;
    for (; *pieces; pieces++) {
        assert(count < MAX_PIECES);
        all[count++] = *pieces;
    }
    GLuint shader = glCreateShader(stage);
    GLint compiled = GL_FALSE;
    glShaderSource(shader, count, all, NULL);
    glCompileShader(shader);
    glGetShaderiv(shader, GL_COMPILE_STATUS, &compiled);
    glGetShaderInfoLog(shader, LOG_BYTES, NULL, log);
    glAttachShader(program, shader);
    glDeleteShader(shader);
    return compiled;
}

static bool link_stages(GLuint program, const char *captured, char *log)
{
    GLint linked = GL_FALSE;
    if (captured)
        glTransformFeedbackVaryings(program, 1, &captured, GL_INTERLEAVED_ATTRIBS);
    glLinkProgram(program);
    glGetProgramiv(program, GL_LINK_STATUS, &linked);
    glGetProgramInfoLog(program, LOG_BYTES, NULL, log);
    return linked;
}

GLuint shader_build(const shader_source_t *source, char *error, size_t error_size)
{
    char log[LOG_BYTES] = "";
    const char *fault = NULL;
    GLuint program = glCreateProgram();
    if (!program)
        fault = "make a GLES 3 context current on this thread first";
    else if (!attach_stage(program, GL_VERTEX_SHADER, source->vertex, log))
        fault = "the vertex shader does not compile: ";
    else if (!attach_stage(program, GL_FRAGMENT_SHADER, source->fragment, log))
        fault = "the fragment shader does not compile: ";
    else if (!link_stages(program, source->captured, log))
        fault = "the shaders do not link: ";
    if (!fault)
        return program;

    if (error)
        snprintf(error, error_size, "%s: %s%s", source->name, fault, log);
    glDeleteProgram(program);
    return 0;
}

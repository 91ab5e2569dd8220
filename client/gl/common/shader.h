/* Builds a GL program from pieces of GLSL ES 3.00. */
#ifndef STREAMD_GL_SHADER_H
#define STREAMD_GL_SHADER_H

#include <GLES3/gl3.h>
#include <stddef.h>

#define SHADER_PIECES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The pieces of a stage are joined in order, after a #version line that is added here. */
typedef struct shader_source {
    const char *name; /* for the message */
    const char *const *vertex;
    const char *const *fragment;
    const char *captured; /* an output to record by transform feedback, or NULL */
} shader_source_t;

/* Returns the program, or zero with the stage and the driver's log in `error`, which may be NULL.
 * Needs a current context, and blocks while the driver compiles. */
GLuint shader_build(const shader_source_t *source, char *error, size_t error_size);

#endif

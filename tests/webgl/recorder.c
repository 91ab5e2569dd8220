#include "tests/webgl/recorder.h"

#include "base/memory.h"
#include "base/text.h"
#include "tests/support/check.h"

#include <dlfcn.h>
#include <string.h>

/* Exported, so that the renderers' shared libraries find these before the driver's. */
#pragma GCC visibility push(default)
#include <GLES3/gl3.h>
#pragma GCC visibility pop

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))
#define WORDS(...) __VA_ARGS__

/* Passes a call on, and records it with arguments as for json_pack. */
#define RECORD_AS(name, parameters, arguments, format, ...)                                        \
    void name parameters                                                                           \
    {                                                                                              \
        REAL(name) arguments;                                                                      \
        if (calls)                                                                                 \
            add(&#name[2], json_pack("[" format "]", __VA_ARGS__));                                \
    }
#define RECORD(name, parameters, arguments, format)                                                \
    RECORD_AS(name, parameters, arguments, format, WORDS arguments)

#define RECORD_DELETE(kind)                                                                        \
    void glDelete##kind##s(GLsizei count, const GLuint *names)                                     \
    {                                                                                              \
        REAL(glDelete##kind##s)(count, names);                                                     \
        for (GLsizei i = 0; calls && i < count; i++)                                               \
            add("Delete" #kind, json_pack("[o]", object(#kind, names[i])));                        \
    }

static json_t *calls;
static GLuint canvas;

void recorder_start(void)
{
    GLint bound;
    glGetIntegerv(GL_DRAW_FRAMEBUFFER_BINDING, &bound);
    canvas = (GLuint)bound;
    calls = json_array();
}

json_t *recorder_stop(void)
{
    json_t *recorded = calls;
    calls = NULL;
    return recorded;
}

static void add(const char *name, json_t *arguments)
{
    CHECK(arguments && !json_array_insert_new(arguments, 0, json_string(name)));
    json_array_append_new(calls, arguments);
}

void recorder_keep_picture(void)
{
    add("KeepPicture", json_array());
}

/* The replay creates an object where it is first named. */
static json_t *object(const char *kind, GLuint name)
{
    return name ? json_pack("{ss si}", "kind", kind, "name", name) : json_null();
}

static json_t *uniform(GLint location)
{
    return location < 0 ? json_null() : json_pack("{si}", "uniform", location);
}

static json_t *array(GLenum type, const void *data, size_t bytes)
{
    if (!data)
        return json_null();
    char *hex = NEW_ARRAY(char, 2 * bytes + 1);
    for (size_t i = 0; i < 2 * bytes; i++)
        hex[i] = "0123456789abcdef"[((const uint8_t *)data)[i / 2] >> (i % 2 ? 0 : 4) & 15];
    json_t *value = json_pack("{si ss}", "type", type, "hex", hex);
    free(hex);
    return value;
}

static json_t *floats(const GLfloat *values, GLsizei count)
{
    return array(GL_FLOAT, values, (size_t)count * sizeof *values);
}

/* The renderers unpack tight rows, and skip none. */
static json_t *texels(GLenum format, GLenum type, GLsizei count, const void *data)
{
    size_t components = format == GL_RGBA ? 4 : format == GL_RG ? 2 : 1;
    size_t size = type == GL_UNSIGNED_BYTE                      ? 1
                  : type == GL_UNSIGNED_INT || type == GL_FLOAT ? 4
                                                                : 2;
    return array(type, data, (size_t)count * components * size);
}

static json_t *joined(GLsizei count, const GLchar *const *pieces)
{
    char *source = text_copy("");
    for (GLsizei i = 0; i < count; i++) {
        char *longer = text_format("%s%s", source, pieces[i]);
        free(source);
        source = longer;
    }
    json_t *value = json_string(source);
    free(source);
    return value;
}

GLuint glCreateShader(GLenum type)
{
    GLuint shader = REAL(glCreateShader)(type);
    if (calls)
        add("NewShader", json_pack("[ii]", shader, type));
    return shader;
}

GLint glGetUniformLocation(GLuint program, const GLchar *name)
{
    GLint location = REAL(glGetUniformLocation)(program, name);
    if (calls)
        add("NameUniform", json_pack("[osi]", object("Program", program), name, location));
    return location;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
/* clang-format off */
RECORD_DELETE(Buffer)
RECORD_DELETE(Framebuffer)
RECORD_DELETE(Sampler)
RECORD_DELETE(Texture)
RECORD_DELETE(VertexArray)

RECORD_AS(glShaderSource, (GLuint s, GLsizei n, const GLchar *const *text, const GLint *lengths),
          (s, n, text, lengths), "oo", object("Shader", s), joined(n, text))
RECORD_AS(glCompileShader, (GLuint s), (s), "o", object("Shader", s))
RECORD_AS(glAttachShader, (GLuint p, GLuint s), (p, s), "oo", object("Program", p),
          object("Shader", s))
RECORD_AS(glLinkProgram, (GLuint p), (p), "o", object("Program", p))
RECORD_AS(glUseProgram, (GLuint p), (p), "o", object("Program", p))
RECORD_AS(glDeleteProgram, (GLuint p), (p), "o", object("Program", p))

RECORD_AS(glUniform1i, (GLint at, GLint x), (at, x), "oi", uniform(at), x)
RECORD_AS(glUniform1ui, (GLint at, GLuint x), (at, x), "oI", uniform(at), (json_int_t)x)
RECORD_AS(glUniform2i, (GLint at, GLint x, GLint y), (at, x, y), "oii", uniform(at), x, y)
RECORD_AS(glUniform4i, (GLint at, GLint x, GLint y, GLint z, GLint w), (at, x, y, z, w), "oiiii",
          uniform(at), x, y, z, w)
RECORD_AS(glUniform1f, (GLint at, GLfloat x), (at, x), "of", uniform(at), x)
RECORD_AS(glUniform2f, (GLint at, GLfloat x, GLfloat y), (at, x, y), "off", uniform(at), x, y)
RECORD_AS(glUniform3f, (GLint at, GLfloat x, GLfloat y, GLfloat z), (at, x, y, z), "offf",
          uniform(at), x, y, z)
RECORD_AS(glUniform4f, (GLint at, GLfloat x, GLfloat y, GLfloat z, GLfloat w), (at, x, y, z, w),
          "offff", uniform(at), x, y, z, w)
RECORD_AS(glUniform3fv, (GLint at, GLsizei n, const GLfloat *v), (at, n, v), "oo", uniform(at),
          floats(v, 3 * n))
RECORD_AS(glUniform4fv, (GLint at, GLsizei n, const GLfloat *v), (at, n, v), "oo", uniform(at),
          floats(v, 4 * n))
RECORD_AS(glUniformMatrix4fv, (GLint at, GLsizei n, GLboolean rows, const GLfloat *v),
          (at, n, rows, v), "obo", uniform(at), rows, floats(v, 16 * n))

RECORD_AS(glBindBuffer, (GLenum to, GLuint b), (to, b), "io", to, object("Buffer", b))
RECORD_AS(glBufferData, (GLenum to, GLsizeiptr n, const void *data, GLenum use), (to, n, data, use),
          "ioi", to, data ? array(GL_UNSIGNED_BYTE, data, (size_t)n) : json_integer(n), use)
RECORD_AS(glBufferSubData, (GLenum to, GLintptr at, GLsizeiptr n, const void *data),
          (to, at, n, data), "iio", to, (int)at, array(GL_UNSIGNED_BYTE, data, (size_t)n))
RECORD_AS(glBindVertexArray, (GLuint a), (a), "o", object("VertexArray", a))
RECORD(glEnableVertexAttribArray, (GLuint i), (i), "i")
RECORD(glVertexAttribDivisor, (GLuint i, GLuint divisor), (i, divisor), "ii")
RECORD_AS(glVertexAttribPointer,
          (GLuint i, GLint n, GLenum type, GLboolean unit, GLsizei stride, const void *at),
          (i, n, type, unit, stride, at), "iiibii", i, n, type, unit, stride, (int)(size_t)at)
RECORD_AS(glVertexAttribIPointer, (GLuint i, GLint n, GLenum type, GLsizei stride, const void *at),
          (i, n, type, stride, at), "iiiii", i, n, type, stride, (int)(size_t)at)

RECORD(glActiveTexture, (GLenum unit), (unit), "i")
RECORD_AS(glBindTexture, (GLenum to, GLuint t), (to, t), "io", to, object("Texture", t))
RECORD(glPixelStorei, (GLenum key, GLint value), (key, value), "ii")
RECORD(glTexParameteri, (GLenum to, GLenum key, GLint value), (to, key, value), "iii")
RECORD(glGenerateMipmap, (GLenum to), (to), "i")
RECORD(glTexStorage2D, (GLenum to, GLsizei levels, GLenum format, GLsizei w, GLsizei h),
       (to, levels, format, w, h), "iiiii")
RECORD(glTexStorage3D, (GLenum to, GLsizei levels, GLenum format, GLsizei w, GLsizei h, GLsizei d),
       (to, levels, format, w, h, d), "iiiiii")
RECORD_AS(glTexImage2D,
          (GLenum to, GLint level, GLint inner, GLsizei w, GLsizei h, GLint border, GLenum format,
           GLenum type, const void *data),
          (to, level, inner, w, h, border, format, type, data), "iiiiiiiio",
          to, level, inner, w, h, border, format, type, texels(format, type, w * h, data))
RECORD_AS(glTexSubImage2D,
          (GLenum to, GLint level, GLint x, GLint y, GLsizei w, GLsizei h, GLenum format,
           GLenum type, const void *data),
          (to, level, x, y, w, h, format, type, data), "iiiiiiiio",
          to, level, x, y, w, h, format, type, texels(format, type, w * h, data))
RECORD_AS(glTexSubImage3D,
          (GLenum to, GLint level, GLint x, GLint y, GLint z, GLsizei w, GLsizei h, GLsizei d,
           GLenum format, GLenum type, const void *data),
          (to, level, x, y, z, w, h, d, format, type, data), "iiiiiiiiiio",
          to, level, x, y, z, w, h, d, format, type, texels(format, type, w * h * d, data))
RECORD_AS(glBindSampler, (GLuint unit, GLuint s), (unit, s), "io", unit, object("Sampler", s))
RECORD_AS(glSamplerParameteri, (GLuint s, GLenum key, GLint value), (s, key, value), "oii",
          object("Sampler", s), key, value)

RECORD_AS(glBindFramebuffer, (GLenum to, GLuint f), (to, f), "io", to,
          object("Framebuffer", f == canvas ? 0 : f))
RECORD_AS(glFramebufferTexture2D, (GLenum to, GLenum as, GLenum face, GLuint t, GLint level),
          (to, as, face, t, level), "iiioi", to, as, face, object("Texture", t), level)
RECORD_AS(glFramebufferTextureLayer, (GLenum to, GLenum as, GLuint t, GLint level, GLint layer),
          (to, as, t, level, layer), "iioii", to, as, object("Texture", t), level, layer)
RECORD(glViewport, (GLint x, GLint y, GLsizei w, GLsizei h), (x, y, w, h), "iiii")
RECORD(glEnable, (GLenum what), (what), "i")
RECORD(glDisable, (GLenum what), (what), "i")
RECORD(glCullFace, (GLenum face), (face), "i")
RECORD(glColorMask, (GLboolean r, GLboolean g, GLboolean b, GLboolean a), (r, g, b, a), "bbbb")
RECORD(glPolygonOffset, (GLfloat slope, GLfloat units), (slope, units), "ff")
RECORD(glClearColor, (GLfloat r, GLfloat g, GLfloat b, GLfloat a), (r, g, b, a), "ffff")
RECORD(glClear, (GLbitfield what), (what), "i")
RECORD(glDrawArrays, (GLenum mode, GLint first, GLsizei n), (mode, first, n), "iii")
RECORD_AS(glDrawElementsInstanced,
          (GLenum mode, GLsizei n, GLenum type, const void *at, GLsizei instances),
          (mode, n, type, at, instances), "iiiii", mode, n, type, (int)(size_t)at, instances)
/* clang-format on */
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

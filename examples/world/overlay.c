#include "examples/world/overlay.h"

#include "base/memory.h"
#include "client/gl/common/shader.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define SOLID 077777

extern const char shader_boxes_vert[], shader_glyphs_vert[], shader_glyphs_frag[];

/* Each octal digit is a row of three dots. */
static const uint16_t font[128] = {
    ['0'] = 075557, ['1'] = 026227, ['2'] = 071747, ['3'] = 071317, ['4'] = 055711, ['5'] = 074717,
    ['6'] = 074757, ['7'] = 071122, ['8'] = 075757, ['9'] = 075717, ['A'] = 025755, ['B'] = 065656,
    ['C'] = 034443, ['D'] = 065556, ['E'] = 074647, ['F'] = 074644, ['G'] = 034553, ['H'] = 055755,
    ['I'] = 072227, ['J'] = 011152, ['K'] = 055655, ['L'] = 044447, ['M'] = 057755, ['N'] = 065555,
    ['O'] = 025552, ['P'] = 065644, ['Q'] = 025563, ['R'] = 065655, ['S'] = 034216, ['T'] = 072222,
    ['U'] = 055557, ['V'] = 055552, ['W'] = 055775, ['X'] = 055255, ['Y'] = 055222, ['Z'] = 071247,
    ['.'] = 000002, [','] = 000024, [':'] = 002020};

/* An instance is two vectors of floats and then a colour. */
static bool open_layer(layer_t *layer, const char *vertex_shader, GLint first_floats,
                       GLint second_floats, failure_t *failure)
{
    layer->program = shader_build(&(shader_source_t){.name = "overlay",
                                                     .vertex = SHADER_PIECES(vertex_shader),
                                                     .fragment = SHADER_PIECES(shader_glyphs_frag)},
                                  failure->text, sizeof failure->text);
    glGenVertexArrays(1, &layer->vertex_array);
    glBindVertexArray(layer->vertex_array);
    glGenBuffers(1, &layer->buffer);
    glBindBuffer(GL_ARRAY_BUFFER, layer->buffer);

    const GLint sizes[] = {first_floats, second_floats, 4};
    GLsizei stride = 4 * (first_floats + second_floats + 1);
    uintptr_t offset = 0;
    for (GLuint i = 0; i < 3; offset += 4 * (uintptr_t)sizes[i++]) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): GL takes offsets as pointers.
        const void *pointer = (const void *)offset;
        glVertexAttribPointer(i, sizes[i], i < 2 ? GL_FLOAT : GL_UNSIGNED_BYTE, i == 2, stride,
                              pointer);
        glVertexAttribDivisor(i, 1);
        glEnableVertexAttribArray(i);
    }
    return layer->program;
}

bool overlay_open(overlay_t *overlay, const learned_t *learned, int width, int height,
                  failure_t *failure)
{
    *overlay = (overlay_t){.boxes.count = (GLsizei)learned->box_count,
                           .screen = {width, height},
                           .dot_pixels = 1 + height / 360};
    if (!open_layer(&overlay->boxes, shader_boxes_vert, 3, 3, failure))
        return false;
    glBufferData(GL_ARRAY_BUFFER, (GLsizeiptr)(learned->box_count * sizeof *learned->boxes),
                 learned->boxes, GL_STATIC_DRAW);
    return open_layer(&overlay->text, shader_glyphs_vert, 4, 1, failure);
}

void overlay_close(overlay_t *overlay)
{
    const layer_t *layers[] = {&overlay->boxes, &overlay->text};
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        glDeleteProgram(layers[i]->program);
        glDeleteVertexArrays(1, &layers[i]->vertex_array);
        glDeleteBuffers(1, &layers[i]->buffer);
    }
}

static void add_glyph(overlay_t *overlay, int x, int y, float width, int height, uint16_t pattern,
                      const uint8_t color[4])
{
    if (!pattern || overlay->text.count == OVERLAY_MAX_GLYPHS)
        return;
    float dot = (float)overlay->dot_pixels;
    overlay->glyphs[overlay->text.count++] =
        (glyph_t){{(float)x * dot, (float)y * dot, width * dot, (float)height * dot},
                  pattern,
                  {color[0], color[1], color[2], pattern == SOLID ? color[3] : UINT8_MAX}};
}

void overlay_bar(overlay_t *overlay, int x, int y, float width, int height, const uint8_t color[4])
{
    add_glyph(overlay, x, y, width, height, SOLID, color);
}

void overlay_print(overlay_t *overlay, int x, int y, const uint8_t color[4], const char *format,
                   ...)
{
    char text[96];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (const char *next = text; *next; next++, x += GLYPH_ADVANCE)
        add_glyph(overlay, x, y, 3, 5, font[toupper(*next & 127)], color);
}

void overlay_draw(overlay_t *overlay, const float view_projection[16])
{
    glEnable(GL_BLEND);
    glBlendFuncSeparate(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA, GL_ZERO, GL_ONE);
    glDepthMask(GL_FALSE);
    if (overlay->boxes.count) {
        glUseProgram(overlay->boxes.program);
        glUniformMatrix4fv(glGetUniformLocation(overlay->boxes.program, "view_projection"), 1,
                           GL_FALSE, view_projection);
        glBindVertexArray(overlay->boxes.vertex_array);
        glDrawArraysInstanced(GL_LINES, 0, 24, overlay->boxes.count);
    }

    glUseProgram(overlay->text.program);
    glUniform2f(glGetUniformLocation(overlay->text.program, "screen"), (float)overlay->screen[0],
                (float)overlay->screen[1]);
    glBindVertexArray(overlay->text.vertex_array);
    glBindBuffer(GL_ARRAY_BUFFER, overlay->text.buffer);
    glBufferData(GL_ARRAY_BUFFER, overlay->text.count * (GLsizeiptr)sizeof(glyph_t),
                 overlay->glyphs, GL_STREAM_DRAW);
    glDrawArraysInstanced(GL_TRIANGLE_STRIP, 0, 4, overlay->text.count);
    overlay->text.count = 0;

    glDepthMask(GL_TRUE);
    glDisable(GL_BLEND);
}

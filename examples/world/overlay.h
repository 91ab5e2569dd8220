/* Draws over the world: all learned boxes in one instanced call, and all text and bars in another.
 * Text is laid out in dots, of which a character takes 4 by 7. */
#ifndef STREAMD_WORLD_OVERLAY_H
#define STREAMD_WORLD_OVERLAY_H

#include "examples/world/learned.h"

#include <GLES3/gl3.h>

#define OVERLAY_MAX_GLYPHS 512
#define GLYPH_ADVANCE 4
#define LINE_ADVANCE 7

typedef struct glyph {
    float rectangle[4];
    float pattern;
    uint8_t color[4];
} glyph_t;

typedef struct layer {
    GLuint program;
    GLuint vertex_array;
    GLuint buffer;
    GLsizei count;
} layer_t;

typedef struct overlay {
    layer_t boxes;
    layer_t text;
    int screen[2];
    int dot_pixels;
    glyph_t glyphs[OVERLAY_MAX_GLYPHS];
} overlay_t;

bool overlay_open(overlay_t *overlay, const learned_t *learned, int width, int height,
                  failure_t *failure);
void overlay_close(overlay_t *overlay);

void overlay_bar(overlay_t *overlay, int x, int y, float width, int height, const uint8_t color[4]);
void overlay_print(overlay_t *overlay, int x, int y, const uint8_t color[4], const char *format,
                   ...) __attribute__((format(printf, 5, 6)));

/* Also forgets the text and bars. */
void overlay_draw(overlay_t *overlay, const float view_projection[16]);

#endif

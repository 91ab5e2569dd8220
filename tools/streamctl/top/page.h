/* A screenful of styled text, which knows nothing of terminals. Text is escaped as it comes in, and
 * what does not fit is cut. */
#ifndef STREAMD_STREAMCTL_TOP_PAGE_H
#define STREAMD_STREAMCTL_TOP_PAGE_H

#include <stdint.h>
#include <wchar.h>

typedef enum style {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_HEADING,
    STYLE_FAINT,
    STYLE_LOW,
    STYLE_HIGH,
    STYLE_MOVE,
    STYLE_PIN,
    STYLE_LATE,
    STYLE_COUNT
} style_t;

typedef struct glyph {
    wchar_t character; /* zero for the right half of a wide one */
    style_t style;
} glyph_t;

typedef struct page {
    int columns;
    int rows;
    glyph_t *glyphs;
    int column; /* where the next text goes */
    int row;
} page_t;

/* Blank, and at most 512 by 200. */
page_t page_create(int columns, int rows);
void page_free(page_t *page);

void page_put(page_t *page, style_t style, wchar_t character);
void page_print(page_t *page, style_t style, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Takes exactly `width` columns. A longer name loses its start, which says the least. */
void page_print_name(page_t *page, style_t style, const char *name, int width);

/* Fills the rest of the row in that style, and goes to the start of the next. */
void page_end_row(page_t *page, style_t style);

/* As plain text, on standard output, without the blank rows at its end. */
void page_write(const page_t *page);

#endif

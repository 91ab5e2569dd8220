#include "tools/streamctl/top/page.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define MAX_COLUMNS 512
#define MAX_ROWS 200

page_t page_create(int columns, int rows)
{
    page_t page = {MAX(MIN(columns, MAX_COLUMNS), 1), MAX(MIN(rows, MAX_ROWS), 1), NULL, 0, 0};
    page.glyphs = NEW_ARRAY(glyph_t, (size_t)(page.columns * page.rows));
    for (int i = 0; i < page.columns * page.rows; i++)
        page.glyphs[i].character = L' ';
    return page;
}

void page_free(page_t *page)
{
    free(page->glyphs);
}

/* What takes no column, such as a mark that turns the text around, is shown as a question mark. */
static int width_of(wchar_t character)
{
    return MAX(wcwidth(character), 1);
}

void page_put(page_t *page, style_t style, wchar_t character)
{
    int width = width_of(character);
    if (page->row < page->rows && page->column + width <= page->columns) {
        glyph_t *glyph = &page->glyphs[page->row * page->columns + page->column];
        glyph[width - 1] = (glyph_t){0, style};
        glyph[0] = (glyph_t){wcwidth(character) > 0 ? character : L'?', style};
    }
    page->column += width;
}

static wchar_t *escaped_wide(const char *text)
{
    char *escaped = text_for_terminal(text);
    size_t size = strlen(escaped) + 1;
    wchar_t *wide = NEW_ARRAY(wchar_t, size);
    mbstowcs(wide, escaped, size - 1);
    free(escaped);
    return wide;
}

void page_print(page_t *page, style_t style, const char *format, ...)
{
    char text[4 * MAX_COLUMNS];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    wchar_t *wide = escaped_wide(text);
    for (const wchar_t *each = wide; *each; each++)
        page_put(page, style, *each);
    free(wide);
}

void page_print_name(page_t *page, style_t style, const char *name, int width)
{
    wchar_t *wide = escaped_wide(name ? name : "");
    const wchar_t *shown = wide;
    int end = page->column + width;
    int needed = 0;
    for (const wchar_t *each = wide; *each; each++)
        needed += width_of(*each);
    if (needed > width && width > 0)
        page_put(page, style, L'…');
    while (*shown && page->column + needed > end)
        needed -= width_of(*shown++);
    while (page->column < end)
        page_put(page, style, *shown ? *shown++ : L' ');
    free(wide);
}

void page_end_row(page_t *page, style_t style)
{
    while (page->column < page->columns)
        page_put(page, style, L' ');
    page->column = 0;
    page->row++;
}

void page_write(const page_t *page)
{
    int newlines = 0, spaces = 0; /* owed until text follows them */
    for (int i = 0; i < page->columns * page->rows; i++) {
        wchar_t character = page->glyphs[i].character;
        if (i && i % page->columns == 0) {
            newlines++;
            spaces = 0;
        }
        spaces += character == L' ';
        if (!character || character == L' ')
            continue;
        for (; newlines; newlines--)
            putchar('\n');
        printf("%*s%lc", spaces, "", (wint_t)character);
        spaces = 0;
    }
    putchar('\n');
}

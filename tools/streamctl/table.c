#include "tools/streamctl/table.h"

#include "base/memory.h"
#include "base/text.h"
#include "tools/streamctl/output.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#define MAX_COLUMNS 16
#define CELL_BYTES 4096

typedef struct cell {
    char *text;
    int width;
} cell_t;

struct table {
    size_t columns;
    bool to_right[MAX_COLUMNS];
    int widths[MAX_COLUMNS];
    cell_t *cells;
    size_t count;
    size_t capacity;
};

static int screen_width(const char *text)
{
    wchar_t wide[CELL_BYTES];
    size_t length = mbstowcs(wide, text, COUNT_OF(wide));
    int width = length == (size_t)-1 ? -1 : wcswidth(wide, length);
    return width < 0 ? (int)strlen(text) : width;
}

table_t *table_create(const char *const *headings)
{
    table_t *table = NEW(table_t);
    bool headed = false;
    for (; headings[table->columns]; table->columns++) {
        assert(table->columns < MAX_COLUMNS);
        const char *heading = headings[table->columns];
        table->to_right[table->columns] = *heading == '>';
        headed |= heading[*heading == '>'] != '\0';
    }
    for (size_t i = 0; headed && i < table->columns; i++)
        table_cell(table, "%s", headings[i] + table->to_right[i]);
    return table;
}

void table_cell(table_t *table, const char *format, ...)
{
    char raw[CELL_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);

    char *escaped = text_for_terminal(raw);
    cell_t cell = {text_copy(escaped), screen_width(escaped)};
    free(escaped);
    int *width = &table->widths[table->count % table->columns];
    if (cell.width > *width)
        *width = cell.width;
    RESERVE(table->cells, table->capacity, table->count + 1);
    table->cells[table->count++] = cell;
}

void table_print(table_t *table)
{
    assert(table->count % table->columns == 0);
    output_clear_progress();
    int owed = 0; /* spaces are printed only once text follows them */
    for (size_t i = 0; i < table->count; i++) {
        size_t column = i % table->columns;
        const cell_t *cell = &table->cells[i];
        int padding = table->widths[column] - cell->width;
        owed += table->to_right[column] ? padding : 0;
        if (*cell->text) {
            printf("%*s%s", owed, "", cell->text);
            owed = 0;
        }
        owed += 2 + (table->to_right[column] ? 0 : padding);
        if (column + 1 == table->columns) {
            putchar('\n');
            owed = 0;
        }
    }
    table_discard(table);
}

void table_discard(table_t *table)
{
    for (size_t i = 0; i < table->count; i++)
        free(table->cells[i].text);
    free(table->cells);
    free(table);
}

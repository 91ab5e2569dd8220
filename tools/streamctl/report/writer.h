/* Writes the page's data: one JSON object that is safe inside a <script> element. A table goes out
 * a row at a time, as {"columns": "a b", "rows": [[1, 2], ...]}, so a large one is never a tree. */
#ifndef STREAMD_REPORT_WRITER_H
#define STREAMD_REPORT_WRITER_H

#include "base/text_builder.h"

#include <jansson.h>
#include <stdbool.h>

typedef struct writer {
    text_builder_t out;
    bool has_member;
    bool has_row;
} writer_t;

/* Closing returns the text, which the caller frees. */
void writer_open(writer_t *writer);
char *writer_close(writer_t *writer);

/* Values and rows are taken over. `columns` are names with spaces between them. */
void writer_value(writer_t *writer, const char *key, json_t *value);
void writer_begin_table(writer_t *writer, const char *key, const char *columns);
void writer_row(writer_t *writer, json_t *row);
void writer_end_table(writer_t *writer);

/* A user's text, spelled as the terminal shows it. */
json_t *writer_text(const char *text);

#endif

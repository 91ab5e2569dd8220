/* Reads CSV as people and spreadsheets save it, a row at a time: UTF-8, plain or gzipped, separated
 * by commas, semicolons, tabs or bars, with any line ends. Columns are found by name, whatever
 * their order, case or punctuation. Titles above the header, empty rows and '#' comments are
 * skipped.
 *
 * The first error sticks: later calls return nothing, and sheet_close reports it with the file and
 * line. So a reader takes a row's values without checking each one. */
#ifndef STREAMD_SHEETS_SHEET_H
#define STREAMD_SHEETS_SHEET_H

#include "base/message.h"

#include <stddef.h>

#define SHEET_MAX_ROW_BYTES 65536 /* also the most that may come before the end of the header */
#define SHEET_MAX_BYTES (2ULL << 30)
#define SHEET_MAX_LINES 20000000
#define SHEET_MAX_COLUMNS 48 /* that a reader asks for; a file may have more */

typedef struct sheet sheet_t;

typedef struct sheet_column {
    const char *name;
    bool required;
} sheet_column_t;

/* NULL only if memory runs out. `path`, `label` and `text`, which is not gzipped, must outlive the
 * sheet.
 */
sheet_t *sheet_open(const char *path);
sheet_t *sheet_open_memory(const char *label, const void *text, size_t size);

/* Frees the sheet. False if anything went wrong since it was opened. */
bool sheet_close(sheet_t *sheet, failure_t *failure);

/* Whether the file has a header with all the required columns. Only before sheet_start. */
bool sheet_has_header(sheet_t *sheet, const sheet_column_t *columns, size_t count);

/* Moves past the header. From then on a column is an index into `columns`. */
void sheet_start(sheet_t *sheet, const sheet_column_t *columns, size_t count);

/* Moves to the next row. False at the end, or after an error. */
bool sheet_next(sheet_t *sheet);

bool sheet_ok(const sheet_t *sheet);

/* Records an error in the current row, or in one of its cells, unless there already is one. */
void sheet_fail(sheet_t *sheet, const char *format, ...) __attribute__((format(printf, 2, 3)));
void sheet_reject(sheet_t *sheet, size_t column, const char *complaint);

/* The line on which the current row begins, and an error in an earlier row. */
size_t sheet_line(const sheet_t *sheet);
void sheet_fail_at(sheet_t *sheet, size_t line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* A cell of the current row: empty if the row or the file lacks it. */
const char *sheet_text(const sheet_t *sheet, size_t column);

/* Notes that a number in this column has a decimal mark, which is `doubtful` if it could also group
 * thousands, as in 1,024. The end of the file is an error unless the doubt is settled by then. */
void sheet_note_decimal_mark(sheet_t *sheet, size_t column, char mark, bool doubtful);

#endif

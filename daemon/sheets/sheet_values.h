/* The values in a sheet's cells. A wrong one is recorded as the sheet's error, and what is returned
 * for it is harmless. */
#ifndef STREAMD_SHEETS_SHEET_VALUES_H
#define STREAMD_SHEETS_SHEET_VALUES_H

#include "daemon/core/types/vocabulary.h"
#include "daemon/sheets/sheet.h"

#include <stdio.h>

static inline bool sheet_filled(const sheet_t *sheet, size_t column)
{
    return *sheet_text(sheet, column) != '\0';
}

/* With a decimal point or comma. An empty cell is an error. */
double sheet_number(sheet_t *sheet, size_t column, double least, double most);
uint64_t sheet_count(sheet_t *sheet, size_t column, uint64_t most);

/* A count in which every digit matters, such as an offset. It may be hexadecimal, after 0x. */
uint64_t sheet_exact_count(sheet_t *sheet, size_t column, uint64_t most);

/* The index of the cell's word in `words`, in any letter case. An empty cell is an error. */
size_t sheet_word(sheet_t *sheet, size_t column, const char *const *words, size_t count);

/* AUTO for an empty cell. */
streamd_kind sheet_kind(sheet_t *sheet, size_t column);
const char *sheet_kind_name(streamd_kind kind);

/* A class or a number of milliseconds, as in a streamd_use; both zero for an empty cell. */
latency_t sheet_latency(sheet_t *sheet, size_t column);

/* A valid name, which lasts until the next row. An empty cell is an error. */
const char *sheet_context(sheet_t *sheet, size_t column);
const char *sheet_asset(sheet_t *sheet, size_t column);

/* Writes a name as one quoted cell. One that a spreadsheet would run as a formula gets an
 * apostrophe in front, which the two calls above take off again. */
void sheet_write_name(FILE *file, const char *name);

#endif

/* A table with aligned columns, on standard output. Cells are escaped for the terminal.
 *
 *     table_t *table = TABLE("CONTEXT", ">USES");
 *     table_cell(table, "%s", name);
 *     table_cell(table, "%d", uses);
 *     table_print(table); */
#ifndef STREAMD_STREAMCTL_TABLE_H
#define STREAMD_STREAMCTL_TABLE_H

#include <stddef.h>

typedef struct table table_t;

/* A heading that begins with '>' aligns its column to the right. If all are empty, there is no
 * heading row. */
#define TABLE(...) table_create((const char *const[]){__VA_ARGS__, NULL})
table_t *table_create(const char *const *headings);

/* Fills the next cell, left to right and then down. */
void table_cell(table_t *table, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Prints the table and frees it. */
void table_print(table_t *table);

/* Frees a table that is not to be printed. */
void table_discard(table_t *table);

#endif

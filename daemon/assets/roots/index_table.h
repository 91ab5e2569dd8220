/* The rows of an index in memory, at 24 bytes each and without their names. It touches no file but
 * the sheet. For one thread at a time. */
#ifndef STREAMD_ASSETS_ROOTS_INDEX_TABLE_H
#define STREAMD_ASSETS_ROOTS_INDEX_TABLE_H

#include "daemon/sheets/sheet.h"

#define INDEX_MAX_OFFSET ((UINT64_C(1) << 40) - 1)
#define INDEX_MAX_LENGTH ((UINT64_C(1) << 34) - 1)
#define INDEX_MAX_LINES ((1U << 21) - 1)
#define INDEX_MAX_PACKS (1U << 18)
#define INDEX_CHECK_MASK ((1U << 12) - 1)

typedef struct index_row {
    uint64_t id;
    uint64_t offset : 40;
    uint64_t line : 21;
    uint64_t changed : 1; /* for the table's owner */
    uint64_t length : 34;
    uint64_t pack : 18;
    uint64_t check : 12; /* a second hash, in place of the name */
} index_row_t;

/* A file that rows name. */
typedef struct index_pack {
    uint64_t id;
    uint64_t bytes, content, stamp; /* for the table's owner */
    bool changed;                   /* likewise */
    uint32_t number;
    uint32_t line; /* of its first row */
    char name[];   /* with forward slashes; never absolute, and without ".." */
} index_pack_t;

typedef struct index_table {
    index_row_t *rows; /* by ID, each once */
    size_t count, capacity;
    index_pack_t **packs;
    size_t pack_count, pack_capacity;
} index_table_t;

bool index_sheet_has_header(sheet_t *sheet);

/* Fills a zeroed table, and closes the sheet. After a failure the table is empty. */
bool index_table_read(index_table_t *table, sheet_t *sheet, failure_t *failure);
void index_table_clear(index_table_t *table);

index_row_t *index_table_find(const index_table_t *table, uint64_t id);

/* Visits each row's asset, up to the first that is wrong, and closes the sheet. */
void index_sheet_each_name(sheet_t *sheet, void (*visit)(const char *name, size_t line, void *user),
                           void *user);

#endif

#include "daemon/assets/roots/index_table.h"

#include "base/id_map.h"
#include "base/memory.h"
#include "daemon/sheets/sheet_values.h"
#include "schema/digest.h"
#include "schema/names.h"

#include <stdlib.h>

_Static_assert(sizeof(index_row_t) == 24, "docs/assets.md gives the cost of a row");

enum {
    ASSET,
    PACK,
    OFFSET,
    LENGTH,
    COLUMN_COUNT
};

static const sheet_column_t columns[COLUMN_COUNT] = {
    {"asset", true}, {"file", true}, {"offset", true}, {"length", true}};

bool index_sheet_has_header(sheet_t *sheet)
{
    return sheet_has_header(sheet, columns, COLUMN_COUNT);
}

static const char *without_dot(const char *path)
{
    return path + (path[0] == '.' && name_fold(path[1]) == '/' && path[2] ? 2 : 0);
}

static const char *read_asset(sheet_t *sheet)
{
    return without_dot(sheet_asset(sheet, ASSET));
}

/* Names that differ only in case may be different files, so name_id will not do. */
static const index_pack_t *find_or_add_pack(index_table_t *table, id_map_t *packs, sheet_t *sheet,
                                            const char *name)
{
    uint64_t id = 0;
    for (const char *each = name; *each; each++)
        id = digest_add(id, (unsigned char)*each);
    index_pack_t *pack;
    for (; (pack = id_map_find(packs, id)); id++)
        if (!strcmp(pack->name, name))
            return pack;
    size_t bytes = strlen(name) + 1;
    if (table->pack_count == INDEX_MAX_PACKS) {
        sheet_fail(sheet, "the index names over %u files; split it", INDEX_MAX_PACKS);
    } else if (!RESERVE(table->packs, table->pack_capacity, table->pack_count + 1) ||
               !(pack = id_map_add_new(packs, id, sizeof *pack + bytes))) {
        sheet_fail(sheet, OUT_OF_MEMORY);
    } else {
        pack->number = (uint32_t)table->pack_count;
        pack->line = (uint32_t)sheet_line(sheet);
        memcpy(pack->name, name, bytes);
        table->packs[table->pack_count++] = pack;
    }
    return pack;
}

static const index_pack_t *read_pack(index_table_t *table, id_map_t *packs, sheet_t *sheet)
{
    const char *cell = without_dot(sheet_context(sheet, PACK));
    if (!name_is_valid_asset(cell))
        sheet_reject(sheet, PACK,
                     "is outside the index's folder; give a path from there, without '..'");
    if (!sheet_ok(sheet))
        return NULL;
    char name[NAME_MAX_BYTES + 1];
    memcpy(name, cell, strlen(cell) + 1);
    for (char *slash = name; (slash = strchr(slash, '\\'));)
        *slash = '/';
    return find_or_add_pack(table, packs, sheet, name);
}

static void read_row(index_table_t *table, id_map_t *packs, sheet_t *sheet)
{
    if (sheet_line(sheet) > INDEX_MAX_LINES)
        sheet_fail(sheet, "the index has over %u lines; split it", INDEX_MAX_LINES);
    const char *name = read_asset(sheet);
    const index_pack_t *pack = read_pack(table, packs, sheet);
    uint64_t offset = sheet_exact_count(sheet, OFFSET, INDEX_MAX_OFFSET);
    uint64_t length = sheet_exact_count(sheet, LENGTH, INDEX_MAX_LENGTH);
    if (!RESERVE(table->rows, table->capacity, table->count + 1))
        sheet_fail(sheet, OUT_OF_MEMORY);
    else if (pack)
        table->rows[table->count++] = (index_row_t){.id = name_id(name),
                                                    .offset = offset & INDEX_MAX_OFFSET,
                                                    .line = sheet_line(sheet) & INDEX_MAX_LINES,
                                                    .length = length & INDEX_MAX_LENGTH,
                                                    .pack = pack->number & (INDEX_MAX_PACKS - 1),
                                                    .check = name_check(name) & INDEX_CHECK_MASK};
}

static int compare_ids(const void *a, const void *b)
{
    const index_row_t *first = a, *second = b;
    return (first->id > second->id) - (first->id < second->id);
}

static int compare_rows(const void *a, const void *b)
{
    const index_row_t *first = a, *second = b;
    return first->id != second->id ? compare_ids(a, b) : (int)first->line - (int)second->line;
}

/* Leaves the first row for each ID. One that repeats it is harmless, and any other is an error. */
static void drop_repeats(index_table_t *table, sheet_t *sheet)
{
    qsort(table->rows, table->count, sizeof *table->rows, compare_rows);
    index_row_t *last = table->rows, first = {0}, wrong = {0};
    for (const index_row_t *next = last + 1; next < table->rows + table->count; next++) {
        if (next->id != last->id) {
            *++last = *next;
        } else if ((next->check != last->check || next->pack != last->pack ||
                    next->offset != last->offset || next->length != last->length) &&
                   (!wrong.line || next->line < wrong.line)) {
            first = *last;
            wrong = *next;
        }
    }
    table->count = (size_t)(last - table->rows) + 1;
    if (wrong.line)
        sheet_fail_at(sheet, wrong.line,
                      wrong.check != first.check
                          ? "this asset has the same ID as the one on line %u; rename one of them"
                          : "this asset is also on line %u, with other bytes; remove one of the "
                            "rows, or move the patch to a later index",
                      (unsigned)first.line);
}

static void give_back_room(index_table_t *table, sheet_t *sheet)
{
    index_row_t *fitted = NEW_ARRAY(index_row_t, table->count);
    if (!fitted) {
        sheet_fail(sheet, OUT_OF_MEMORY);
        return;
    }
    memcpy(fitted, table->rows, table->count * sizeof *fitted);
    memory_free(table->rows);
    table->rows = fitted;
    table->capacity = table->count;
}

bool index_table_read(index_table_t *table, sheet_t *sheet, failure_t *failure)
{
    if (!sheet)
        return FAIL(failure, OUT_OF_MEMORY);
    id_map_t packs = {0};
    for (sheet_start(sheet, columns, COLUMN_COUNT); sheet_next(sheet);)
        read_row(table, &packs, sheet);
    id_map_clear(&packs, NULL);
    if (sheet_ok(sheet) && table->count) {
        drop_repeats(table, sheet);
        give_back_room(table, sheet);
    }
    if (sheet_close(sheet, failure))
        return true;
    index_table_clear(table);
    return false;
}

void index_table_clear(index_table_t *table)
{
    for (size_t i = 0; i < table->pack_count; i++)
        memory_free(table->packs[i]);
    memory_free(table->packs);
    memory_free(table->rows);
    *table = (index_table_t){0};
}

index_row_t *index_table_find(const index_table_t *table, uint64_t id)
{
    return table->count ? bsearch(&(index_row_t){.id = id}, table->rows, table->count,
                                  sizeof *table->rows, compare_ids)
                        : NULL;
}

void index_sheet_each_name(sheet_t *sheet, void (*visit)(const char *name, size_t line, void *user),
                           void *user)
{
    if (!sheet)
        return;
    for (sheet_start(sheet, columns, COLUMN_COUNT); sheet_next(sheet);) {
        const char *name = read_asset(sheet);
        if (sheet_ok(sheet))
            visit(name, sheet_line(sheet), user);
    }
    sheet_close(sheet, &(failure_t){""});
}

#include "tools/trace/catalog.h"

#include "base/memory.h"
#include "daemon/sheets/sheet_values.h"
#include "schema/names.h"
#include "tools/trace/trace.h"

#include <math.h>
#include <stdlib.h>

enum {
    ASSET,
    BYTES,
    DURATION,
    KIND,
    COLUMN_COUNT
};

static const sheet_column_t columns[COLUMN_COUNT] = {
    {"asset", true}, {"bytes", true}, {"duration_ms", true}, {"kind", false}};

static catalog_entry_t *read_entry(sheet_t *sheet)
{
    const char *name = sheet_asset(sheet, ASSET);
    size_t size = strlen(name) + 1;
    catalog_entry_t *entry = memory_zeroed(1, sizeof *entry + size);
    memcpy(entry->name, name, size);
    entry->id = name_id(name);
    entry->bytes = sheet_count(sheet, BYTES, CATALOG_MAX_ASSET_BYTES);
    bool timed = sheet_filled(sheet, DURATION);
    if (timed)
        entry->duration_us = llround(1000 * sheet_number(sheet, DURATION, 0, TRACE_MAX_MS));
    entry->kind = sheet_kind(sheet, KIND);
    if (!entry->kind)
        entry->kind = timed ? STREAMD_KIND_SOUND : STREAMD_KIND_BLOB;
    return entry;
}

static void check_repeat(sheet_t *sheet, const catalog_entry_t *first, const catalog_entry_t *again)
{
    if (!names_equal(first->name, again->name))
        sheet_fail(sheet, "'%s' and '%s' have the same ID; rename one", again->name, first->name);
    if (first->bytes != again->bytes || first->duration_us != again->duration_us ||
        first->kind != again->kind)
        sheet_reject(sheet, ASSET, "is listed earlier with other values; remove one of the rows");
}

catalog_t *catalog_read_sheet(sheet_t *sheet, failure_t *failure)
{
    catalog_t *catalog = NEW(catalog_t);
    size_t capacity = 0;
    uint64_t total_bytes = 0;
    sheet_start(sheet, columns, COLUMN_COUNT);
    while (sheet_next(sheet)) {
        catalog_entry_t *entry = read_entry(sheet);
        const catalog_entry_t *first = catalog_find(catalog, entry->id);
        if (first)
            check_repeat(sheet, first, entry);
        if (first || (names_equal(entry->name, "total") && entry->bytes == total_bytes)) {
            free(entry);
            continue;
        }
        if (catalog->count == CATALOG_MAX_ASSETS)
            sheet_fail(sheet, "the catalog has over %d assets; leave out those that are never used",
                       CATALOG_MAX_ASSETS);
        RESERVE(catalog->entries, capacity, catalog->count + 1);
        catalog->entries[catalog->count++] = entry;
        id_map_add(&catalog->by_id, entry);
        total_bytes += entry->bytes;
    }
    if (!catalog->count)
        sheet_fail(sheet, "there are no assets below the header");
    if (sheet_close(sheet, failure))
        return catalog;
    catalog_free(catalog);
    return NULL;
}

catalog_t *catalog_read(const char *path, failure_t *failure)
{
    return catalog_read_sheet(sheet_open(path), failure);
}

void catalog_free(catalog_t *catalog)
{
    if (!catalog)
        return;
    id_map_clear(&catalog->by_id, free);
    free(catalog->entries);
    free(catalog);
}

const catalog_entry_t *catalog_find(const catalog_t *catalog, uint64_t id)
{
    return id_map_find(&catalog->by_id, id);
}

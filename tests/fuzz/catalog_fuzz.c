#include "schema/names.h"
#include "tests/fuzz/fuzz.h"
#include "tools/trace/catalog.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    failure_t failure = {""};
    catalog_t *catalog = catalog_read_sheet(sheet_open_memory("input", data, size), &failure);
    CHECK(catalog || *failure.text);
    if (!catalog)
        return 0;
    for (size_t i = 0; i < catalog->count; i++) {
        const catalog_entry_t *entry = catalog->entries[i];
        CHECK(name_is_valid_asset(entry->name));
        CHECK(catalog_find(catalog, name_id(entry->name)) == entry);
        CHECK(entry->bytes <= CATALOG_MAX_ASSET_BYTES && entry->duration_us >= 0);
    }
    catalog_free(catalog);
    return 0;
}

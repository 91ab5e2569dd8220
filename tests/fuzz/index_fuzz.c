/* The input is an index. It is refused with a message, or every name that it lists has one row,
 * whose file lies under the index's folder. */
#include "daemon/assets/roots/index_table.h"
#include "schema/names.h"
#include "tests/fuzz/fuzz.h"

static void check_name(const char *name, size_t line, void *table)
{
    const index_row_t *row = index_table_find(table, name_id(name));
    CHECK(row && row->line <= line && row->check == (name_check(name) & INDEX_CHECK_MASK));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    failure_t failure = {""};
    index_table_t table = {0};
    if (!index_table_read(&table, sheet_open_memory("input", data, size), &failure)) {
        CHECK(*failure.text && !table.count && !table.pack_count);
        return 0;
    }
    for (size_t i = 0; i < table.count; i++)
        CHECK(table.rows[i].pack < table.pack_count &&
              (!i || table.rows[i - 1].id < table.rows[i].id));
    for (size_t i = 0; i < table.pack_count; i++) {
        const char *name = table.packs[i]->name;
        CHECK(*name && *name != '/' && strncmp(name, "../", 3) != 0 && !strstr(name, "/../"));
    }
    index_sheet_each_name(sheet_open_memory("input", data, size), check_name, &table);
    index_table_clear(&table);
    return 0;
}

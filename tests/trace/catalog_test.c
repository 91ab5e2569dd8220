#include "schema/names.h"
#include "tests/support/scratch.h"
#include "tools/trace/catalog.h"

#include <criterion/criterion.h>

static const char *error_of(const char *text)
{
    static failure_t failure;
    cr_assert_null(catalog_read_sheet(sheet_open_memory("c.csv", text, strlen(text)), &failure));
    return failure.text;
}

Test(catalog, entries_are_found_by_id)
{
    failure_t failure;
    catalog_t *catalog = catalog_read(
        scratch_write_text("c.csv", "Sounds\r\nDuration_ms;file_bytes;ASSET;bytes;kind\r\n"
                                    "1906,5;1;Sound\\A.wav;336200\r\n"
                                    ";1;level.bin;1.048.576\r\n"
                                    ";1;tile;16;Terrain\r\n"
                                    "1906,5;1;sound/a.wav;336200\r\n"
                                    ";4;Total;1384792\r\n"),
        &failure);
    cr_assert(catalog && catalog->count == 3);
    const catalog_entry_t *sound = catalog_find(catalog, name_id("sound/a.wav"));
    cr_expect(sound->bytes == 336200 && sound->duration_us == 1906500);
    cr_expect_eq(sound->kind, STREAMD_KIND_SOUND);
    cr_expect(catalog->entries[1]->bytes == 1 << 20 &&
              catalog->entries[1]->kind == STREAMD_KIND_BLOB);
    cr_expect_eq(catalog->entries[2]->kind, STREAMD_KIND_TERRAIN);
    cr_expect_null(catalog_find(catalog, name_id("other")));
    catalog_free(catalog);
}

Test(catalog, a_wrong_row_names_its_line)
{
    cr_expect(strstr(error_of("asset,duration_ms\na,1\n"), "column named bytes"));
    cr_expect(strstr(error_of("asset,bytes,duration_ms\na,1.5,1\n"), "c.csv:2: bytes '1.5'"));
    cr_expect(strstr(error_of("asset;bytes;duration_ms\na;2.000;1\n"), "thousands"));
    cr_expect(strstr(error_of("asset,bytes,duration_ms\na,1,1\nA,2,1\n"),
                     "c.csv:3: asset 'A' is listed"));
}

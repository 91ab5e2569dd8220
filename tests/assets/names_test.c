#include "schema/names.h"
#include "tests/assets/fixture.h"

#include <criterion/criterion.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zip.h>

static void append_name(const char *name, void *user)
{
    char **list = user;
    *list = scratch_keep(text_format("%s<%s>", *list, name));
}

Test(names, any_spelling_finds_the_one_asset)
{
    scratch_write_blob("root/sound/boom.bin", 1, 100);
    scratch_write_blob("root/Sound/BOOM.bin", 9, 100);
    scratch_write_blob("root/Sound/Tür, zu 音.Bin", 2, 100);
    const char *packed = scratch_write_blob("packed", 3, 100);
    const char *roots[] = {WRITE_ZIP("a.pk3", {"Music\\Tür, auf.BIN", packed, ZIP_CM_DEFLATE}),
                           scratch_path("root")};
    assets_t *assets = start((assets_options_t){.roots = roots, .root_count = 2});
    cr_expect(serves_pattern(assets, "Sound\\BOOM.bin", 1, 100));
    cr_expect(serves_pattern(assets, "sound/boom.bin", 1, 100));
    cr_expect(serves_pattern(assets, "SOUND\\tür, ZU 音.bin", 2, 100));
    cr_expect(serves_pattern(assets, "music/tür, auf.bin", 3, 100));
    cr_expect_eq(refusal(assets, "sound/tÜr, zu 音.bin", 0), STREAMD_ERROR_NOT_FOUND);
    assets_destroy(assets);
}

Test(names, those_that_leave_the_root_are_refused)
{
    const char *outside = scratch_write_blob("outside", 1, 10);
    assets_t *assets = start((assets_options_t){0});
    const char *names[] = {"../outside", "a\\..\\..\\outside", outside, ""};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        cr_expect_eq(refusal(assets, names[i], STREAMD_KIND_AUTO), STREAMD_ERROR_BAD_NAME);
    assets_destroy(assets);
}

Test(names, later_roots_override_and_each_name_is_listed_once)
{
    scratch_write_blob("base/a", 1, 10);
    scratch_write_blob("base/b", 1, 10);
    scratch_write_blob("base/Deep/c", 1, 10);
    scratch_write_blob("base/deep/C", 1, 10);
    scratch_write_blob("mod/B", 3, 10);
    scratch_write_blob("mod/0123456789abcdef.sdcache", 3, 10);
    CHECK(!symlink("..", scratch_path("base/deep/circle")));
    const char *two = scratch_write_blob("two", 2, 10);
    const char *roots[] = {scratch_path("base"),
                           WRITE_ZIP("patch.wz", {"A", two, ZIP_CM_STORE}, {"b", two, ZIP_CM_STORE},
                                     {"folder/", NULL, ZIP_CM_STORE}, {"../x", two, ZIP_CM_STORE}),
                           scratch_path("mod")};
    assets_t *assets = start((assets_options_t){.roots = roots, .root_count = 3});
    cr_expect(serves_pattern(assets, "deep/c", 1, 10));
    cr_expect(serves_pattern(assets, "a", 2, 10));
    cr_expect(serves_pattern(assets, "b", 3, 10));
    char *list = "";
    assets_each_name(assets, append_name, &list);
    cr_expect_str_eq(list, "<deep/C><A><B>");
    assets_destroy(assets);
}

Test(names, an_absent_file_loads_once_it_appears)
{
    const char *one = scratch_write_blob("one", 1, 10);
    const char *roots[] = {scratch_path("root/"), WRITE_ZIP("a.zip", {"old", one, ZIP_CM_STORE})};
    assets_t *assets = start((assets_options_t){.roots = roots, .root_count = 2});
    for (int i = 0; i < 20; i++) {
        const char *name = scratch_keep(text_format("dlc/map%d", i));
        cr_assert_eq(refusal(assets, name, STREAMD_KIND_AUTO), STREAMD_ERROR_NOT_FOUND);
        scratch_write_blob(scratch_keep(text_format("root/DLC/Map%d", i)), i, 10);
        cr_assert(serves_pattern(assets, name, i, 10));
    }
    cr_expect_eq(refusal(assets, "new", STREAMD_KIND_AUTO), STREAMD_ERROR_NOT_FOUND);
    WRITE_ZIP("a.zip", {"new", one, ZIP_CM_STORE});
    cr_expect(serves_pattern(assets, "new", 1, 10));
    cr_expect_eq(refusal(assets, "old", STREAMD_KIND_AUTO), STREAMD_ERROR_NOT_FOUND);
    assets_destroy(assets);
}

Test(names, a_clash_of_ids_is_never_served)
{
    const char *first = "xxywrffz25lba", *second = "gpx53s0zcro1k";
    cr_assert_eq(name_id(first), name_id(second));
    const char *path = scratch_write_blob("one", 1, 10);
    const char *root = WRITE_ZIP("a.zip", {first, path, ZIP_CM_STORE});
    assets_t *assets = start((assets_options_t){.roots = &root, .root_count = 1});
    cr_expect(serves_pattern(assets, first, 1, 10));
    cr_expect_eq(refusal(assets, second, STREAMD_KIND_AUTO), STREAMD_ERROR_ID_CLASH);
    WRITE_ZIP("a.zip", {first, path, ZIP_CM_STORE}, {second, path, ZIP_CM_STORE});
    cr_expect_eq(refusal(assets, first, STREAMD_KIND_AUTO), STREAMD_ERROR_ID_CLASH);
    cr_expect_eq(refusal(assets, second, STREAMD_KIND_AUTO), STREAMD_ERROR_ID_CLASH);
    assets_destroy(assets);
}

Test(names, only_regular_files_are_assets)
{
    CHECK(!mkfifo(scratch_path("root/folder/pipe.wav"), 0600));
    CHECK(!symlink("/dev/zero", scratch_path("root/zero")));
    assets_t *assets = start((assets_options_t){0});
    cr_expect_eq(refusal(assets, "folder/pipe.wav", STREAMD_KIND_AUTO), STREAMD_ERROR_BAD_FILE);
    cr_expect_eq(refusal(assets, "zero", STREAMD_KIND_BLOB), STREAMD_ERROR_BAD_FILE);
    cr_expect_eq(refusal(assets, "folder", STREAMD_KIND_BLOB), STREAMD_ERROR_NOT_FOUND);
    assets_destroy(assets);
}

Test(names, a_bad_root_is_named)
{
    const char *cut = WRITE_ZIP("cut.zip", {"a", scratch_write_blob("a", 1, 999), ZIP_CM_STORE});
    const char *roots[] = {scratch_path("missing"), scratch_write_text("notes.zip", "no archive"),
                           scratch_path("pipe"), cut};
    CHECK(!mkfifo(roots[2], 0600) && !truncate(cut, file_size(cut) - 10));
    for (size_t i = 0; i < COUNT_OF(roots); i++) {
        failure_t failure;
        cr_assert_null(
            assets_create(&(assets_options_t){.roots = roots + i, .root_count = 1}, &failure));
        cr_expect(strstr(failure.text, roots[i]), "%s", failure.text);
    }
}

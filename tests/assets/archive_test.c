#include "tests/assets/faults.h"
#include "tests/assets/fixture.h"

#include <criterion/criterion.h>
#include <zip.h>
#include <zlib.h>

#define BIG (16 << 20)

Test(archives, every_kind_of_member_reads_back)
{
    size_t bytes;
    const char *wav = scratch_write_wav("a.wav", 1, 300000, 2, RATE);
    const char *blob = scratch_write_blob("a.bin", 2, 70000);
    const char *ogg = write_tone("a.ogg", (tone_t){VORBIS, 200000, .level = 0.5F});
    const int16_t *expected = reference_decode(ogg, &bytes);
    for (int pass = 0; pass < 8; pass++) {
        int method = pass & 2 ? ZIP_CM_DEFLATE : ZIP_CM_STORE;
        const char *root = WRITE_ZIP("pak0.pk3", {"a.wav", wav, method}, {"./a.bin", blob, method},
                                     {"a.ogg", ogg, method}, {"empty", NULL, method});
        assets_options_t options = {.roots = &root, .root_count = 1};
        assets_t *assets = pass & 4 ? start(options) : start_with(options);
        cr_expect(serves_pattern(assets, "a.wav", 1, 1200000));
        cr_expect(serves_pattern(assets, "a.bin", 2, 70000));
        cr_expect(serves_pattern(assets, "empty", 0, 0));
        opened_t sound = must_open(assets, "a.ogg", STREAMD_KIND_AUTO);
        cr_assert_eq(sound.format.bytes, bytes);
        cr_expect_arr_eq(read_all(sound), expected, bytes);
        source_close(sound.source);
        assets_destroy(assets);
    }
}

Test(archives, slices_of_a_deflated_member_cost_no_more_the_further_in_they_are)
{
    const char *root = WRITE_ZIP("a.zip", {"a", scratch_write_blob("a", 1, BIG), ZIP_CM_DEFLATE});
    assets_t *assets = start_with((assets_options_t){.roots = &root, .root_count = 1});
    opened_t blob = must_open(assets, "a", STREAMD_KIND_BLOB);
    for (size_t at = 0; at < BIG / 2; at += 1 << 16) {
        cr_assert(range_has_pattern(blob, 1, at, 1 << 16));
        cr_assert(range_has_pattern(blob, 1, BIG / 2 + at, 1 << 16));
    }
    cr_expect_lt(faults.bytes_read, 2 * BIG, "two readers taking turns");

    uint64_t seed = 1;
    for (int i = 0; i < 30; i++) {
        faults.bytes_read = 0;
        cr_assert(range_has_pattern(blob, 1, random_below(&seed, BIG - 999), 999));
        cr_assert_lt(faults.bytes_read, BIG / 12);
    }
    source_close(blob.source);
    assets_destroy(assets);
}

Test(archives, a_source_outlives_repacking_unless_its_own_content_changed)
{
    const char *one = scratch_write_blob("one", 1, 9000), *two = scratch_write_blob("two", 2, 9000);
    const char *root =
        WRITE_ZIP("a.zip", {"same", one, ZIP_CM_STORE}, {"other", one, ZIP_CM_STORE});
    assets_t *assets = start_with((assets_options_t){.roots = &root, .root_count = 1});
    opened_t same = must_open(assets, "same", 0), other = must_open(assets, "other", 0);
    assets_trim(assets);
    WRITE_ZIP("a.zip", {"other", two, ZIP_CM_STORE}, {"same", one, ZIP_CM_DEFLATE});
    cr_expect(range_has_pattern(same, 1, 0, 9000));
    cr_expect_eq(read_range(other, 0, (char[9]){0}, 9), STREAMD_ERROR_CHANGED);
    cr_expect(serves_pattern(assets, "other", 2, 9000));
    source_close(same.source);
    source_close(other.source);
    assets_destroy(assets);
}

Test(archives, a_damaged_or_unsupported_member_fails_alone)
{
    const char *wav = scratch_write_wav("a.wav", 1, 20000, 1, RATE);
    const char *root = WRITE_ZIP("a.zip", {"bad.wav", wav, ZIP_CM_DEFLATE},
                                 {"odd.wav", wav, ZIP_CM_BZIP2}, {"good.wav", wav, ZIP_CM_DEFLATE});
    flip_byte(root, 30000);
    assets_t *assets = start((assets_options_t){.roots = &root, .root_count = 1});
    cr_expect_eq(refusal(assets, "bad.wav", STREAMD_KIND_AUTO), STREAMD_ERROR_BAD_FILE);
    cr_expect_eq(refusal(assets, "odd.wav", STREAMD_KIND_AUTO), STREAMD_ERROR_BAD_FILE);
    cr_expect_eq(count_files("cache/*"), 0);
    cr_expect(serves_pattern(assets, "good.wav", 1, 40000));
    assets_destroy(assets);
}

/* Rewrites the size that the only member of an archive claims, in both of its headers. */
static const char *claim_size(const char *path, uint32_t bytes)
{
    size_t size;
    char *zip = scratch_keep(file_read(path, &size));
    memcpy(zip + 22, &bytes, 4);
    memcpy((char *)memmem(zip, size, "PK\1\2", 4) + 24, &bytes, 4);
    return scratch_write("claims.zip", zip, size);
}

Test(archives, claimed_sizes_are_bounded_and_never_exceeded)
{
    const char *zip = WRITE_ZIP("a.zip", {"a", scratch_write_blob("a", 1, 99999), ZIP_CM_DEFLATE});
    const uint32_t claims[] = {1000, 200000, 1U << 30};
    const streamd_status expected[] = {STREAMD_ERROR_BAD_FILE, STREAMD_ERROR_BAD_FILE,
                                       STREAMD_ERROR_TOO_LARGE};
    for (size_t i = 0; i < COUNT_OF(claims); i++) {
        const char *root = claim_size(zip, claims[i]);
        assets_t *assets = start((assets_options_t){.roots = &root, .root_count = 1});
        cr_expect_eq(refusal(assets, "a", STREAMD_KIND_BLOB), expected[i], "%u", claims[i]);
        assets_destroy(assets);
    }
}

Test(archives, no_damage_to_the_directory_gives_wrong_bytes)
{
    const char *root = WRITE_ZIP("a.zip", {"a", scratch_write_blob("a", 1, 50), ZIP_CM_DEFLATE});
    int served = 0;
    for (long at = 0; at < (long)file_size(root); at++) {
        flip_byte(root, at);
        failure_t failure;
        opened_t blob = {.assets = assets_create(
                             &(assets_options_t){.roots = &root, .root_count = 1}, &failure)};
        uint8_t first;
        if (blob.assets &&
            assets_open(blob.assets, "a", 0, VARIANT_EXACT, &blob.source, &blob.format, &failure) ==
                STREAMD_OK &&
            read_range(blob, 0, &first, 1) == STREAMD_OK) {
            cr_expect(range_has_pattern(blob, 1, 0, 50), "byte %ld", at);
            served++;
        }
        source_close(blob.source);
        assets_destroy(blob.assets);
        flip_byte(root, at);
    }
    cr_expect_gt(served, 0, "times and attributes do not matter");
}

#define ORDINARY(name) STREAMD_SOURCE_DIR "/tests/assets/ordinary/" name

static void note_name(const char *name, void *names)
{
    snprintf(strchr(names, '\0'), 100, "%s;", name);
}

static void expect_step(const char *root, const char *name, const char *listed)
{
    assets_t *assets = start_with((assets_options_t){.roots = &root, .root_count = 1});
    opened_t sound = must_open(assets, name, STREAMD_KIND_SOUND);
    cr_expect_eq(sound.format.bytes / 2 / sound.format.channels, 1102);
    read_all(sound);
    source_close(sound.source);

    char names[256] = "";
    assets_each_name(assets, note_name, names);
    cr_expect_str_eq(names, listed);
    assets_destroy(assets);
}

static const char *between_other_bytes(const char *path, size_t after)
{
    size_t size;
    char *zip = scratch_keep(file_read(path, &size));
    char *program = scratch_keep(NEW_ARRAY(char, 70000 + size + after));
    memcpy(program + 70000, zip, size);
    return scratch_write("game.exe", program, 70000 + size + after);
}

Test(archives, zip64_and_archives_behind_other_bytes)
{
    expect_step(ORDINARY("zip64.zip"), "step.wav", "step.wav;");
    expect_step(between_other_bytes(ORDINARY("zip64.zip"), 0), "step.wav", "step.wav;");
    expect_step(between_other_bytes(ORDINARY("cp437-name.zip"), 5000), "café.wav", "café.wav;");

    const char *root = scratch_write("empty.zip", (char[22]){"PK\5\6"}, 22);
    assets_t *assets = start_with((assets_options_t){.roots = &root, .root_count = 1});
    cr_expect_eq(refusal(assets, "a", STREAMD_KIND_BLOB), STREAMD_ERROR_NOT_FOUND);
    assets_destroy(assets);
}

static const char *zip_one(const char *name, zip_flags_t encoding, const char *unicode_name)
{
    const char *path = scratch_path("named.zip");
    const char *wav = scratch_write_wav("a.wav", 1, 1102, 1, RATE);
    zip_t *zip = zip_open(path, ZIP_CREATE | ZIP_TRUNCATE, NULL);
    zip_file_add(zip, name, zip_source_file(zip, wav, 0, 0), encoding);
    if (unicode_name) {
        /* libzip keeps the real field's number to itself, so that is patched in below. */
        uint8_t field[64] = {1};
        memcpy(field + 1, &(uint32_t){crc32(0, (const uint8_t *)name, strlen(name))}, 4);
        memcpy(field + 5, unicode_name, strlen(unicode_name) + 1);
        zip_file_extra_field_set(zip, 0, 0x7071, ZIP_EXTRA_FIELD_NEW, field,
                                 5 + strlen(unicode_name), ZIP_FL_CENTRAL);
    }
    CHECK(!zip_close(zip));
    size_t size;
    char *bytes = scratch_keep(file_read(path, &size));
    char *entry = memmem(bytes, size, "PK\1\2", 4);
    entry[9] = 0; /* the UTF-8 flag */
    if (unicode_name)
        entry[46 + strlen(name)] = 0x75;
    return scratch_write("named.zip", bytes, size);
}

Test(archives, names_are_found_in_utf8_however_they_are_stored)
{
    expect_step(ORDINARY("cp437-name.zip"), "café.wav", "café.wav;");
    expect_step(ORDINARY("cp437-name.zip"), "caf\x82.wav", "café.wav;");
    expect_step(zip_one("café.wav", ZIP_FL_ENC_UTF_8, NULL), "café.wav", "café.wav;");
    expect_step(zip_one("\x98\xa0\xa3.wav", ZIP_FL_ENC_CP437, "Шаг.wav"), "Шаг.wav", "Шаг.wav;");

    char name[129] = "";
    for (int i = 0; i < 128; i++)
        name[i] = (char)(128 + i);
    const char *root = zip_one(name, ZIP_FL_ENC_CP437, NULL);
    zip_t *zip = zip_open(root, 0, NULL);
    assets_t *assets = start_with((assets_options_t){.roots = &root, .root_count = 1});
    cr_expect(serves_pattern(assets, zip_get_name(zip, 0, ZIP_FL_ENC_STRICT), 1, 2204));
    assets_destroy(assets);
    zip_discard(zip);
}

Test(archives, more_members_than_16_bits_can_count)
{
    const char *root = scratch_path("many.zip");
    zip_t *zip = zip_open(root, ZIP_CREATE, NULL);
    for (int i = 0; i < 66000; i++) {
        char name[16];
        snprintf(name, sizeof name, "%d", i);
        zip_file_add(zip, name, zip_source_buffer(zip, "text", 4, 0), 0);
        zip_set_file_compression(zip, i, ZIP_CM_STORE, 0);
    }
    CHECK(!zip_close(zip));
    size_t size;
    char *bytes = scratch_keep(file_read(root, &size));
    for (int zip64 = 1; zip64 >= 0; zip64--) {
        assets_t *assets = start_with((assets_options_t){.roots = &root, .root_count = 1});
        opened_t last = must_open(assets, "65999", STREAMD_KIND_BLOB);
        cr_expect_arr_eq(read_all(last), "text", 4);
        source_close(last.source);
        assets_destroy(assets);
        /* Without zip64's two records, as old writers leave it. */
        memcpy(bytes + size - 22 - 76, bytes + size - 22, 22);
        root = scratch_write("old.zip", bytes, size - 76);
    }
}

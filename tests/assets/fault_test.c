#include "tests/assets/faults.h"
#include "tests/assets/fixture.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <pthread.h>
#include <zip.h>

static void expect_exact_streaming(assets_t *assets, const char *name)
{
    size_t bytes;
    const char *expected = (char *)reference_decode(scratch_path("root/%s", name), &bytes);
    opened_t sound = must_open(assets, name, STREAMD_KIND_SOUND);
    cr_assert_eq(sound.format.bytes, bytes);
    for (size_t at = 0; at < 2 * bytes; at += 40000) {
        char block[40000];
        cr_assert_eq(read_range(sound, at % bytes, block, sizeof block), STREAMD_OK);
        cr_assert_arr_eq(block, expected + at % bytes, sizeof block);
    }
    cr_expect_eq(prepare_all(sound), 0);
    source_close(sound.source);
}

static void write_short_and_long(void)
{
    write_tone("root/short.flac", (tone_t){FLAC, 50000, .level = 0.5F});
    write_tone("root/long.flac", (tone_t){FLAC, 300000, .level = 0.5F});
}

Test(faults, a_disk_that_fills_up_costs_one_message_and_no_sound)
{
    write_short_and_long();
    const int64_t rooms[] = {0, 100000, 200000, 1200000};
    faults.disk_is_limited = true;
    for (size_t i = 0; i < COUNT_OF(rooms); i++) {
        faults.disk_room = rooms[i];
        assets_t *assets = start((assets_options_t){0});
        expect_exact_streaming(assets, i % 2 ? "long.flac" : "short.flac");
        expect_exact_streaming(assets, i % 2 ? "short.flac" : "long.flac");
        cr_expect_eq(logged("No space left"), (int)i + 1);
        cr_expect_eq(count_files("cache/*"), 0);
        assets_destroy(assets);
    }
}

Test(faults, a_cache_that_cannot_be_made_is_bypassed)
{
    write_short_and_long();
    const char *cache = scratch_keep(text_format("%s/cache", scratch_write_text("file", "")));
    assets_t *assets = start_with((assets_options_t){.cache_dir = cache});
    expect_exact_streaming(assets, "long.flac");
    expect_exact_streaming(assets, "short.flac");
    cr_expect_eq(logged(cache), 1);
    assets_destroy(assets);
}

Test(faults, a_read_error_is_reported_and_never_cached)
{
    write_short_and_long();
    scratch_write_blob("root/blob", 1, 900000);
    assets_t *assets = start((assets_options_t){0});
    opened_t sound = must_open(assets, "long.flac", 0), blob = must_open(assets, "blob", 0);
    char *buffer = scratch_keep(NEW_ARRAY(char, sound.format.bytes));
    faults.read_error = EIO;
    cr_expect_eq(refusal(assets, "short.flac", STREAMD_KIND_AUTO), STREAMD_ERROR_READ);
    cr_expect_eq(read_range(sound, 0, buffer, sound.format.bytes), STREAMD_ERROR_READ);
    cr_expect_eq(read_range(blob, 0, buffer, 100), STREAMD_ERROR_READ);
    cr_expect_eq(count_files("cache/*"), 0);

    faults.read_error = 0;
    cr_expect(range_has_pattern(blob, 1, 0, 100));
    expect_exact_streaming(assets, "long.flac");
    source_close(sound.source);
    source_close(blob.source);
    assets_destroy(assets);
}

Test(faults, oversized_assets_are_refused_unread)
{
    write_short_and_long();
    scratch_write_blob("root/blob", 1, 1000001);
    assets_t *assets = start((assets_options_t){.max_asset_bytes = 1000000});
    cr_expect_eq(refusal(assets, "blob", STREAMD_KIND_AUTO), STREAMD_ERROR_TOO_LARGE);
    cr_expect_eq(refusal(assets, "long.flac", STREAMD_KIND_AUTO), STREAMD_ERROR_TOO_LARGE);
    cr_expect_lt(faults.bytes_read, 50000);
    expect_exact_streaming(assets, "short.flac");
    assets_destroy(assets);
}

static void *load_first(void *assets)
{
    CHECK(serves_pattern(assets, "first.wav", 1, 40000));
    return NULL;
}

Test(faults, a_stalled_load_holds_up_no_other)
{
    const char *wav = scratch_write_wav("a.wav", 1, 20000, 1, RATE);
    const char *root =
        WRITE_ZIP("a.zip", {"first.wav", wav, ZIP_CM_DEFLATE}, {"second.wav", wav, ZIP_CM_DEFLATE});
    assets_t *assets = start((assets_options_t){.roots = &root, .root_count = 1});
    for (int pass = 0; pass < 2; pass++) {
        pthread_t thread;
        faults.stall_next_read = true;
        CHECK(!pthread_create(&thread, NULL, load_first, assets));
        WAIT_UNTIL(faults.stalled);
        cr_expect(serves_pattern(assets, "second.wav", 1, 40000));
        cr_expect(serves_pattern(assets, "first.wav", 1, 40000));
        assets_trim(assets);
        faults.stalled = false;
        pthread_join(thread, NULL);
    }
    assets_destroy(assets);
}

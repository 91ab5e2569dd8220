#include "daemon/assets/heads_update.h"
#include "schema/heads.h"
#include "schema/names.h"
#include "tests/assets/faults.h"
#include "tests/assets/fixture.h"

#include <criterion/criterion.h>
#include <unistd.h>
#include <zip.h>

#define SOUNDS 40
#define FRAMES 20000
#define HEAD_BYTES (RATE * HEADS_RECORD_MS / 1000 * 2)

static const assets_options_t watching = {.watch = true};
static uint64_t fetched;

/* In the order of their folded names, which is not that of their bytes. */
static const char *name_of(int number)
{
    return scratch_keep(text_format("%s%02d.wav", number % 2 ? "SFX/" : "sfx/", number));
}

static const char *write_sound(int number, uint64_t seed)
{
    return scratch_write_wav(scratch_keep(text_format("root/%s", name_of(number))), seed, FRAMES, 1,
                             RATE);
}

static void write_heads(assets_t *assets)
{
    heads_update_t *update = heads_update_create(assets);
    while (heads_update_step(update, true) == HEADS_UNDER_WAY)
        continue;
    heads_update_destroy(update);
}

static assets_t *fill(assets_options_t options)
{
    for (int i = 0; i < SOUNDS; i++)
        write_sound(i, i);
    assets_t *assets = start(options);
    for (int i = 0; i < SOUNDS; i++)
        CHECK(serves_pattern(assets, name_of(i), i, 2 * FRAMES));
    write_heads(assets);
    return assets;
}

/* Whether the heads file serves the head. What it serves must be right. */
static bool has_head(assets_t *assets, int number, uint64_t seed)
{
    opened_t sound = {.assets = assets};
    sound.source =
        assets_open_head(assets, name_of(number), VARIANT_EXACT, &sound.format, &fetched);
    uint8_t head[HEAD_BYTES];
    struct iovec parts[] = {{head, 100}, {head + 100, sizeof head - 100}};
    bool read = sound.source && assets_read_head(assets, sound.source, 0, parts, 2, &fetched);
    CHECK(!read || (sound.format.bytes == 2 * FRAMES && sound.format.sample_rate == RATE));
    for (size_t i = 0; read && i < sizeof head; i++)
        CHECK(head[i] == pattern_byte(seed, i));
    source_close(sound.source);
    return read;
}

static int count_heads(assets_t *assets, int first)
{
    int count = 0;
    for (int i = first; i < SOUNDS; i++)
        count += has_head(assets, i, i);
    return count;
}

Test(heads, come_in_one_pass_over_one_file_and_the_rest_from_the_sound)
{
    assets_destroy(fill(watching));
    assets_t *assets = start(watching);
    faults.bytes_read = 0;
    cr_expect_eq(count_heads(assets, 0), SOUNDS);
    cr_expect_leq(faults.bytes_read, file_size(scratch_path("cache/heads.sdheads")));
    cr_expect_eq(fetched + 128, faults.bytes_read);

    opened_t sound = {.assets = assets};
    sound.source = assets_open_head(assets, name_of(7), VARIANT_EXACT, &sound.format, &fetched);
    char beyond[2];
    cr_expect_not(assets_read_head(assets, sound.source, HEAD_BYTES - 1, &(struct iovec){beyond, 2},
                                   1, &fetched));
    cr_expect(range_has_pattern(sound, 7, 0, 2 * FRAMES));
    source_close(sound.source);
    assets_destroy(assets);
}

Test(heads, a_compact_record_has_the_first_packets_and_the_loop)
{
    write_tone("root/a.flac", (tone_t){FLAC, 100, .level = 0.5F});
    write_tone("root/b.wav", (tone_t){WAV, RATE, 0.5F, 10, 3000, NULL});
    assets_t *assets = start(watching);
    opened_t sounds[] = {must_open_compact(assets, "a.flac"), must_open_compact(assets, "b.wav")};
    const char *stored[] = {read_all(sounds[0]), read_all(sounds[1])};
    write_heads(assets);
    for (int i = 0; i < 2; i++) {
        const char *name = i ? "b.wav" : "a.flac";
        uint64_t position;
        uint32_t bytes;
        cr_expect_not(assets_find_head(assets, name_id(name), VARIANT_EXACT, &position, &bytes));
        cr_assert(assets_find_head(assets, name_id(name), VARIANT_COMPACT, &position, &bytes));
        cr_expect_eq(bytes, i ? 14 * 2 * COMPACT_PACKET_BYTES : compact_stored_bytes(100, 2));
        asset_format_t format;
        source_t *source = assets_open_head(assets, name, VARIANT_COMPACT, &format, &fetched);
        struct iovec head = {scratch_keep(NEW_ARRAY(char, bytes)), bytes};
        cr_assert(source && assets_read_head(assets, source, 0, &head, 1, &fetched));
        cr_expect_arr_eq(head.iov_base, stored[i], bytes);
        cr_expect(format.variant == VARIANT_COMPACT && format.bytes == sounds[i].format.bytes &&
                  format.stamp == sounds[i].format.stamp && format.loop_end == (i ? 3000 : 0));
        source_close(source);
        source_close(sounds[i].source);
    }
    assets_destroy(assets);
}

Test(heads, a_changed_sound_is_not_served_until_the_file_is_written_again)
{
    assets_t *assets = fill(watching);
    heads_update_t *update = heads_update_create(assets);
    while (heads_update_step(update, false) == HEADS_UNDER_WAY)
        continue;
    write_sound(0, 99);
    cr_expect_not(has_head(assets, 0, 99));
    opened_t changed = must_open(assets, name_of(0), 0);
    char byte;
    cr_expect_not(
        assets_read_head(assets, changed.source, 0, &(struct iovec){&byte, 1}, 1, &fetched));
    cr_expect_eq(heads_update_step(update, false), HEADS_PUT_OFF);

    assets_t *other = start(watching);
    write_heads(other);
    assets_destroy(other);
    assets_trim(assets);
    cr_expect(has_head(assets, 0, 99), "another daemon's file is taken up");
    cr_expect_eq(count_heads(assets, 1), SOUNDS - 1);
    source_close(changed.source);
    heads_update_destroy(update);
    assets_destroy(assets);
}

Test(heads, a_damaged_file_serves_nothing_wrong_and_is_made_again)
{
    assets_destroy(fill(watching));
    const char *path = scratch_path("cache/heads.sdheads");
    const long size = (long)file_size(path), flips[] = {30, 130, size / 2, size - 200};
    for (size_t i = 0; i < COUNT_OF(flips); i++) {
        flip_byte(path, flips[i]);
        assets_t *assets = start(watching);
        cr_expect_lt(count_heads(assets, 0), SOUNDS);
        cr_expect_eq(logged("heads, is damaged"), (int)i + 1);
        write_heads(assets);
        cr_expect_eq(count_heads(assets, 0), SOUNDS);
        assets_destroy(assets);
    }
}

Test(heads, a_shipped_cache_carries_them)
{
    const char *wav = write_sound(0, 1);
    const char *zip = WRITE_ZIP("a.zip", {name_of(0), wav, ZIP_CM_DEFLATE});
    assets_t *assets = start((assets_options_t){.roots = &zip, .root_count = 1});
    CHECK(serves_pattern(assets, name_of(0), 1, 2 * FRAMES));
    write_heads(assets);
    assets_destroy(assets);

    zip = WRITE_ZIP("b.zip", {name_of(0), wav, ZIP_CM_STORE});
    assets = start_with((assets_options_t){&zip, 1, scratch_path("own"),
                                           .shipped_cache_dir = scratch_path("cache")});
    write_heads(assets);
    cr_expect(has_head(assets, 0, 1));
    cr_expect_eq(count_files("own/*"), 0);
    WRITE_ZIP("b.zip", {name_of(0), write_sound(0, 2), ZIP_CM_STORE});
    cr_expect_not(has_head(assets, 0, 2));
    assets_destroy(assets);
}

Test(heads, take_only_the_room_that_the_sounds_leave)
{
    const size_t room = 200000, sounds_bytes = (size_t)SOUNDS * 40960;
    assets_t *assets = fill((assets_options_t){.watch = true, .cache_bytes = sounds_bytes + room});
    cr_expect_eq(count_files("cache/*.sdcache"), SOUNDS);
    cr_expect_leq(file_size(scratch_path("cache/heads.sdheads")), room);
    cr_expect_eq(count_heads(assets, 0), 11);
    assets_destroy(assets);
}

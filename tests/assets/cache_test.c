#include "daemon/assets/cache_reader.h"
#include "tests/assets/faults.h"
#include "tests/assets/fixture.h"
#include "tests/support/process.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#define FRAMES 25000
#define BYTES 100000
#define LONG_BYTES 1200000

static const assets_options_t watching = {.watch = true};

static const char *write_sound(int number, uint64_t seed, size_t bytes)
{
    return scratch_write_wav(scratch_keep(text_format("root/%d.wav", number)), seed, bytes / 4, 2,
                             RATE);
}

static bool serves(assets_t *assets, int number, uint64_t seed, size_t bytes)
{
    char name[32];
    snprintf(name, sizeof name, "%d.wav", number);
    return serves_pattern(assets, name, seed, bytes);
}

static const char *fill_cache(void)
{
    write_sound(0, 1, BYTES);
    assets_t *assets = start(watching);
    CHECK(serves(assets, 0, 1, BYTES));
    assets_destroy(assets);
    return files_matching("cache/*.sdcache", NULL)[0];
}

static void copy(const char *from, const char *to)
{
    CHECK(!process_run(ARGS("/bin/cp", "-r", scratch_path("%s", from), scratch_path("%s", to)))
               .status);
}

Test(cache, a_later_run_reads_only_the_payload)
{
    fill_cache();
    assets_t *assets = start(watching);
    faults.bytes_read = 0;
    opened_t sound = must_open(assets, "0.WAV", STREAMD_KIND_SOUND);
    cr_expect(source_is_prepared(sound.source));
    cr_expect(range_has_pattern(sound, 1, 0, BYTES));
    cr_expect_leq(faults.bytes_read, BYTES + 128);
    source_close(sound.source);
    assets_destroy(assets);
}

Test(cache, a_change_that_keeps_the_size_and_time_is_still_seen)
{
    fill_cache();
    assets_t *assets = start(watching);
    for (uint64_t seed = 2; seed < 12; seed++) {
        struct stat before;
        CHECK(!stat(scratch_path("root/0.wav"), &before));
        const char *path = write_sound(0, seed, BYTES);
        CHECK(!utimensat(AT_FDCWD, path, (struct timespec[]){before.st_atim, before.st_mtim}, 0));
        cr_assert(serves(assets, 0, seed, BYTES));
    }
    assets_destroy(assets);
}

Test(cache, it_can_be_copied_with_the_game_and_shipped)
{
    fill_cache();
    copy("root", "game");
    copy("cache", "shipped");
    const char *root = scratch_path("game");
    assets_t *assets = start_with((assets_options_t){.roots = &root,
                                                     .root_count = 1,
                                                     .watch = true,
                                                     .cache_dir = scratch_path("player"),
                                                     .shipped_cache_dir = scratch_path("shipped")});
    cr_expect(serves(assets, 0, 1, BYTES));
    cr_expect_eq(count_files("player/*"), 0);
    scratch_write_wav("game/0.wav", 2, FRAMES, 2, RATE);
    cr_expect(serves(assets, 0, 2, BYTES), "a patch beats the shipped cache");
    cr_expect_eq(logged(""), 0);
    assets_destroy(assets);
}

Test(cache, a_moved_game_is_compared_only_once)
{
    fill_cache();
    copy("root", "game");
    const char *root = scratch_path("game");
    assets_t *assets = start((assets_options_t){.roots = &root, .root_count = 1, .watch = true});
    cr_expect(serves(assets, 0, 1, BYTES));
    faults.bytes_read = 0;
    cr_expect(serves(assets, 0, 1, BYTES));
    cr_expect_leq(faults.bytes_read, BYTES + 128);
    assets_destroy(assets);
}

Test(cache, a_damaged_or_cut_file_is_rebuilt_with_one_message)
{
    const char *path = fill_cache();
    size_t size = file_size(path);
    const long flips[] = {0, 25, 48, 128, 70000, 128 + BYTES - 1};
    const long cuts[] = {0, 100, 5000, (long)size - 1};
    for (size_t i = 0; i < COUNT_OF(flips) + COUNT_OF(cuts); i++) {
        assets_t *assets = start(watching);
        opened_t early = must_open(assets, "0.wav", STREAMD_KIND_SOUND);
        if (i < COUNT_OF(flips))
            flip_byte(path, flips[i]);
        else
            CHECK(!truncate(path, cuts[i - COUNT_OF(flips)]));
        cr_expect(i % 2 ? range_has_pattern(early, 1, 0, BYTES) : serves(assets, 0, 1, BYTES));
        cr_expect(serves(assets, 0, 1, BYTES));
        cr_expect_eq(logged("the cached form of 0.wav, is damaged"), (int)i + 1);
        cr_expect_eq(file_size(path), size);
        source_close(early.source);
        assets_destroy(assets);
    }
}

Test(cache, a_damaged_shipped_file_is_bypassed_and_left_alone)
{
    const char *path = fill_cache();
    struct stat before;
    CHECK(!stat(path, &before));
    flip_byte(path, 50000);
    CHECK(!utimensat(AT_FDCWD, path, (struct timespec[]){before.st_atim, before.st_mtim}, 0));
    assets_t *assets = start_with((assets_options_t){.shipped_cache_dir = scratch_path("cache")});
    opened_t sound = must_open(assets, "0.wav", STREAMD_KIND_SOUND);
    cr_expect(range_has_pattern(sound, 1, 0, BYTES) && range_has_pattern(sound, 1, 0, BYTES));
    cr_expect_eq(logged("is damaged; using the source"), 1);
    cr_expect_eq(count_files("cache/*"), 1);
    source_close(sound.source);
    assets_destroy(assets);
}

Test(cache, old_generations_stay_readable_while_watching)
{
    assets_t *assets = start(watching);
    opened_t generations[3];
    for (int i = 0; i < 3; i++) {
        write_sound(0, i, i < 2 ? LONG_BYTES : BYTES);
        generations[i] = must_open(assets, "0.wav", STREAMD_KIND_SOUND);
        prepare_all(generations[i]);
    }
    CHECK(!unlink(scratch_path("root/0.wav")));
    assets_trim(assets);
    for (int i = 0; i < 3; i++) {
        cr_expect(range_has_pattern(generations[i], i, 0, generations[i].format.bytes));
        cr_expect_neq(generations[i].format.stamp, generations[(i + 1) % 3].format.stamp);
        source_close(generations[i].source);
    }
    assets_destroy(assets);
}

Test(cache, bytes_that_no_longer_exist_are_an_error)
{
    for (int pass = 0; pass < 4; pass++) {
        assets_t *assets = start((assets_options_t){.watch = pass & 1});
        write_sound(0, 1, LONG_BYTES);
        opened_t sound = must_open(assets, "0.wav", STREAMD_KIND_SOUND);
        cr_assert(range_has_pattern(sound, 1, 0, 100));
        if (pass & 2)
            assets_trim(assets);
        write_sound(0, 2, LONG_BYTES);
        char block[100];
        cr_expect_not(
            assets_try_read(assets, sound.source, 200000, &(struct iovec){block, sizeof block}, 1));
        cr_expect_eq(read_range(sound, 200000, block, sizeof block), STREAMD_ERROR_CHANGED);
        source_close(sound.source);
        assets_destroy(assets);
    }
    cr_expect_eq(count_files("cache/*"), 0);
}

static void touch_metadata(const char *path, int step)
{
    if (step == 0 || step == 1) /* the second changes nothing but the time of change */
        CHECK(!chmod(path, 0640));
    else if (step == 2)
        CHECK(!link(path, scratch_path("link")));
    else
        CHECK(!unlink(scratch_path("link")));
}

Test(cache, a_chmod_or_a_new_link_does_not_end_a_playing_sound)
{
    for (int pass = 0; pass < 4; pass++) {
        const char *path = write_sound(0, pass, LONG_BYTES);
        assets_options_t options = {.watch = pass & 1};
        assets_t *assets = start(options);
        opened_t sound = must_open(assets, "0.wav", STREAMD_KIND_SOUND);
        for (int step = 0; step < 4; step++) {
            touch_metadata(path, step);
            if (pass & 2)
                assets_trim(assets);
            cr_expect(range_has_pattern(sound, pass, step * 200000UL, 200000), "%d %d", pass, step);
        }
        touch_metadata(path, 0);
        prepare_all(sound);
        cr_expect(range_has_pattern(sound, pass, 0, LONG_BYTES));
        source_close(sound.source);
        assets_destroy(assets);
    }
}

Test(cache, an_overwrite_that_keeps_the_size_and_time_does_end_it)
{
    struct stat before;
    CHECK(!stat(write_sound(0, 1, LONG_BYTES), &before));
    assets_t *assets = start((assets_options_t){0});
    opened_t sound = must_open(assets, "0.wav", STREAMD_KIND_SOUND);
    CHECK(!utimensat(AT_FDCWD, write_sound(0, 2, LONG_BYTES),
                     (struct timespec[]){before.st_atim, before.st_mtim}, 0));
    char block[100];
    cr_expect_eq(read_range(sound, 200000, block, sizeof block), STREAMD_ERROR_CHANGED);
    source_close(sound.source);
    assets_destroy(assets);
}

Test(cache, the_least_recently_used_files_give_way_to_the_cap)
{
    const char *own = scratch_write_blob("cache/notes.txt", 1, 2000000);
    const char *abandoned = scratch_write_text("cache/0123456789abcdef-00000000.sdpart", "");
    CHECK(!utimensat(AT_FDCWD, abandoned, (struct timespec[2]){0}, 0));
    assets_t *assets = start((assets_options_t){.watch = true, .cache_bytes = 1 << 20});
    for (int i = 0; i < 15; i++)
        write_sound(i, i, BYTES);
    opened_t held = must_open(assets, "0.wav", STREAMD_KIND_SOUND);
    for (int i = 1; i < 9; i++)
        cr_assert(serves(assets, i, i, BYTES));
    for (const char **path = files_matching("cache/*.sdcache", NULL); *path; path++)
        CHECK(!utimensat(AT_FDCWD, *path, (struct timespec[]){{0}, {.tv_nsec = UTIME_OMIT}}, 0));
    cr_assert(serves(assets, 1, 1, BYTES));
    for (int i = 9; i < 15; i++) {
        cr_assert(serves(assets, i, i, BYTES));
        cr_expect_leq(count_files("cache/*.sdcache"), 10);
    }

    assets_trim(assets);
    faults.bytes_read = 0;
    cr_expect(range_has_pattern(held, 0, 0, BYTES) && serves(assets, 1, 1, BYTES));
    cr_expect_leq(faults.bytes_read, 2 * (BYTES + 128), "the held and the used one are kept");
    cr_expect(!access(own, F_OK) && access(abandoned, F_OK));

    write_sound(20, 20, LONG_BYTES);
    cr_expect(serves(assets, 20, 20, LONG_BYTES));
    cr_expect_eq(logged("larger than the whole cache"), 1);
    source_close(held.source);
    assets_destroy(assets);
}

Test(cache, many_sounds_can_be_prepared_in_turns_on_few_descriptors)
{
    const char *path = write_sound(0, 1, 600000);
    opened_t sounds[70];
    for (size_t i = 1; i < COUNT_OF(sounds); i++)
        CHECK(!link(path, scratch_path("root/%zu.wav", i)));
    CHECK(!symlink("/proc/self/fd", scratch_path("fd")));
    size_t descriptors = count_files("fd/*");
    assets_t *assets = start(watching);
    for (size_t i = 0; i < COUNT_OF(sounds); i++)
        sounds[i] = must_open(assets, scratch_keep(text_format("%zu.wav", i)), 0);
    for (int round = 0; round < 12; round++) {
        for (size_t i = 0; i < COUNT_OF(sounds); i++) {
            bool finished;
            failure_t failure;
            cr_assert_eq(assets_prepare(assets, sounds[i].source, &finished, &failure), STREAMD_OK);
        }
        cr_expect_leq(count_files("fd/*"), descriptors + 96);
    }
    cr_expect_eq(count_files("cache/*.sdcache"), COUNT_OF(sounds));
    cr_expect_not(assets_trim(assets));
    cr_expect_eq(count_files("fd/*"), descriptors);
    for (size_t i = 0; i < COUNT_OF(sounds); i++)
        source_close(sounds[i].source);
    assets_destroy(assets);
}

Test(cache, a_read_that_must_not_wait_needs_an_open_descriptor)
{
    int probe = open(fill_cache(), O_RDONLY);
    uint8_t byte;
    struct iovec part = {&byte, 1};
    CHECK(read(probe, &byte, 1) == 1);
    bool supported = preadv2(probe, &part, 1, 0, RWF_NOWAIT) == 1;
    close(probe);
    assets_t *assets = start(watching);
    opened_t sound = must_open(assets, "0.wav", STREAMD_KIND_SOUND);
    cr_expect_eq(assets_try_read(assets, sound.source, 777, &part, 1), supported);
    cr_expect(!supported || byte == pattern_byte(1, 777));
    assets_trim(assets);
    cr_expect_not(assets_try_read(assets, sound.source, 777, &part, 1));
    source_close(sound.source);
    assets_destroy(assets);
}

#define SHARED_SOUNDS 6

static void *read_at_random(void *user)
{
    const opened_t *sounds = user;
    static _Atomic uint64_t seeds;
    uint64_t seed = ++seeds;
    for (int i = 0; i < 150; i++) {
        uint64_t number = random_below(&seed, SHARED_SOUNDS);
        opened_t sound = sounds[number];
        bool finished;
        failure_t failure;
        CHECK(
            range_has_pattern(sound, number, random_below(&seed, sound.format.bytes - 9000), 9000));
        CHECK(assets_prepare(sound.assets, sound.source, &finished, &failure) == STREAMD_OK);
        if (i % 16 == 0)
            assets_trim(sound.assets);
    }
    return NULL;
}

Test(cache, two_daemons_with_several_threads_share_one_that_is_too_small)
{
    opened_t sounds[2][SHARED_SOUNDS];
    assets_options_t options = {.watch = true, .cache_bytes = 2 * LONG_BYTES};
    assets_t *daemons[] = {start(options), start(options)};
    for (int i = 0; i < SHARED_SOUNDS; i++) {
        write_sound(i, i, i % 2 ? LONG_BYTES : BYTES);
        for (int k = 0; k < 2; k++)
            sounds[k][i] = must_open(daemons[k], scratch_keep(text_format("%d.wav", i)), 0);
    }
    pthread_t threads[6];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        CHECK(!pthread_create(&threads[i], NULL, read_at_random, sounds[i % 2]));
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    for (int k = 0; k < 2; k++) {
        for (int i = 0; i < SHARED_SOUNDS; i++)
            source_close(sounds[k][i].source);
        assets_destroy(daemons[k]);
    }
    cr_expect_eq(logged(""), 0);
    cr_expect_eq(count_files("cache/*.sdpart"), 0);
}

Test(cache, a_file_of_version_1_is_still_accepted)
{
    const char *root = STREAMD_SOURCE_DIR "/tests/assets/version1";
    assets_t *assets =
        start((assets_options_t){.roots = &root, .root_count = 1, .shipped_cache_dir = root});
    opened_t sound = must_open(assets, "ramp.wav", STREAMD_KIND_SOUND);
    cr_assert(sound.format.bytes == 512 && sound.format.sample_rate == 8000);
    const int16_t *pcm = read_all(sound);
    for (int i = 0; i < 256; i++)
        cr_assert_eq(pcm[i], (i - 128) * 256);
    cr_expect_eq(count_files("cache/*") + logged(""), 0);
    source_close(sound.source);
    assets_destroy(assets);
}

/* Makes the only cache file look like one of the first release, which gave it this loop. */
static void make_old(uint64_t loop_end)
{
    cache_header_t header;
    int fd = open(files_matching("cache/*", NULL)[0], O_RDWR);
    CHECK(read(fd, &header, sizeof header) == sizeof header);
    header.decoder_version = 0;
    header.loop_end = loop_end;
    header.header_crc = cache_header_crc(&header);
    CHECK(pwrite(fd, &header, sizeof header, 0) == sizeof header);
    cache_seal(fd);
    close(fd);
}

/* Returns the bytes that opening took. */
static uint64_t expect_no_loop(assets_t *assets)
{
    faults.bytes_read = 0;
    opened_t sound = must_open(assets, "a.flac", STREAMD_KIND_SOUND);
    cr_expect_eq(sound.format.loop_end, 0);
    source_close(sound.source);
    assets_destroy(assets);
    return faults.bytes_read;
}

Test(cache, a_file_of_version_1_is_checked_once_and_replaced_if_it_is_wrong)
{
    size_t size = file_size(write_tone("root/a.flac", (tone_t){FLAC, 100000, .level = 0.5F}));
    expect_no_loop(start(watching));
    make_old(0);
    uint64_t checking = expect_no_loop(start(watching));
    cr_expect(checking > 128 && checking < size / 2);
    cr_expect_eq(expect_no_loop(start(watching)), 128);

    make_old(500);
    expect_no_loop(start_with((assets_options_t){.shipped_cache_dir = scratch_path("cache")}));
    cr_expect_geq(expect_no_loop(start(watching)), size);
    cr_expect_eq(expect_no_loop(start(watching)), 128);
}

/* What loading takes of the machine: descriptors, disk space and the page cache. */
#include "tests/assets/faults.h"
#include "tests/assets/fixture.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define BLOCK_BYTES 40000
#define LONG_BYTES 1200000

static const char *numbered(size_t number)
{
    return scratch_keep(text_format("%zu", number));
}

static void link_copies(const char *path, size_t count)
{
    for (size_t i = 0; i < count; i++)
        CHECK(!link(path, scratch_path("root/%zu", i)));
}

static void set_limit(int resource, rlim_t value)
{
    struct rlimit limit;
    CHECK(!getrlimit(resource, &limit));
    limit.rlim_cur = value;
    CHECK(!setrlimit(resource, &limit));
}

#define PLAYERS 8
#define SOUNDS_EACH 6

typedef struct player {
    opened_t sounds[SOUNDS_EACH];
    const char *expected;
} player_t;

static void *play_in_turns(void *user)
{
    const player_t *player = user;
    for (size_t at = 0; at < player->sounds->format.bytes; at += BLOCK_BYTES) {
        for (int i = 0; i < SOUNDS_EACH; i++) {
            char block[BLOCK_BYTES];
            CHECK(read_range(player->sounds[i], at, block, sizeof block) == STREAMD_OK);
            CHECK(!memcmp(block, player->expected + at, sizeof block));
        }
    }
    return NULL;
}

Test(limits, many_sounds_play_and_are_cached_on_few_descriptors)
{
    size_t bytes, count = (size_t)PLAYERS * SOUNDS_EACH;
    const char *path = write_tone("a.ogg", (tone_t){VORBIS, 14 * BLOCK_BYTES / 4, .level = 0.5F});
    const char *expected = (char *)reference_decode(path, &bytes);
    link_copies(path, count);
    CHECK(!symlink("/proc/self/fd", scratch_path("fd")));
    set_limit(RLIMIT_NOFILE, count_files("fd/*") + 8);
    assets_t *assets = start((assets_options_t){0});
    player_t players[PLAYERS];
    pthread_t threads[PLAYERS];
    for (size_t i = 0; i < count; i++)
        players[i / SOUNDS_EACH].sounds[i % SOUNDS_EACH] = must_open(assets, numbered(i), 0);
    for (int i = 0; i < PLAYERS; i++) {
        players[i].expected = expected;
        CHECK(!pthread_create(&threads[i], NULL, play_in_turns, &players[i]));
    }
    for (int i = 0; i < PLAYERS; i++)
        pthread_join(threads[i], NULL);
    for (size_t i = 0; i < count; i++) {
        opened_t sound = players[i / SOUNDS_EACH].sounds[i % SOUNDS_EACH];
        prepare_all(sound);
        source_close(sound.source);
    }
    assets_destroy(assets);
    set_limit(RLIMIT_NOFILE, 256);
    cr_expect_eq(count_files("cache/*.sdcache"), count);
    cr_expect_eq(logged(""), 0);
}

Test(limits, with_no_descriptor_at_all_the_message_names_the_limit)
{
    scratch_write_blob("root/blob", 1, 10);
    assets_t *assets = start((assets_options_t){0});
    source_t *source;
    failure_t failure;
    set_limit(RLIMIT_NOFILE, 0);
    streamd_status status =
        assets_open(assets, "blob", 0, VARIANT_EXACT, &source, &(asset_format_t){0}, &failure);
    set_limit(RLIMIT_NOFILE, 256);
    cr_expect(status == STREAMD_ERROR_READ && strstr(failure.text, "ulimit -n"));
    cr_expect(serves_pattern(assets, "blob", 1, 10));
    assets_destroy(assets);
}

/* The limit on descriptors leaves room for two transcoders, so each read here loses its own. */
Test(limits, a_cache_file_is_the_same_if_its_decoder_was_lost_on_the_way)
{
    const int formats[] = {VORBIS, FLAC, MP3, SF_FORMAT_OGG | SF_FORMAT_OPUS};
    for (size_t i = 0; i < 2 * COUNT_OF(formats); i++) {
        const char *names[] = {numbered(4 * i), numbered(4 * i + 1), numbered(4 * i + 2),
                               numbered(4 * i + 3)};
        const char *path = write_tone(numbered(i), (tone_t){formats[i / 2], 200000, .level = 0.5F});
        for (int k = 0; k < 4; k++)
            CHECK(!link(path, scratch_path("root/%s", names[k])));
        set_limit(RLIMIT_NOFILE, 16);
        assets_t *assets = start((assets_options_t){0});
        set_limit(RLIMIT_NOFILE, 256);
        opened_t sounds[4];
        for (int k = 0; k < 4; k++)
            sounds[k] =
                i % 2 ? must_open_compact(assets, names[k]) : must_open(assets, names[k], 0);
        prepare_all(sounds[0]);
        source_caching_t straight = source_caching(sounds[0].source);
        char *block = scratch_keep(NEW_ARRAY(char, straight.stored_bytes));
        size_t step = straight.stored_bytes / 8;
        for (size_t at = 0; at < 4 * step; at += step)
            for (int k = 1; k < 4; k++)
                cr_assert_eq(read_range(sounds[k], at, block, step), STREAMD_OK);
        for (int k = 1; k < 4; k++) {
            prepare_all(sounds[k]);
            cr_assert(source_caching(sounds[k].source).cached);
            cr_expect_eq(source_caching(sounds[k].source).snr_db, straight.snr_db);
            cr_expect_arr_eq(read_all(sounds[k]), read_all(sounds[0]), straight.stored_bytes);
        }
        for (int k = 0; k < 4; k++)
            source_close(sounds[k].source);
        assets_destroy(assets);
    }
}

static size_t cache_size(void)
{
    size_t bytes = 0;
    for (const char **path = files_matching("cache/*", NULL); *path; path++)
        bytes += (file_size(*path) + 4095) / 4096 * 4096;
    return bytes;
}

Test(limits, the_cache_never_passes_its_cap_even_with_files_half_written)
{
    const size_t cap = 3000000;
    link_copies(scratch_write_wav("a.wav", 1, LONG_BYTES / 4, 2, RATE), 12);
    scratch_write_blob("cache/0123456789abcdef-00000000.sdpart", 1, 2000000);
    assets_t *assets = start((assets_options_t){.watch = true, .cache_bytes = cap});
    for (size_t first = 0; first < 12; first += 4) {
        opened_t sounds[4];
        for (size_t i = 0; i < 4; i++)
            sounds[i] = must_open(assets, numbered(first + i), 0);
        for (size_t at = 0; at < LONG_BYTES; at += BLOCK_BYTES) {
            for (size_t i = 0; i < 4; i++) {
                cr_assert(range_has_pattern(sounds[i], 1, at, BLOCK_BYTES));
                cr_assert_leq(cache_size(), cap);
            }
        }
        cr_expect_eq(count_files("cache/*.sdcache"), 2);
        for (size_t i = 0; i < 4; i++)
            source_close(sounds[i].source);
    }
    assets_destroy(assets);

    assets = start((assets_options_t){.cache_bytes = cap / 2});
    assets_trim(assets);
    cr_expect_eq(count_files("cache/*"), 1, "a lower cap holds without any write");
    assets_destroy(assets);
}

Test(limits, a_limit_on_file_sizes_leaves_only_the_larger_files_uncached)
{
    scratch_write_wav("root/long.wav", 1, LONG_BYTES / 4, 2, RATE);
    scratch_write_wav("root/short.wav", 2, 1000, 2, RATE);
    set_limit(RLIMIT_FSIZE, LONG_BYTES);
    assets_t *assets = start((assets_options_t){.watch = true});
    cr_expect(serves_pattern(assets, "long.wav", 1, LONG_BYTES));
    cr_expect(serves_pattern(assets, "long.wav", 1, LONG_BYTES));
    cr_expect(serves_pattern(assets, "short.wav", 2, 4000));
    cr_expect_eq(logged("ulimit -f"), 1);
    cr_expect_eq(count_files("cache/*"), 1);
    assets_destroy(assets);
}

static bool can_drop_pages(void)
{
    int fd = open(scratch_write_blob("probe", 1, 100000), O_RDONLY);
    CHECK(!fdatasync(fd) && !posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED) && !close(fd));
    return !resident_bytes("probe");
}

Test(limits, the_cache_leaves_no_pages_behind)
{
    if (!can_drop_pages())
        cr_skip_test("this file system lives in the page cache");
    const size_t count = 12, total = count * LONG_BYTES;
    link_copies(scratch_write_wav("a.wav", 1, LONG_BYTES / 4, 2, RATE), count);
    const assets_options_t ways[] = {{.watch = true, .cache_dir = scratch_path("cache")},
                                     {.watch = true, .cache_dir = scratch_path("cache")},
                                     {.shipped_cache_dir = scratch_path("cache")}};
    for (size_t way = 0; way < COUNT_OF(ways); way++) {
        assets_t *assets = start_with(ways[way]);
        for (size_t i = 0; i < count; i++)
            cr_assert(serves_pattern(assets, numbered(i), 1, LONG_BYTES));
        cr_expect_lt(resident_bytes("cache/*"), total / 4, "while loading, way %zu", way);
        assets_trim(assets);
        /* The kernel may be busy with a page at the moment that it is dropped. */
        cr_expect_lt(resident_bytes("cache/*"), total / 20, "afterwards, way %zu", way);
        assets_destroy(assets);
    }
}

/* Compact sounds from a real daemon, compared with a straight decode of the whole sound. */
#include "tests/client/compact.h"

#include "base/memory.h"
#include "tests/client/reading.h"

#include <criterion/criterion.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

typedef struct sound {
    const char *name;
    uint64_t seed;
    size_t frames;
    size_t frame_bytes;
    size_t bytes;
    const uint8_t *decoded;
} sound_t;

static daemon_t running;
static streamd_client *client;

static void start(const char *store, const char *budget)
{
    running = daemon_start(ARGS("--store", store, "--budget", budget));
    if (!client)
        client = daemon_client(&running, NULL);
    WAIT_UNTIL(streamd_flush(client) == STREAMD_OK);
}

static void tear_down(void)
{
    streamd_close(client);
    daemon_stop(&running);
}

TestSuite(compact, .fini = tear_down);

static sound_t write_sound(uint64_t seed, size_t frames, unsigned channels)
{
    const char *path = scratch_keep(text_format("assets/%d.wav", (int)seed));
    scratch_write_wav(path, seed, frames, channels, 44100);
    return (sound_t){strchr(path, '/') + 1,
                     seed,
                     frames,
                     2 * channels,
                     frames * 2 * channels,
                     pattern_when_compact(seed, frames, channels)};
}

static streamd_use use_of(const char *name, streamd_store store)
{
    return (streamd_use){.size = sizeof(streamd_use),
                         .asset = client_asset(client, name, STREAMD_KIND_AUTO),
                         .latency_ms = 60000,
                         .store = store};
}

static streamd_handle hold(const char *name, streamd_store store)
{
    streamd_use use = use_of(name, store);
    streamd_handle handle;
    cr_assert_geq(streamd_acquire(client, &use, &handle), STREAMD_OK);
    cr_assert_eq(client_await(client, handle), STREAMD_OK);
    return handle;
}

static streamd_handle open_cursor(const sound_t *sound)
{
    streamd_use use = use_of(sound->name, STREAMD_STORE_DEFAULT);
    streamd_handle cursor;
    cr_assert_geq(streamd_open_cursor(client, &use, &(streamd_motion){.unpaced = true}, 0, &cursor),
                  STREAMD_OK);
    return cursor;
}

/* The buffer is exactly the size of the range, so that a sanitizer sees any write outside it. */
static bool range_is_decoded(streamd_handle handle, const sound_t *sound, size_t offset,
                             size_t size)
{
    uint8_t *copy = malloc(size);
    bool right = streamd_read(client, handle, offset, copy, size, NULL) == STREAMD_OK &&
                 !memcmp(copy, sound->decoded + offset, size);
    free(copy);
    return right;
}

static bool is_decoded(streamd_handle handle, const sound_t *sound)
{
    return range_is_decoded(handle, sound, 0, sound->bytes);
}

static bool random_range_is_decoded(streamd_handle handle, const sound_t *sound, uint64_t *seed)
{
    size_t offset = random_below(seed, sound->bytes);
    size_t size = 1 + random_below(seed, random_below(seed, 2) ? 9 : 9000);
    return range_is_decoded(handle, sound, offset,
                            size < sound->bytes - offset ? size : sound->bytes - offset);
}

/* Waits for all the frames, or for the end. */
static size_t read_frames(streamd_handle cursor, const sound_t *sound, uint8_t *out, size_t frames)
{
    size_t done = 0, got;
    for (streamd_status status = STREAMD_PENDING; status == STREAMD_PENDING; done += got) {
        cr_assert_eq(client_await(client, cursor), STREAMD_OK);
        status = streamd_cursor_read(client, cursor, out + done * sound->frame_bytes, frames - done,
                                     &got);
    }
    return done;
}

Test(compact, any_range_of_bytes_reads_as_the_decoded_sound)
{
    static const unsigned channels[] = {1, 2, 3, 8};
    static const size_t lengths[] = {1, COMPACT_PACKET_FRAMES - 1, COMPACT_PACKET_FRAMES,
                                     COMPACT_PACKET_FRAMES + 1, 40003};
    start("compact", "1M");
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(channels) * COUNT_OF(lengths); i++) {
        sound_t sound =
            write_sound(i, lengths[i % COUNT_OF(lengths)], channels[i / COUNT_OF(lengths)]);
        streamd_handle handle = hold(sound.name, STREAMD_STORE_DEFAULT);
        streamd_info info = {0};
        cr_assert_eq(streamd_get_info(client, handle, &info), STREAMD_OK);
        cr_expect(info.frames == sound.frames && info.bytes == sound.bytes &&
                  2 * info.channels == sound.frame_bytes && info.sample_rate == 44100);
        cr_assert(is_decoded(handle, &sound), "sound %zu", i);
        for (int k = 0; k < 300; k++)
            cr_assert(random_range_is_decoded(handle, &sound, &seed), "sound %zu", i);
        size_t got;
        cr_expect_eq(streamd_read(client, handle, sound.bytes - 1, (char[4]){0}, 4, &got),
                     STREAMD_END);
        cr_expect_eq(got, 1);
    }
}

/* Reads some frames, and follows them in a model of the cursor. */
static void read_and_check(streamd_handle cursor, const sound_t *sound,
                           const streamd_motion *motion, uint64_t *frame, size_t frames)
{
    uint8_t *out = malloc(frames * sound->frame_bytes);
    size_t got = read_frames(cursor, sound, out, frames), wrong = 0;
    bool loops = motion->loop && *frame <= motion->loop_end;
    for (size_t i = 0;; i++, ++*frame) {
        *frame = loops && *frame == motion->loop_end ? motion->loop_start : *frame;
        if (i == got)
            break;
        wrong += memcmp(out + i * sound->frame_bytes, sound->decoded + *frame * sound->frame_bytes,
                        sound->frame_bytes) != 0;
    }
    free(out);
    uint64_t told;
    streamd_cursor_tell(client, cursor, &told);
    cr_assert(!wrong && told == *frame && (got == frames || *frame == sound->frames));
}

Test(compact, a_cursor_seeks_and_loops_exactly_through_sounds_larger_than_the_heap)
{
    start("compact", "128K");
    uint64_t seed = 2;
    for (unsigned channels = 1; channels <= 3; channels++) {
        sound_t sound = write_sound(channels, 400001 / channels, channels);
        streamd_handle cursor = open_cursor(&sound);
        streamd_motion motion = {.unpaced = true};
        uint64_t frame = 0;
        read_and_check(cursor, &sound, &motion, &frame, sound.frames + 1);
        for (int step = 0; step < 400; step++) {
            if (step % 16 == 0) {
                frame = random_below(&seed, sound.frames);
                cr_assert_eq(streamd_cursor_seek(client, cursor, frame), STREAMD_OK);
            } else if (step % 8 == 1 && frame < sound.frames) {
                size_t reach = random_below(&seed, 2) ? 10 : 3000;
                uint64_t end = frame + 1 + random_below(&seed, reach);
                motion.loop = random_below(&seed, 4);
                motion.loop_end = end < sound.frames ? end : sound.frames;
                motion.loop_start = frame - random_below(&seed, frame < reach ? frame + 1 : reach);
                cr_assert_eq(streamd_cursor_steer(client, cursor, &motion), STREAMD_OK);
            }
            read_and_check(cursor, &sound, &motion, &frame,
                           1 + random_below(&seed, step % 3 ? 20 : 4000));
        }
        streamd_release(client, cursor);
    }
}

Test(compact, a_cursor_takes_nothing_over_from_the_last_one_in_its_place)
{
    sound_t sounds[] = {write_sound(1, 5000, 1), write_sound(2, 5000, 1)};
    start("compact", "1M");
    for (uint64_t i = 0, frame = 0; i < 20; i++) {
        streamd_handle cursor = open_cursor(&sounds[i % 2]);
        streamd_cursor_seek(client, cursor, frame);
        read_and_check(cursor, &sounds[i % 2], &(streamd_motion){0}, &frame, 96);
        streamd_release(client, cursor);
    }
}

static void check_each_store(const char *setting)
{
    sound_t sound = write_sound(1, 30000, 2);
    scratch_write_blob("assets/blob", 2, 5000);
    start(setting, "1M");
    /* The second round finds everything resident. */
    for (int round = 0; round < 2; round++)
        for (streamd_store store = 0; store <= STREAMD_STORE_COMPACT; store++) {
            bool compact = store ? store == STREAMD_STORE_COMPACT : !strcmp(setting, "compact");
            streamd_handle handle = hold(sound.name, store);
            cr_expect(compact ? is_decoded(handle, &sound)
                              : holds_pattern(client, handle, sound.seed, sound.bytes));
            streamd_span span;
            streamd_status pinned;
            WAIT_UNTIL((pinned = streamd_pin(client, handle, 0, &span)) != STREAMD_BUSY);
            cr_expect_eq(pinned, compact ? STREAMD_ERROR_COMPACT : STREAMD_OK);
            cr_expect_eq(streamd_poll(client, handle), STREAMD_OK);
            streamd_unpin(client, handle);
            cr_expect(holds_pattern(client, hold("blob", store), 2, 5000));
        }
    cr_expect(strstr(streamd_status_text(STREAMD_ERROR_COMPACT), "STREAMD_STORE_EXACT"));

    streamd_handle handle;
    streamd_use use = use_of(sound.name, STREAMD_STORE_COMPACT + 1);
    cr_expect_eq(streamd_acquire(client, &use, &handle), STREAMD_ERROR_ARGUMENT);
    /* To a caller of the first release, that field is somebody else's memory. */
    use.size = offsetof(streamd_use, store);
    cr_expect_eq(streamd_acquire(client, &use, &handle), STREAMD_OK);
}

Test(compact, a_compact_daemon_serves_each_use_as_it_asks)
{
    check_each_store("compact");
}

Test(compact, an_exact_daemon_serves_each_use_as_it_asks)
{
    check_each_store("exact");
}

Test(compact, when_a_new_daemon_stores_otherwise_a_cursor_goes_on_and_a_reference_stays_as_it_was)
{
    sound_t music = write_sound(1, 1000000, 1), shot = write_sound(2, 5000, 1);
    start("compact", "128K");
    streamd_handle cursor = open_cursor(&music), reference = hold(shot.name, STREAMD_STORE_DEFAULT);
    uint64_t frame = 0;
    read_and_check(cursor, &music, &(streamd_motion){0}, &frame, 1000);
    cr_assert(is_decoded(reference, &shot));

    daemon_kill(&running);
    WAIT_UNTIL(streamd_flush(client) == STREAMD_DISCONNECTED);
    start("exact", "128K");
    cr_expect(holds_pattern(client, hold(shot.name, STREAMD_STORE_DEFAULT), 2, shot.bytes));
    streamd_flush(client);
    cr_expect(is_decoded(reference, &shot));
    uint8_t *out = scratch_keep(malloc(music.bytes));
    cr_assert_eq(read_frames(cursor, &music, out, 500000), 500000);
    size_t wrong = 0;
    for (size_t i = 0; i < 2 * 500000; i += 2)
        wrong += memcmp(out + i, music.decoded + 2000 + i, 2) != 0 &&
                 !matches_pattern(out + i, 1, 2000 + i, 2);
    cr_expect(!wrong && matches_pattern(out + 900000, 1, 902000, 100000));

    daemon_kill(&running);
    WAIT_UNTIL(streamd_flush(client) == STREAMD_DISCONNECTED);
    start("compact", "128K");
    streamd_cursor_seek(client, cursor, frame = 900001);
    read_and_check(cursor, &music, &(streamd_motion){0}, &frame, 5000);
}

#define HELD 6

static struct {
    sound_t sounds[24];
    _Atomic uint64_t
        held[HELD]; /* a handle, with its sound's number in bits that it leaves clear */
    atomic_bool stopping;
    atomic_uint reads;
} shared;

static void *read_at_random(void *user)
{
    for (uint64_t seed = (uintptr_t)user; !shared.stopping;) {
        uint64_t word = shared.held[random_below(&seed, HELD)];
        streamd_handle handle = {word & ~(UINT64_C(0xff) << 20)};
        bool right = random_range_is_decoded(handle, &shared.sounds[word >> 20 & 0xff], &seed);
        CHECK(right || streamd_poll(client, handle) == STREAMD_ERROR_STALE_HANDLE);
        shared.reads += right;
    }
    return NULL;
}

Test(compact, threads_share_handles_while_the_heap_moves_the_packets)
{
    uint64_t seed = 3;
    for (size_t i = 0; i < COUNT_OF(shared.sounds); i++)
        shared.sounds[i] =
            write_sound(i, (30000 + random_below(&seed, 18000)) / (1 + i % 2), 1 + i % 2);
    start("compact", "128K");
    pthread_t threads[2];
    for (uintptr_t i = 0; i < COUNT_OF(threads); i++)
        pthread_create(&threads[i], NULL, read_at_random, (char *)&shared + i);
    for (int loads = 0; loads < 200 || shared.reads < 5000; loads++) {
        _Atomic uint64_t *place = &shared.held[random_below(&seed, HELD)];
        uint64_t number = random_below(&seed, COUNT_OF(shared.sounds));
        streamd_release(client, (streamd_handle){*place & ~(UINT64_C(0xff) << 20)});
        *place = hold(shared.sounds[number].name, STREAMD_STORE_DEFAULT).id | number << 20;
    }
    shared.stopping = true;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    cr_expect_gt(daemon_number(&running, "moved_bytes"), 0);
}

Test(compact, streamctl_get_gives_what_a_game_would_get_or_the_store_that_is_named)
{
    sound_t sound = write_sound(1, 100000, 2);
    start("compact", "1M");
    outcome_t outcomes[] = {daemon_ctl(&running, ARGS("get", sound.name)),
                            daemon_ctl(&running, ARGS("get", "--store", "compact", sound.name)),
                            daemon_ctl(&running, ARGS("get", "--store", "exact", sound.name))};
    for (size_t i = 0; i < COUNT_OF(outcomes); i++) {
        cr_assert(!outcomes[i].status && outcomes[i].out_size == sound.bytes);
        cr_expect(i < 2 ? !memcmp(outcomes[i].out, sound.decoded, sound.bytes)
                        : matches_pattern(outcomes[i].out, 1, 0, sound.bytes));
    }
    outcome_t wrong = daemon_ctl(&running, ARGS("get", "--store", "small", sound.name));
    cr_expect(wrong.status == 2 && strstr(wrong.err, "compact"));
}

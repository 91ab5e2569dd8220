/* The miniaudio data source, against miniaudio's own loading of the same file. Two engines with no
 * device are given the same calls, and must render the same samples. */
#include "tests/client/reading.h"

#include <criterion/criterion.h>
#include <signal.h>
#include <streamd/miniaudio.h>

#define PERIOD 256
#define NAME "noise.wav"

TestSuite(miniaudio, .timeout = 120);

enum {
    OURS,
    THEIRS
};

static daemon_t running;
static streamd_client *client;
static streamd_ma_source source;
static ma_engine engines[2];
static ma_sound sounds[2];

#define BOTH(call, ...) (call(&sounds[OURS], __VA_ARGS__), call(&sounds[THEIRS], __VA_ARGS__))

static streamd_status init_source(const char *name, streamd_kind kind)
{
    streamd_use use = {.asset = client_asset(client, name, kind)};
    streamd_status status;
    WAIT_UNTIL((status = streamd_ma_source_init(client, &use, &source)) != STREAMD_PENDING);
    return status;
}

static void start(size_t frames, unsigned channels, unsigned rate, const char *budget)
{
    const char *path = scratch_write_wav("assets/" NAME, 1, frames, channels, rate);
    running = daemon_start(ARGS("--budget", budget));
    client = daemon_client(&running, NULL);
    cr_assert_eq(init_source(NAME, STREAMD_KIND_SOUND), STREAMD_OK);

    ma_engine_config config = ma_engine_config_init();
    config.noDevice = MA_TRUE;
    config.channels = 2;
    config.sampleRate = 48000;
    cr_assert_eq(ma_engine_init(&config, &engines[OURS]), MA_SUCCESS);
    cr_assert_eq(ma_sound_init_from_data_source(&engines[OURS], &source, 0, NULL, &sounds[OURS]),
                 MA_SUCCESS);
    /* Left to itself the engine would resample while loading, and not while playing. */
    static ma_resource_manager files;
    ma_resource_manager_config loading = ma_resource_manager_config_init();
    loading.jobThreadCount = 0;
    cr_assert_eq(ma_resource_manager_init(&loading, &files), MA_SUCCESS);
    config.pResourceManager = &files;
    cr_assert_eq(ma_engine_init(&config, &engines[THEIRS]), MA_SUCCESS);
    cr_assert_eq(ma_sound_init_from_file(&engines[THEIRS], path, MA_SOUND_FLAG_DECODE, NULL, NULL,
                                         &sounds[THEIRS]),
                 MA_SUCCESS);
    for (int i = 0; i < 2; i++)
        ma_sound_start(&sounds[i]);
}

/* For a test that jumps, which would otherwise be silent until the bytes came. */
static void keep_whole(void)
{
    streamd_handle whole;
    cr_assert_eq(load_named(client, NAME, STREAMD_KIND_SOUND, &whole), STREAMD_OK);
}

static void finish(void)
{
    for (int i = 0; i < 2; i++) {
        ma_sound_uninit(&sounds[i]);
        ma_engine_uninit(&engines[i]);
    }
    streamd_ma_source_uninit(&source);
    streamd_close(client);
    daemon_stop(&running);
}

/* Returns how many of the periods had sound in them. */
static unsigned compare_periods(unsigned periods)
{
    unsigned heard = 0;
    for (unsigned period = 0; period < periods; period++) {
        float out[2][2 * PERIOD] = {{0}};
        WAIT_UNTIL(streamd_cursor_available(client, source.cursor, 2 * PERIOD, NULL) !=
                   STREAMD_PENDING);
        for (int i = 0; i < 2; i++)
            ma_engine_read_pcm_frames(&engines[i], out[i], PERIOD, NULL);
        bool sounded = false;
        for (size_t i = 0; i < 2 * PERIOD; i++) {
            CHECK(out[OURS][i] == out[THEIRS][i]);
            sounded |= out[OURS][i] != 0;
        }
        heard += sounded;
        CHECK(ma_sound_at_end(&sounds[OURS]) == ma_sound_at_end(&sounds[THEIRS]));
    }
    return heard;
}

Test(miniaudio, a_sound_larger_than_the_heap_plays_to_its_end)
{
    start(600 * PERIOD, 2, 48000, "256K");
    cr_expect_geq(compare_periods(610), 600);
    cr_expect(ma_sound_at_end(&sounds[OURS]));
    finish();
}

Test(miniaudio, another_rate_with_pitch_and_position)
{
    start(20000, 1, 22050, "4M");
    source.speed = 1.5F;
    BOTH(ma_sound_set_pitch, 1.5F);
    BOTH(ma_sound_set_position, 2, 0, -1);
    cr_expect_gt(compare_periods(130), 100);
    cr_expect(ma_sound_at_end(&sounds[OURS]));
    finish();
}

Test(miniaudio, length_seeking_and_playing_again)
{
    start(30000, 2, 48000, "4M");
    ma_uint64 length, at[2];
    cr_assert_eq(ma_sound_get_length_in_pcm_frames(&sounds[OURS], &length), MA_SUCCESS);
    cr_expect_eq(length, 30000);
    keep_whole();
    cr_expect_eq(compare_periods(5), 5);
    BOTH(ma_sound_seek_to_pcm_frame, 28001);
    cr_expect_eq(compare_periods(3), 3);
    for (int i = 0; i < 2; i++)
        ma_sound_get_cursor_in_pcm_frames(&sounds[i], &at[i]);
    cr_expect(at[OURS] == at[THEIRS] && at[OURS] > 28001);
    cr_expect_lt(compare_periods(10), 10);
    for (int i = 0; i < 2; i++)
        ma_sound_start(&sounds[i]);
    cr_expect_eq(compare_periods(5), 5);
    cr_expect_neq(ma_data_source_seek_to_pcm_frame(&source, 30001), MA_SUCCESS);
    finish();
}

Test(miniaudio, looping_with_and_without_loop_points)
{
    start(5001, 1, 48000, "4M");
    keep_whole();
    BOTH(ma_sound_set_looping, MA_TRUE);
    cr_expect_eq(compare_periods(60), 60);
    for (int i = 0; i < 2; i++) {
        ma_data_source *data = ma_sound_get_data_source(&sounds[i]);
        ma_data_source_set_range_in_pcm_frames(data, 100, 4900);
        ma_data_source_set_loop_point_in_pcm_frames(data, 1000, 3333);
        ma_data_source_seek_to_pcm_frame(data, 0);
    }
    cr_expect_eq(compare_periods(60), 60);
    BOTH(ma_sound_set_looping, MA_FALSE);
    cr_expect_lt(compare_periods(20), 20);
    cr_expect(ma_sound_at_end(&sounds[OURS]));
    finish();
}

Test(miniaudio, a_read_does_not_wait_for_a_stopped_daemon_and_the_sound_goes_on)
{
    start(600 * PERIOD, 2, 48000, "256K");
    float out[2 * PERIOD];
    kill(running.process, SIGSTOP);
    ma_uint64 at = 0, before;
    do {
        before = at;
        ma_engine_read_pcm_frames(&engines[OURS], out, PERIOD, NULL);
        ma_data_source_get_cursor_in_pcm_frames(&source, &at);
    } while (at != before);
    cr_expect(!ma_sound_at_end(&sounds[OURS]));
    kill(running.process, SIGCONT);
    WAIT_UNTIL((ma_engine_read_pcm_frames(&engines[OURS], out, PERIOD, NULL),
                ma_data_source_get_cursor_in_pcm_frames(&source, &at), at > before));
    finish();
}

Test(miniaudio, a_missing_file_and_a_blob_make_no_source)
{
    scratch_write_blob("assets/level.bin", 1, 1000);
    running = daemon_start(NULL);
    client = daemon_client(&running, NULL);
    cr_expect_eq(init_source("nothing.wav", STREAMD_KIND_SOUND), STREAMD_ERROR_NOT_FOUND);
    cr_expect_eq(init_source("level.bin", STREAMD_KIND_AUTO), STREAMD_ERROR_WRONG_KIND);
    streamd_close(client);
    daemon_stop(&running);
}

Test(miniaudio, the_example_plays_and_is_counted)
{
    scratch_write_wav("assets/" NAME, 1, 2000, 1, 44100);
    running = daemon_start(NULL);
    setenv("STREAMD_SOCKET", running.socket, 1);
    setenv("ASAN_OPTIONS", "detect_leaks=0", 1); /* miniaudio's look for PulseAudio leaks */
    cr_expect_eq(process_run(ARGS(STREAMD_BIN_DIR "/example-miniaudio", NAME)).status, 0);
    WAIT_UNTIL(daemon_number(&running, "uses") == 1);
    cr_expect_eq(process_run(ARGS(STREAMD_BIN_DIR "/example-miniaudio", "none.wav")).status, 1);
    daemon_stop(&running);
}

/* What a voice plays, judged sample by sample against the pattern that its file was made from. */
#include "tests/openal/rig.h"
#include "tests/support/check.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>
#include <math.h>
#include <signal.h>
#include <sndfile.h>

#define SEED 7
#define SILENCE (&(expectation_t){0})

static expectation_t write_sound(size_t frames)
{
    scratch_write_wav("assets/sound.wav", SEED, frames, 2, LOOPBACK_RATE);
    return (expectation_t){.seed = SEED, .frames = frames};
}

static expectation_t write_sound_with_loop(size_t frames, uint32_t loop_start, uint32_t loop_end)
{
    SF_INFO format = {
        .samplerate = LOOPBACK_RATE, .channels = 2, .format = SF_FORMAT_WAV | SF_FORMAT_PCM_16};
    SF_INSTRUMENT instrument = {.loop_count = 1,
                                .loops = {{SF_LOOP_FORWARD, loop_start, loop_end, 0}}};
    SNDFILE *file = sf_open(scratch_path("assets/sound.wav"), SFM_WRITE, &format);
    uint8_t *bytes = scratch_keep(malloc(frames * 4));
    for (size_t i = 0; i < frames * 4; i++)
        bytes[i] = pattern_byte(SEED, i);
    CHECK(file && sf_command(file, SFC_SET_INSTRUMENT, &instrument, sizeof instrument));
    CHECK(sf_write_raw(file, bytes, (sf_count_t)frames * 4) == (sf_count_t)frames * 4);
    sf_close(file);
    return (expectation_t){SEED, frames, 0, loop_start, loop_end};
}

static void expect_to_play_out(rig_t *rig, streamd_voice voice, expectation_t *expected)
{
    rig_expect(rig, expected, (expected->frames - expected->position) / SLICE_FRAMES);
    rig_fade(rig);
    cr_assert_eq(streamd_voice_poll(rig->player, voice), STREAMD_END);
    cr_assert_eq(rig_counters(rig).voices, 0);
    cr_assert_eq(rig_counters(rig).dry, 0);
}

Test(voice, plays_a_sound_larger_than_the_heap_without_copying_it_out)
{
    expectation_t expected = write_sound(400000);
    rig_t rig = rig_open(ARGS("--budget", "1M"), THREADLESS);
    streamd_voice voice = rig_play_direct(&rig, "sound.wav", (streamd_playback){0});
    expect_to_play_out(&rig, voice, &expected);
    cr_assert_lt(rig_counters(&rig).memory_bytes, 100000);
    cr_assert_eq(rig_counters(&rig).callbacks, alIsExtensionPresent("AL_SOFT_callback_buffer"));
    rig_close(&rig);
}

Test(voice, queues_can_be_forced)
{
    expectation_t expected = write_sound(30000);
    rig_t rig = rig_open(ARGS("--budget", "1M"),
                         &(streamd_player_options){.threadless = true, .force_queues = true});
    uint64_t empty_bytes = rig_counters(&rig).memory_bytes;
    expect_to_play_out(&rig, rig_play_direct(&rig, "sound.wav", (streamd_playback){0}), &expected);
    cr_assert_not(rig_counters(&rig).callbacks);
    cr_assert_gt(rig_counters(&rig).memory_bytes, empty_bytes);
    rig_close(&rig);
}

Test(voice, starts_at_a_frame_seeks_pauses_and_stops)
{
    expectation_t expected = write_sound(400000);
    rig_t rig = rig_open(ARGS("--budget", "1M"), THREADLESS);
    streamd_voice voice = rig_play_direct(&rig, "sound.wav", (streamd_playback){.frame = 12345});
    expected.position = 12345;
    rig_expect(&rig, &expected, 20);

    cr_assert_eq(streamd_voice_set_paused(rig.player, voice, true), STREAMD_OK);
    rig_fade(&rig);
    rig_expect(&rig, SILENCE, 30);
    cr_assert_eq(streamd_voice_poll(rig.player, voice), STREAMD_OK);
    cr_assert_eq(streamd_voice_set_paused(rig.player, voice, false), STREAMD_OK);
    slice_t fading_in;
    rig_render(&rig, &fading_in);
    expected.position += SLICE_FRAMES;
    rig_expect(&rig, &expected, 20);

    const uint64_t targets[] = {300001, 0, 399000};
    for (size_t i = 0; i < 3; i++) {
        rig_seek(&rig, voice, &expected, targets[i]);
        rig_expect(&rig, &expected, i < 2 ? 20 : 1);
    }

    cr_assert_eq(streamd_voice_stop(rig.player, voice), STREAMD_OK);
    rig_fade(&rig);
    rig_expect(&rig, SILENCE, 5);
    cr_assert_eq(streamd_voice_poll(rig.player, voice), STREAMD_ERROR_STALE_HANDLE);
    cr_assert_eq(rig_counters(&rig).dry, 0);
    rig_close(&rig);
}

Test(voice, ends_when_sought_past_the_end_or_empty)
{
    write_sound(30000);
    scratch_write_wav("assets/empty.wav", SEED, 0, 2, LOOPBACK_RATE);
    rig_t rig = rig_open(ARGS("--budget", "1M"), THREADLESS);
    streamd_voice sought = rig_play_direct(&rig, "sound.wav", (streamd_playback){0});
    streamd_voice empty = rig_play_direct(&rig, "empty.wav", (streamd_playback){.loop = true});
    cr_assert_eq(streamd_voice_seek(rig.player, sought, 1000000), STREAMD_OK);
    rig_expect(&rig, SILENCE, 3);
    cr_assert_eq(streamd_voice_poll(rig.player, sought), STREAMD_END);
    cr_assert_eq(streamd_voice_poll(rig.player, empty), STREAMD_END);
    rig_close(&rig);
}

Test(loop, points_in_a_smpl_chunk_give_an_exact_seam)
{
    expectation_t expected = write_sound_with_loop(9000, 1001, 2000);
    rig_t rig = rig_open(ARGS("--budget", "1M"), THREADLESS);
    rig_play_direct(&rig, "sound.wav", (streamd_playback){.loop = true});
    rig_expect(&rig, &expected, 50);
    rig_close(&rig);
}

Test(loop, across_the_blocks_of_a_sound_larger_than_the_heap)
{
    expectation_t expected = write_sound(500000);
    expected.loop_start = 70001;
    expected.loop_end = 430003;
    rig_t rig = rig_open(ARGS("--budget", "1M"), THREADLESS);
    rig_play_direct(&rig, "sound.wav",
                    (streamd_playback){.loop = true, .loop_start = 70001, .loop_end = 430003});
    rig_expect(&rig, &expected, 1700);
    cr_assert_eq(rig_counters(&rig).dry, 0);
    rig_close(&rig);
}

Test(loop, of_one_frame_repeats_that_frame)
{
    expectation_t expected = write_sound_with_loop(3000, 700, 701);
    rig_t rig = rig_open(ARGS("--budget", "1M"), THREADLESS);
    rig_play_direct(&rig, "sound.wav", (streamd_playback){.loop = true});
    rig_expect(&rig, &expected, 30);
    rig_close(&rig);
}

Test(loop, of_no_frames_plays_the_sound_once)
{
    expectation_t expected = write_sound(3000);
    rig_t rig = rig_open(ARGS("--budget", "1M"), THREADLESS);
    streamd_playback playback = {.loop = true, .loop_start = 700, .loop_end = 700};
    expect_to_play_out(&rig, rig_play_direct(&rig, "sound.wav", playback), &expected);
    rig_close(&rig);
}

Test(loop, once_switched_off_plays_the_tail)
{
    expectation_t expected = write_sound_with_loop(60000, 1000, 25000);
    rig_t rig = rig_open(ARGS("--budget", "1M"), THREADLESS);
    streamd_voice voice = rig_play_direct(&rig, "sound.wav", (streamd_playback){.loop = true});
    rig_expect(&rig, &expected, 55);
    cr_assert_eq(streamd_voice_set_loop(rig.player, voice, false, 0, 0), STREAMD_OK);
    expected.loop_end = 0;
    expect_to_play_out(&rig, voice, &expected);
    rig_close(&rig);
}

Test(voice, keeps_up_with_a_rise_in_pitch)
{
    write_sound(8 * LOOPBACK_RATE);
    rig_t rig = rig_open(ARGS("--budget", "1M"), THREADLESS);
    streamd_voice voice = rig_play_direct(&rig, "sound.wav", (streamd_playback){0});
    slice_t slice;
    rig_render(&rig, &slice);
    cr_assert_eq(streamd_voice_set_pitch(rig.player, voice, 8), STREAMD_OK);
    size_t slices = 0;
    for (; streamd_voice_poll(rig.player, voice) == STREAMD_OK; slices++)
        rig_render(&rig, &slice);
    cr_assert(slices >= 100 && slices <= 102, "%zu slices", slices);
    cr_assert_eq(rig_counters(&rig).dry, 0);
    rig_close(&rig);
}

static bool is_silent(const slice_t *slice)
{
    for (size_t i = 0; i < SLICE_FRAMES; i++)
        if (slice->samples[i][0] != 0 || slice->samples[i][1] != 0)
            return false;
    return true;
}

static uint64_t late_uses(rig_t *rig)
{
    streamd_counters counters = {0};
    streamd_flush(rig->client);
    streamd_get_counters(rig->client, &counters);
    return counters.late_uses;
}

/* Plays on without the daemon until the queue or the mixer finds the end of what is resident. */
static streamd_voice play_until_short(rig_t *rig, expectation_t *expected)
{
    streamd_voice voice = rig_play_direct(rig, "sound.wav", (streamd_playback){0});
    rig_expect(rig, expected, 1);
    kill(rig->daemon.process, SIGSTOP);
    while (streamd_player_pump(rig->player) == STREAMD_OK) {
        slice_t slice;
        loopback_render(&rig->loopback, &slice);
        expect_slice(&slice, expected);
    }
    return voice;
}

Test(voice, that_is_short_only_of_look_ahead_is_not_dry)
{
    expectation_t expected = write_sound(400000);
    rig_t rig = rig_open(ARGS("--budget", "1M"), THREADLESS);
    streamd_voice voice = play_until_short(&rig, &expected);
    slice_t slice;
    loopback_render(&rig.loopback, &slice);
    expect_slice(&slice, &expected);
    kill(rig.daemon.process, SIGCONT);
    expect_to_play_out(&rig, voice, &expected);
    cr_assert_eq(late_uses(&rig), 0);
    rig_close(&rig);
}

Test(voice, that_runs_dry_is_counted_once_and_plays_on)
{
    expectation_t expected = write_sound(400000);
    rig_t rig = rig_open(ARGS("--budget", "1M"), THREADLESS);
    streamd_voice voice = play_until_short(&rig, &expected);
    slice_t slice;
    for (int i = 0; i < 40; i++) {
        loopback_render(&rig.loopback, &slice);
        streamd_player_pump(rig.player);
    }
    cr_assert(is_silent(&slice));
    cr_assert_eq(streamd_voice_poll(rig.player, voice), STREAMD_PENDING);
    cr_assert_eq(rig_counters(&rig).dry, 1);

    kill(rig.daemon.process, SIGCONT);
    rig_render(&rig, &slice);
    cr_assert_not(is_silent(&slice));
    cr_assert_eq(rig_counters(&rig).dry, 1);
    WAIT_UNTIL(late_uses(&rig) == 1);
    rig_close(&rig);
}

static ALint source_value(ALuint source, ALenum property)
{
    ALint value = 0;
    alGetSourcei(source, property, &value);
    return value;
}

/* After the play, the game does nothing at all: no pump, no flush, no call on the player. */
Test(voice, starts_and_is_fed_during_one_long_frame)
{
    expectation_t expected = write_sound(LOOPBACK_RATE);
    rig_t rig = rig_open(ARGS("--budget", "1M"), &(streamd_player_options){.force_queues = true});
    ALuint source;
    kill(rig.daemon.process, SIGSTOP);
    streamd_voice voice = rig_play_direct(&rig, "sound.wav", (streamd_playback){0});
    cr_assert_eq(streamd_voice_get_source(rig.player, voice, &source), STREAMD_OK);
    cr_assert_eq(streamd_voice_poll(rig.player, voice), STREAMD_PENDING);
    kill(rig.daemon.process, SIGCONT);

    WAIT_UNTIL(source_value(source, AL_SOURCE_STATE) == AL_PLAYING);
    for (int i = 0; i < 80; i++) {
        slice_t slice;
        WAIT_UNTIL(source_value(source, AL_BUFFERS_QUEUED) >= 4 &&
                   source_value(source, AL_BUFFERS_PROCESSED) == 0);
        loopback_render(&rig.loopback, &slice);
        expect_slice(&slice, &expected);
    }
    cr_assert_eq(rig_counters(&rig).dry, 0);
    rig_close(&rig);
}

static void measure_levels(rig_t *rig, double levels[2])
{
    slice_t slice;
    rig_render(rig, &slice);
    rig_render(rig, &slice);
    levels[0] = levels[1] = 0;
    for (size_t i = 0; i < SLICE_FRAMES; i++)
        for (size_t side = 0; side < 2; side++)
            levels[side] += fabsf(slice.samples[i][side]);
}

Test(voice, follows_its_position_and_gain)
{
    scratch_write_wav("assets/mono.wav", SEED, 9000, 1, LOOPBACK_RATE);
    rig_t rig = rig_open(ARGS("--budget", "1M"), THREADLESS);
    streamd_use use = rig_use(&rig, "mono.wav");
    streamd_voice voice;
    streamd_playback playback = {.position = (float[]){-1, 0, 0}, .loop = true};
    cr_assert_geq(streamd_play(rig.player, &use, &playback, &voice), 0);
    double left[2], right[2], quiet[2];
    measure_levels(&rig, left);
    cr_assert_eq(streamd_voice_set_position(rig.player, voice, 1, 0, 0), STREAMD_OK);
    measure_levels(&rig, right);
    cr_assert_eq(streamd_voice_set_gain(rig.player, voice, 0.1F), STREAMD_OK);
    measure_levels(&rig, quiet);
    cr_assert_gt(left[0], 2 * left[1]);
    cr_assert_gt(right[1], 2 * right[0]);
    cr_assert_float_eq(quiet[1] / right[1], 0.1, 0.02);
    rig_close(&rig);
}

Test(voice, a_gain_of_zero_is_the_default_in_a_playback_and_silence_as_an_argument)
{
    scratch_write_wav("assets/mono.wav", SEED, 9000, 1, LOOPBACK_RATE);
    rig_t rig = rig_open(ARGS("--budget", "1M"), THREADLESS);
    streamd_use use = rig_use(&rig, "mono.wav");
    streamd_playback playback = {.loop = true};
    double silent[2], full[2];
    cr_assert_geq(streamd_play_at_gain(rig.player, &use, &playback, 0, NULL), 0);
    measure_levels(&rig, silent);
    cr_assert_geq(streamd_play(rig.player, &use, &playback, NULL), 0);
    measure_levels(&rig, full);
    cr_expect(silent[0] == 0 && full[0] > 1);
    cr_expect_eq(streamd_play_at_gain(rig.player, &use, NULL, NAN, NULL), STREAMD_ERROR_ARGUMENT);
    rig_close(&rig);
}

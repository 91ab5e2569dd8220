/* The OpenAL companion, by the samples that OpenAL's loopback device renders. */
#include "tests/openal/rig.h"

#include <criterion/criterion.h>

#define FRAMES 400000

static void expect_to_play(const streamd_player_options *options)
{
    scratch_write_wav("assets/sound.wav", 1, FRAMES, 2, LOOPBACK_RATE);
    rig_t rig = rig_open(ARGS("--budget", "1M"), options);
    rig_play_direct(&rig, "sound.wav", (streamd_playback){0});
    rig_expect(&rig, &(expectation_t){.seed = 1, .frames = FRAMES}, FRAMES / SLICE_FRAMES);
    cr_expect_eq(rig_counters(&rig).callbacks, !options->force_queues);
    rig_close(&rig);
}

Test(openal, a_sound_larger_than_the_heap_plays_through_callbacks)
{
    expect_to_play(THREADLESS);
}

Test(openal, a_sound_larger_than_the_heap_plays_through_queues)
{
    expect_to_play(&(streamd_player_options){.threadless = true, .force_queues = true});
}

Test(openal, streamctl_plays_a_sound_to_its_end_on_the_thread_of_the_player)
{
    scratch_write_wav("assets/sound.wav", 1, 10000, 2, LOOPBACK_RATE);
    daemon_t daemon = daemon_start(NULL);
    setenv("ALSOFT_DRIVERS", "null", 1);
    cr_expect_eq(daemon_ctl(&daemon, ARGS("play", "sound.wav")).status, 0);
    daemon_stop(&daemon);
}

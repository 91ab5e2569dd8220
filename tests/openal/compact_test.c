/* The player on compact sounds, compared at the device with a straight decode of the whole. */
#include "tests/client/compact.h"
#include "tests/openal/rig.h"

#include <criterion/criterion.h>

#define FRAMES 200001
#define LOOP_START 100003
#define LOOP_END 123457

static void expect_decoded(rig_t *rig, const int16_t *decoded, uint64_t frame, size_t slices)
{
    size_t wrong = 0;
    for (slice_t slice; slices--;) {
        rig_render(rig, &slice);
        for (size_t i = 0; i < SLICE_FRAMES; i++, frame++) {
            frame = frame == LOOP_END ? LOOP_START : frame;
            for (size_t side = 0; side < 2; side++)
                wrong += slice.samples[i][side] != (float)decoded[2 * frame + side] / 32768;
        }
    }
    cr_assert_eq(wrong, 0);
}

Test(compact, a_voice_starts_loops_and_seeks_exactly_in_a_sound_larger_than_the_heap)
{
    scratch_write_wav("assets/music.wav", 1, FRAMES, 2, LOOPBACK_RATE);
    const int16_t *decoded = (const int16_t *)pattern_when_compact(1, FRAMES, 2);
    rig_t rig = rig_open(ARGS("--store", "compact", "--budget", "128K"), THREADLESS);
    streamd_playback playback = {
        .frame = 99, .loop = true, .loop_start = LOOP_START, .loop_end = LOOP_END};
    streamd_voice voice = rig_play_direct(&rig, "music.wav", playback);
    expect_decoded(&rig, decoded, 99, 400);
    rig_seek(&rig, voice, &(expectation_t){0}, 54321);
    expect_decoded(&rig, decoded, 54321, 50);
    cr_expect_eq(rig_counters(&rig).dry, 0);
    rig_close(&rig);
}

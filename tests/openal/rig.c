#include "tests/openal/rig.h"

#include "tests/support/check.h"
#include "tests/support/scratch.h"

rig_t rig_open(const char *const *daemon_arguments, const streamd_player_options *options)
{
    rig_t rig = {.daemon = daemon_start(daemon_arguments), .latency_ms = 60000};
    rig.client = daemon_client(&rig.daemon, NULL);
    rig.loopback = loopback_open();
    CHECK(streamd_player_create(rig.client, options, &rig.player) == STREAMD_OK);
    return rig;
}

void rig_close(rig_t *rig)
{
    streamd_player_destroy(rig->player);
    loopback_close(&rig->loopback);
    streamd_close(rig->client);
    daemon_stop(&rig->daemon);
}

streamd_use rig_use(rig_t *rig, const char *name)
{
    return (streamd_use){.asset = client_asset(rig->client, name, STREAMD_KIND_SOUND)};
}

streamd_player_counters rig_counters(rig_t *rig)
{
    streamd_player_counters counters = {0};
    CHECK(streamd_player_get_counters(rig->player, &counters) == STREAMD_OK);
    return counters;
}

streamd_voice rig_play_direct(rig_t *rig, const char *name, streamd_playback playback)
{
    streamd_use use = rig_use(rig, name);
    streamd_voice voice;
    ALuint source;
    use.latency_ms = rig->latency_ms;
    playback.paused = true;
    CHECK(streamd_play(rig->player, &use, &playback, &voice) >= 0);
    CHECK(streamd_voice_get_source(rig->player, voice, &source) == STREAMD_OK);
    alSourcei(source, AL_DIRECT_CHANNELS_SOFT, AL_TRUE);
    CHECK(streamd_voice_set_paused(rig->player, voice, false) == STREAMD_OK);
    return voice;
}

void rig_settle(rig_t *rig)
{
    CHECK(streamd_flush(rig->client) == STREAMD_OK);
    WAIT_UNTIL(streamd_player_pump(rig->player) == STREAMD_OK);
}

void rig_render(rig_t *rig, slice_t *slice)
{
    rig_settle(rig);
    loopback_render(&rig->loopback, slice);
}

static float pattern_sample(uint64_t seed, uint64_t index)
{
    unsigned low = pattern_byte(seed, 2 * index), high = pattern_byte(seed, 2 * index + 1);
    return (float)(int16_t)(high << 8 | low) / 32768;
}

void expect_slice(const slice_t *slice, expectation_t *expected)
{
    for (size_t i = 0; i < SLICE_FRAMES; i++, expected->position++) {
        if (expected->loop_end && expected->position == expected->loop_end)
            expected->position = expected->loop_start;
        for (size_t side = 0; side < 2; side++) {
            float sample = 0;
            if (expected->position < expected->frames)
                sample = pattern_sample(expected->seed, 2 * expected->position + side);
            if (slice->samples[i][side] != sample)
                fprintf(stderr, "frame %llu is %g, not %g\n",
                        (unsigned long long)expected->position, slice->samples[i][side], sample);
            CHECK(slice->samples[i][side] == sample);
        }
    }
}

void rig_expect(rig_t *rig, expectation_t *expected, size_t slices)
{
    slice_t slice;
    while (slices--) {
        rig_render(rig, &slice);
        expect_slice(&slice, expected);
    }
}

void rig_fade(rig_t *rig)
{
    slice_t slice;
    rig_render(rig, &slice);
    rig_render(rig, &slice);
    rig_settle(rig);
}

void rig_seek(rig_t *rig, streamd_voice voice, expectation_t *expected, uint64_t frame)
{
    CHECK(streamd_voice_set_paused(rig->player, voice, true) == STREAMD_OK);
    CHECK(streamd_voice_seek(rig->player, voice, frame) == STREAMD_OK);
    rig_fade(rig);
    CHECK(streamd_voice_set_paused(rig->player, voice, false) == STREAMD_OK);
    expected->position = frame;
}

/* The pool of voices: who gives way, what handles mean, and what is refused. */
#include "tests/openal/rig.h"
#include "tests/support/check.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>
#include <math.h>
#include <pthread.h>

static rig_t open_with_sound(const streamd_player_options *options)
{
    scratch_write_wav("assets/sound.wav", 1, LOOPBACK_RATE, 1, LOOPBACK_RATE);
    return rig_open(ARGS("--budget", "1M"), options);
}

static streamd_status play(rig_t *rig, streamd_playback playback, streamd_voice *voice)
{
    streamd_use use = rig_use(rig, "sound.wav");
    return streamd_play(rig->player, &use, &playback, voice);
}

static bool gave_way(rig_t *rig, streamd_voice voice)
{
    return streamd_voice_poll(rig->player, voice) == STREAMD_ERROR_STALE_HANDLE;
}

Test(player, the_least_important_voice_gives_way)
{
    rig_t rig = open_with_sound(&(streamd_player_options){.max_voices = 4, .threadless = true});
    streamd_voice looping, older, newer, high, next;
    play(&rig, (streamd_playback){.loop = true}, &looping);
    play(&rig, (streamd_playback){.priority = 9}, &high);
    play(&rig, (streamd_playback){0}, &older);
    play(&rig, (streamd_playback){0}, &newer);
    rig_settle(&rig);

    cr_assert_eq(play(&rig, (streamd_playback){.priority = -1}, &next), STREAMD_ERROR_NO_VOICE);
    cr_assert_eq(next.id, 0);
    streamd_use unregistered = {.asset = streamd_asset_id("other.wav")};
    cr_assert_eq(streamd_play(rig.player, &unregistered, NULL, NULL), STREAMD_ERROR_UNREGISTERED);

    const streamd_voice in_order[] = {older, newer, looping};
    for (size_t i = 0; i < 3; i++) {
        cr_assert_not(gave_way(&rig, in_order[i]));
        cr_assert_geq(play(&rig, (streamd_playback){.priority = 1}, &next), 0);
        cr_assert(gave_way(&rig, in_order[i]));
        cr_assert_eq(streamd_voice_stop(rig.player, in_order[i]), STREAMD_ERROR_STALE_HANDLE);
        cr_assert_not(gave_way(&rig, next));
    }
    cr_assert_not(gave_way(&rig, high));
    streamd_player_counters counters = rig_counters(&rig);
    cr_assert(counters.voices == 4 && counters.stolen == 3 && counters.refused == 1);
    rig_close(&rig);
}

Test(player, says_so_when_openal_has_no_source_left)
{
    rig_t rig = open_with_sound(THREADLESS);
    for (ALuint source; alGetError() == AL_NO_ERROR;)
        alGenSources(1, &source);
    streamd_player *second;
    streamd_status status = streamd_player_create(rig.client, NULL, &second);
    cr_assert(status == STREAMD_ERROR_NO_VOICE && !second);
    cr_assert(strstr(streamd_status_text(status), "OpenAL has no source left"));
    rig_close(&rig);
}

/* More plays than the client has handles, so a cursor that leaked would show as an error. */
Test(player, plays_more_sounds_than_openal_has_sources_in_flat_memory)
{
    rig_t rig = open_with_sound(&(streamd_player_options){.max_voices = 4096, .threadless = true});
    uint32_t granted = rig_counters(&rig).max_voices;
    cr_assert(granted >= 64 && granted < 4096);
    streamd_voice important;
    play(&rig, (streamd_playback){.priority = 1, .loop = true}, &important);
    uint64_t warm_bytes = 0;
    for (uint32_t i = 1; i <= 6000; i++) {
        slice_t slice;
        cr_assert_geq(play(&rig, (streamd_playback){0}, NULL), 0);
        if (i % 300 == 0)
            rig_render(&rig, &slice);
        if (i == 1500)
            warm_bytes = rig_counters(&rig).memory_bytes;
    }
    streamd_player_counters counters = rig_counters(&rig);
    cr_assert_eq(streamd_voice_poll(rig.player, important), STREAMD_OK);
    cr_assert_eq(counters.peak_voices, granted);
    cr_assert_eq(counters.stolen, 6001 - granted);
    cr_assert_leq(counters.memory_bytes, warm_bytes + warm_bytes / 10);
    cr_assert(counters.dry == 0 && counters.failed == 0);
    rig_close(&rig);
}

Test(player, a_source_is_reset_for_its_next_sound)
{
    rig_t rig = open_with_sound(&(streamd_player_options){.max_voices = 1, .threadless = true});
    streamd_voice voice;
    ALuint source;
    float rolloff, gain;
    play(&rig, (streamd_playback){.gain = 0.5F}, &voice);
    cr_assert_eq(streamd_voice_get_source(rig.player, voice, &source), STREAMD_OK);
    alSourcef(source, AL_ROLLOFF_FACTOR, 3);
    rig_settle(&rig);
    alGetSourcef(source, AL_ROLLOFF_FACTOR, &rolloff);
    cr_assert_eq(rolloff, 3);

    play(&rig, (streamd_playback){0}, NULL);
    alGetSourcef(source, AL_ROLLOFF_FACTOR, &rolloff);
    alGetSourcef(source, AL_GAIN, &gain);
    cr_assert(rolloff == 1 && gain == 1);
    rig_close(&rig);
}

Test(player, a_voice_says_why_it_could_not_play)
{
    const struct {
        const char *name;
        streamd_kind kind;
        streamd_status status;
    } cases[] = {
        {"absent.wav", STREAMD_KIND_SOUND, STREAMD_ERROR_NOT_FOUND},
        {"text.wav", STREAMD_KIND_SOUND, STREAMD_ERROR_BAD_FILE},
        {"blob", STREAMD_KIND_AUTO, STREAMD_ERROR_WRONG_KIND},
        {"three.wav", STREAMD_KIND_SOUND, STREAMD_ERROR_UNSUPPORTED},
    };
    scratch_write_text("assets/text.wav", "This is no sound.");
    scratch_write_blob("assets/blob", 1, 5000);
    scratch_write_wav("assets/three.wav", 1, 1000, 3, LOOPBACK_RATE);
    rig_t rig = rig_open(ARGS("--budget", "1M"), THREADLESS);
    for (size_t i = 0; i < 4; i++) {
        streamd_use use = {.asset = client_asset(rig.client, cases[i].name, cases[i].kind)};
        streamd_voice voice;
        cr_assert_geq(streamd_play(rig.player, &use, NULL, &voice), 0);
        rig_settle(&rig);
        cr_assert_eq(streamd_voice_poll(rig.player, voice), cases[i].status, "%s", cases[i].name);
    }
    cr_assert(rig_counters(&rig).failed == 4 && rig_counters(&rig).voices == 0);
    rig_close(&rig);
}

Test(player, refuses_bad_values_before_openal_sees_them)
{
    rig_t rig = open_with_sound(THREADLESS);
    streamd_player *other;
    streamd_voice voice;
    const streamd_playback bad[] = {
        {.gain = -1}, {.pitch = 11}, {.pitch = NAN}, {.position = (float[]){0, INFINITY, 0}}};
    for (size_t i = 0; i < 4; i++)
        cr_assert_eq(play(&rig, bad[i], &voice), STREAMD_ERROR_ARGUMENT);
    play(&rig, (streamd_playback){0}, &voice);
    cr_assert_eq(streamd_voice_set_gain(rig.player, voice, NAN), STREAMD_ERROR_ARGUMENT);
    cr_assert_eq(streamd_voice_set_pitch(rig.player, voice, 0), STREAMD_ERROR_ARGUMENT);
    cr_assert(gave_way(&rig, (streamd_voice){0}) && gave_way(&rig, (streamd_voice){UINT64_MAX}));

    cr_assert_eq(
        streamd_player_create(rig.client, &(streamd_player_options){.queue_ms = 1}, &other),
        STREAMD_ERROR_ARGUMENT);
    alcMakeContextCurrent(NULL);
    cr_assert_eq(streamd_player_create(rig.client, NULL, &other), STREAMD_ERROR_ARGUMENT);
    cr_assert_null(other);
    alcMakeContextCurrent(rig.loopback.context);
    rig_close(&rig);
}

typedef struct meddler {
    rig_t *rig;
    uint64_t random;
    bool mixes;
} meddler_t;

static void *meddle(void *argument)
{
    meddler_t *meddler = argument;
    streamd_player *player = meddler->rig->player;
    streamd_voice voices[8] = {0};
    for (int i = 0; i < 4000; i++) {
        uint64_t roll = random_next(&meddler->random);
        streamd_voice *voice = &voices[roll % 8];
        slice_t slice;
        switch ((roll >> 8) % 8) {
        case 0:
            streamd_voice_stop(player, *voice);
            break;
        case 1:
            streamd_voice_seek(player, *voice, (roll >> 16) % LOOPBACK_RATE);
            break;
        case 2:
            streamd_voice_set_paused(player, *voice, roll >> 16 & 1);
            break;
        case 3:
            streamd_voice_set_pitch(player, *voice, 0.5F + (float)(roll >> 16 & 3));
            break;
        case 4:
            if (meddler->mixes)
                loopback_render(&meddler->rig->loopback, &slice);
            break;
        default:
            CHECK(play(meddler->rig, (streamd_playback){.loop = roll >> 16 & 1}, voice) >= 0);
        }
    }
    for (size_t i = 0; i < 8; i++)
        streamd_voice_stop(player, voices[i]);
    return NULL;
}

/* rig_close checks that OpenAL saw no error. */
Test(player, takes_calls_from_several_threads_while_its_own_runs)
{
    rig_t rig = open_with_sound(&(streamd_player_options){.max_voices = 6});
    meddler_t first = {&rig, 1, true}, second = {&rig, 2, false};
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, meddle, &first));
    meddle(&second);
    pthread_join(thread, NULL);
    cr_assert_eq(streamd_player_pump(rig.player), STREAMD_ERROR_ARGUMENT);
    cr_assert_gt(rig_counters(&rig).stolen, 0);
    cr_assert_eq(rig_counters(&rig).failed, 0);
    rig_close(&rig);
}

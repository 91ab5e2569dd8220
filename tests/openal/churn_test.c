/* Playing while the heap is kept full and moving. */
#include "tests/openal/pressure.h"
#include "tests/openal/rig.h"
#include "tests/support/check.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>

#define SOUNDS 48
#define VOICES 24
#define SLICES_PER_ROUND 100
#define MOVES_EACH_WAY 5

typedef struct sound {
    char name[16];
    size_t frames;
    ALuint buffer; /* in the reference context */
} sound_t;

/* The same voices twice over: streamed through the rig, and from static buffers. */
typedef struct twin_mix {
    rig_t rig;
    loopback_t reference;
    sound_t sounds[SOUNDS];
    streamd_voice voices[VOICES];
    ALuint sources[VOICES];
    uint64_t random;
} twin_mix_t;

/* Every third sound has loop points, which a static buffer holds itself. */
static ALint loop_point(const twin_mix_t *mix, size_t sound, size_t which)
{
    size_t frames = mix->sounds[sound].frames;
    return (ALint)(sound % 3 ? which * frames : (1 + 3 * which) * frames / 5);
}

static void make_sounds(twin_mix_t *mix)
{
    const unsigned rates[] = {22050, 44100, 48000};
    for (size_t i = 0; i < SOUNDS; i++) {
        sound_t *sound = &mix->sounds[i];
        unsigned channels = i == 1 ? 6 : i % 4 ? 1 : 2;
        unsigned rate = rates[random_below(&mix->random, 3)];
        char path[32];
        sound->frames = 8000 + random_below(&mix->random, 50000);
        snprintf(sound->name, sizeof sound->name, "%zu.wav", i);
        snprintf(path, sizeof path, "assets/%s", sound->name);
        scratch_write_wav(path, i, sound->frames, channels, rate);
        sound->buffer = pattern_buffer(i, sound->frames, channels, rate);
        alBufferiv(sound->buffer, AL_LOOP_POINTS_SOFT,
                   (ALint[]){loop_point(mix, i, 0), loop_point(mix, i, 1)});
    }
}

static void prepare_voice(twin_mix_t *mix, size_t voice, size_t sound)
{
    float position[3] = {(float)random_below(&mix->random, 9) - 4, 0, -1};
    streamd_playback playback = {.position = position,
                                 .gain = 0.25F,
                                 .pitch = 0.75F + 0.25F * (float)random_below(&mix->random, 4),
                                 .loop = random_below(&mix->random, 3) > 0,
                                 .loop_start = (uint64_t)loop_point(mix, sound, 0),
                                 .loop_end = (uint64_t)loop_point(mix, sound, 1),
                                 .paused = true};
    /* Low-latency blocks pack toward one end of the heap, and the others toward the other. */
    streamd_use use = rig_use(&mix->rig, mix->sounds[sound].name);
    use.latency = sound % 2 ? STREAMD_LATENCY_LOW : STREAMD_LATENCY_HIGH;
    alcMakeContextCurrent(mix->rig.loopback.context);
    cr_assert_geq(streamd_play(mix->rig.player, &use, &playback, &mix->voices[voice]), 0);

    ALuint source = mix->sources[voice];
    alcMakeContextCurrent(mix->reference.context);
    alSourcei(source, AL_BUFFER, (ALint)mix->sounds[sound].buffer);
    alSourcei(source, AL_LOOPING, playback.loop);
    alSourcef(source, AL_GAIN, playback.gain);
    alSourcef(source, AL_PITCH, playback.pitch);
    alSourcefv(source, AL_POSITION, position);
    alSourcePlay(source);
}

static void compare_slices(twin_mix_t *mix, size_t count)
{
    alcMakeContextCurrent(mix->rig.loopback.context);
    for (size_t i = 0; i < count; i++) {
        slice_t streamed, reference;
        rig_render(&mix->rig, &streamed);
        loopback_render(&mix->reference, &reference);
        cr_assert(i > 0 || reference.samples[SLICE_FRAMES - 1][0] != 0, "the mix is silent");
        cr_assert_arr_eq(&streamed, &reference, sizeof streamed, "slice %zu differs", i);
    }
}

/* A sum of floats depends on its order, so the voices start together, once all are loaded. */
static void play_round(twin_mix_t *mix, size_t round)
{
    for (size_t i = 0; i < VOICES; i++)
        prepare_voice(mix, i, (round * 17 + i) % SOUNDS);
    alcMakeContextCurrent(mix->rig.loopback.context);
    rig_settle(&mix->rig);
    for (size_t i = 0; i < VOICES; i++)
        cr_assert_eq(streamd_voice_set_paused(mix->rig.player, mix->voices[i], false), STREAMD_OK);
    compare_slices(mix, SLICES_PER_ROUND);

    for (size_t i = 0; i < VOICES; i++)
        streamd_voice_stop(mix->rig.player, mix->voices[i]);
    rig_fade(&mix->rig);
    alcMakeContextCurrent(mix->reference.context);
    alSourceStopv(VOICES, mix->sources);
    loopback_render(&mix->reference, &(slice_t){0});
}

static bool playing_blocks_moved_both_ways(rig_t *rig)
{
    return daemon_number(&rig->daemon, "overlapping_moves_up") >= MOVES_EACH_WAY &&
           daemon_number(&rig->daemon, "overlapping_moves_down") >= MOVES_EACH_WAY;
}

Test(churn, many_voices_over_moving_blocks_mix_exactly_as_static_buffers)
{
    twin_mix_t mix = {.reference = loopback_open(), .random = 2};
    make_sounds(&mix);
    alGenSources(VOICES, mix.sources);
    mix.rig = rig_open(ARGS("--budget", "4M"), THREADLESS);
    pressure_t *pressure = pressure_start(&mix.rig.daemon, 4 << 20);

    for (size_t round = 0; round < 4 || !playing_blocks_moved_both_ways(&mix.rig); round++) {
        cr_assert_lt(round, 1000, "playing blocks do not move");
        play_round(&mix, round);
    }

    pressure_stop(pressure);
    alDeleteSources(VOICES, mix.sources);
    for (size_t i = 0; i < SOUNDS; i++)
        alDeleteBuffers(1, &mix.sounds[i].buffer);
    alcMakeContextCurrent(mix.rig.loopback.context);
    cr_assert_eq(rig_counters(&mix.rig).dry, 0);
    rig_close(&mix.rig);
    loopback_close(&mix.reference);
}

Test(churn, ten_minutes_of_music_restart_at_once_and_seek_in_an_8_mib_heap)
{
    expectation_t expected = {.seed = 3, .frames = 600 * LOOPBACK_RATE};
    scratch_write_wav("assets/music.wav", expected.seed, expected.frames, 2, LOOPBACK_RATE);
    rig_t rig = rig_open(ARGS("--budget", "8M", "--device", "hdd"), THREADLESS);
    rig.latency_ms = 10;
    pressure_t *pressure = pressure_start(&rig.daemon, 8 << 20);
    streamd_voice voice = rig_play_direct(&rig, "music.wav", (streamd_playback){0});
    rig_expect(&rig, &expected, 300);

    uint64_t random = 1;
    for (int seek = 0; seek < 10; seek++) {
        rig_seek(&rig, voice, &expected, random_below(&random, 590 * LOOPBACK_RATE));
        rig_expect(&rig, &expected, 100);
    }

    pressure_await(pressure, 10 << 20);
    streamd_voice_stop(rig.player, voice);
    rig_fade(&rig);
    voice = rig_play_direct(&rig, "music.wav", (streamd_playback){0});
    cr_assert_eq(streamd_voice_poll(rig.player, voice), STREAMD_OK, "the head was evicted");
    expected.position = 0;
    rig_expect(&rig, &expected, 300);
    cr_assert_eq(rig_counters(&rig).dry, 0);
    pressure_stop(pressure);
    rig_close(&rig);
}

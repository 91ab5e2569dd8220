/* Sounds on SDL2_mixer's channels, against Mix_LoadWAV of the same file. SDL's disk driver runs the
 * real mixing thread, and a post-mix callback records what it would play. */
#include "tests/client/reading.h"

#include <SDL.h>
#include <criterion/criterion.h>
#include <math.h>
#include <stdatomic.h>
#include <streamd/sdl_mixer.h>

#define NAME "sound.wav"
#define MOST_SAMPLES (1 << 21)

TestSuite(sdl_mixer, .timeout = 120);

typedef struct take {
    int16_t *samples; /* stereo, without the silence before and after */
    size_t count;
} take_t;

static daemon_t running;
static streamd_client *client;
static streamd_mix mix;
static streamd_use use;
static const char *path;
static bool floats;

static int16_t recorded[MOST_SAMPLES];
static _Atomic size_t recorded_count;
static _Atomic unsigned mixes, finishes;
static _Atomic int level; /* of the last sample */

/* Buffers of pure silence are left out, so a slow test fills nothing up. */
static void record(void *user, Uint8 *bytes, int size)
{
    (void)user;
    size_t count = (size_t)size / (floats ? 4 : 2), at = recorded_count;
    bool sounded = false;
    for (size_t i = 0; i < count && at + count <= MOST_SAMPLES; i++) {
        int16_t sample =
            floats ? (int16_t)lrintf(((float *)bytes)[i] * 32768) : ((int16_t *)bytes)[i];
        sounded |= (recorded[at + i] = sample) != 0;
        level = sample;
    }
    recorded_count += sounded ? count : 0;
    mixes++;
}

static void count_finish(int channel)
{
    (void)channel;
    finishes++;
}

static void start(int rate, Uint16 format, int buffer_frames)
{
    running = daemon_start(NULL);
    client = daemon_client(&running, NULL);
    mix = streamd_mix_init(client);
    use.asset = client_asset(client, NAME, STREAMD_KIND_SOUND);
    /* The mixer runs faster than real time here, so it would outrun any loading. */
    streamd_handle whole;
    cr_assert_eq(load_named(client, NAME, STREAMD_KIND_SOUND, &whole), STREAMD_OK);

    setenv("SDL_AUDIODRIVER", "disk", 1);
    setenv("SDL_DISKAUDIOFILE", "/dev/null", 1);
    setenv("SDL_DISKAUDIODELAY", "1", 1);
    SDL_LogSetOutputFunction(NULL, NULL);
    floats = format == AUDIO_F32SYS;
    cr_assert_eq(Mix_OpenAudioDevice(rate, format, 2, buffer_frames, NULL, 0), 0);
    Mix_SetPostMix(record, NULL);
    Mix_ChannelFinished(count_finish);
}

static void finish(void)
{
    streamd_mix_close(&mix);
    cr_expect_null(mix.voices);
    Mix_CloseAudio();
    SDL_Quit();
    streamd_close(client);
    daemon_stop(&running);
}

static void await_mixes(unsigned count)
{
    unsigned until = mixes + count;
    WAIT_UNTIL(mixes >= until);
}

/* Waits for the channel to finish, which it must do once. */
static take_t take(int channel)
{
    cr_assert_geq(channel, 0, "%s", Mix_GetError());
    WAIT_UNTIL(finishes > 0);
    await_mixes(3);
    cr_assert(!Mix_Playing(channel) && atomic_exchange(&finishes, 0) == 1);
    size_t from = 0, to = atomic_exchange(&recorded_count, 0);
    while (from < to && !recorded[from] && !recorded[from + 1])
        from += 2;
    while (from < to && !recorded[to - 1] && !recorded[to - 2])
        to -= 2;
    int16_t *samples = scratch_keep(calloc(to - from + 1, sizeof *samples));
    return (take_t){memcpy(samples, recorded + from, (to - from) * sizeof *samples), to - from};
}

/* Panning is set before each play, so its effect comes before the adapter's. */
static void take_both(int loops, bool panned, take_t *ours, take_t *theirs)
{
    Mix_Chunk *chunk = Mix_LoadWAV(path);
    cr_assert_not_null(chunk);
    Mix_Volume(3, panned ? 77 : MIX_MAX_VOLUME);
    Mix_SetPanning(3, panned ? 200 : 255, panned ? 60 : 255);
    *theirs = take(Mix_PlayChannel(3, chunk, loops));
    Mix_SetPanning(3, panned ? 200 : 255, panned ? 60 : 255);
    *ours = take(streamd_mix_play(&mix, &use, 3, loops, 0));
    Mix_FreeChunk(chunk);
}

static void expect_the_same(int loops, bool panned, size_t frames)
{
    take_t ours, theirs;
    take_both(loops, panned, &ours, &theirs);
    cr_expect_eq(theirs.count, 2 * frames);
    cr_assert_eq(ours.count, theirs.count);
    cr_expect_arr_eq(ours.samples, theirs.samples, ours.count * sizeof *ours.samples);
}

/* Replaces the noise of a mono WAV with a cosine. */
static void write_tone(size_t frames, unsigned rate, double hertz)
{
    size_t size;
    char *file = file_read(scratch_write_wav("assets/" NAME, 1, frames, 1, rate), &size);
    int16_t *samples = (int16_t *)(file + size) - frames;
    for (size_t i = 0; i < frames; i++)
        samples[i] = (int16_t)lrint(16000 * cos(2 * M_PI * hertz * (double)i / rate));
    path = scratch_write("assets/" NAME, file, size);
    free(file);
}

Test(sdl_mixer, the_same_samples_with_volume_panning_and_repeats)
{
    path = scratch_write_wav("assets/" NAME, 1, 7001, 2, 44100);
    start(44100, AUDIO_S16SYS, 1024);
    expect_the_same(0, false, 7001);
    expect_the_same(0, true, 7001);
    expect_the_same(2, false, 3 * 7001);
    finish();
}

Test(sdl_mixer, mono_on_a_float_device_whose_buffer_is_no_multiple_of_the_ring)
{
    path = scratch_write_wav("assets/" NAME, 1, 7001, 1, 48000);
    start(48000, AUDIO_F32SYS, 441);
    expect_the_same(1, false, 2 * 7001);
    finish();
}

/* SDL resamples a stream and a whole chunk with different timing, by a part of a frame. So the
 * chunk's neighbouring frames are fitted to ours, and what is left over is the noise. */
static double fitted_decibels(const take_t *ours, const take_t *theirs)
{
    double aa = 0, ab = 0, bb = 0, ay = 0, by = 0, yy = 0;
    for (size_t i = 4000; i + 4000 < theirs->count; i += 2) {
        double a = theirs->samples[i], b = theirs->samples[i + 20], y = ours->samples[i];
        aa += a * a, ab += a * b, bb += b * b, ay += a * y, by += b * y, yy += y * y;
    }
    cr_expect_float_eq(yy / aa, 1, 0.02);
    double explained = (bb * ay * ay - 2 * ab * ay * by + aa * by * by) / (aa * bb - ab * ab);
    return 10 * log10(yy / fmax(yy - explained, 1));
}

static void expect_resampled(unsigned rate, int device_rate)
{
    write_tone(rate / 2, rate, 1000);
    start(device_rate, AUDIO_S16SYS, 1024);
    take_t ours, theirs;
    take_both(0, false, &ours, &theirs);
    cr_assert_leq(labs((long)ours.count - (long)theirs.count), 16, "%zu and %zu", ours.count,
                  theirs.count);
    double decibels = fitted_decibels(&ours, &theirs);
    cr_expect_gt(decibels, 50, "%.1f dB", decibels);
    finish();
}

Test(sdl_mixer, a_lower_rate_is_resampled_without_clicks)
{
    expect_resampled(22050, 48000);
}

Test(sdl_mixer, a_higher_rate_is_resampled_without_clicks)
{
    expect_resampled(48000, 44100);
}

Test(sdl_mixer, fades_in_and_out)
{
    write_tone(500, 44100, 0);
    start(44100, AUDIO_S16SYS, 256);
    int channel = streamd_mix_play(&mix, &use, -1, -1, 30000);
    WAIT_UNTIL(level > 0);
    cr_expect_lt(level, 16000);
    cr_expect_eq(Mix_FadingChannel(channel), MIX_FADING_IN);
    Mix_HaltChannel(channel);
    take(channel);

    Mix_Volume(-1, MIX_MAX_VOLUME);
    channel = streamd_mix_play(&mix, &use, -1, -1, 0);
    WAIT_UNTIL(level == 16000);
    Mix_FadeOutChannel(channel, 300);
    take_t faded = take(channel);
    for (size_t i = 1; i < faded.count; i++)
        CHECK(faded.samples[i] <= faded.samples[i - 1]);
    cr_expect_lt(faded.samples[faded.count - 1], 16000);
    finish();
}

Test(sdl_mixer, replacing_halting_and_removing_effects_free_the_cursor)
{
    write_tone(500, 44100, 0);
    start(44100, AUDIO_S16SYS, 256);
    for (int i = 0; i < 5000; i++) /* more than there are handles */
        cr_assert_eq(streamd_mix_play(&mix, &use, 0, -1, 0), 0, "%s", Mix_GetError());
    cr_expect_eq(atomic_exchange(&finishes, 0), 4999);
    Mix_UnregisterAllEffects(0);
    take(0);
    cr_expect_eq(level, 0);

    Mix_AllocateChannels(2);
    for (int i = 0; i < 2; i++)
        cr_expect_eq(streamd_mix_play(&mix, &use, -1, -1, 0), i);
    cr_expect_eq(streamd_mix_play(&mix, &use, -1, -1, 0), -1);
    cr_expect_eq(streamd_mix_play(&mix, &use, 2, -1, 0), -1);
    Mix_AllocateChannels(1);
    finish();
}

Test(sdl_mixer, the_device_may_be_closed_first)
{
    write_tone(500, 44100, 0);
    start(44100, AUDIO_S16SYS, 256);
    cr_assert_eq(streamd_mix_play(&mix, &use, 1, -1, 0), 1);
    Mix_CloseAudio();
    cr_expect_eq(streamd_mix_play(&mix, &use, 1, 0, 0), -1);
    cr_expect_not_null(strstr(Mix_GetError(), "Mix_OpenAudio"));

    cr_assert_eq(Mix_OpenAudioDevice(44100, AUDIO_S16SYS, 2, 256, NULL, 0), 0);
    cr_assert_eq(streamd_mix_play(&mix, &use, 1, -1, 0), 1);
    Mix_CloseAudio();
    finish();
}

Test(sdl_mixer, a_missing_file_finishes_its_channel_and_says_why)
{
    write_tone(500, 44100, 0);
    start(44100, AUDIO_S16SYS, 256);
    use.asset = client_asset(client, "nothing.wav", STREAMD_KIND_SOUND);
    cr_expect_eq(take(streamd_mix_play(&mix, &use, -1, -1, 0)).count, 0);
    cr_expect_eq(streamd_mix_error(&mix), STREAMD_ERROR_NOT_FOUND);
    cr_expect_eq(streamd_mix_error(&mix), STREAMD_OK);
    finish();
}

Test(sdl_mixer, the_example_plays_every_sample)
{
    write_tone(4800, 48000, 0);
    running = daemon_start(NULL);
    setenv("STREAMD_SOCKET", running.socket, 1);
    setenv("SDL_AUDIODRIVER", "disk", 1);
    setenv("SDL_DISKAUDIOFILE", scratch_path("out.raw"), 1);
    cr_assert_eq(process_run(ARGS(STREAMD_BIN_DIR "/example-sdl-mixer", NAME)).status, 0);
    size_t size, heard = 0;
    int16_t *samples = scratch_keep(file_read(scratch_path("out.raw"), &size));
    for (size_t i = 0; i < size / 2; i++)
        heard += samples[i] == 16000;
    cr_expect_eq(heard, 2 * 4800);
    daemon_stop(&running);
}

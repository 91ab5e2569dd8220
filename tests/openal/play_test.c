/* The programs that make sound, judged by what they write: `streamctl play` and the examples
 * through OpenAL's own WAV writer, and `streamctl replay --wav`. */
#include "tests/support/check.h"
#include "tests/support/daemon.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>
#include <math.h>
#include <sndfile.h>
#include <string.h>

#define RATE 48000
/* Fits in a voice's first buffers, so a busy machine puts no gap in it. */
#define SHORT_FRAMES 1024

typedef struct recording {
    float (*frames)[2];
    size_t count;
} recording_t;

static recording_t read_recording(const char *path)
{
    SF_INFO format = {0};
    SNDFILE *file = sf_open(path, SFM_READ, &format);
    cr_assert(file && format.channels == 2 && format.samplerate == RATE);
    recording_t recording = {scratch_keep(calloc((size_t)format.frames + 1, 2 * sizeof(float))),
                             (size_t)format.frames};
    cr_assert_eq(sf_readf_float(file, (float *)recording.frames, format.frames), format.frames);
    sf_close(file);
    return recording;
}

static double seconds_of_sound(const recording_t *recording)
{
    size_t loud = 0;
    for (size_t i = 0; i < recording->count; i++)
        loud += fabsf(recording->frames[i][0]) + fabsf(recording->frames[i][1]) > 0.0002F;
    return (double)loud / RATE;
}

static double level_of(const recording_t *recording, size_t side)
{
    double sum = 0;
    for (size_t i = 0; i < recording->count; i++)
        sum += fabsf(recording->frames[i][side]);
    return sum;
}

static const char *record_default_device(void)
{
    const char *path = scratch_path("device.wav");
    char settings[4096];
    snprintf(settings, sizeof settings,
             "[general]\nchannels=stereo\nsample-type=float32\nfrequency=%d\n[wave]\nfile=%s\n",
             RATE, path);
    setenv("ALSOFT_CONF", scratch_write_text("alsoft.conf", settings), 1);
    setenv("ALSOFT_DRIVERS", "wave", 1);
    return path;
}

static daemon_t start_with_sound(void)
{
    scratch_write_wav("assets/noise.wav", 1, RATE / 2, 1, RATE);
    daemon_t daemon = daemon_start(NULL);
    setenv("STREAMD_SOCKET", daemon.socket, 1);
    return daemon;
}

Test(play, plays_the_whole_sound_and_teaches_nothing)
{
    const char *path = record_default_device();
    daemon_t daemon = start_with_sound();
    json_decref(process_run_json(ARGS((STREAMCTL), "play", "noise.wav", "--json")));
    recording_t recording = read_recording(path);
    cr_assert_float_eq(seconds_of_sound(&recording), 0.5, 0.05);
    cr_assert_null(strstr(process_run(ARGS((STREAMCTL), "export")).out, "noise.wav"));
    daemon_stop(&daemon);
}

/* From the first frame that is not silent, since the device runs before the sound starts. */
static recording_t hear(const char *store)
{
    const char *path = record_default_device();
    outcome_t outcome = process_run(ARGS((STREAMCTL), "play", "short.wav", "--store", store));
    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    recording_t recording = read_recording(path);
    for (; recording.count && fabsf(recording.frames[0][0]) < 1e-6F; recording.count--)
        recording.frames++;
    return recording;
}

/* How far the left channel is from what `streamctl get` gives, at the best gain and delay. */
static double distance_from_get(const recording_t *heard, const char *store)
{
    outcome_t got = process_run(ARGS((STREAMCTL), "get", "short.wav", "--store", store));
    const int16_t *samples = (const int16_t *)got.out;
    size_t frames = got.out_size / 4;
    cr_assert(frames == SHORT_FRAMES && heard->count >= frames);
    double best = 1;
    for (size_t delay = 0; delay < 64; delay++) {
        double both = 0, played = 0, wanted = 0;
        for (size_t i = frames / 2; i < frames - 64; i++) {
            double a = heard->frames[i + delay][0], b = samples[2 * i];
            both += a * b;
            played += a * a;
            wanted += b * b;
        }
        best = fmin(best, 1 - both * both / (played * wanted));
    }
    return best;
}

Test(play, store_chooses_what_is_heard)
{
    scratch_write_wav("assets/short.wav", 2, SHORT_FRAMES, 2, RATE);
    daemon_t daemon = start_with_sound();
    recording_t compact = hear("compact"), exact = hear("exact");
    cr_expect_lt(10 * distance_from_get(&compact, "compact"), distance_from_get(&compact, "exact"));
    cr_expect_lt(10 * distance_from_get(&exact, "exact"), distance_from_get(&exact, "compact"));
    daemon_stop(&daemon);
}

Test(play, names_what_stands_in_its_way)
{
    record_default_device();
    daemon_t daemon = start_with_sound();
    outcome_t outcome = process_run(ARGS((STREAMCTL), "play", "gone.wav"));
    cr_assert(outcome.status == 1 && strstr(outcome.err, "gone.wav: no such file"));

    setenv("ALSOFT_CONF", scratch_write_text("no_file.conf", ""), 1);
    outcome = process_run(ARGS((STREAMCTL), "play", "noise.wav"));
    cr_assert(outcome.status == 1 && strstr(outcome.err, "no sound device"));
    daemon_stop(&daemon);
}

Test(examples, minimal_writes_the_samples)
{
    daemon_t daemon = start_with_sound();
    outcome_t outcome = process_run(ARGS(STREAMD_BIN_DIR "/example-minimal", "noise.wav"));
    cr_assert(outcome.status == 0 && outcome.out_size == RATE);
    for (size_t i = 0; i < outcome.out_size; i++)
        CHECK((uint8_t)outcome.out[i] == pattern_byte(1, i));
    daemon_stop(&daemon);
}

Test(examples, openal_plays_on_its_own_source)
{
    const char *path = record_default_device();
    daemon_t daemon = start_with_sound();
    cr_assert_eq(process_run(ARGS(STREAMD_BIN_DIR "/example-openal", "noise.wav")).status, 0);
    recording_t recording = read_recording(path);
    cr_assert_float_eq(seconds_of_sound(&recording), 0.5, 0.05);
    cr_assert_eq(process_run(ARGS(STREAMD_BIN_DIR "/example-openal", "none.wav")).status, 1);
    daemon_stop(&daemon);
}

Test(examples, fly_by_comes_from_the_left)
{
    const char *path = record_default_device();
    daemon_t daemon = start_with_sound();
    cr_assert_eq(process_run(ARGS(STREAMD_BIN_DIR "/example-fly-by", "noise.wav")).status, 0);
    recording_t recording = read_recording(path);
    cr_assert_gt(level_of(&recording, 0), 1.5 * level_of(&recording, 1));
    daemon_stop(&daemon);
}

static recording_t mix(const char *rows, double uses)
{
    const char *path = scratch_path("mix.wav");
    setenv("ALSOFT_DRIVERS", "null", 1);
    json_t *score = process_run_json(ARGS(
        (STREAMCTL), "replay", scratch_write_text("trace.csv", rows), "--wav", path, "--json"));
    cr_assert_eq(json_number_at(score, "uses"), uses);
    cr_assert_gt(json_number_at(score, "voice_bytes"), 0);
    json_decref(score);
    return read_recording(path);
}

Test(replay_wav, loops_for_the_duration_beside_the_viewer_and_counts_the_use_once)
{
    daemon_t daemon = start_with_sound();
    recording_t recording = mix("time_ms,event,context,asset,x,y,z,duration_ms\n"
                                "0,enter,level,,,,,\n"
                                "0,viewer,,,9000,0,0,\n"
                                "0,use,,noise.wav,5000,0,0,800\n",
                                1);
    cr_assert_gt(seconds_of_sound(&recording), 0.75);
    cr_assert_gt(level_of(&recording, 0), 0.02 * RATE);
    cr_assert_gt(level_of(&recording, 0), 2 * level_of(&recording, 1));
    json_t *contexts = process_run_json(ARGS((STREAMCTL), "contexts", "--json"));
    cr_assert_eq(json_number_at(json_array_get(contexts, 0), "uses"), 1);
    json_decref(contexts);
    daemon_stop(&daemon);
}

Test(replay_wav, a_crowd_of_loud_sounds_does_not_clip)
{
    daemon_t daemon = start_with_sound();
    char rows[1024] = "time_ms,event,asset\n";
    for (int i = 0; i < 40; i++)
        snprintf(rows + strlen(rows), sizeof rows - strlen(rows), "%d,use,noise.wav\n", i);
    recording_t recording = mix(rows, 40);
    float peak = 0;
    for (size_t i = 0; i < recording.count; i++)
        peak = fmaxf(peak, fabsf(recording.frames[i][0]));
    cr_assert(peak > 0.8F && peak < 0.9F, "the peak is %g", peak);

    outcome_t outcome = process_run(
        ARGS((STREAMCTL), "replay", scratch_path("trace.csv"), "--wav", scratch_path("assets")));
    cr_assert(outcome.status == 1 && strstr(outcome.err, "cannot write"));
    daemon_stop(&daemon);
}

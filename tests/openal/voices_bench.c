/* What playing from the heap costs beside the usual way: whole sounds in static OpenAL buffers.
 *
 * Both mix 64 looping, positioned and resampled voices in real time, in turns, on a device that
 * discards the result. The figure is the whole process's CPU time, so it includes the player's
 * thread. It runs on the system's OpenAL, and again on the one that $STREAMD_NEWER_OPENAL names.
 *
 * Then 64 compact voices, with the daemon's time added, take turns with the same sounds as Vorbis
 * that is held in memory and decoded as it plays. */
#include "base/memory.h"
#include "examples/rival/audio.h"
#include "tests/bench/report.h"
#include "tests/openal/rig.h"
#include "tests/server/usage.h"

#include <math.h>
#include <sndfile.h>
#include <string.h>

#define VOICES 64
#define SOUND_RATE 44100
#define SOUND_FRAMES (3 * SOUND_RATE)
#define ROUNDS 9
#define SETTLE_US 100000
#define ROUND_US 800000

typedef struct choir {
    streamd_player *player;
    streamd_voice voices[VOICES];
    ALuint sources[VOICES];
    ALuint buffers[VOICES];
} choir_t;

static double cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static double measure_cpu_ms_per_second(void)
{
    clock_sleep_until_us(clock_now_us() + SETTLE_US);
    int64_t start_us = clock_now_us();
    double start = cpu_ms();
    clock_sleep_until_us(start_us + ROUND_US);
    return (cpu_ms() - start) * 1e6 / (double)(clock_now_us() - start_us);
}

static void add_voice(choir_t *choir, streamd_client *client, unsigned index)
{
    char path[32];
    float position[3] = {sinf((float)index) * 3, 0, cosf((float)index) * 3};
    snprintf(path, sizeof path, "assets/%u.wav", index);
    scratch_write_wav(path, index, SOUND_FRAMES, 1, SOUND_RATE);
    streamd_use use = {.asset = client_asset(client, path + sizeof "assets", STREAMD_KIND_SOUND)};
    streamd_playback playback = {.position = position, .loop = true, .paused = true};
    CHECK(streamd_play(choir->player, &use, &playback, &choir->voices[index]) >= 0);
    WAIT_UNTIL(streamd_voice_poll(choir->player, choir->voices[index]) == STREAMD_OK);

    choir->buffers[index] = pattern_buffer(index, SOUND_FRAMES, 1, SOUND_RATE);
    alSourcei(choir->sources[index], AL_BUFFER, (ALint)choir->buffers[index]);
    alSourcei(choir->sources[index], AL_LOOPING, AL_TRUE);
    alSourcefv(choir->sources[index], AL_POSITION, position);
}

static void set_paused(choir_t *choir, bool paused)
{
    for (size_t i = 0; i < VOICES; i++)
        CHECK(streamd_voice_set_paused(choir->player, choir->voices[i], paused) == STREAMD_OK);
}

static void compare(choir_t *choir)
{
    double streamed[ROUNDS], whole[ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++) {
        alSourcePlayv(VOICES, choir->sources);
        whole[round] = measure_cpu_ms_per_second();
        alSourcePausev(VOICES, choir->sources);
        set_paused(choir, false);
        streamed[round] = measure_cpu_ms_per_second();
        set_paused(choir, true);
    }
    streamd_player_counters counters = {0};
    streamd_player_get_counters(choir->player, &counters);
    CHECK(counters.voices == VOICES);

    char name[80];
    snprintf(name, sizeof name, "mixing 64 voices, OpenAL Soft %s, %s",
             strrchr(alGetString(AL_VERSION), ' ') + 1,
             counters.callbacks ? "callbacks" : "queues");
    report_figure(&(figure_t){.name = name,
                              .unit = "ms CPU/s",
                              .value = quantile(streamed, ROUNDS, 0.5),
                              .baseline_name = "static buffers",
                              .baseline = quantile(whole, ROUNDS, 0.5),
                              .at_most = 1.2});
    report_figure(
        &(figure_t){.name = "gaps in them", .unit = "gaps", .value = (double)counters.dry});
    report_figure(&(figure_t){.name = "the player's memory for them",
                              .unit = "KiB",
                              .value = (double)counters.memory_bytes / 1024});
}

/* A tone and noise in each. Returns the uses that play them. */
static trace_t *write_vorbis_sounds(void)
{
    static float samples[SOUND_FRAMES];
    FILE *trace = fopen(scratch_path("voices.csv"), "w");
    uint64_t random = 1;
    CHECK(trace);
    fputs("time_ms,event,context,asset,latency,x,y,z,duration_ms\n", trace);
    for (unsigned voice = 0; voice < VOICES; voice++) {
        for (size_t i = 0; i < COUNT_OF(samples); i++)
            samples[i] = 0.4F * sinf((float)i * (0.02F + 0.001F * (float)voice)) +
                         (float)random_below(&random, 2000) / 10000 - 0.1F;
        SF_INFO format = {0, SOUND_RATE, 1, SF_FORMAT_OGG | SF_FORMAT_VORBIS, 0, 0};
        SNDFILE *file = sf_open(scratch_path("assets/%u.ogg", voice), SFM_WRITE, &format);
        CHECK(file && sf_writef_float(file, samples, SOUND_FRAMES) == SOUND_FRAMES);
        sf_close(file);
        fprintf(trace, "0,use,all,%u.ogg,low,%f,0,%f,9000\n", voice, sin(voice) * 3,
                cos(voice) * 3);
    }
    fclose(trace);
    trace_t *uses = trace_read(scratch_path("voices.csv"), &(failure_t){""});
    CHECK(uses);
    return uses;
}

/* Each turn ends before a sound does, so opening a decoder is not counted. */
static double measure_vorbis(audio_t *audio, const trace_t *uses)
{
    uint64_t plays[VOICES];
    for (size_t i = 0; i < VOICES; i++)
        CHECK(plays[i] = audio_play(audio, &uses->events[i]));
    for (size_t i = 0; i < VOICES; i++)
        WAIT_UNTIL(!audio_is_waiting(audio, plays[i]));
    clock_sleep_until_us(clock_now_us() + SETTLE_US);
    double cpu = measure_cpu_ms_per_second();
    for (size_t i = 0; i < VOICES; i++)
        audio_stop(audio, plays[i]);
    return cpu;
}

static double measure_compact(streamd_player *player, streamd_client *client, pid_t daemon,
                              const trace_t *uses)
{
    streamd_voice voices[VOICES];
    for (size_t i = 0; i < VOICES; i++) {
        const trace_event_t *event = &uses->events[i];
        streamd_use use = {.asset = client_asset(client, event->asset->text, STREAMD_KIND_SOUND)};
        CHECK(streamd_play(player, &use, &(streamd_playback){.position = event->box.min},
                           &voices[i]) >= 0);
    }
    for (size_t i = 0; i < VOICES; i++)
        WAIT_UNTIL(streamd_voice_poll(player, voices[i]) == STREAMD_OK);
    double before = usage_of(daemon).cpu_s;
    double cpu = measure_cpu_ms_per_second();
    cpu += (usage_of(daemon).cpu_s - before) * 1e9 / (SETTLE_US + ROUND_US);
    for (size_t i = 0; i < VOICES; i++)
        CHECK(streamd_voice_stop(player, voices[i]) == STREAMD_OK);
    return cpu;
}

static void compare_with_vorbis(void)
{
    trace_t *uses = write_vorbis_sounds();
    daemon_t daemon = daemon_start(ARGS("--store", "compact"));
    CHECK(daemon_ctl(&daemon, ARGS("cache")).status == 0);
    streamd_client *client = daemon_client(&daemon, NULL);
    loopback_t device = loopback_open_real_time();
    streamd_player *player;
    CHECK(streamd_player_create(client, NULL, &player) == STREAMD_OK);
    /* The trace has the columns of a file of banks too. */
    audio_t *audio =
        audio_open(ARGS(scratch_path("assets"), "ssd", scratch_path("voices.csv"), "ahead"));
    audio_change_zone(audio, ZONE_ENTER, uses->contexts[0]);

    double compact[ROUNDS], vorbis[ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++) {
        vorbis[round] = measure_vorbis(audio, uses);
        compact[round] = measure_compact(player, client, daemon.process, uses);
    }
    report_figure(&(figure_t){.name = "mixing 64 compact voices, with the daemon",
                              .unit = "ms CPU/s",
                              .value = quantile(compact, ROUNDS, 0.5),
                              .baseline_name = "Vorbis voices",
                              .baseline = quantile(vorbis, ROUNDS, 0.5),
                              .at_most = 0.5});
    audio_close(audio);
    streamd_player_destroy(player);
    loopback_close(&device);
    streamd_close(client);
    daemon_stop(&daemon);
    trace_free(uses);
}

static void measure(void)
{
    daemon_t daemon = daemon_start(ARGS("--budget", "32M"));
    streamd_client *client = daemon_client(&daemon, NULL);
    loopback_t device = loopback_open_real_time();
    choir_t choir;
    CHECK(streamd_player_create(client, NULL, &choir.player) == STREAMD_OK);
    alGenSources(VOICES, choir.sources);
    for (unsigned i = 0; i < VOICES; i++)
        add_voice(&choir, client, i);
    compare(&choir);

    alDeleteSources(VOICES, choir.sources);
    alDeleteBuffers(VOICES, choir.buffers);
    streamd_player_destroy(choir.player);
    loopback_close(&device);
    streamd_close(client);
    daemon_stop(&daemon);
}

int main(void)
{
    measure();
    compare_with_vorbis();
    const char *newer = getenv("STREAMD_NEWER_OPENAL");
    if (!newer || !*newer)
        return 0;
    setenv("LD_PRELOAD", newer, 1);
    unsetenv("STREAMD_NEWER_OPENAL");
    outcome_t again = process_run(ARGS("/proc/self/exe"));
    fputs(again.out, stdout);
    fputs(again.err, stderr);
    return again.status;
}

/* What playing from the heap costs beside the usual way: whole sounds in static OpenAL buffers.
 *
 * Both mix 64 looping, positioned and resampled voices in real time, in turns, on a device that
 * discards the result. The figure is the whole process's CPU time, so it includes the player's
 * thread. It runs on the system's OpenAL, and again on the one that $STREAMD_NEWER_OPENAL names. */
#include "tests/bench/report.h"
#include "tests/openal/rig.h"

#include <math.h>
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

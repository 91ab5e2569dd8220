/* What playing from the heap costs beside the usual way: whole sounds in static OpenAL buffers. It
 * runs on the system's OpenAL, and then again on the one that $STREAMD_NEWER_OPENAL names. */
#include "tests/bench/report.h"
#include "tests/openal/rig.h"
#include "tests/support/check.h"
#include "tests/support/scratch.h"

#include <math.h>
#include <string.h>

#define VOICES 64
#define SOUND_RATE 44100
#define SOUND_FRAMES (3 * SOUND_RATE)
#define ROUNDS 15
#define SLICES_PER_ROUND 300

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Milliseconds of CPU for a second of sound. A pump for each 10 ms is more than the player's own
 * thread would do. */
static double time_round(loopback_t *loopback, streamd_player *player)
{
    slice_t slice;
    alcMakeContextCurrent(loopback->context);
    double start = cpu_seconds();
    for (int i = 0; i < SLICES_PER_ROUND; i++) {
        if (player)
            WAIT_UNTIL(streamd_player_pump(player) == STREAMD_OK);
        loopback_render(loopback, &slice);
    }
    return (cpu_seconds() - start) * 1000 * LOOPBACK_RATE / (SLICES_PER_ROUND * SLICE_FRAMES);
}

static void start_voice(rig_t *rig, loopback_t *reference, unsigned index)
{
    char path[32];
    float position[3] = {sinf((float)index) * 3, 0, cosf((float)index) * 3};
    snprintf(path, sizeof path, "assets/%u.wav", index);
    scratch_write_wav(path, index, SOUND_FRAMES, 1, SOUND_RATE);
    streamd_use use = rig_use(rig, path + sizeof "assets");
    streamd_playback playback = {.position = position, .loop = true};
    alcMakeContextCurrent(rig->loopback.context);
    CHECK(streamd_play(rig->player, &use, &playback, NULL) >= 0);

    ALuint source;
    alcMakeContextCurrent(reference->context);
    alGenSources(1, &source);
    alSourcei(source, AL_BUFFER, (ALint)pattern_buffer(index, SOUND_FRAMES, 1, SOUND_RATE));
    alSourcei(source, AL_LOOPING, AL_TRUE);
    alSourcefv(source, AL_POSITION, position);
    alSourcePlay(source);
}

static void measure(void)
{
    loopback_t reference = loopback_open();
    rig_t rig = rig_open(ARGS("--budget", "32M"), THREADLESS);
    for (unsigned i = 0; i < VOICES; i++)
        start_voice(&rig, &reference, i);

    double streamed = INFINITY, whole = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        whole = fmin(whole, time_round(&reference, NULL));
        streamed = fmin(streamed, time_round(&rig.loopback, rig.player));
    }
    streamd_player_counters counters = rig_counters(&rig);
    CHECK(counters.voices == VOICES && counters.dry == 0);

    char name[80];
    snprintf(name, sizeof name, "mixing 64 voices, OpenAL Soft %s, %s",
             strrchr(alGetString(AL_VERSION), ' ') + 1,
             counters.callbacks ? "callbacks" : "queues");
    report_figure(&(figure_t){.name = name,
                              .unit = "ms CPU/s",
                              .value = streamed,
                              .baseline_name = "static buffers",
                              .baseline = whole,
                              .at_most = 1.2});
    rig_close(&rig);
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

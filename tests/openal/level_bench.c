/* Entering a level of 300 Vorbis sounds. The baseline decodes them all into OpenAL buffers. streamd
 * starts with an empty heap, a filled cache, and statistics in which all 300 are low-latency, and
 * is ready when the context's progress says so. Files are in the page cache for both. */
#include "tests/bench/report.h"
#include "tests/openal/rig.h"
#include "tests/support/check.h"
#include "tests/support/scratch.h"

#include <math.h>
#include <sndfile.h>

#define SOUNDS 300
#define RATE 44100
#define MAX_FRAMES (3 * RATE)
#define ROUNDS 3

static const char *sound_name(int index)
{
    static char name[32];
    snprintf(name, sizeof name, "effect%d.ogg", index);
    return name;
}

/* Decaying tones with noise, mono, from 0.25 to 3 s long. */
static void write_sound(int index, uint64_t *random)
{
    static float samples[MAX_FRAMES];
    size_t frames = RATE / 4 + random_below(random, MAX_FRAMES - RATE / 4);
    for (size_t i = 0; i < frames; i++) {
        float noise = (float)random_below(random, 2000) / 1000 - 1;
        float tone = sinf((float)i * (0.02F + 0.001F * (float)index));
        samples[i] = (0.5F * tone + 0.2F * noise) * expf(-3 * (float)i / (float)frames);
    }
    SF_INFO format = {
        .samplerate = RATE, .channels = 1, .format = SF_FORMAT_OGG | SF_FORMAT_VORBIS};
    SNDFILE *file = sf_open(scratch_path("assets/%s", sound_name(index)), SFM_WRITE, &format);
    CHECK(file && sf_writef_float(file, samples, (sf_count_t)frames) == (sf_count_t)frames);
    sf_close(file);
}

static void write_level(void)
{
    FILE *trace = fopen(scratch_path("level.csv"), "w");
    uint64_t random = 1;
    CHECK(trace);
    fputs("time_ms,event,context,asset,latency\n0,enter,level,,\n", trace);
    for (int i = 0; i < SOUNDS; i++) {
        write_sound(i, &random);
        fprintf(trace, "%d,use,,%s,low\n", 1000 + 10 * i, sound_name(i));
    }
    fputs("10000,leave,level,,\n", trace);
    fclose(trace);
}

static double time_decoding(uint64_t *bytes)
{
    static short samples[MAX_FRAMES];
    ALuint buffers[SOUNDS];
    *bytes = 0;
    int64_t start = clock_now_us();
    alGenBuffers(SOUNDS, buffers);
    for (int i = 0; i < SOUNDS; i++) {
        SF_INFO format = {0};
        SNDFILE *file = sf_open(scratch_path("assets/%s", sound_name(i)), SFM_READ, &format);
        CHECK(file && sf_readf_short(file, samples, format.frames) == format.frames);
        alBufferData(buffers[i], AL_FORMAT_MONO16, samples, (ALsizei)format.frames * 2, RATE);
        *bytes += (uint64_t)format.frames * 2;
        sf_close(file);
    }
    double ms = (double)(clock_now_us() - start) / 1000;
    alDeleteBuffers(SOUNDS, buffers);
    return ms;
}

/* A level that called itself ready too soon would not count. */
static void check_all_start_at_once(streamd_client *client)
{
    for (int i = 0; i < SOUNDS; i++) {
        streamd_use use = {.asset = client_asset(client, sound_name(i), STREAMD_KIND_SOUND),
                           .untracked = true};
        streamd_handle cursor;
        CHECK(streamd_open_cursor(client, &use, NULL, 0, &cursor) == STREAMD_OK);
        streamd_release(client, cursor);
    }
}

static double time_entering(uint64_t *bytes)
{
    daemon_t daemon = daemon_start(ARGS("--budget", "64M"));
    CHECK(daemon_number(&daemon, "used_bytes") == 0);

    /* Loading begins when a game connects, so the clock does too. */
    int64_t start = clock_now_us();
    streamd_client *client = daemon_client(&daemon, NULL);
    client_enter_loaded(client, "level");
    double ms = (double)(clock_now_us() - start) / 1000;

    check_all_start_at_once(client);
    *bytes = (uint64_t)daemon_number(&daemon, "used_bytes");
    streamd_close(client);
    daemon_stop(&daemon);
    return ms;
}

int main(void)
{
    write_level();
    daemon_t daemon = daemon_start(NULL);
    CHECK(daemon_ctl(&daemon, ARGS("import", scratch_path("level.csv"))).status == 0);
    CHECK(daemon_ctl(&daemon, ARGS("cache")).status == 0);
    daemon_stop(&daemon);

    loopback_t loopback = loopback_open();
    double decoding = INFINITY, entering = INFINITY;
    uint64_t decoded_bytes, loaded_bytes;
    for (int round = 0; round < ROUNDS; round++) {
        decoding = fmin(decoding, time_decoding(&decoded_bytes));
        entering = fmin(entering, time_entering(&loaded_bytes));
    }
    loopback_close(&loopback);

    report_figure(&(figure_t){.name = "entering a level of 300 Vorbis sounds",
                              .unit = "ms",
                              .value = entering,
                              .baseline_name = "decoding into OpenAL buffers",
                              .baseline = decoding,
                              .at_most = 0.1});
    report_figure(&(figure_t){.name = "resident when that level is ready",
                              .unit = "MiB",
                              .value = (double)loaded_bytes / (1 << 20),
                              .baseline_name = "in OpenAL buffers",
                              .baseline = (double)decoded_bytes / (1 << 20)});
    return 0;
}

/* The compact codec on real games' sounds, which `./run bench` unpacks in $STREAMD_GAME_FILES: its
 * size and noise on all of them, and its speed beside Vorbis and Opus on the same samples. */
#include "base/memory.h"
#include "tests/bench/report.h"
#include "tests/codec/whole.h"
#include "tests/support/check.h"
#include "tests/support/scratch.h"

#include <ftw.h>
#include <sndfile.h>
#include <sys/param.h>

enum {
    MAX_SOUNDS = 4096,
    READ_FRAMES = 480, /* a mixer's 10 ms */
    TIMED_FRAMES = 5 * 48000,
    TIMED_EVERY = 10, /* of the sounds that are at least a second long */
    ROUNDS = 3,
};

typedef struct sound {
    codec_sound_t shape;
    size_t samples;
    int16_t *pcm, *decoded;
    uint8_t *stored;
} sound_t;

typedef enum job {
    ENCODE,
    DECODE,
    DECODE_STATELESS,
    VORBIS,
    OPUS,
    JOB_COUNT
} job_t;

static struct {
    double qualities[MAX_SOUNDS];
    size_t count, long_count;
    double pcm_bytes, stored_bytes, timed_samples, ns[JOB_COUNT];
} totals;

static double cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static sound_t load(SNDFILE *file, SF_INFO format)
{
    sound_t sound = {{format.frames, format.channels}, format.frames * format.channels, 0, 0, 0};
    sound.pcm = NEW_ARRAY(int16_t, sound.samples);
    sound.decoded = NEW_ARRAY(int16_t, sound.samples);
    sound.stored = NEW_ARRAY(uint8_t, compact_stored_bytes(format.frames, format.channels));
    float some[840];
    size_t at = 0;
    for (sf_count_t got; (got = sf_read_float(file, some, COUNT_OF(some))) > 0;)
        for (sf_count_t i = 0; i < got && at < sound.samples; i++)
            sound.pcm[at++] = (int16_t)lrintf(MAX(-32768, MIN(32767, some[i] * 32768)));
    return sound;
}

/* Opus takes only a few rates, and the time for a sample is what is compared. */
static const char *write_opus(const sound_t *sound)
{
    const char *path = scratch_path("timed.opus");
    SF_INFO format = {0, 48000, (int)sound->shape.channels, SF_FORMAT_OGG | SF_FORMAT_OPUS, 0, 0};
    SNDFILE *file = sf_open(path, SFM_WRITE, &format);
    CHECK(file && sf_write_short(file, sound->pcm, sound->samples) == (sf_count_t)sound->samples);
    sf_close(file);
    return path;
}

/* Leaves out opening the file and making 16-bit samples, which a game would also pay for. */
static double time_file(const char *path, const sound_t *sound)
{
    SNDFILE *file = sf_open(path, SFM_READ, &(SF_INFO){0});
    float some[READ_FRAMES * 2];
    double start = cpu_ns();
    for (uint64_t at = 0; at < sound->shape.frames; at += READ_FRAMES)
        CHECK(sf_readf_float(file, some, READ_FRAMES) > 0);
    double ns = cpu_ns() - start;
    sf_close(file);
    return ns;
}

static double time_codec(const sound_t *sound, job_t job)
{
    double start = cpu_ns();
    if (job == ENCODE)
        codec_encode(sound->pcm, sound->shape.frames, sound->shape.channels, sound->stored);
    else
        decode_whole(sound->shape, sound->stored, READ_FRAMES, sound->decoded,
                     job == DECODE ? &(codec_state_t){0} : NULL);
    return cpu_ns() - start;
}

static void time_jobs(sound_t sound, const char *vorbis)
{
    sound.shape.frames = MIN(sound.shape.frames, TIMED_FRAMES);
    sound.samples = sound.shape.frames * sound.shape.channels;
    const char *opus = write_opus(&sound);
    for (job_t job = 0; job < JOB_COUNT; job++) {
        double best = INFINITY;
        for (int round = 0; round < ROUNDS; round++)
            best = fmin(best, job < VORBIS ? time_codec(&sound, job)
                                           : time_file(job == VORBIS ? vorbis : opus, &sound));
        totals.ns[job] += best;
    }
    totals.timed_samples += (double)sound.samples;
}

static int measure_file(const char *path, const struct stat *status, int type)
{
    (void)status;
    SF_INFO format = {0};
    SNDFILE *file = type == FTW_F ? sf_open(path, SFM_READ, &format) : NULL;
    if (!file)
        return 0;
    sound_t sound = load(file, format);
    sf_close(file);
    time_codec(&sound, ENCODE);
    time_codec(&sound, DECODE);
    CHECK(totals.count < MAX_SOUNDS);
    totals.qualities[totals.count++] = signal_to_noise(sound.pcm, sound.decoded, sound.samples, 1);
    totals.pcm_bytes += (double)sound.samples * 2;
    totals.stored_bytes += (double)compact_stored_bytes(format.frames, format.channels);
    if ((format.format & SF_FORMAT_SUBMASK) == SF_FORMAT_VORBIS && format.channels <= 2 &&
        format.frames >= format.samplerate && totals.long_count++ % TIMED_EVERY == 0)
        time_jobs(sound, path);
    free(sound.pcm);
    free(sound.decoded);
    free(sound.stored);
    return 0;
}

static void report(const char *set, const char *what, figure_t figure)
{
    figure.name = scratch_keep(text_format("%s: %s", set, what));
    report_figure(&figure);
}

static void measure_set(const char *folder, const char *set)
{
    totals.count = 0;
    totals.pcm_bytes = totals.stored_bytes = 0;
    CHECK(!ftw(scratch_keep(text_format("%s/%s", folder, set)), measure_file, 16) && totals.count);
    report(set, scratch_keep(text_format("size of %zu sounds", totals.count)),
           (figure_t){.unit = "% of 16-bit",
                      .value = 100 * totals.stored_bytes / totals.pcm_bytes,
                      .at_most = 20.7});
    report(set, "signal to noise, median",
           (figure_t){.unit = "dB",
                      .value = quantile(totals.qualities, totals.count, 0.5),
                      .at_least = 36.6});
    report(set, "signal to noise, 10th percentile",
           (figure_t){.unit = "dB", .value = quantile(totals.qualities, totals.count, 0.1)});
    report(set, "signal to noise, worst",
           (figure_t){.unit = "dB", .value = quantile(totals.qualities, totals.count, 0)});
}

static void report_speed(const char *name, job_t job, job_t baseline, double at_most)
{
    report_figure(
        &(figure_t){.name = name,
                    .unit = "ns/sample",
                    .value = totals.ns[job] / totals.timed_samples,
                    .baseline_name = baseline == OPUS ? "decoding Opus" : "decoding Vorbis",
                    .baseline = totals.ns[baseline] / totals.timed_samples,
                    .at_most = at_most});
}

int main(void)
{
    const char *folder = getenv("STREAMD_GAME_FILES");
    if (!folder) {
        fputs("Run './run bench codec', which fetches the sounds.\n", stderr);
        return 1;
    }
    measure_set(folder, "openarena");
    measure_set(folder, "zones");
    report_speed("decoding with a cursor's state", DECODE, VORBIS, 0.25);
    report_speed("the same", DECODE, OPUS, 0.143);
    report_speed("decoding with no state", DECODE_STATELESS, VORBIS, 0);
    report_speed("encoding", ENCODE, VORBIS, 0);
    return 0;
}

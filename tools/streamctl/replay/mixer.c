#include "tools/streamctl/replay/mixer.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <streamd/openal.h>
#include <string.h>

#define AL_ALEXT_PROTOTYPES
#include <AL/alext.h>
#include <math.h>
#include <sndfile.h>
#include <stdlib.h>

#define SAMPLE_RATE 48000
#define CHANNELS 2
#define MAX_VOICES 256

/* A WAV file ends at 4 GiB. */
#define MAX_HOURS 6

/* A short queue keeps these cursors beside the ones that are judged, and so in the same blocks. */
#define QUEUE_MS 40
#define SLICE_FRAMES (SAMPLE_RATE * QUEUE_MS / 4 / 1000)

/* The gain leaves room for a few sounds close by, and the limiter takes care of the rest. */
#define LISTENER_GAIN 0.25F
#define CEILING 0.89F
#define LIMITER_RELEASE (1 - 1.0F / (0.2F * SAMPLE_RATE))

#define DISTANCE_SAMPLES 4096

struct mixer {
    const char *path;
    SNDFILE *file;
    ALCdevice *device;
    ALCcontext *context;
    streamd_player *player;
    float reference_distance;
    float envelope;
    int64_t frames;
    uint64_t peak_bytes;
};

static void centre_of(const streamd_box *box, float centre[3])
{
    for (size_t axis = 0; axis < 3; axis++)
        centre[axis] = (box->min[axis] + box->max[axis]) / 2;
}

static int compare_floats(const void *left, const void *right)
{
    float a = *(const float *)left, b = *(const float *)right;
    return (a > b) - (a < b);
}

/* A trace does not give its unit of length. The nearest quarter of its sounds play at full gain. */
static float choose_reference_distance(const trace_t *trace)
{
    float distances[DISTANCE_SAMPLES];
    float viewer[3] = {0};
    size_t count = 0;
    for (size_t i = 0; i < trace->event_count && count < DISTANCE_SAMPLES; i++) {
        const trace_event_t *event = &trace->events[i];
        float at[3];
        if (event->type == TRACE_VIEWER)
            centre_of(&event->box, viewer);
        if (event->type != TRACE_USE || !event->has_box)
            continue;
        centre_of(&event->box, at);
        distances[count] = hypotf(hypotf(at[0] - viewer[0], at[1] - viewer[1]), at[2] - viewer[2]);
        count += distances[count] > 0;
    }
    qsort(distances, count, sizeof *distances, compare_floats);
    return count ? distances[count / 4] : 1;
}

static bool open_loopback(mixer_t *mixer, streamd_client *client, failure_t *failure)
{
    const ALCint attributes[][2] = {
        {ALC_FORMAT_CHANNELS_SOFT, ALC_STEREO_SOFT},
        {ALC_FORMAT_TYPE_SOFT, ALC_FLOAT_SOFT},
        {ALC_FREQUENCY, SAMPLE_RATE},
        {ALC_OUTPUT_LIMITER_SOFT, ALC_FALSE},
        {0},
    };
    mixer->device = alcLoopbackOpenDeviceSOFT(NULL);
    if (mixer->device)
        mixer->context = alcCreateContext(mixer->device, (const ALCint *)attributes);
    if (!mixer->context || !alcMakeContextCurrent(mixer->context))
        return FAIL(failure, "cannot open OpenAL's loopback device: --wav needs OpenAL Soft");
    alListenerf(AL_GAIN, LISTENER_GAIN);

    streamd_player_options options = {
        .max_voices = MAX_VOICES, .queue_ms = QUEUE_MS, .threadless = true};
    streamd_status status = streamd_player_create(client, &options, &mixer->player);
    return status == STREAMD_OK || FAIL(failure, "cannot mix: %s", streamd_status_text(status));
}

static bool open_file(mixer_t *mixer, failure_t *failure)
{
    SF_INFO format = {.samplerate = SAMPLE_RATE,
                      .channels = CHANNELS,
                      .format = SF_FORMAT_WAV | SF_FORMAT_PCM_16};
    int fd = open(mixer->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0)
        return FAIL(failure, "cannot write %s: %s", mixer->path, strerror(errno));
    mixer->file = sf_open_fd(fd, SFM_WRITE, &format, SF_TRUE);
    return mixer->file || FAIL(failure, "cannot write %s: %s", mixer->path, sf_strerror(NULL));
}

mixer_t *mixer_open(streamd_client *client, const trace_t *trace, const char *path,
                    failure_t *failure)
{
    mixer_t *mixer = NEW(mixer_t);
    mixer->path = path;
    mixer->reference_distance = choose_reference_distance(trace);
    if (open_loopback(mixer, client, failure) && open_file(mixer, failure))
        return mixer;
    mixer_close(mixer);
    return NULL;
}

void mixer_close(mixer_t *mixer)
{
    if (!mixer)
        return;
    if (mixer->file)
        sf_close(mixer->file);
    streamd_player_destroy(mixer->player);
    alcMakeContextCurrent(NULL);
    if (mixer->context)
        alcDestroyContext(mixer->context);
    if (mixer->device)
        alcCloseDevice(mixer->device);
    free(mixer);
}

/* Unlike OpenAL's own limiter, this one has no attack time, so nothing gets past the ceiling. */
static void limit(mixer_t *mixer, float (*frames)[CHANNELS], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        float peak = fmaxf(fabsf(frames[i][0]), fabsf(frames[i][1]));
        mixer->envelope = fmaxf(fmaxf(peak, CEILING), mixer->envelope * LIMITER_RELEASE);
        for (size_t channel = 0; channel < CHANNELS; channel++)
            frames[i][channel] *= CEILING / mixer->envelope;
    }
}

bool mixer_advance(mixer_t *mixer, int64_t time_us, failure_t *failure)
{
    float slice[SLICE_FRAMES][CHANNELS];
    if (time_us > MAX_HOURS * INT64_C(3600000000))
        return FAIL(failure, "a WAV file holds only %d hours: use --seconds", MAX_HOURS);
    /* Slices much shorter than this cost OpenAL more to set up than to mix. */
    for (int64_t due;
         (due = time_us * SAMPLE_RATE / 1000000 - mixer->frames) >= SLICE_FRAMES / 4;) {
        int64_t count = due < SLICE_FRAMES ? due : SLICE_FRAMES;
        streamd_player_pump(mixer->player);
        alcRenderSamplesSOFT(mixer->device, slice, (ALCsizei)count);
        limit(mixer, slice, (size_t)count);
        if (sf_writef_float(mixer->file, (const float *)slice, count) != count)
            return FAIL(failure, "cannot write %s: %s", mixer->path, sf_strerror(mixer->file));
        mixer->frames += count;

        streamd_player_counters counters = {0};
        streamd_player_get_counters(mixer->player, &counters);
        if (counters.memory_bytes > mixer->peak_bytes)
            mixer->peak_bytes = counters.memory_bytes;
    }
    return true;
}

void mixer_set_listener(mixer_t *mixer, const float position[3])
{
    (void)mixer;
    alListenerfv(AL_POSITION, position);
}

uint64_t mixer_play(mixer_t *mixer, const trace_event_t *use, bool loop)
{
    float position[3];
    centre_of(&use->box, position);
    streamd_use untracked = {.asset = {use->asset->id},
                             .latency = use->latency.level,
                             .latency_ms = use->latency.ms,
                             .untracked = true};
    streamd_playback playback = {.position = use->has_box ? position : NULL,
                                 .reference_distance = mixer->reference_distance,
                                 .loop = loop};
    streamd_voice voice;
    streamd_play(mixer->player, &untracked, &playback, &voice);
    return voice.id;
}

void mixer_stop(mixer_t *mixer, uint64_t voice)
{
    streamd_voice_stop(mixer->player, (streamd_voice){voice});
}

uint64_t mixer_peak_bytes(const mixer_t *mixer)
{
    return mixer->peak_bytes;
}

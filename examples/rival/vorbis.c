/* Sounds as a studio plays them without streamd: Ogg Vorbis, decoded as it plays by libvorbisfile,
 * on a thread that keeps OpenAL's queues filled. Its arguments are the root of the sounds, a
 * modelled device, and optionally a file of banks with `ahead` or `on-entry` for when to load one.
 * Without banks, every play reads its file. */
#include "base/clock.h"
#include "base/memory.h"
#include "examples/rival/audio.h"
#include "examples/rival/files.h"

#define OV_EXCLUDE_STATIC_CALLBACKS
#include <AL/al.h>
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <vorbis/vorbisfile.h>

enum {
    CHUNK_MS = AUDIO_QUEUE_MS / AUDIO_QUEUE_BUFFERS,
    MAX_CHUNK_BYTES = 32 * 1024
};

/* The game sets up a free voice and makes it wait. From then on it is the feeding thread's. */
typedef enum phase {
    FREE,
    WAITING,
    PLAYING
} phase_t;

typedef struct voice {
    _Atomic phase_t phase;
    _Atomic bool stopping;
    uint64_t serial;
    int64_t due_us;
    ALuint source;
    ALuint spare[AUDIO_QUEUE_BUFFERS];
    int spare_count;
    stream_t *stream;
    OggVorbis_File *decoder;
    bool loop, ended, dry;
} voice_t;

struct audio {
    files_t *files;
    bool ahead;
    pthread_t thread;
    sem_t wake;
    _Atomic bool closing;
    _Atomic uint64_t gaps, failed;
    uint64_t plays;
    voice_t voices[AUDIO_VOICES];
    char chunk[MAX_CHUNK_BYTES];
};

static size_t read_stream(void *buffer, size_t size, size_t count, void *stream)
{
    size_t got = stream_read(stream, buffer, size * count);
    errno = 0;
    return got;
}

/* With no way to seek, libvorbisfile reads only the headers, and not the file's end as well. */
static void open_decoder(voice_t *voice)
{
    voice->decoder = NEW(OggVorbis_File);
    if (ov_open_callbacks(voice->stream, voice->decoder, NULL, 0,
                          (ov_callbacks){.read_func = read_stream}) ||
        ov_info(voice->decoder, -1)->channels > 2)
        errx(1, "a sound is not Ogg Vorbis of one or two channels");
}

static void close_decoder(voice_t *voice)
{
    if (voice->decoder)
        ov_clear(voice->decoder);
    free(voice->decoder);
    voice->decoder = NULL;
}

/* Returns false if there was nothing to queue. */
static bool queue_chunk(audio_t *audio, voice_t *voice)
{
    vorbis_info info = *ov_info(voice->decoder, -1);
    long wanted = (info.rate * CHUNK_MS / 1000 + 1) * info.channels * 2, filled = 0;
    wanted = wanted < MAX_CHUNK_BYTES ? wanted : MAX_CHUNK_BYTES;
    while (filled < wanted && !voice->ended) {
        long got =
            ov_read(voice->decoder, audio->chunk + filled, (int)(wanted - filled), 0, 2, 1, NULL);
        if (got > 0 || got == OV_HOLE) {
            filled += got > 0 ? got : 0;
            continue;
        }
        if (!stream_is_at_end(voice->stream))
            break;
        close_decoder(voice);
        voice->ended = !voice->loop;
        if (voice->loop) {
            stream_rewind(voice->stream);
            open_decoder(voice);
        }
    }
    if (filled == 0)
        return false;
    ALuint buffer = voice->spare[--voice->spare_count];
    alBufferData(buffer, info.channels == 1 ? AL_FORMAT_MONO16 : AL_FORMAT_STEREO16, audio->chunk,
                 (ALsizei)filled, (ALsizei)info.rate);
    alSourceQueueBuffers(voice->source, 1, &buffer);
    return true;
}

static void take_back_buffers(voice_t *voice)
{
    ALint played = 0;
    alGetSourcei(voice->source, AL_BUFFERS_PROCESSED, &played);
    if (played > 0)
        alSourceUnqueueBuffers(voice->source, played, voice->spare + voice->spare_count);
    voice->spare_count += played;
}

static void finish(voice_t *voice)
{
    alSourceStop(voice->source);
    take_back_buffers(voice);
    close_decoder(voice);
    stream_close(voice->stream);
    voice->ended = voice->dry = false;
    voice->phase = FREE;
}

/* One chunk is enough to start on. */
static void start(audio_t *audio, voice_t *voice)
{
    open_decoder(voice);
    queue_chunk(audio, voice);
    alSourcePlay(voice->source);
    voice->phase = PLAYING;
}

static void feed(audio_t *audio, voice_t *voice)
{
    ALint state;
    alGetSourcei(voice->source, AL_SOURCE_STATE, &state);
    take_back_buffers(voice);
    while (voice->spare_count > 0 && !voice->ended && queue_chunk(audio, voice)) {
    }
    if (state != AL_STOPPED)
        return;
    bool empty = voice->spare_count == AUDIO_QUEUE_BUFFERS;
    if (empty && voice->ended) {
        finish(voice);
        return;
    }
    audio->gaps += !voice->dry;
    voice->dry = empty;
    if (!empty)
        alSourcePlay(voice->source);
}

/* Opening a decoder takes a millisecond or two, so the most urgent play goes first. */
static void start_and_stop(audio_t *audio)
{
    while (true) {
        voice_t *first = NULL;
        for (voice_t *voice = audio->voices; voice < audio->voices + AUDIO_VOICES; voice++) {
            if (voice->phase != FREE && (voice->stopping || audio->closing))
                finish(voice);
            else if (voice->phase == WAITING && stream_is_ready(voice->stream) &&
                     (!first || voice->due_us < first->due_us))
                first = voice;
        }
        if (!first)
            return;
        start(audio, first);
    }
}

static void *run_feeder(void *argument)
{
    audio_t *audio = argument;
    for (int64_t round_us = 0; !audio->closing;) {
        bool round = clock_now_us() >= round_us;
        if (round)
            round_us = clock_now_us() + CHUNK_MS * 1000;
        start_and_stop(audio);
        for (voice_t *voice = audio->voices; voice < audio->voices + AUDIO_VOICES; voice++) {
            if (voice->phase != PLAYING || (!round && (voice->spare_count == 0 || voice->ended)))
                continue;
            feed(audio, voice);
            /* A new play goes before the rest of the round. */
            start_and_stop(audio);
        }
        struct timespec until = {round_us / 1000000, round_us % 1000000 * 1000};
        sem_clockwait(&audio->wake, CLOCK_MONOTONIC, &until);
    }
    start_and_stop(audio);
    return NULL;
}

audio_t *audio_open(const char *const *arguments)
{
    if (!arguments[0] || !arguments[1] || !device_model_find(arguments[1]) ||
        (arguments[2] && !arguments[3]))
        errx(2, "give TRACE ROOT DEVICE [BANKS ahead|on-entry]");
    audio_t *audio = NEW(audio_t);
    audio->ahead = arguments[2] && !strcmp(arguments[3], "ahead");
    sem_init(&audio->wake, 0, 0);
    audio->files =
        files_open(arguments[0], device_model_find(arguments[1]), arguments[2], &audio->wake);
    for (voice_t *voice = audio->voices; voice < audio->voices + AUDIO_VOICES; voice++) {
        alGenSources(1, &voice->source);
        alSourcef(voice->source, AL_GAIN, AUDIO_GAIN);
        alSourcef(voice->source, AL_REFERENCE_DISTANCE, AUDIO_REFERENCE_DISTANCE);
        alGenBuffers(AUDIO_QUEUE_BUFFERS, voice->spare);
        voice->spare_count = AUDIO_QUEUE_BUFFERS;
    }
    if (pthread_create(&audio->thread, NULL, run_feeder, audio))
        errx(1, "cannot start a thread");
    return audio;
}

audio_faults_t audio_close(audio_t *audio)
{
    audio->closing = true;
    sem_post(&audio->wake);
    pthread_join(audio->thread, NULL);
    files_close(audio->files);
    for (voice_t *voice = audio->voices; voice < audio->voices + AUDIO_VOICES; voice++) {
        alDeleteSources(1, &voice->source);
        alDeleteBuffers(AUDIO_QUEUE_BUFFERS, voice->spare);
    }
    if (alGetError() != AL_NO_ERROR)
        errx(1, "OpenAL refused a call");
    audio_faults_t faults = {audio->gaps, audio->failed};
    free(audio);
    return faults;
}

void audio_change_zone(audio_t *audio, zone_change_t change, const trace_name_t *zone)
{
    if (change != ZONE_APPROACH || audio->ahead)
        files_hold_bank(audio->files, zone->id, change != ZONE_LEAVE);
}

void audio_end_frame(audio_t *audio, const float listener[3])
{
    (void)audio, (void)listener;
}

uint64_t audio_play(audio_t *audio, const trace_event_t *event)
{
    for (voice_t *voice = audio->voices; voice < audio->voices + AUDIO_VOICES; voice++) {
        if (voice->phase != FREE)
            continue;
        voice->serial = ++audio->plays * AUDIO_VOICES + (uint64_t)(voice - audio->voices);
        voice->loop = event->duration_us > 0;
        voice->stream = stream_open(audio->files, event->asset->text, voice->loop);
        voice->due_us = clock_now_us() + audio_latency_us(event);
        voice->stopping = false;
        alSourcei(voice->source, AL_SOURCE_RELATIVE, !event->has_box);
        alSourcefv(voice->source, AL_POSITION,
                   event->has_box ? event->box.min : (const float[3]){0});
        voice->phase = WAITING;
        sem_post(&audio->wake);
        return voice->serial;
    }
    audio->failed++;
    return 0;
}

void audio_stop(audio_t *audio, uint64_t play)
{
    voice_t *voice = &audio->voices[play % AUDIO_VOICES];
    if (voice->serial == play)
        voice->stopping = true;
    sem_post(&audio->wake);
}

bool audio_is_waiting(audio_t *audio, uint64_t play)
{
    const voice_t *voice = &audio->voices[play % AUDIO_VOICES];
    return voice->serial == play && voice->phase == WAITING;
}

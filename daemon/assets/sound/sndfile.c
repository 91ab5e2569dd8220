/* AIFF, ADPCM, damaged WAVs and other rare formats, through libsndfile, which is loaded only once
 * one of them turns up. */
#include "base/memory.h"
#include "daemon/assets/sound/formats.h"
#include "platform/library.h"

#include <sndfile.h>
#include <stdlib.h>

#define FLOAT_SAMPLES 4096
#define HEAP_BYTES (28 << 10)
#define CODEC_HEAP_BYTES (96 << 10)

/* For the lossy codecs that a container can hold, which need earlier frames to settle. */
#define RUN_UP_FRAMES 8192
#define MPEG_RUN_UP_FRAMES 65536

#define FIND(name) (sndfile->name = library_function("sndfile", 1, #name))

typedef struct sndfile {
    sound_t sound;
    __typeof__(sf_open_virtual) *sf_open_virtual;
    __typeof__(sf_command) *sf_command;
    __typeof__(sf_readf_float) *sf_readf_float;
    __typeof__(sf_seek) *sf_seek;
    __typeof__(sf_close) *sf_close;
    SNDFILE *file;
    uint64_t run_up_frames;
} sndfile_t;

static sf_count_t io_length(void *span)
{
    return (sf_count_t)(((span_t *)span)->end - ((span_t *)span)->start);
}

static sf_count_t io_seek(sf_count_t offset, int whence, void *span)
{
    return span_seek(span, offset, whence);
}

static sf_count_t io_read(void *buffer, sf_count_t bytes, void *span)
{
    return (sf_count_t)span_read(span, buffer, (size_t)bytes);
}

static sf_count_t io_tell(void *span)
{
    return (sf_count_t)span_tell(span);
}

/* libsndfile's own conversion wraps overshoots around, and makes silence of float WAVs. */
static size_t read_pcm(sound_t *sound, int16_t *pcm, size_t frames)
{
    const sndfile_t *sndfile = (sndfile_t *)sound;
    float samples[FLOAT_SAMPLES];
    sf_count_t wanted = (sf_count_t)MIN(frames, FLOAT_SAMPLES / sound->channels);
    sf_count_t got = sndfile->sf_readf_float(sndfile->file, samples, wanted);
    for (sf_count_t i = 0; i < got * sound->channels; i++)
        pcm[i] = sound_pcm_of(samples[i]);
    return (size_t)MAX(0, got);
}

static uint64_t seek(sound_t *sound, uint64_t frame)
{
    const sndfile_t *sndfile = (sndfile_t *)sound;
    frame -= MIN(frame, sndfile->run_up_frames);
    return !frame ||
                   sndfile->sf_seek(sndfile->file, (sf_count_t)frame, SEEK_SET) == (sf_count_t)frame
               ? frame
               : SOUND_SEEK_FAILED;
}

static void close_sndfile(sound_t *sound)
{
    const sndfile_t *sndfile = (sndfile_t *)sound;
    sndfile->sf_close(sndfile->file);
    memory_free(sound);
}

/* Those of its formats that have a real signature. */
static bool has_signature(const span_t *span)
{
    static const char *const starts[] = {
        "RIFX", "RF64", "riff", ".snd", "dns.",         "caff",         "NIST",     "Creative Voi",
        " paf", "fap ", "PVF1", "2BIT", "ALawSoundFil", "Extended Ins", "\x64\xa3", "\xf0\x7e"};
    static const char *const forms[] = {"WAVE", "AIFF", "AIFC", "8SVX", "16SV"};
    char header[12] = {0};
    reader_read(span->cursor->reader, span->start, header, sizeof header);
    bool found = !memcmp(header + 2, "\xa3\x64", 2);
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        found |= !memcmp(header, starts[i], strlen(starts[i]));
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        found |= !memcmp(header + 8, forms[i], 4);
    return found;
}

static void describe(sndfile_t *sndfile, const SF_INFO *info)
{
    sound_t *sound = &sndfile->sound;
    int container = info->format & SF_FORMAT_TYPEMASK, codec = info->format & SF_FORMAT_SUBMASK;
    bool mpeg = codec >= SF_FORMAT_MPEG_LAYER_I && codec <= SF_FORMAT_MPEG_LAYER_III;
    sound->sample_rate = (uint32_t)info->samplerate;
    sound->channels = (uint32_t)info->channels;
    /* For MP3 inside WAV it only estimates. */
    sound->frames = info->frames >= 0 && !mpeg ? (uint64_t)info->frames : SOUND_UNKNOWN_FRAMES;
    sound->heap_bytes = codec >= SF_FORMAT_VORBIS ? CODEC_HEAP_BYTES : HEAP_BYTES;
    sndfile->run_up_frames = mpeg ? MPEG_RUN_UP_FRAMES : RUN_UP_FRAMES;

    SF_INSTRUMENT instrument;
    if (sndfile->sf_command(sndfile->file, SFC_GET_INSTRUMENT, &instrument, sizeof instrument) &&
        instrument.loop_count > 0 && instrument.loops[0].mode != SF_LOOP_NONE) {
        sound->loop_start = instrument.loops[0].start;
        sound->loop_end = instrument.loops[0].end;
    }
    if ((container == SF_FORMAT_WAV || container == SF_FORMAT_WAVEX) && codec == SF_FORMAT_PCM_16 &&
        !sndfile->sf_command(sndfile->file, SFC_RAW_DATA_NEEDS_ENDSWAP, NULL, 0) &&
        sndfile->sf_seek(sndfile->file, 0, SEEK_SET) == 0)
        sound->pcm_start = sound->span.cursor->offset;
}

/* libsndfile keeps the reason for a failed open in globals, on which threads race. They are never
 * read here, and a lock around the open would be held across the disk. */
sound_t *sndfile_open(span_t span, sound_request_t *request)
{
    if (request->strict && !has_signature(&span))
        return NULL;
    sndfile_t *sndfile = NEW(sndfile_t);
    if (!sndfile)
        return NULL;
    sound_t *sound = &sndfile->sound;
    *sound = (sound_t){.span = span, .read = read_pcm, .seek = seek, .close = close_sndfile};
    span_seek(&span, 0, SEEK_SET);
    SF_VIRTUAL_IO io = {
        .get_filelen = io_length, .seek = io_seek, .read = io_read, .tell = io_tell};
    SF_INFO info = {0};
    if (FIND(sf_open_virtual) && FIND(sf_command) && FIND(sf_readf_float) && FIND(sf_seek) &&
        FIND(sf_close))
        sndfile->file = sndfile->sf_open_virtual(&io, SFM_READ, &info, &sound->span);
    else if (has_signature(&span))
        request->problem = "needs libsndfile, which cannot be loaded; install it, or export the "
                           "sound as 16-bit WAV, FLAC or Ogg";
    if (!sndfile->file) {
        memory_free(sndfile);
        return NULL;
    }
    describe(sndfile, &info);
    return sound;
}

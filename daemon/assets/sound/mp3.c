/* MPEG audio, through libmpg123. A file's length comes from the Xing header in its first frame. If
 * there is none, or the file has outgrown it, the frames are counted. */
#include "base/memory.h"
#include "daemon/assets/sound/formats.h"

#include <mpg123.h>
#include <stdlib.h>

#define FLOAT_SAMPLES 4608
#define HEAP_BYTES (72 << 10)
#define MAX_JUNK_BYTES (1 << 20)
#define MAX_FRAME_BYTES 2881
#define ID3V1_BYTES 128

/* This many frames end to end do not happen by chance. */
#define CONVINCING_FRAMES 4

/* A frame's data can begin 511 bytes before it, or 255 in MPEG-2. At the lowest bit rates a frame
 * has room for 58 bytes, or for 3. */
#define MPEG1_RUN_UP_FRAMES 16
#define MPEG2_RUN_UP_FRAMES 96

/* The synthesis filter's ring comes full circle in this many frames, and rounds differently at each
 * point of it. On x86-64, 8 would do. The run-ups are multiples too. */
#define PHASE_FRAMES 16

typedef struct mp3 {
    sound_t sound;
    mpg123_handle *handle;
} mp3_t;

static ssize_t io_read(void *span, void *buffer, size_t bytes)
{
    return (ssize_t)span_read(span, buffer, bytes);
}

static off_t io_seek(void *span, off_t offset, int whence)
{
    return span_seek(span, offset, whence);
}

static size_t read_pcm(sound_t *sound, int16_t *pcm, size_t frames)
{
    float samples[FLOAT_SAMPLES];
    size_t room = MIN(FLOAT_SAMPLES, frames * sound->channels) * sizeof(float), bytes = 0;
    while (mpg123_read(((mp3_t *)sound)->handle, samples, room, &bytes) == MPG123_NEW_FORMAT &&
           !bytes)
        continue;
    for (size_t i = 0; i < bytes / sizeof(float); i++)
        pcm[i] = sound_pcm_of(samples[i]);
    return bytes / sizeof(float) / sound->channels;
}

/* To the start of an MPEG frame: past the length in a Xing header, libmpg123 can reach nothing
 * else. */
static uint64_t seek(sound_t *sound, uint64_t frame)
{
    mpg123_handle *handle = ((mp3_t *)sound)->handle;
    mpg123_param(handle, MPG123_PREFRAMES,
                 sound->sample_rate < 32000 ? MPEG2_RUN_UP_FRAMES : MPEG1_RUN_UP_FRAMES, 0);
    if (mpg123_seek(handle, (off_t)frame, SEEK_SET) < 0)
        return SOUND_SEEK_FAILED;
    off_t index = mpg123_tellframe(handle) / PHASE_FRAMES * PHASE_FRAMES;
    if (index <= 0)
        return mpg123_seek(handle, 0, SEEK_SET) == 0 ? 0 : SOUND_SEEK_FAILED;
    off_t reached = mpg123_seek_frame(handle, index, SEEK_SET) == index ? mpg123_tell(handle) : -1;
    return reached >= 0 && (uint64_t)reached <= frame ? (uint64_t)reached : SOUND_SEEK_FAILED;
}

static void close_mp3(sound_t *sound)
{
    mpg123_delete(((mp3_t *)sound)->handle);
    memory_free(sound);
}

/* The size of the stream as its Xing header has it, or zero. That header's frame, which libmpg123
 * passes over, ends where the first frame of sound begins. */
static uint64_t announced_end(const span_t *span, uint64_t first_frame)
{
    uint8_t frame[MAX_FRAME_BYTES];
    size_t bytes = MIN(sizeof frame, first_frame);
    bytes = reader_read(span->cursor->reader, span->start + first_frame - bytes, frame, bytes);
    const uint8_t *tag = memmem(frame, bytes, "Xing\0\0\0", 7);
    tag = tag ? tag : memmem(frame, bytes, "Info\0\0\0", 7);
    if (!tag || tag + 16 > frame + bytes || (tag[7] & 3) != 3)
        return 0;
    uint64_t stream_bytes =
        (uint32_t)tag[12] << 24 | (uint32_t)(tag[13] << 16 | tag[14] << 8 | tag[15]);
    return span->start + first_frame - (size_t)(frame + bytes - tag) + stream_bytes;
}

static bool frames_follow_each_other(mpg123_handle *handle)
{
    for (int i = 1; i < CONVINCING_FRAMES; i++) {
        struct mpg123_frameinfo info = {0};
        mpg123_info(handle, &info);
        off_t end = mpg123_framepos(handle) + info.framesize;
        if (mpg123_framebyframe_next(handle) != MPG123_OK || mpg123_framepos(handle) != end)
            return false;
    }
    return true;
}

static bool start(mp3_t *mp3)
{
    mpg123_handle *handle = mp3->handle;
    long rate;
    int channels, encoding;
    span_seek(&mp3->sound.span, 0, SEEK_SET);
    if (mpg123_open_handle(handle, &mp3->sound.span) != MPG123_OK ||
        mpg123_getformat(handle, &rate, &channels, &encoding) != MPG123_OK ||
        encoding != MPG123_ENC_FLOAT_32)
        return false;
    mp3->sound.sample_rate = (uint32_t)rate;
    mp3->sound.channels = (uint32_t)channels;
    /* From here on a part in mono is played as stereo, or the other way round. */
    mpg123_format_none(handle);
    return mpg123_format2(handle, 0, channels, encoding) == MPG123_OK;
}

static bool count_frames(mp3_t *mp3, sound_request_t *request)
{
    mpg123_handle *handle = mp3->handle;
    struct mpg123_frameinfo last = {0};
    if (mpg123_scan(handle) != MPG123_OK)
        return false;
    mp3->sound.frames = (uint64_t)MAX(0, mpg123_length(handle));
    mpg123_seek(handle, -1, SEEK_END);
    if (mpg123_info(handle, &last) == MPG123_OK && (uint32_t)last.rate != mp3->sound.sample_rate) {
        request->problem = "joins MP3s that differ in sample rate; export it again as one sound";
        return false;
    }
    return start(mp3);
}

static bool measure(mp3_t *mp3, sound_request_t *request)
{
    const span_t *span = &mp3->sound.span;
    uint64_t first_frame = (uint64_t)mpg123_framepos(mp3->handle);
    uint64_t end = announced_end(span, first_frame);
    uint8_t first_byte = 0;
    reader_read(span->cursor->reader, span->start, &first_byte, 1);
    if (first_byte != 0xff && !end && !(frames_follow_each_other(mp3->handle) && start(mp3)))
        return false;
    mp3->sound.frames = (uint64_t)MAX(0, mpg123_length(mp3->handle));
    return request->length_is_known || (end && span->end <= end + ID3V1_BYTES) ||
           count_frames(mp3, request);
}

sound_t *mp3_open(span_t span, sound_request_t *request)
{
    mp3_t *mp3 = NEW(mp3_t);
    if (!mp3)
        return NULL;
    mp3->sound = (sound_t){
        .span = span, .heap_bytes = HEAP_BYTES, .read = read_pcm, .seek = seek, .close = close_mp3};
    mpg123_handle *handle = mp3->handle = mpg123_new(NULL, NULL);
    if (handle) {
        mpg123_param(handle, MPG123_FLAGS,
                     MPG123_QUIET | MPG123_GAPLESS | MPG123_FORCE_FLOAT | MPG123_SKIP_ID3V2, 0);
        mpg123_param(handle, MPG123_RESYNC_LIMIT, MAX_JUNK_BYTES, 0);
        mpg123_replace_reader_handle(handle, io_read, io_seek, NULL);
    }
    if (handle && start(mp3) && measure(mp3, request))
        return &mp3->sound;
    close_mp3(&mp3->sound);
    return NULL;
}

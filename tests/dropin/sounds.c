#include "tests/dropin/sounds.h"

#include "schema/digest.h"
#include "tests/support/check.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAX_RENDER_FRAMES 8192

static const struct {
    ALenum format;
    ALsizei rate, frames, frame_bytes;
    bool is_float;
} shapes[SOUNDS] = {
    {AL_FORMAT_MONO16, 44100, 441000, 2, false},
    {AL_FORMAT_STEREO16, 44100, 300001, 4, false},
    {AL_FORMAT_MONO16, 48000, 30000, 2, false},
    {AL_FORMAT_MONO16, 22050, 20011, 2, false},
    {AL_FORMAT_MONO16, 8000, 40000, 2, false},
    {AL_FORMAT_STEREO16, 48000, 14000, 4, false},
    {AL_FORMAT_STEREO16, 96000, 90000, 4, false},
    {AL_FORMAT_MONO8, 22050, 60001, 1, false},
    {AL_FORMAT_STEREO8, 11025, 30000, 2, false},
    {AL_FORMAT_MONO_FLOAT32, 44100, 50000, 4, true},
    {AL_FORMAT_STEREO_FLOAT32, 32000, 25000, 8, true},
    {AL_FORMAT_QUAD16, 44100, 30000, 8, false},
    {AL_FORMAT_51CHN16, 48000, 40000, 12, false},
    {AL_FORMAT_61CHN8, 22050, 20000, 7, false},
    {AL_FORMAT_71CHN32, 22050, 12000, 32, true},
    {AL_FORMAT_MONO16, 44100, 65536, 2, false},
    {AL_FORMAT_MONO16, 44100, 900, 2, false},
    {AL_FORMAT_STEREO16, 44100, 3000, 4, false},
    {AL_FORMAT_MONO_MULAW_EXT, 22050, 50000, 1, false},
    {AL_FORMAT_BFORMAT2D_16, 44100, 20000, 6, false},
};

const sound_t *sound_get(unsigned number)
{
    static sound_t sounds[SOUNDS];
    sound_t *sound = &sounds[number];
    if (sound->data)
        return sound;
    /* The lengths are for pages of 4 KiB, and a sound is paged only with two pages past its head.
     */
    ALsizei extra_bytes = number < PAGED_SOUNDS ? 2 * (getpagesize() - 4096) : 0;
    ALsizei frames = shapes[number].frames + extra_bytes / shapes[number].frame_bytes;
    ALsizei bytes = frames * shapes[number].frame_bytes;
    uint32_t *words = malloc((size_t)bytes + sizeof *words);
    CHECK(words);
    uint64_t seed = number;
    for (size_t i = 0; i <= (size_t)bytes / sizeof *words; i++) {
        words[i] = (uint32_t)random_next(&seed);
        if (shapes[number].is_float)
            memcpy(&words[i], &(float){(float)(int32_t)words[i] * 0x1p-31F}, sizeof(float));
    }
    *sound = (sound_t){shapes[number].format, shapes[number].rate, frames, bytes, words};
    return sound;
}

void sound_upload(ALuint buffer, const sound_t *sound)
{
    alBufferData(buffer, sound->format, sound->data, sound->bytes, sound->rate);
}

#define ATTRIBUTES(rate)                                                                           \
    ((const ALCint[]){ALC_FORMAT_CHANNELS_SOFT, ALC_STEREO_SOFT, ALC_FORMAT_TYPE_SOFT,             \
                      ALC_FLOAT_SOFT, ALC_FREQUENCY, rate, ALC_HRTF_SOFT, ALC_FALSE,               \
                      ALC_OUTPUT_LIMITER_SOFT, ALC_FALSE, 0})

ALCcontext *loopback_context(ALCdevice *device, ALCint rate)
{
    ALCcontext *context = alcCreateContext(device, ATTRIBUTES(rate));
    CHECK(context && alcMakeContextCurrent(context));
    /* Proves that the newer library really took the system's place. */
    CHECK(!getenv("STREAMD_EXPECT_CALLBACKS") || alIsExtensionPresent("AL_SOFT_callback_buffer"));
    return context;
}

bool loopback_reset(ALCdevice *device, ALCint rate)
{
    return alcResetDeviceSOFT(device, ATTRIBUTES(rate));
}

uint64_t render(ALCdevice *device, ALCsizei frames)
{
    uint64_t stereo[MAX_RENDER_FRAMES], hash = 0;
    alcRenderSamplesSOFT(device, stereo, frames);
    for (ALCsizei i = 0; i < frames; i++)
        hash = digest_add(hash, stereo[i]);
    return hash;
}

const drop_in_shared_t *counters(void)
{
    static const drop_in_shared_t *shared;
    const char *path = getenv(DROP_IN_VARIABLE);
    if (path && !shared) {
        int fd = open(path, O_RDONLY);
        shared = mmap(NULL, sizeof *shared, PROT_READ, MAP_SHARED, fd, 0);
        CHECK(shared != MAP_FAILED);
        close(fd);
    }
    return shared;
}

void await_stored(unsigned uploads)
{
    const drop_in_shared_t *shared = counters();
    if (shared)
        WAIT_UNTIL(shared->stored_sounds + shared->found_sounds + shared->passed[PASS_NO_SPACE] >=
                   uploads);
}

#include "tests/openal/loopback.h"

#include "tests/support/check.h"
#include "tests/support/scratch.h"

static loopback_t open_with(ALCdevice *(*open_device)(const ALCchar *name))
{
    const ALCint attributes[][2] = {
        {ALC_FORMAT_CHANNELS_SOFT, ALC_STEREO_SOFT},
        {ALC_FORMAT_TYPE_SOFT, ALC_FLOAT_SOFT},
        {ALC_FREQUENCY, LOOPBACK_RATE},
        {ALC_HRTF_SOFT, ALC_FALSE},
        {ALC_OUTPUT_LIMITER_SOFT, ALC_FALSE},
        {0},
    };
    /* Neither the machine's sound system nor its user's settings may take part. */
    setenv("ALSOFT_DRIVERS", "null", 1);
    setenv("XDG_CONFIG_HOME", scratch_path("config"), 1);
    loopback_t loopback = {.device = open_device(NULL)};
    CHECK(loopback.device);
    loopback.context = alcCreateContext(loopback.device, (const ALCint *)attributes);
    CHECK(loopback.context && alcMakeContextCurrent(loopback.context));
    /* Proves that the newer library really took the system's place. */
    CHECK(!getenv("STREAMD_EXPECT_CALLBACKS") || alIsExtensionPresent("AL_SOFT_callback_buffer"));
    return loopback;
}

loopback_t loopback_open(void)
{
    return open_with(alcLoopbackOpenDeviceSOFT);
}

loopback_t loopback_open_real_time(void)
{
    return open_with(alcOpenDevice);
}

void loopback_close(loopback_t *loopback)
{
    alcMakeContextCurrent(loopback->context);
    CHECK(alGetError() == AL_NO_ERROR);
    alcMakeContextCurrent(NULL);
    alcDestroyContext(loopback->context);
    alcCloseDevice(loopback->device);
}

void loopback_render(loopback_t *loopback, slice_t *slice)
{
    alcRenderSamplesSOFT(loopback->device, slice->samples, SLICE_FRAMES);
}

ALuint pattern_buffer(uint64_t seed, size_t frames, unsigned channels, unsigned sample_rate)
{
    static const ALenum formats[] = {
        [1] = AL_FORMAT_MONO16, [2] = AL_FORMAT_STEREO16, [6] = AL_FORMAT_51CHN16};
    size_t size = frames * channels * sizeof(int16_t);
    uint8_t *bytes = malloc(size);
    CHECK(bytes);
    for (size_t i = 0; i < size; i++)
        bytes[i] = pattern_byte(seed, i);
    ALuint buffer;
    alGenBuffers(1, &buffer);
    alBufferData(buffer, formats[channels], bytes, (ALsizei)size, (ALsizei)sample_rate);
    CHECK(alGetError() == AL_NO_ERROR);
    free(bytes);
    return buffer;
}

/* dropin_random FIRST_SEED SEEDS CALLS: makes seeded random OpenAL calls, good and bad, and prints
 * every answer, error and a hash of every rendered block. It knows nothing of what they should be:
 * the test compares its output on the real library with that through the drop-in. */
#include "tests/dropin/sounds.h"
#include "tests/support/check.h"

#include <AL/efx.h>
#include <math.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define PICK(...) ((double[]){__VA_ARGS__}[below(COUNT(((double[]){__VA_ARGS__})))])
#define CALL(type, name) ((type)alGetProcAddress(name))

#define DEVICES 2
#define CONTEXTS 3 /* the first two share a device */
#define BUFFERS 10
#define SOURCES 5

typedef void *(*map_t)(ALuint buffer, ALsizei offset, ALsizei length, ALuint access);
typedef void (*unmap_t)(ALuint buffer);
typedef void (*play_at_t)(ALuint source, ALint64SOFT time);

static uint64_t seed;
static ALCdevice *devices[DEVICES];
static ALCcontext *contexts[CONTEXTS];
static ALuint buffers[DEVICES][BUFFERS];
static ALuint sources[CONTEXTS][SOURCES];
static unsigned context, device;

static unsigned below(size_t limit)
{
    return (unsigned)random_below(&seed, limit);
}

static float between(float low, float high)
{
    return low + (high - low) * (float)below(1000) / 1000;
}

static ALuint any_buffer(void)
{
    return below(40) ? buffers[device][below(BUFFERS)] : (ALuint)PICK(0, 777);
}

static ALuint any_source(void)
{
    return below(60) ? sources[context][below(SOURCES)] : (ALuint)PICK(0, 777);
}

static ALint source_integer(ALuint source, ALenum parameter)
{
    ALint value = -1;
    alGetSourcei(source, parameter, &value);
    return value;
}

static ALint buffer_integer(ALuint buffer, ALenum parameter)
{
    ALint value = -1;
    alGetBufferi(buffer, parameter, &value);
    return value;
}

static ALint buffer_frames(ALuint buffer)
{
    ALint bits = buffer_integer(buffer, AL_BITS) * buffer_integer(buffer, AL_CHANNELS);
    return bits >= 8 ? buffer_integer(buffer, AL_SIZE) / (bits / 8) : 0;
}

static void upload(void)
{
    sound_t sound = *sound_get(below(SOUNDS));
    ALuint buffer = any_buffer();
    switch (below(24)) {
    case 0:
        sound.bytes -= 1;
        break;
    case 1:
        sound.rate = 0;
        break;
    case 2:
        sound.format = 0x7777;
        break;
    case 3:
        sound.bytes = (ALsizei)PICK(-4, 0);
        break;
    case 4:
        alBufferi(buffer, AL_UNPACK_BLOCK_ALIGNMENT_SOFT, (ALint)PICK(0, 0, 1, 7));
        break;
    }
    sound_upload(buffer, &sound);
}

static void replace_buffer(void)
{
    ALuint *buffer = &buffers[device][below(BUFFERS)];
    alDeleteBuffers(below(8) ? 1 : 2, (ALuint[]){*buffer, 777});
    if (!alIsBuffer(*buffer)) {
        alGenBuffers(1, buffer);
        sound_upload(*buffer, sound_get(below(SOUNDS)));
    }
}

static void replace_source(void)
{
    ALuint *source = &sources[context][below(SOURCES)];
    alDeleteSources(below(8) ? 1 : 2, (ALuint[]){*source, 777});
    if (!alIsSource(*source))
        alGenSources(1, source);
}

static void set_loop_points(void)
{
    ALuint buffer = any_buffer();
    float frames = (float)buffer_frames(buffer);
    ALint start = (ALint)between(0, frames);
    ALint end =
        below(3) ? (ALint)between((float)start, frames * 1.05F) : start + 1 + (ALint)below(500);
    alBufferiv(buffer, AL_LOOP_POINTS_SOFT, (ALint[]){start, end});
}

static void reach_samples(void)
{
    const sound_t *sound = sound_get(below(PAGED_SOUNDS));
    ALuint buffer = any_buffer();
    if (below(2)) {
        alBufferSubDataSOFT(buffer, sound->format, sound->data, 0,
                            sound->bytes / sound->frames * 100);
    } else if (CALL(map_t, "alMapBufferSOFT")(buffer, 0, 64, 1 + below(3))) {
        printf(" mapped");
        CALL(unmap_t, "alUnmapBufferSOFT")(buffer);
    }
}

static void attach(void)
{
    ALuint source = any_source();
    ALint buffer = below(6) ? (ALint)any_buffer() : 0;
    if (below(6))
        alSourceStop(source);
    if (below(4))
        alSourcei(source, AL_BUFFER, buffer);
    else if (below(2))
        alSourceiv(source, AL_BUFFER, &buffer);
    else
        alSourcei64SOFT(source, AL_BUFFER, buffer);
    if (below(3))
        alSourcePlay(source);
}

static void queue(void)
{
    ALuint source = any_source(), done;
    if (below(2))
        alSourceQueueBuffers(source, 1, (ALuint[]){any_buffer()});
    else if (source_integer(source, AL_BUFFERS_PROCESSED) > 0)
        alSourceUnqueueBuffers(source, 1, &done);
}

static void play(void)
{
    play_at_t play_at = CALL(play_at_t, "alSourcePlayAtTimeSOFT");
    ALuint first = any_source(), second = any_source();
    if (play_at && !below(6))
        play_at(first, (ALint64SOFT)PICK(-1, 0, 3e8));
    else if (below(4) || first == second)
        alSourcePlay(first);
    else
        alSourcePlayv(2, (ALuint[]){first, second});
}

static void halt(void)
{
    void (*const calls[])(ALuint) = {alSourcePause, alSourcePause, alSourceStop, alSourceRewind};
    ALuint source = any_source();
    calls[below(COUNT(calls))](source);
}

static void seek(void)
{
    ALuint source = any_source();
    ALuint buffer = (ALuint)source_integer(source, AL_BUFFER);
    float share = between(-0.02F, 1.05F);
    float frame = share * (float)(buffer ? buffer_frames(buffer) : 20000);
    float rate = buffer ? (float)buffer_integer(buffer, AL_FREQUENCY) : 0;
    switch (below(4)) {
    case 0:
        alSourcef(source, AL_SEC_OFFSET, rate > 0 ? frame / rate : share);
        break;
    case 1:
        alSourcei(source, AL_BYTE_OFFSET, (ALint)(share * (float)buffer_integer(buffer, AL_SIZE)));
        break;
    case 2:
        CALL(LPALSOURCEDSOFT, "alSourcedSOFT")(source, AL_SAMPLE_OFFSET, frame);
        break;
    default:
        alSourcei(source, AL_SAMPLE_OFFSET, (ALint)frame);
    }
}

static void set_pace(void)
{
    ALuint source = any_source();
    if (below(2))
        alSourcei(source, AL_LOOPING, (ALint)PICK(0, 1, 1, 1, 2));
    else
        alSourcef(source, AL_PITCH, below(6) ? between(0.3F, 2.5F) : (float)PICK(-1, 0.01, 9, 30));
}

static void move(void)
{
    ALuint source = any_source();
    float reach = (float)PICK(5, 5, 300), vector[3];
    for (int i = 0; i < 3; i++)
        vector[i] = between(-reach, reach);
    if (below(3))
        alSourcefv(source, below(2) ? AL_POSITION : AL_VELOCITY, vector);
    else if (below(2))
        alListenerfv(below(2) ? AL_POSITION : AL_VELOCITY, vector);
    else
        alSourcei(source, AL_SOURCE_RELATIVE, (ALint)below(2));
}

static void filter(void)
{
    ALuint id;
    CALL(LPALGENFILTERS, "alGenFilters")(1, &id);
    CALL(LPALFILTERI, "alFilteri")(id, AL_FILTER_TYPE, AL_FILTER_LOWPASS);
    CALL(LPALFILTERF, "alFilterf")(id, AL_LOWPASS_GAINHF, between(0.1F, 1.1F));
    alSourcei(any_source(), AL_DIRECT_FILTER, (ALint)id);
    CALL(LPALDELETEFILTERS, "alDeleteFilters")(1, &id);
}

static void defer(void)
{
    (below(3) ? alProcessUpdatesSOFT : alDeferUpdatesSOFT)();
}

static void query(void)
{
    static const ALenum of_sources[] = {AL_SOURCE_STATE,   AL_SOURCE_TYPE,       AL_BUFFER,
                                        AL_BUFFERS_QUEUED, AL_BUFFERS_PROCESSED, AL_SAMPLE_OFFSET,
                                        AL_BYTE_OFFSET,    AL_LOOPING,           AL_SEC_OFFSET};
    static const ALenum of_buffers[] = {AL_SIZE, AL_FREQUENCY, AL_BITS, AL_CHANNELS};
    ALuint source = any_source(), buffer = any_buffer();
    ALfloat seconds = -1;
    ALint points[2] = {-1, -1};
    for (size_t i = 0; i < COUNT(of_sources); i++)
        printf(" %d", source_integer(source, of_sources[i]));
    for (size_t i = 0; i < COUNT(of_buffers); i++)
        printf(" %d", buffer_integer(buffer, of_buffers[i]));
    alGetSourcef(source, AL_SEC_OFFSET, &seconds);
    alGetBufferiv(buffer, AL_LOOP_POINTS_SOFT, points);
    printf(" %a %d %d %d", seconds, points[0], points[1],
           alcGetCurrentContext() == contexts[context]);
}

static void take_error(void)
{
    printf(" %x %x", alGetError(), alcGetError(devices[device]));
}

static void mix(void)
{
    ALCdevice *mixed = devices[below(4) ? device : below(DEVICES)];
    for (unsigned blocks = (unsigned)PICK(1, 1, 1, 2, 6); blocks--;)
        printf(" %016" PRIx64, render(mixed, (ALCsizei)PICK(1, 480, 1024, 1024, 4410, 8192)));
}

static void use_context(unsigned number)
{
    context = number;
    device = number / 2;
    alcSetThreadContext(below(2) ? contexts[context] : NULL);
    alcMakeContextCurrent(contexts[context]);
    if (below(2))
        alcSetThreadContext(contexts[context]);
}

static void make_context(unsigned number)
{
    contexts[number] = loopback_context(devices[number / 2], 44100);
    use_context(number);
    alGenSources(SOURCES, sources[number]);
}

static void switch_context(void)
{
    use_context(below(2) ? 0 : below(CONTEXTS));
}

static void remake_context(void)
{
    alcMakeContextCurrent(NULL);
    alcDestroyContext(contexts[context]);
    make_context(context);
}

static void reset_device(void)
{
    printf(" %d", loopback_reset(devices[device], (ALCint)PICK(22050, 44100, 48000)));
}

#define STEP(weight, function)                                                                     \
    {                                                                                              \
        weight, #function, function                                                                \
    }
static const struct {
    unsigned weight;
    const char *name;
    void (*run)(void);
} steps[] = {
    STEP(12, upload),        STEP(12, replace_buffer),
    STEP(6, replace_source), STEP(12, set_loop_points),
    STEP(2, reach_samples),  STEP(40, attach),
    STEP(4, queue),          STEP(30, play),
    STEP(14, halt),          STEP(36, seek),
    STEP(30, set_pace),      STEP(16, move),
    STEP(3, filter),         STEP(4, defer),
    STEP(40, query),         STEP(40, take_error),
    STEP(80, mix),           STEP(6, switch_context),
    STEP(1, remake_context), STEP(1, reset_device),
};

static void run_seed(unsigned calls, bool first)
{
    for (unsigned i = 0; i < DEVICES; i++)
        CHECK((devices[i] = alcLoopbackOpenDeviceSOFT(NULL)));
    for (unsigned i = CONTEXTS; i--;) {
        make_context(i);
        if (i % 2)
            continue;
        alGenBuffers(BUFFERS, buffers[device]);
        for (unsigned j = 0; j < BUFFERS; j++)
            sound_upload(buffers[device][j], sound_get(below(SOUNDS)));
    }
    /* On a first run, these are stored while the calls below play them. */
    ALuint all[PAGED_SOUNDS];
    alGenBuffers(PAGED_SOUNDS, all);
    for (unsigned i = 0; i < PAGED_SOUNDS; i++)
        sound_upload(all[i], sound_get(i));

    unsigned total = 0;
    for (size_t i = 0; i < COUNT(steps); i++)
        total += steps[i].weight;
    for (unsigned call = 0; call < calls; call++) {
        size_t step = 0;
        for (unsigned ticket = below(total); ticket >= steps[step].weight; step++)
            ticket -= steps[step].weight;
        printf("%u %s", call, steps[step].name);
        steps[step].run();
        putchar('\n');
        if (first && call == calls / 4 && counters())
            WAIT_UNTIL(counters()->stored_sounds + counters()->passed[PASS_NO_SPACE] >=
                           PAGED_SOUNDS ||
                       counters()->found_sounds >= 2 * PAGED_SOUNDS);
    }
    alcMakeContextCurrent(NULL);
    for (unsigned i = 0; i < CONTEXTS; i++)
        alcDestroyContext(contexts[i]);
    for (unsigned i = 0; i < DEVICES; i++)
        CHECK(alcCloseDevice(devices[i]));
}

int main(int argc, char **argv)
{
    CHECK(argc == 4);
    unsigned long first = strtoul(argv[1], NULL, 10), count = strtoul(argv[2], NULL, 10);
    for (unsigned long i = first; i < first + count; i++) {
        printf("seed %lu\n", i);
        seed = i;
        run_seed((unsigned)strtoul(argv[3], NULL, 10), i == first);
    }
    return 0;
}

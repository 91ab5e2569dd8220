/* dropin_script STEP...: a game that does what its arguments say, and prints what it heard. */
#include "schema/digest.h"
#include "tests/dropin/sounds.h"
#include "tests/support/check.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define RATE 44100
#define THREADS 3
#define MUSIC_BYTES (32 << 20)

typedef struct level {
    ALCdevice *device;
    ALCcontext *context;
    ALuint buffers[PAGED_SOUNDS];
    uint64_t heard;
} level_t;

static level_t level;

static void upload_all(level_t *loaded, unsigned skipped)
{
    alGenBuffers(PAGED_SOUNDS, loaded->buffers);
    for (unsigned i = PAGED_SOUNDS; i-- > skipped;)
        sound_upload(loaded->buffers[i], sound_get(i));
}

static void open_device(void)
{
    if (level.device)
        return;
    level.device = alcLoopbackOpenDeviceSOFT(NULL);
    level.context = loopback_context(level.device, RATE);
}

static void load_without(unsigned skipped)
{
    open_device();
    upload_all(&level, skipped);
    await_stored(PAGED_SOUNDS - skipped);
}

static void load(void)
{
    load_without(0);
}

static void load_most(void)
{
    load_without(1);
}

static void unload(void)
{
    alDeleteBuffers(PAGED_SOUNDS, level.buffers);
}

/* Two seconds of every sound at once. */
static void play_level(level_t *played)
{
    ALuint sources[PAGED_SOUNDS];
    alGenSources(PAGED_SOUNDS, sources);
    for (unsigned i = 0; i < PAGED_SOUNDS; i++) {
        alSourcei(sources[i], AL_BUFFER, (ALint)played->buffers[i]);
        alSource3f(sources[i], AL_POSITION, (float)i, 0, 2);
    }
    alSourcePlayv(PAGED_SOUNDS, sources);
    for (int frames = 0; frames < 2 * RATE; frames += 1024)
        played->heard = digest_add(played->heard, render(played->device, 1024));
    alDeleteSources(PAGED_SOUNDS, sources);
    CHECK(alGetError() == AL_NO_ERROR);
}

static void play(void)
{
    play_level(&level);
    printf("heard %016" PRIx64 "\n", level.heard);
}

static void *play_on_own_device(void *argument)
{
    level_t *own = argument;
    CHECK(alcSetThreadContext(own->context));
    for (int round = 0; round < 3; round++) {
        upload_all(own, 0);
        play_level(own);
        alDeleteBuffers(PAGED_SOUNDS, own->buffers);
    }
    alcSetThreadContext(NULL);
    alcDestroyContext(own->context);
    alcCloseDevice(own->device);
    return NULL;
}

static void threads(void)
{
    pthread_t ids[THREADS];
    level_t levels[THREADS] = {0};
    for (int i = 0; i < THREADS; i++) {
        levels[i].device = alcLoopbackOpenDeviceSOFT(NULL);
        levels[i].context = loopback_context(levels[i].device, RATE / (i + 1));
    }
    alcMakeContextCurrent(level.context);
    for (int i = 0; i < THREADS; i++)
        CHECK(!pthread_create(&ids[i], NULL, play_on_own_device, &levels[i]));
    play();
    for (int i = 0; i < THREADS; i++) {
        pthread_join(ids[i], NULL);
        printf("thread heard %016" PRIx64 "\n", levels[i].heard);
    }
}

static long resident_bytes(void)
{
    char line[128];
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fgets(line, sizeof line, file));
    fclose(file);
    return strtol(strchr(line, ' '), NULL, 10) * getpagesize();
}

/* Prints how many MiB a long sound adds to the process. */
static void music(void)
{
    ALuint buffer;
    void *samples = memset(malloc(MUSIC_BYTES), 0x11, MUSIC_BYTES);
    long before = resident_bytes();
    alGenBuffers(1, &buffer);
    alBufferData(buffer, AL_FORMAT_STEREO16, samples, MUSIC_BYTES, RATE);
    await_stored(PAGED_SOUNDS + 1);
    printf("music %ld\n", (resident_bytes() - before) >> 20);
    free(samples);
}

static void signal_daemon(int signal)
{
    static pid_t daemon;
    daemon = daemon ? daemon : getppid();
    if (counters())
        CHECK(!kill(daemon, signal));
    if (counters() && signal == SIGKILL)
        WAIT_UNTIL(getppid() != daemon);
}

static void kill_daemon(void)
{
    signal_daemon(SIGKILL);
}

static void freeze_daemon(void)
{
    signal_daemon(SIGSTOP);
}

static void thaw_daemon(void)
{
    signal_daemon(SIGCONT);
}

static void fill_disk(void)
{
    open_device();
    CHECK(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){200000, 200000}));
}

static void play_in_fork(void)
{
    int status;
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        play();
        fflush(stdout);
        _exit(0);
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

/* The call of AL_EXT_direct_context, where there is one. */
static void ask_for_direct_call(void)
{
    printf("direct %d\n", alGetProcAddress("alSourcePlayDirect") != NULL);
}

static void check_dlopen(void)
{
    const char *path = getenv("STREAMD_TEST_OPENAL");
    void *by_name = dlopen("libopenal.so.1", RTLD_NOW), *by_path = dlopen(path, RTLD_NOW);
    CHECK(by_name && dlsym(by_name, "alBufferData") == (void *)alBufferData);
    CHECK(by_path && dlsym(by_path, "alBufferData") == (void *)alBufferData);
    CHECK(alGetProcAddress("alBufferData") == (void *)alBufferData);
    CHECK(!dlopen("/nowhere/libopenal.so.1", RTLD_NOW) && dlerror());
    CHECK(!dlclose(by_name) && !dlclose(by_path));
}

/* Before any call to OpenAL, as a loader of function pointers does it. */
static void look_for_newer_calls(void)
{
    static const char *const names[] = {"alBufferCallbackSOFT", "alGetBufferPtrSOFT",
                                        "alAuxiliaryEffectSlotPlaySOFT"};
    for (size_t i = 0; i < COUNT(names); i++)
        printf("%s %d\n", names[i], dlsym(RTLD_DEFAULT, names[i]) != NULL);
    void (*get)(ALuint, ALenum, void **) =
        (__typeof__(get))dlsym(dlopen("libopenal.so.1", RTLD_NOW), "alGetBufferPtrSOFT");
    open_device();
    if (get)
        get(777, 0, &(void *){NULL});
    printf("error %x\n", alGetError());
}

static void *guarded;
static atomic_bool upload_stuck, upload_freed;

static void wait_in_upload(int signal)
{
    (void)signal;
    upload_stuck = true;
    while (!upload_freed) {
    }
}

static void *upload_guarded(void *buffer)
{
    alBufferData(*(ALuint *)buffer, AL_FORMAT_STEREO16, guarded, MUSIC_BYTES / 32, RATE);
    return NULL;
}

/* Plays while another thread's upload is stopped at the first read of its samples. */
static void play_during_upload(void)
{
    ALuint buffer;
    pthread_t thread;
    guarded = mmap(NULL, MUSIC_BYTES / 32, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    signal(SIGSEGV, wait_in_upload);
    alGenBuffers(1, &buffer);
    CHECK(!pthread_create(&thread, NULL, upload_guarded, &buffer));
    WAIT_UNTIL(upload_stuck);
    play();
    CHECK(!mprotect(guarded, MUSIC_BYTES / 32, PROT_READ));
    upload_freed = true;
    pthread_join(thread, NULL);
}

/* Records half a second, and plays it in place of the first sound. */
static void capture(void)
{
    /* With larger pages, silence follows, so that the sound is still long enough to be paged. */
    static int16_t samples[RATE / 2 + 65536];
    const ALCint captured = RATE / 2, frames = captured + getpagesize() - 4096;
    ALCint available = 0;
    ALCdevice *microphone = alcCaptureOpenDevice(NULL, RATE, AL_FORMAT_MONO16, RATE);
    CHECK(microphone);
    alcCaptureStart(microphone);
    WAIT_UNTIL(
        (alcGetIntegerv(microphone, ALC_CAPTURE_SAMPLES, 1, &available), available >= captured));
    alcCaptureSamples(microphone, samples, captured);
    alcCaptureStop(microphone);
    printf("captured %04x, error %x\n", (uint16_t)samples[100], alcGetError(microphone));
    CHECK(alcCaptureCloseDevice(microphone));
    alBufferData(level.buffers[0], AL_FORMAT_MONO16, samples, 2 * frames, RATE);
    await_stored(PAGED_SOUNDS + 1);
}

static void open_wrapper(void)
{
    void *wrapper = dlopen(getenv("STREAMD_TEST_WRAPPER"), RTLD_NOW);
    CHECK(wrapper && dlsym(wrapper, "wrapper_context"));
}

static ALuint real_time_source;

/* A second and a half, on the default device. */
static void load_in_real_time(void)
{
    sound_t sound = *sound_get(1);
    ALuint buffer;
    sound.bytes = RATE * 6;
    level.device = alcOpenDevice(NULL);
    level.context = alcCreateContext(level.device, NULL);
    CHECK(alcMakeContextCurrent(level.context));
    alGenBuffers(1, &buffer);
    sound_upload(buffer, &sound);
    await_stored(1);
    alGenSources(1, &real_time_source);
    alSourcei(real_time_source, AL_BUFFER, (ALint)buffer);
}

static void play_in_real_time(void)
{
    ALint state;
    alSourcePlay(real_time_source);
    WAIT_UNTIL((alGetSourcei(real_time_source, AL_SOURCE_STATE, &state), state == AL_STOPPED));
    alcMakeContextCurrent(NULL);
    alcDestroyContext(level.context);
    alcCloseDevice(level.device);
}

/* Must come before the device is opened, so that it runs after the drop-in's own handler. */
static void play_at_exit(void)
{
    CHECK(!atexit(play_in_real_time));
}

static const struct {
    const char *name;
    void (*run)(void);
} steps[] = {
    {"load", load},
    {"load-most", load_most},
    {"unload", unload},
    {"play", play},
    {"threads", threads},
    {"music", music},
    {"kill-daemon", kill_daemon},
    {"freeze-daemon", freeze_daemon},
    {"thaw-daemon", thaw_daemon},
    {"fill-disk", fill_disk},
    {"fork", play_in_fork},
    {"direct", ask_for_direct_call},
    {"dlopen", check_dlopen},
    {"newer-calls", look_for_newer_calls},
    {"play-during-upload", play_during_upload},
    {"capture", capture},
    {"wrapper", open_wrapper},
    {"load-real-time", load_in_real_time},
    {"play-real-time", play_in_real_time},
    {"play-at-exit", play_at_exit},
};

/* A step that begins with '!' is a shell command, and with '?' one to repeat until it succeeds. */
int main(int argc, char **argv)
{
    counters();
    for (int i = 1; i < argc; i++) {
        size_t step = 0;
        while (step < COUNT(steps) && strcmp(steps[step].name, argv[i]) != 0)
            step++;
        fflush(stdout);
        if (step < COUNT(steps))
            steps[step].run();
        else if (*argv[i] == '?')
            WAIT_UNTIL(!system(argv[i] + 1));
        else
            CHECK(*argv[i] == '!' && !system(argv[i] + 1));
    }
    puts("done");
    return 0;
}

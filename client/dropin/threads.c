#include "client/dropin/threads.h"

#include "base/clock.h"
#include "base/memory.h"
#include "client/dropin/buffer.h"
#include "client/dropin/voice.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* By this age a buffer of a stream has been queued, and one for a single short play deleted. */
#define STORE_AGE_US 200000
#define WRITER_TICK_US 100000

static bool started;

/* Its pages cost nothing until they are used. */
static void *new_scratch(void)
{
    return memory_zeroed(1, SCRATCH_BYTES);
}

static void *pump(void *unused)
{
    state_lock();
    while (!drop_in.exiting) {
        int64_t tick_us = voices_tend();
        device_t *device;
        LIST_FOREACH (device, &drop_in.devices, link)
            if (!device->loopback)
                device_sweep(device, clock_now_us());
        streamd_flush(drop_in.client);
        state_wait(&drop_in.pump_wakeup, tick_us);
    }
    state_unlock();
    return unused;
}

static voice_t *most_urgent_request(void)
{
    voice_t *voice, *first = NULL;
    LIST_FOREACH (voice, &drop_in.active, link)
        if (voice->request.end && voice->buffer->state == BUFFER_PAGED &&
            (!first || voice->head.ready < first->head.ready))
            first = voice;
    return first;
}

static void *reader(void *unused)
{
    void *scratch = new_scratch();
    state_lock();
    while (!drop_in.exiting) {
        voice_t *voice = most_urgent_request();
        if (!voice) {
            state_wait(&drop_in.reader_wakeup, -1);
            continue;
        }
        range_t gap = voice->request;
        voice->request = (range_t){0};
        buffer_read_unlocked(voice->buffer, gap, scratch);
        pthread_cond_signal(&drop_in.pump_wakeup);
    }
    state_unlock();
    free(scratch);
    return unused;
}

static bool supply_samples(void *user, range_t range, void *stored)
{
    const buffer_t *buffer = user;
    state_lock();
    bool there = buffer->state == BUFFER_WAITING && !drop_in.exiting;
    if (there)
        paged_copy_out(&buffer->paged, range, stored);
    state_unlock();
    return there;
}

/* Releases the lock meanwhile. Returns as sound_file_write does. */
static int write_within_cap(buffer_t *buffer)
{
    drop_in_shared_t *shared = drop_in.shared;
    uint64_t bytes = sound_file_bytes(&buffer->file);
    int error = EDQUOT;
    if (atomic_fetch_add(&shared->folder_bytes, bytes) + bytes <= shared->folder_cap) {
        folder_number(&drop_in.folder, &buffer->file);
        state_unlock();
        error = sound_file_write(&buffer->file, shared->folder, supply_samples, buffer);
        state_lock();
        if (error && error != ECANCELED)
            shared->write_error = (uint64_t)error;
    }
    if (error)
        shared->folder_bytes -= bytes;
    return error;
}

static void store(buffer_t *buffer)
{
    buffer->workers++;
    /* Another buffer may have had the same samples. */
    bool found = buffer_find_file(buffer);
    int error = found ? 0 : write_within_cap(buffer);
    if (buffer->state == BUFFER_WAITING && !drop_in.exiting) {
        if (error)
            buffer_pass_through(buffer, PASS_NO_SPACE);
        else
            buffer_stored(buffer);
    }
    drop_in.shared->found_sounds += found;
    drop_in.shared->stored_sounds += !found && !error;
    buffer_put(buffer);
}

static void enter_finished_burst(void)
{
    sketch_t sketch;
    char name[BURST_NAME_BYTES];
    burst_t *burst = bursts_finish(&drop_in.bursts, clock_now_us(), drop_in.last_play_us, &sketch);
    if (!burst)
        return;
    state_unlock();
    burst_name(&sketch, drop_in.shared->folder, drop_in.shared->folder_cap, name);
    state_lock();
    bursts_enter(&drop_in.bursts, burst, name, drop_in.client);
}

static void *writer(void *unused)
{
    for (;;) {
        state_lock();
        enter_finished_burst();
        buffer_t *oldest = TAILQ_FIRST(&drop_in.waiting);
        bool exiting = drop_in.exiting;
        bool due = !exiting && oldest && clock_now_us() - oldest->loaded_us >= STORE_AGE_US;
        if (due)
            store(oldest);
        state_unlock();
        if (exiting)
            return unused;
        if (!due)
            clock_sleep_until_us(clock_now_us() + WRITER_TICK_US);
    }
}

/* The game's signal handlers never run on it. */
static bool start_thread(void *(*run)(void *), const char *name)
{
    sigset_t all;
    pthread_attr_t attributes;
    pthread_t thread;
    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setsigmask_np(&attributes, &all);
    bool running = !pthread_create(&thread, &attributes, run, NULL);
    pthread_attr_destroy(&attributes);
    if (running) {
        pthread_setname_np(thread, name);
        pthread_detach(thread);
    }
    return running;
}

/* Runs before OpenAL's own destructors, which free the buffers. */
static void stop_at_exit(void)
{
    state_lock();
    drop_in.exiting = true;
    streamd_flush(drop_in.client);
    state_unlock();
}

/* A child has none of our threads, and must not speak on its parent's connection. Loopback devices
 * go on working from the files, and a new context starts everything again. */
static void restart_after_fork(void)
{
    drop_in.lock = drop_in.buffers_lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    drop_in.pump_wakeup = drop_in.reader_wakeup = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    drop_in.client = NULL;
    started = false;
    voice_t *voice;
    LIST_FOREACH (voice, &drop_in.active, link)
        voice->head.cursor = (streamd_handle){0};
}

static drop_in_shared_t *map_shared(void)
{
    const char *path = getenv(DROP_IN_VARIABLE);
    int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (fd < 0)
        return NULL;
    struct stat info;
    drop_in_shared_t *shared = MAP_FAILED;
    if (!fstat(fd, &info) && info.st_size == sizeof *shared)
        shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    return shared != MAP_FAILED && shared->version == DROP_IN_VERSION ? shared : NULL;
}

static bool attach(void)
{
    if (!(drop_in.shared = map_shared()))
        return false;
    drop_in.scratch = new_scratch();
    drop_in.unsupported |= !real.alBufferStorageSOFT || !real.alMapBufferSOFT ||
                           !real.alUnmapBufferSOFT || !real.alcSetThreadContext;
    folder_open(&drop_in.folder, drop_in.shared->folder);
    pthread_atfork(state_lock_buffers, state_unlock_buffers, restart_after_fork);
    atexit(stop_at_exit);
    return true;
}

bool threads_start(void)
{
    if (started)
        return drop_in.shared;
    started = true;
    if (!drop_in.shared && !attach())
        return false;
    if (drop_in.unsupported)
        return true;
    streamd_options options = {
        .max_names = 1U << 16, .max_frame_uses = 1024, .open_timeout_ms = 200};
    streamd_context whole_run;
    if (streamd_open(&options, &drop_in.client) >= 0 &&
        streamd_register_context(drop_in.client, "game", &whole_run) >= 0)
        streamd_enter(drop_in.client, whole_run);
    drop_in.unsupported = !start_thread(pump, "streamd-pump") ||
                          !start_thread(reader, "streamd-reader") ||
                          !start_thread(writer, "streamd-writer");
    return true;
}

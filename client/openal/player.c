/* Making and ending a player, and the pump that drives its feeds. */
#include "client/openal/player.h"

#include "base/clock.h"
#include "client/openal/pump.h"
#include "schema/sized.h"

#include <AL/alext.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#define DEFAULT_VOICES 64
#define DEFAULT_QUEUE_MS 160
#define MIN_QUEUE_MS 20
#define MAX_QUEUE_MS 2000

/* The daemon signals nobody, so a voice that waits for bytes has to look. */
#define STARVED_POLL_US 1000

static feed_need_t pump(streamd_player *player, bool thorough)
{
    ALCint connected = ALC_TRUE;
    if (player->device)
        alcGetIntegerv(player->device, ALC_CONNECTED, 1, &connected);
    player->feeder.device_lost = !connected;
    feed_need_t greatest = FEED_NEEDS_NOTHING;
    for (uint32_t i = 0; i < player->voice_count; i++) {
        feed_need_t need = feed_pump(&player->voices[i].feed, thorough);
        greatest = need > greatest ? need : greatest;
    }
    return greatest;
}

streamd_status streamd_player_pump(streamd_player *player)
{
    if (!player || player->threaded)
        return STREAMD_ERROR_ARGUMENT;
    return pump(player, true) >= FEED_NEEDS_DAEMON ? STREAMD_PENDING : STREAMD_OK;
}

void player_wake(streamd_player *player)
{
    if (player->threaded)
        sem_post(&player->wake);
}

static void sleep_until_needed(streamd_player *player, feed_need_t need, int64_t next_round_us)
{
    int64_t when = need == FEED_NEEDS_BYTES ? clock_now_us() + STARVED_POLL_US : next_round_us;
    struct timespec until = {.tv_sec = when / 1000000, .tv_nsec = when % 1000000 * 1000};
    if (need == FEED_NEEDS_NOTHING)
        sem_wait(&player->wake);
    else
        sem_clockwait(&player->wake, CLOCK_MONOTONIC, &until);
    while (sem_trywait(&player->wake) == 0) {
    }
}

/* The game may switch the process's context, or have one for each thread. */
static void set_thread_context(ALCcontext *context)
{
    if (!alcIsExtensionPresent(NULL, "ALC_EXT_thread_local_context"))
        return;
    ((PFNALCSETTHREADCONTEXTPROC)alcGetProcAddress(NULL, "alcSetThreadContext"))(context);
}

static void *run_pump(void *argument)
{
    streamd_player *player = argument;
    int64_t round_us = (int64_t)player->feeder.queue_ms * 1000 / QUEUE_CHUNKS;
    int64_t next_round_us = 0;
    pthread_setname_np(pthread_self(), "streamd-openal");
    set_thread_context(player->context);
    while (!atomic_load(&player->closing)) {
        int64_t now = clock_now_us();
        bool thorough = now >= next_round_us;
        if (thorough)
            next_round_us = now + round_us;
        sleep_until_needed(player, pump(player, thorough), next_round_us);
    }
    set_thread_context(NULL);
    return NULL;
}

/* The thread takes none of the game's signals. */
static bool start_thread(streamd_player *player)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&player->thread, NULL, run_pump, player);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    player->threaded = error == 0;
    errno = error;
    return player->threaded;
}

static streamd_status create_voices(streamd_player *player, uint32_t wanted)
{
    player->voices = calloc(wanted, sizeof *player->voices);
    if (!player->voices)
        return STREAMD_ERROR_SYSTEM;
    atomic_store(&player->feeder.memory_bytes, sizeof *player + wanted * sizeof *player->voices);
    alGetError();
    while (player->voice_count < wanted &&
           feed_create(&player->voices[player->voice_count].feed, &player->feeder))
        player->voice_count++;
    return player->voice_count > 0 ? STREAMD_OK : STREAMD_ERROR_NO_VOICE;
}

static bool take_options(const streamd_player_options *given, streamd_player_options *options)
{
    sized_take(options, sizeof *options, given, SIZE_THROUGH(streamd_player_options, force_queues));
    if (options->max_voices == 0)
        options->max_voices = DEFAULT_VOICES;
    if (options->queue_ms == 0)
        options->queue_ms = DEFAULT_QUEUE_MS;
    return options->max_voices <= MAX_VOICES && options->queue_ms >= MIN_QUEUE_MS &&
           options->queue_ms <= MAX_QUEUE_MS;
}

streamd_status streamd_player_create(streamd_client *client, const streamd_player_options *options,
                                     streamd_player **player)
{
    streamd_player_options taken;
    if (player)
        *player = NULL;
    if (!client || !player || !take_options(options, &taken) || !alcGetCurrentContext())
        return STREAMD_ERROR_ARGUMENT;
    streamd_player *made = calloc(1, sizeof *made);
    if (!made)
        return STREAMD_ERROR_SYSTEM;

    made->context = alcGetCurrentContext();
    ALCdevice *device = alcGetContextsDevice(made->context);
    made->device = alcIsExtensionPresent(device, "ALC_EXT_disconnect") ? device : NULL;
    made->feeder.client = client;
    made->feeder.queue_ms = taken.queue_ms;
    made->feeder.multichannel = alIsExtensionPresent("AL_EXT_MCFORMATS");
    if (!taken.force_queues && alIsExtensionPresent("AL_SOFT_callback_buffer"))
        made->feeder.set_callback = (set_callback_t)alGetProcAddress("alBufferCallbackSOFT");
    pthread_mutex_init(&made->lock, NULL);
    sem_init(&made->wake, 0, 0);

    streamd_status status = create_voices(made, taken.max_voices);
    if (status == STREAMD_OK && !taken.threadless && !start_thread(made))
        status = STREAMD_ERROR_SYSTEM;
    if (status == STREAMD_OK)
        *player = made;
    else
        streamd_player_destroy(made);
    return status;
}

void streamd_player_destroy(streamd_player *player)
{
    if (!player)
        return;
    atomic_store(&player->closing, true);
    player_wake(player);
    if (player->threaded)
        pthread_join(player->thread, NULL);
    for (uint32_t i = 0; i < player->voice_count; i++)
        feed_destroy(&player->voices[i].feed);
    sem_destroy(&player->wake);
    pthread_mutex_destroy(&player->lock);
    free(player->feeder.scratch);
    free(player->voices);
    free(player);
}

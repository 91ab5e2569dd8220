/* Making and ending a player, and the pump that drives its feeds. */
#include "client/openal/player.h"

#include "client/allocate.h"
#include "client/openal/pump.h"
#include "schema/sized.h"

#include <AL/alext.h>

#define DEFAULT_VOICES 64
#define DEFAULT_QUEUE_MS 160
#define MIN_QUEUE_MS 20
#define MAX_QUEUE_MS 2000

/* The daemon signals nobody, so a voice that waits for bytes has to look. */
#define STARVED_POLL_US 1000

static feed_need_t pump(streamd_player *player, bool thorough)
{
    player->common.device_lost = feed_device_is_lost(player->device);
    feed_need_t greatest = FEED_NEEDS_NOTHING;
    for (uint32_t i = 0; i < player->voice_count; i++) {
        feed_need_t need = feed_pump(&player->voices[i].feed, thorough);
        greatest = need > greatest ? need : greatest;
    }
    return greatest;
}

streamd_status streamd_player_pump(streamd_player *player)
{
    if (!player || player->thread.running)
        return STREAMD_ERROR_ARGUMENT;
    return pump(player, true) >= FEED_NEEDS_DAEMON ? STREAMD_PENDING : STREAMD_OK;
}

static int64_t run_pump(void *argument, bool thorough)
{
    feed_need_t need = pump(argument, thorough);
    if (need == FEED_NEEDS_NOTHING)
        return THREAD_UNTIL_WOKEN;
    return need == FEED_NEEDS_BYTES ? STARVED_POLL_US : THREAD_UNTIL_ROUND;
}

static streamd_status create_voices(streamd_player *player, uint32_t wanted)
{
    player->voices = allocate_zeroed(&player->common.allocator, wanted, sizeof *player->voices);
    if (!player->voices)
        return STREAMD_ERROR_NO_MEMORY;
    atomic_store(&player->common.memory_bytes, sizeof *player + wanted * sizeof *player->voices);
    alGetError();
    while (player->voice_count < wanted &&
           feed_create(&player->voices[player->voice_count].feed, &player->common))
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
    streamd_allocator allocator = streamd_get_allocator(client);
    streamd_player *made = allocate_zeroed(&allocator, 1, sizeof *made);
    if (!made)
        return STREAMD_ERROR_NO_MEMORY;

    made->device = feed_find_device();
    made->common.client = client;
    made->common.allocator = allocator;
    made->common.queue_ms = taken.queue_ms;
    made->common.multichannel = alIsExtensionPresent("AL_EXT_MCFORMATS");
    if (!taken.force_queues && alIsExtensionPresent("AL_SOFT_callback_buffer"))
        made->common.set_callback = (set_callback_t)alGetProcAddress("alBufferCallbackSOFT");
    pthread_mutex_init(&made->lock, NULL);

    streamd_status status = create_voices(made, taken.max_voices);
    if (status == STREAMD_OK && !taken.threadless &&
        !thread_start(&made->thread, run_pump, made, (int64_t)taken.queue_ms * 1000 / QUEUE_CHUNKS))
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
    thread_stop(&player->thread);
    for (uint32_t i = 0; i < player->voice_count; i++)
        feed_destroy(&player->voices[i].feed);
    pthread_mutex_destroy(&player->lock);
    allocate_free(&player->common.allocator, player->common.scratch);
    allocate_free(&player->common.allocator, player->voices);
    allocate_free(&player->common.allocator, player);
}

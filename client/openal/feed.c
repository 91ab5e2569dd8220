#include "client/openal/feed.h"

#include <AL/alext.h>

ALCdevice *feed_find_device(void)
{
    ALCdevice *device = alcGetContextsDevice(alcGetCurrentContext());
    return alcIsExtensionPresent(device, "ALC_EXT_disconnect") ? device : NULL;
}

bool feed_device_is_lost(ALCdevice *device)
{
    ALCint connected = ALC_TRUE;
    if (device)
        alcGetIntegerv(device, ALC_CONNECTED, 1, &connected);
    return !connected;
}

static size_t buffer_count(const feed_common_t *common)
{
    return common->set_callback ? 1 : QUEUE_BUFFERS;
}

bool feed_create(feed_t *feed, feed_common_t *common)
{
    ALuint ids[QUEUE_BUFFERS];
    feed->common = common;
    alGenSources(1, &feed->source);
    if (alGetError() != AL_NO_ERROR)
        return false;
    alGenBuffers((ALsizei)buffer_count(common), ids);
    if (alGetError() != AL_NO_ERROR) {
        alDeleteSources(1, &feed->source);
        return false;
    }
    for (size_t i = 0; i < buffer_count(common); i++)
        feed->buffers[i].id = ids[i];
    return true;
}

void feed_empty_source(feed_t *feed)
{
    if (feed->phase == FEED_PLAYING || feed->phase == FEED_PAUSED) {
        alSourceStop(feed->source);
        alSourcei(feed->source, AL_BUFFER, AL_NONE);
    }
    feed->queued = 0;
    feed->dry = false;
    feed->phase = FEED_WAITING;
}

void feed_drop_cursor(feed_t *feed)
{
    if (feed->phase == FEED_IDLE)
        return;
    feed_empty_source(feed);
    streamd_release(feed->common->client, feed->cursor);
    feed->phase = FEED_IDLE;
}

void feed_destroy(feed_t *feed)
{
    feed_order(feed, FEED_STOP);
    feed_drop_cursor(feed);
    alDeleteSources(1, &feed->source);
    for (size_t i = 0; i < buffer_count(feed->common); i++)
        alDeleteBuffers(1, &feed->buffers[i].id);
}

void feed_order(feed_t *feed, uint64_t order)
{
    uint64_t untaken = atomic_exchange(&feed->order, order);
    if (untaken != FEED_NO_ORDER && untaken != FEED_STOP)
        streamd_release(feed->common->client, (streamd_handle){untaken});
}

size_t feed_chunk_frames(const feed_t *feed)
{
    float pitch = atomic_load_explicit(&feed->pitch, memory_order_relaxed);
    size_t frames = (size_t)feed->sample_rate * feed->common->queue_ms / (1000 * QUEUE_CHUNKS) + 1;
    return pitch > 1 ? (size_t)((float)frames * pitch) : frames;
}

bool feed_source_is_stopped(const feed_t *feed)
{
    ALint state = AL_STOPPED;
    alGetSourcei(feed->source, AL_SOURCE_STATE, &state);
    return state == AL_STOPPED || state == AL_INITIAL;
}

void feed_count_gap(feed_t *feed)
{
    if (!feed->dry)
        atomic_fetch_add(&feed->common->dry, 1);
    feed->dry = true;
}

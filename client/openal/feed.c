/* The life of a feed, as the pump drives it: take a cursor, wait for bytes, play, finish. The pump
 * never calls alGetError, which would swallow the game's errors. */
#include "client/openal/feed.h"

#include <AL/alext.h>

#define MAX_SAMPLE_RATE 768000

static size_t buffer_count(const feeder_t *feeder)
{
    return feeder->set_callback ? 1 : QUEUE_BUFFERS;
}

bool feed_create(feed_t *feed, feeder_t *feeder)
{
    ALuint ids[QUEUE_BUFFERS];
    feed->feeder = feeder;
    alGenSources(1, &feed->source);
    if (alGetError() != AL_NO_ERROR)
        return false;
    alGenBuffers((ALsizei)buffer_count(feeder), ids);
    if (alGetError() != AL_NO_ERROR) {
        alDeleteSources(1, &feed->source);
        return false;
    }
    for (size_t i = 0; i < buffer_count(feeder); i++)
        feed->buffers[i].id = ids[i];
    return true;
}

/* Once this returns, the mixer is out of the feed's callback. */
static void empty_source(feed_t *feed)
{
    if (feed->phase == FEED_PLAYING || feed->phase == FEED_PAUSED) {
        alSourceStop(feed->source);
        alSourcei(feed->source, AL_BUFFER, AL_NONE);
    }
    feed->queued = 0;
    feed->dry = false;
    feed->phase = FEED_WAITING;
}

static void drop_cursor(feed_t *feed)
{
    if (feed->phase == FEED_IDLE)
        return;
    empty_source(feed);
    streamd_release(feed->feeder->client, feed->cursor);
    feed->phase = FEED_IDLE;
}

void feed_destroy(feed_t *feed)
{
    feed_order(feed, FEED_STOP);
    drop_cursor(feed);
    alDeleteSources(1, &feed->source);
    for (size_t i = 0; i < buffer_count(feed->feeder); i++)
        alDeleteBuffers(1, &feed->buffers[i].id);
}

void feed_order(feed_t *feed, uint64_t order)
{
    uint64_t untaken = atomic_exchange(&feed->order, order);
    if (untaken != FEED_NO_ORDER && untaken != FEED_STOP)
        streamd_release(feed->feeder->client, (streamd_handle){untaken});
}

size_t feed_chunk_frames(const feed_t *feed)
{
    float pitch = atomic_load_explicit(&feed->pitch, memory_order_relaxed);
    size_t frames = (size_t)feed->sample_rate * feed->feeder->queue_ms / (1000 * QUEUE_CHUNKS) + 1;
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
        atomic_fetch_add(&feed->feeder->dry, 1);
    feed->dry = true;
}

static ALenum format_of(const feeder_t *feeder, uint32_t channels)
{
    static const ALenum formats[] = {
        [1] = AL_FORMAT_MONO16,  [2] = AL_FORMAT_STEREO16, [4] = AL_FORMAT_QUAD16,
        [6] = AL_FORMAT_51CHN16, [7] = AL_FORMAT_61CHN16,  [8] = AL_FORMAT_71CHN16,
    };
    return channels <= (feeder->multichannel ? 8U : 2U) ? formats[channels] : AL_NONE;
}

static streamd_status learn_format(feed_t *feed)
{
    streamd_info info = {.size = sizeof info};
    streamd_status status = streamd_get_info(feed->feeder->client, feed->cursor, &info);
    if (status != STREAMD_OK)
        return status;
    if (info.kind != STREAMD_KIND_SOUND)
        return STREAMD_ERROR_WRONG_KIND;
    feed->format = format_of(feed->feeder, info.channels);
    feed->sample_rate = info.sample_rate;
    feed->frame_bytes = info.channels * (uint32_t)sizeof(int16_t);
    bool playable = feed->format != AL_NONE && info.sample_rate <= MAX_SAMPLE_RATE;
    return playable ? STREAMD_OK : STREAMD_ERROR_UNSUPPORTED;
}

static streamd_status play(feed_t *feed)
{
    return feed->feeder->set_callback ? callback_play(feed) : queue_play(feed);
}

static streamd_status start_when_readable(feed_t *feed, bool paused)
{
    streamd_status status = streamd_poll(feed->feeder->client, feed->cursor);
    if (status == STREAMD_OK)
        status = learn_format(feed);
    feed->hungry = status != STREAMD_OK;
    if (status != STREAMD_OK || paused)
        return status;
    status = play(feed);
    feed->phase = FEED_PLAYING;
    return status;
}

static bool take_request(const feed_t *feed, _Atomic uint64_t *tag)
{
    uint64_t cursor = feed->cursor.id;
    return feed->phase != FEED_IDLE && atomic_load(tag) == cursor &&
           atomic_compare_exchange_strong(tag, &cursor, 0);
}

static void take_orders(feed_t *feed)
{
    if (atomic_load(&feed->order) != FEED_NO_ORDER) {
        uint64_t order = atomic_exchange(&feed->order, FEED_NO_ORDER);
        drop_cursor(feed);
        if (order != FEED_STOP) {
            feed->cursor.id = order;
            feed->phase = FEED_WAITING;
        }
    }
    if (take_request(feed, &feed->steer_cursor)) {
        streamd_motion motion = {.speed = atomic_load(&feed->pitch),
                                 .loop = atomic_load(&feed->loop),
                                 .loop_start = atomic_load(&feed->loop_start),
                                 .loop_end = atomic_load(&feed->loop_end)};
        streamd_cursor_steer(feed->feeder->client, feed->cursor, &motion);
        feed->hungry = true;
    }
    if (take_request(feed, &feed->seek_cursor)) {
        empty_source(feed);
        streamd_cursor_seek(feed->feeder->client, feed->cursor, atomic_load(&feed->seek_frame));
    }
}

static void follow_pause(feed_t *feed, bool paused)
{
    if (feed->phase == FEED_PLAYING && paused) {
        alSourcePause(feed->source);
        feed->phase = FEED_PAUSED;
    } else if (feed->phase == FEED_PAUSED && !paused) {
        /* A source that ran out just before the pause would start over. */
        if (!feed_source_is_stopped(feed))
            alSourcePlay(feed->source);
        feed->phase = FEED_PLAYING;
    }
}

static void publish(feed_t *feed, streamd_status status)
{
    if (status_is_over(status))
        drop_cursor(feed);
    if (status < 0)
        atomic_fetch_add(&feed->feeder->failed, 1);
    atomic_store_explicit(&feed->status, status, memory_order_release);
    atomic_store_explicit(&feed->status_cursor, feed->cursor.id, memory_order_release);
}

feed_need_t feed_pump(feed_t *feed, bool thorough)
{
    take_orders(feed);
    bool paused = atomic_load(&feed->paused);
    follow_pause(feed, paused);
    if (feed->phase == FEED_IDLE || feed->phase == FEED_PAUSED)
        return FEED_NEEDS_NOTHING;
    if (feed->phase == FEED_PLAYING && !feed->hungry && !thorough)
        return FEED_NEEDS_TENDING;

    streamd_status status =
        feed->phase == FEED_WAITING ? start_when_readable(feed, paused) : play(feed);
    publish(feed, status);
    if (feed->phase == FEED_IDLE)
        return FEED_NEEDS_NOTHING;
    if (feed->hungry)
        return status == STREAMD_DISCONNECTED ? FEED_NEEDS_DAEMON : FEED_NEEDS_BYTES;
    return feed->phase == FEED_PLAYING ? FEED_NEEDS_TENDING : FEED_NEEDS_NOTHING;
}

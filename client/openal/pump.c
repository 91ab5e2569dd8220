#include "client/openal/pump.h"

#include "client/openal/callback.h"
#include "client/openal/format.h"
#include "client/openal/queue.h"

static streamd_status read_format(feed_t *feed)
{
    streamd_info info = {.size = sizeof info};
    streamd_status status = streamd_get_info(feed->common->client, feed->cursor, &info);
    if (status != STREAMD_OK)
        return status;
    feed->sample_rate = info.sample_rate;
    feed->frame_bytes = info.channels * (uint32_t)sizeof(int16_t);
    return format_of(&info, feed->common->multichannel, &feed->format);
}

static streamd_status play(feed_t *feed)
{
    return feed->common->set_callback ? callback_play(feed) : queue_play(feed);
}

static streamd_status start_when_readable(feed_t *feed, bool paused)
{
    streamd_status status = streamd_poll(feed->common->client, feed->cursor);
    if (status == STREAMD_OK)
        status = read_format(feed);
    feed->starved = status != STREAMD_OK;
    if (status != STREAMD_OK || paused)
        return status;
    status = play(feed);
    feed->phase = FEED_PLAYING;
    return status;
}

/* OpenAL stops every source when its device is lost. A loop waits for the device to come back, and
 * any other sound ends, since by then its moment will have passed. */
static streamd_status wait_for_device(feed_t *feed)
{
    feed_empty_source(feed);
    feed->starved = false;
    streamd_status status = streamd_cursor_available(feed->common->client, feed->cursor, 1, NULL);
    if (status_is_over(status))
        return status;
    return atomic_load(&feed->loop) ? STREAMD_OK : STREAMD_END;
}

static streamd_status advance(feed_t *feed, bool paused)
{
    if (feed->common->device_lost && !paused)
        return wait_for_device(feed);
    if (feed->phase == FEED_WAITING)
        return start_when_readable(feed, paused);
    streamd_status status = play(feed);
    /* The device may have gone, and even come back, since the pump asked. */
    return status == STREAMD_END ? wait_for_device(feed) : status;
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
        feed_drop_cursor(feed);
        if (order != FEED_STOP) {
            feed->cursor.id = order;
            feed->phase = FEED_WAITING;
        }
    }
    if (take_request(feed, &feed->motion_cursor)) {
        streamd_motion motion = {.speed = atomic_load(&feed->pitch),
                                 .loop = atomic_load(&feed->loop),
                                 .loop_start = atomic_load(&feed->loop_start),
                                 .loop_end = atomic_load(&feed->loop_end)};
        streamd_cursor_steer(feed->common->client, feed->cursor, &motion);
        feed->starved = true;
    }
    if (take_request(feed, &feed->seek_cursor)) {
        feed_empty_source(feed);
        streamd_cursor_seek(feed->common->client, feed->cursor, atomic_load(&feed->seek_frame));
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
        feed_drop_cursor(feed);
    if (status < 0)
        atomic_fetch_add(&feed->common->failed, 1);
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
    if (feed->phase == FEED_PLAYING && !feed->starved && !thorough)
        return FEED_NEEDS_REFILL;

    streamd_status status = advance(feed, paused);
    publish(feed, status);
    if (feed->phase == FEED_IDLE)
        return FEED_NEEDS_NOTHING;
    if (feed->starved)
        return status == STREAMD_DISCONNECTED ? FEED_NEEDS_DAEMON : FEED_NEEDS_BYTES;
    return paused ? FEED_NEEDS_NOTHING : FEED_NEEDS_REFILL;
}

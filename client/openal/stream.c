#include "client/openal/stream.h"

#include "client/allocate.h"
#include "client/openal/pump.h"
#include "schema/sized.h"

#include <math.h>

#define MIN_SPEED 0.01F
#define MAX_SPEED 10.0F

struct stream {
    source_common_t *totals;
    size_t counted_bytes;
    streamd_status status;
    feed_common_t common; /* its own, since any thread may tend it while another tends the next */
    feed_t feed;
};

static float speed_of(ALuint source)
{
    float pitch = 1;
    alGetSourcef(source, AL_PITCH, &pitch);
    return fminf(fmaxf(pitch, MIN_SPEED), MAX_SPEED);
}

static stream_t *allocate_stream(source_common_t *totals, ALuint source)
{
    ALuint ids[QUEUE_BUFFERS] = {0};
    stream_t *stream = allocate_zeroed(&totals->allocator, 1, sizeof *stream);
    if (stream)
        alGenBuffers(QUEUE_BUFFERS, ids);
    if (!stream || !ids[0]) {
        allocate_free(&totals->allocator, stream);
        return NULL;
    }
    stream->totals = totals;
    stream->common = (feed_common_t){.client = totals->client,
                                     .allocator = totals->allocator,
                                     .multichannel = totals->multichannel,
                                     .queue_ms = (uint32_t)(totals->ahead_us / 1000)};
    stream->feed.common = &stream->common;
    stream->feed.source = source;
    for (size_t i = 0; i < QUEUE_BUFFERS; i++)
        stream->feed.buffers[i].id = ids[i];
    return stream;
}

streamd_status stream_open(source_common_t *common, ALuint source, const streamd_use *use,
                           const streamd_motion *motion, uint64_t frame, stream_t **stream)
{
    streamd_use placed = *use;
    streamd_box place;
    source_place_use(source, &placed, &place);
    streamd_motion taken;
    sized_take(&taken, sizeof taken, motion, SIZE_THROUGH(streamd_motion, unpaced));
    taken.size = sizeof taken;
    taken.speed = speed_of(source);
    source_empty(source);

    streamd_handle cursor;
    streamd_status status = streamd_open_cursor(common->client, &placed, &taken, frame, &cursor);
    if (status < 0)
        return status;
    if (!(*stream = allocate_stream(common, source))) {
        streamd_release(common->client, cursor);
        return STREAMD_ERROR_NO_MEMORY;
    }
    alSourcei(source, AL_LOOPING, AL_FALSE); /* it would repeat the queue */
    feed_t *feed = &(*stream)->feed;
    feed->pitch = taken.speed;
    feed->loop = taken.loop;
    feed->loop_start = taken.loop_start;
    feed->loop_end = taken.loop_end;
    feed_order(feed, cursor.id);
    stream_tend(*stream);
    return (*stream)->status;
}

void stream_tend(stream_t *stream)
{
    feed_t *feed = &stream->feed;
    source_common_t *totals = stream->totals;
    if (status_is_over(stream->status))
        return;
    float speed = speed_of(feed->source);
    if (atomic_exchange(&feed->pitch, speed) != speed)
        feed->motion_cursor = feed->cursor.id;
    stream->common.device_lost = feed_device_is_lost(totals->device);

    feed_need_t need = feed_pump(feed, true);
    stream->status = need == FEED_NEEDS_BYTES    ? STREAMD_PENDING
                     : need == FEED_NEEDS_DAEMON ? STREAMD_DISCONNECTED
                                                 : feed->status;
    atomic_fetch_add(&totals->dry, atomic_exchange(&stream->common.dry, 0));
    source_count_memory(totals, &stream->counted_bytes,
                        sizeof *stream + (size_t)stream->common.memory_bytes);
}

streamd_status stream_status(const stream_t *stream)
{
    return stream->status;
}

streamd_status stream_seek(stream_t *stream, uint64_t frame)
{
    feed_t *feed = &stream->feed;
    streamd_info info = {.size = sizeof info};
    if (status_is_over(stream->status))
        return stream->status;
    if (streamd_get_info(stream->common.client, feed->cursor, &info) == STREAMD_OK &&
        frame >= info.frames)
        return STREAMD_ERROR_ARGUMENT;
    feed->seek_frame = frame;
    feed->seek_cursor = feed->cursor.id;
    stream_tend(stream);
    return STREAMD_OK;
}

bool stream_has_source(const stream_t *stream)
{
    ALint type = AL_UNDETERMINED, queued = 0;
    if (!alIsSource(stream->feed.source))
        return false;
    alGetSourcei(stream->feed.source, AL_SOURCE_TYPE, &type);
    alGetSourcei(stream->feed.source, AL_BUFFERS_QUEUED, &queued);
    return type != AL_STATIC && (size_t)queued == stream->feed.queued;
}

void stream_close(stream_t *stream)
{
    feed_t *feed = &stream->feed;
    source_common_t *totals = stream->totals;
    if (stream_has_source(stream))
        source_empty(feed->source);
    if (feed->phase != FEED_IDLE)
        streamd_release(totals->client, feed->cursor);
    for (size_t i = 0; i < QUEUE_BUFFERS; i++)
        alDeleteBuffers(1, &feed->buffers[i].id);
    source_count_memory(totals, &stream->counted_bytes, 0);
    allocate_free(&totals->allocator, stream->common.scratch);
    allocate_free(&totals->allocator, stream);
}

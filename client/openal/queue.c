#include "client/openal/queue.h"

#include "client/allocate.h"

/* Played buffers go just behind the queued ones and are reused first, so the spare ones stay
 * empty. */
static void unqueue(feed_t *feed, size_t count)
{
    ALuint ids[QUEUE_BUFFERS];
    feed_buffer_t played[QUEUE_BUFFERS];
    if (count == 0)
        return;
    alSourceUnqueueBuffers(feed->source, (ALsizei)count, ids);
    feed->queued -= count;
    memcpy(played, feed->buffers, count * sizeof *played);
    memmove(feed->buffers, feed->buffers + count, feed->queued * sizeof *played);
    memcpy(feed->buffers + feed->queued, played, count * sizeof *played);
}

static void enqueue_scratch(feed_t *feed, size_t frames)
{
    feed_buffer_t *buffer = &feed->buffers[feed->queued++];
    size_t bytes = frames * feed->frame_bytes;
    if (bytes != buffer->bytes)
        atomic_fetch_add(&feed->common->memory_bytes, (uint64_t)bytes - buffer->bytes);
    buffer->frames = frames;
    buffer->bytes = bytes;
    alBufferData(buffer->id, feed->format, feed->common->scratch, (ALsizei)bytes,
                 (ALsizei)feed->sample_rate);
    alSourceQueueBuffers(feed->source, 1, &buffer->id);
}

static bool reserve_scratch(feed_common_t *common, size_t bytes)
{
    if (bytes <= common->scratch_bytes)
        return true;
    void *larger = allocate_resized(&common->allocator, common->scratch, 0, bytes);
    if (!larger)
        return false;
    atomic_fetch_add(&common->memory_bytes, bytes - common->scratch_bytes);
    common->scratch = larger;
    common->scratch_bytes = bytes;
    return true;
}

/* After a real gap it reads without asking first, which reports the use as late. */
static streamd_status enqueue_chunk(feed_t *feed, size_t frames, bool ran_out)
{
    feed_common_t *common = feed->common;
    if (!reserve_scratch(common, frames * feed->frame_bytes))
        return STREAMD_ERROR_NO_MEMORY;
    streamd_status status = STREAMD_OK;
    if (!ran_out)
        status = streamd_cursor_available(common->client, feed->cursor, frames, &frames);
    if (frames == 0 || status < 0)
        return status;

    size_t got = 0;
    streamd_status read =
        streamd_cursor_read(common->client, feed->cursor, common->scratch, frames, &got);
    if (got > 0)
        enqueue_scratch(feed, got);
    return read == STREAMD_OK ? status : read;
}

static size_t queued_frames(const feed_t *feed)
{
    size_t frames = 0;
    for (size_t i = 0; i < feed->queued; i++)
        frames += feed->buffers[i].frames;
    return frames;
}

static streamd_status fill(feed_t *feed, bool ran_out)
{
    size_t chunk = feed_chunk_frames(feed);
    streamd_status status = STREAMD_OK;
    while (status == STREAMD_OK && feed->queued < QUEUE_BUFFERS &&
           queued_frames(feed) + chunk <= QUEUE_CHUNKS * chunk)
        status = enqueue_chunk(feed, chunk, ran_out && feed->queued == 0);
    return status;
}

streamd_status queue_play(feed_t *feed)
{
    bool started = feed->phase == FEED_PLAYING;
    ALint played = 0;
    if (started)
        alGetSourcei(feed->source, AL_BUFFERS_PROCESSED, &played);
    unqueue(feed, (size_t)played);
    /* The game stops a source that it wants back, after leaving its order. That is no gap. */
    if (atomic_load(&feed->order) != FEED_NO_ORDER)
        return STREAMD_OK;

    size_t kept = feed->queued;
    streamd_status status = fill(feed, started && kept == 0);
    feed->starved = status != STREAMD_OK && !status_is_over(status);
    if (feed->queued == 0) {
        if (started && feed->starved)
            feed_count_gap(feed);
        return status;
    }
    if (feed->queued > kept && feed_source_is_stopped(feed) &&
        atomic_load(&feed->order) == FEED_NO_ORDER) {
        if (started)
            feed_count_gap(feed);
        unqueue(feed, kept);
        alSourcePlay(feed->source);
        feed->dry = false;
    }
    return STREAMD_OK;
}

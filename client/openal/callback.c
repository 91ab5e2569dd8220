#include "client/openal/callback.h"

#include <string.h>

/* Runs on the mixer's thread. Returning fewer bytes than asked ends the sound, so a gap is filled
 * with silence. */
static ALsizei supply_samples(void *user, void *samples, ALsizei bytes)
{
    feed_t *feed = user;
    size_t got = 0;
    streamd_status status = streamd_cursor_read(feed->common->client, feed->cursor, samples,
                                                (size_t)bytes / feed->frame_bytes, &got);
    size_t got_bytes = got * feed->frame_bytes;
    if (got > 0)
        feed->dry = false;
    if (status == STREAMD_OK || status_is_over(status))
        return (ALsizei)got_bytes;
    feed_count_gap(feed);
    memset((char *)samples + got_bytes, 0, (size_t)bytes - got_bytes);
    return bytes;
}

streamd_status callback_play(feed_t *feed)
{
    if (feed->phase == FEED_WAITING) {
        ALuint buffer = feed->buffers[0].id;
        feed->common->set_callback(buffer, feed->format, (ALsizei)feed->sample_rate, supply_samples,
                                   feed);
        alSourcei(feed->source, AL_BUFFER, (ALint)buffer);
        alSourcePlay(feed->source);
    }

    /* The mixer's resampler reads a little past what it plays. */
    size_t available = 0;
    bool stopped = feed_source_is_stopped(feed);
    streamd_status status = streamd_cursor_available(feed->common->client, feed->cursor,
                                                     feed_chunk_frames(feed) + 128, &available);
    if (stopped)
        return status < 0 ? status : STREAMD_END;
    feed->starved = status != STREAMD_OK && !status_is_over(status);
    return feed->starved && available == 0 ? status : STREAMD_OK;
}

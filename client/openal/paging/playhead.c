#include "client/openal/paging/playhead.h"

#include <AL/alext.h>
#include <math.h>
#include <sys/param.h>

/* How far the resampler reads past the position. */
#define RESAMPLER_FRAMES 64

static float length_of(const float vector[3])
{
    return sqrtf(vector[0] * vector[0] + vector[1] * vector[1] + vector[2] * vector[2]);
}

/* An upper bound: as if the source and the listener flew straight at each other. */
static float doppler_shift(const playhead_t *head)
{
    float source[3] = {0}, listener[3] = {0};
    head->al->source_floats(head->source, AL_VELOCITY, source);
    head->al->listener_floats(AL_VELOCITY, listener);
    float closing = length_of(source) + length_of(listener);
    if (closing == 0)
        return 1;
    closing *= head->al->global_float(AL_DOPPLER_FACTOR);
    float sound =
        head->al->global_float(AL_SPEED_OF_SOUND) * head->al->global_float(AL_DOPPLER_VELOCITY);
    return closing < sound ? fminf((sound + closing) / (sound - closing), head->max_doppler)
                           : head->max_doppler;
}

void playhead_look(playhead_t *head)
{
    /* The offset comes first, because it reads as 0 once the source has stopped. */
    ALint offset = 0, looping = 0;
    float pitch = 1;
    head->al->source_integer(head->source, AL_SAMPLE_OFFSET, &offset);
    head->al->source_integer(head->source, AL_SOURCE_STATE, &head->state);
    head->al->source_integer(head->source, AL_LOOPING, &looping);
    head->al->source_floats(head->source, AL_PITCH, &pitch);
    if (head->state == AL_PLAYING || head->state == AL_PAUSED)
        head->position = MIN((size_t)MAX(offset, 0), head->paged->frames);
    head->looping = looping;
    /* While updates are deferred, the mixer goes by older values than the queries give. */
    bool deferred = head->al->global_float(AL_DEFERRED_UPDATES_SOFT) != 0;
    head->speed = fmaxf(head->speed, deferred ? head->max_doppler : 1);
    head->speed = fmaxf(head->speed, pitch * doppler_shift(head));
}

bool playhead_advance(playhead_t *head, int64_t elapsed_us)
{
    const paged_t *paged = head->paged;
    size_t before = head->position;
    bool was_playing = head->state == AL_PLAYING;
    playhead_look(head);
    if (!was_playing || head->ready == SIZE_MAX)
        return false;
    if (head->state != AL_PLAYING && head->state != AL_PAUSED)
        return playhead_frames_in(head, elapsed_us) > head->ready;
    size_t lap = head->position < before ? paged->loop_end - paged->loop_start : 0;
    return head->position != before &&
           head->position + lap + RESAMPLER_FRAMES > before + head->ready;
}

size_t playhead_frames_in(const playhead_t *head, int64_t us)
{
    double frames = (double)us * 1e-6 * head->paged->format.rate * head->speed;
    return (size_t)fmin(frames, (double)head->paged->frames) + RESAMPLER_FRAMES;
}

range_t playhead_next_gap(playhead_t *head, size_t frames)
{
    paged_t *paged = head->paged;
    size_t end = head->position + frames;
    range_t path[3] = {{head->position, MIN(end, paged->frames)}};
    if (head->looping && head->position < paged->loop_end && end > paged->loop_end) {
        path[2] = (range_t){paged->loop_end, path[0].end}; /* in case the loop is turned off */
        path[0].end = paged->loop_end;
        path[1] = (range_t){paged->loop_start,
                            MIN(paged->loop_start + (end - paged->loop_end), paged->loop_end)};
    }
    range_t first = {0};
    size_t distance = 0;
    head->ready = frames;
    for (int i = 0; i < 3; i++) {
        paged_want(paged, path[i]);
        if (!first.end && (first = paged_first_gap(paged, path[i], head->scratch_bytes)).end)
            head->ready =
                i == 2 ? frames : distance + MAX(first.start, path[i].start) - path[i].start;
        distance += path[i].end - path[i].start;
    }
    size_t loop_frames = paged->loop_end - paged->loop_start;
    if (!first.end &&
        (path[1].end ? path[1].end - path[1].start == loop_frames : end >= paged->frames))
        head->ready = SIZE_MAX;
    return first;
}

static size_t next_missing_frame(const playhead_t *head, size_t from)
{
    range_t gap =
        paged_first_gap(head->paged, (range_t){from, head->paged->frames}, head->scratch_bytes);
    return gap.end ? gap.start : head->paged->frames;
}

streamd_status playhead_open(playhead_t *head, streamd_client *client, const streamd_use *use)
{
    playhead_close(head, client);
    /* The daemon would feed a paced cursor just in time, and this one has a lead to build. */
    streamd_motion motion = {.unpaced = true};
    streamd_status status = streamd_open_cursor(
        client, use, &motion, next_missing_frame(head, head->position), &head->cursor);
    if (status < 0)
        head->cursor = (streamd_handle){0};
    return status;
}

void playhead_close(playhead_t *head, streamd_client *client)
{
    if (head->cursor.id)
        streamd_release(client, head->cursor);
    head->cursor = (streamd_handle){0};
}

static void move_cursor(const playhead_t *head, streamd_client *client, size_t frame)
{
    uint64_t now = 0;
    if (streamd_cursor_tell(client, head->cursor, &now) == STREAMD_OK && now != frame)
        streamd_cursor_seek(client, head->cursor, frame);
}

/* The file may have changed since the buffer was made, or a new daemon may have another folder. */
static streamd_status check_format(const playhead_t *head, streamd_client *client)
{
    streamd_info info = {0};
    streamd_status status = streamd_get_info(client, head->cursor, &info);
    if (status == STREAMD_OK &&
        (info.frames != head->paged->frames || info.channels != head->paged->format.channels ||
         (head->content && info.content != head->content)))
        return STREAMD_ERROR_CHANGED;
    return status;
}

streamd_status playhead_feed(playhead_t *head, streamd_client *client, size_t frames, void *scratch,
                             size_t *copied_bytes)
{
    paged_t *paged = head->paged;
    for (range_t gap; (gap = playhead_next_gap(head, frames)).end;) {
        if (head->begun.start != gap.start || head->begun_releases != paged->begun_releases)
            head->begun = (range_t){gap.start, gap.start};
        head->begun_releases = paged->begun_releases;
        size_t from = head->begun.end, count = 0;
        move_cursor(head, client, from);
        streamd_status status = check_format(head, client);
        if (status == STREAMD_OK)
            status = streamd_cursor_available(client, head->cursor, gap.end - from, &count);
        /* A read stops at the end of a page if it can, so that the cursor need not go back. */
        range_t whole = paged_whole_pages(paged, (range_t){gap.start, from + count});
        if (count)
            status = streamd_cursor_read(client, head->cursor, scratch,
                                         whole.end ? whole.end - from : count, &count);
        if (!count)
            return status < 0 || status == STREAMD_DISCONNECTED ? status : STREAMD_PENDING;
        head->begun.end += count;
        if (paged_fill_on(paged, gap.start, (range_t){from, from + count}, scratch))
            head->begun = (range_t){0};
        *copied_bytes += count * pcm_frame_bytes(pcm_stored_format(paged->format));
    }
    /* At the end, a cursor holds no room. */
    if (head->ready == SIZE_MAX)
        move_cursor(head, client, paged->frames);
    return STREAMD_OK;
}

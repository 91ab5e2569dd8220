#include "client/openal/attachment.h"

#include "client/allocate.h"
#include "client/openal/format.h"

#include <limits.h>
#include <sys/param.h>

#define MAP_READ_AND_WRITE 0x3U

/* A source may start once it has one period of a usual mixer. */
#define START_US 20000
/* The start that stays in memory, so that the game can play the source again without asking. */
#define HEAD_US 100000
/* A larger shift only shortens the lead. */
#define MAX_DOPPLER 2

static const source_queries_t queries = {alGetSourcei, alGetSourcefv, alGetListenerfv, alGetFloat};

static bool is_under_way(const playhead_t *head)
{
    return head->state == AL_PLAYING || head->state == AL_PAUSED;
}

static void count_memory(attachment_t *attachment)
{
    size_t bytes = paged_filled_bytes(&attachment->paged) + attachment->paged.page_count;
    source_count_memory(attachment->common, &attachment->counted_bytes, bytes);
}

static streamd_status open_cursor(attachment_t *attachment, playhead_t *head, bool tracked)
{
    streamd_use use = attachment->use;
    streamd_box place;
    use.untracked |= !tracked;
    source_place_use(head->source, &use, &place);
    attachment->reported |= tracked;
    return playhead_open(head, attachment->common->client, &use);
}

streamd_status attachment_begin(attachment_t *attachment, source_common_t *common, ALuint source,
                                const streamd_use *use)
{
    *attachment = (attachment_t){.common = common, .use = *use};
    if (use->box) {
        attachment->box = *use->box;
        attachment->use.box = &attachment->box;
    }
    attachment->head = (playhead_t){&queries, source, &attachment->paged, MAX_DOPPLER,
                                    .scratch_bytes = common->scratch_bytes};
    source_empty(source);
    return attachment->status = open_cursor(attachment, &attachment->head, true);
}

static streamd_status map_storage(attachment_t *attachment, ALenum format, const streamd_info *info)
{
    const source_common_t *common = attachment->common;
    ALsizei bytes = (ALsizei)(info->frames * info->channels * sizeof(int16_t));
    alGenBuffers(1, &attachment->buffer);
    if (!attachment->buffer)
        return STREAMD_ERROR_NO_MEMORY;
    common->make_storage(attachment->buffer, format, NULL, bytes, (ALsizei)info->sample_rate,
                         MAP_READ_AND_WRITE);
    if (!bytes)
        return STREAMD_OK;
    paged_t paged = {common->map(attachment->buffer, 0, bytes, MAP_READ_AND_WRITE),
                     {info->sample_rate, (uint16_t)info->channels, sizeof(int16_t)},
                     .frames = (size_t)info->frames};
    if (!paged.samples)
        return STREAMD_ERROR_NO_MEMORY;
    common->unmap(attachment->buffer);
    uint8_t *pages = allocate_zeroed(&common->allocator, paged_count_pages(&paged), 1);
    if (!pages)
        return STREAMD_ERROR_NO_MEMORY;
    size_t head_frames = (size_t)((uint64_t)info->sample_rate * HEAD_US / 1000000);
    paged_init(&paged, head_frames * pcm_frame_bytes(paged.format), pages);
    paged_clear(&paged);
    attachment->paged = paged;
    return STREAMD_OK;
}

static void copy_loop_points(attachment_t *attachment, const streamd_info *info)
{
    paged_t *paged = &attachment->paged;
    uint64_t end = MIN(info->loop_end, info->frames);
    if (info->loop_start >= end)
        return;
    paged->loop_start = (size_t)info->loop_start;
    paged->loop_end = (size_t)end;
    alBufferiv(attachment->buffer, AL_LOOP_POINTS_SOFT,
               (const ALint[]){(ALint)paged->loop_start, (ALint)paged->loop_end});
}

static streamd_status make_buffer(attachment_t *attachment)
{
    const source_common_t *common = attachment->common;
    streamd_info info = {.size = sizeof info};
    ALenum format = AL_NONE;
    streamd_status status = streamd_get_info(common->client, attachment->head.cursor, &info);
    if (status == STREAMD_OK)
        status = format_of(&info, common->multichannel, &format);
    if (status != STREAMD_OK)
        return status;
    if (info.frames > INT_MAX / (info.channels * sizeof(int16_t)))
        return STREAMD_ERROR_UNSUPPORTED;
    attachment->head.content = info.content;
    status = map_storage(attachment, format, &info);
    if (status == STREAMD_OK)
        copy_loop_points(attachment, &info);
    return status;
}

/* The daemon may keep less than a page of a sound's start, and that is enough to begin on. */
static void count_begun_page(playhead_t *head, size_t frames)
{
    range_t gap = playhead_next_gap(head, frames);
    size_t from = head->ready ? gap.start : head->position;
    if (gap.end && gap.start == head->begun.start)
        head->ready += MAX(head->begun.end, from) - from;
}

/* Fills what the heap has of the next `us`. */
static streamd_status fill(attachment_t *attachment, playhead_t *head, int64_t us, void *scratch)
{
    streamd_client *client = attachment->common->client;
    size_t frames = playhead_frames_in(head, us), copied = 0;
    streamd_status status = STREAMD_OK;
    if (!head->cursor.id && playhead_next_gap(head, frames).end)
        status = open_cursor(attachment, head, false);
    if (status >= 0 && head->cursor.id)
        status = playhead_feed(head, client, frames, scratch, &copied);
    if (status < 0)
        playhead_close(head, client);
    else if (status != STREAMD_OK)
        count_begun_page(head, frames);
    count_memory(attachment);
    return status;
}

streamd_status attachment_bind(attachment_t *attachment, void *scratch)
{
    streamd_status status = attachment->buffer ? attachment->status : make_buffer(attachment);
    if (status < 0 || !attachment->buffer)
        return status;
    playhead_t *head = &attachment->head;
    playhead_look(head);
    status = attachment->status = fill(attachment, head, attachment->common->ahead_us, scratch);
    if (status < 0 || head->ready < playhead_frames_in(head, START_US))
        return status;
    source_empty(head->source); /* the game may have played it while it was empty */
    alSourcei(head->source, AL_BUFFER, (ALint)attachment->buffer);
    attachment->bound = true;
    return STREAMD_OK;
}

static void stop_seeking(attachment_t *attachment)
{
    playhead_close(&attachment->target, attachment->common->client);
    attachment->seeking = false;
}

streamd_status attachment_seek(attachment_t *attachment, uint64_t frame, void *scratch)
{
    playhead_t *head = &attachment->head, *target = &attachment->target;
    if (frame >= attachment->paged.frames)
        return STREAMD_ERROR_ARGUMENT;
    attachment_tend(attachment, 0, false, scratch);
    streamd_handle cursor = target->cursor;
    *target = *head;
    target->cursor = cursor;
    target->position = (size_t)frame;
    attachment->seeking = true;
    streamd_status status = fill(attachment, target, attachment->common->ahead_us, scratch);
    /* All of the lead, since the source plays on while its own cursor moves there. */
    if (status > STREAMD_OK)
        return status;
    stop_seeking(attachment);
    if (status == STREAMD_OK) {
        alSourcei(head->source, AL_SAMPLE_OFFSET, (ALint)frame);
        head->position = (size_t)frame;
        head->ready = target->ready;
    }
    return status;
}

bool attachment_has_source(const attachment_t *attachment)
{
    ALint buffer = AL_NONE;
    if (!alIsSource(attachment->head.source))
        return false;
    alGetSourcei(attachment->head.source, AL_BUFFER, &buffer);
    return (ALuint)buffer == (attachment->bound ? attachment->buffer : AL_NONE);
}

static bool stands_in_gap(const attachment_t *attachment)
{
    size_t at = attachment->head.position;
    return (at < attachment->head.begun.start || at >= attachment->head.begun.end) &&
           paged_first_gap(&attachment->paged, (range_t){at, at + 1},
                           attachment->head.scratch_bytes)
               .end;
}

/* Counts a gap if there was one, and a use if the game has played the source again. */
static streamd_status follow(attachment_t *attachment, int64_t elapsed_us)
{
    playhead_t *head = &attachment->head;
    bool was_under_way = is_under_way(head);
    bool ran_out = playhead_advance(head, elapsed_us);
    bool dry =
        head->state == AL_PLAYING ? stands_in_gap(attachment) : ran_out && !is_under_way(head);
    if (dry && !attachment->dry)
        atomic_fetch_add(&attachment->common->dry, 1);
    attachment->dry = dry;
    if (was_under_way && !is_under_way(head)) {
        attachment->reported = false;
        head->position = 0;
        head->speed = 1;
    }
    return is_under_way(head) && !attachment->reported ? open_cursor(attachment, head, true)
                                                       : STREAMD_OK;
}

static streamd_status feed(attachment_t *attachment, void *scratch)
{
    playhead_t *head = &attachment->head;
    bool expected = is_under_way(head) || attachment->reported || head->position;
    int64_t us = expected ? attachment->common->ahead_us : HEAD_US;
    streamd_status status = fill(attachment, head, us, scratch);
    if (status == STREAMD_OK && !is_under_way(head))
        playhead_close(head, attachment->common->client);
    /* The game may never repeat the seek, so its cursor is not kept either. */
    if (attachment->seeking &&
        fill(attachment, &attachment->target, attachment->common->ahead_us, scratch) == STREAMD_OK)
        playhead_close(&attachment->target, attachment->common->client);
    return status;
}

void attachment_tend(attachment_t *attachment, int64_t elapsed_us, bool sweep, void *scratch)
{
    if (!attachment->buffer)
        return;
    if (attachment->status >= 0 || attachment->status == STREAMD_ERROR_NO_ROOM) {
        streamd_status status = attachment->bound ? follow(attachment, elapsed_us) : STREAMD_OK;
        attachment->status = status < 0 ? status : feed(attachment, scratch);
    }
    if (sweep) {
        paged_sweep(&attachment->paged);
        count_memory(attachment);
    }
}

void attachment_end(attachment_t *attachment)
{
    stop_seeking(attachment);
    playhead_close(&attachment->head, attachment->common->client);
    if (attachment->bound && attachment_has_source(attachment))
        source_empty(attachment->head.source);
    if (attachment->buffer)
        alDeleteBuffers(1, &attachment->buffer);
    allocate_free(&attachment->common->allocator, attachment->paged.pages);
    attachment->paged = (paged_t){0};
    count_memory(attachment);
}

#include "client/dropin/voice.h"

#include "base/clock.h"
#include "base/memory.h"
#include "client/dropin/buffer.h"

#include <sys/param.h>

/* How much more than a head is kept filled, so that a busy machine can hold up the pump. */
#define SLACK_US 200000

#define IDLE_TICK_US 100000
#define TICK_US 25000
#define HUNGRY_TICK_US 3000

/* In real time a larger shift only uses up the slack. OpenAL Soft mixes at most 255 times faster.
 */
#define REAL_TIME_DOPPLER 2
#define LOOPBACK_DOPPLER 255

static source_queries_t queries;

voice_t *voice_find(ALuint source)
{
    context_t *context = source ? state_current_context() : NULL;
    return context ? id_map_find(&context->voices, source) : NULL;
}

static void deactivate(voice_t *voice)
{
    if (!voice->active)
        return;
    playhead_close(&voice->head, drop_in.client);
    LIST_REMOVE(voice, link);
    drop_in.active_count--;
    drop_in.active_bytes_per_second -= voice->bytes_per_second;
    voice->active = voice->cued = false;
}

static void activate(voice_t *voice)
{
    deactivate(voice);
    queries = (source_queries_t){real.alGetSourcei, real.alGetSourcefv, real.alGetListenerfv,
                                 real.alGetFloat};
    bool loopback = voice->context->device->loopback;
    voice->head = (playhead_t){&queries, (ALuint)voice->id, &voice->buffer->paged,
                               .max_doppler = loopback ? LOOPBACK_DOPPLER : REAL_TIME_DOPPLER,
                               .scratch_bytes = SCRATCH_BYTES};
    voice->active = true;
    voice->reported = voice->late = false;
    voice->request = (range_t){0};
    LIST_INSERT_HEAD(&drop_in.active, voice, link);
    pcm_format_t format = voice->buffer->paged.format;
    voice->bytes_per_second = (size_t)format.rate * format.channels * sizeof(int16_t);
    drop_in.active_count++;
    drop_in.active_bytes_per_second += voice->bytes_per_second;
    state_raise_peak(&drop_in.shared->peak_bytes_per_second, drop_in.active_bytes_per_second);
}

static void set_buffer(voice_t *voice, buffer_t *buffer)
{
    if (voice->buffer == buffer)
        return;
    deactivate(voice);
    if (voice->buffer)
        voice->buffer->sources--;
    if (buffer)
        buffer->sources++;
    voice->buffer = buffer;
    buffer_set_queued(buffer, false);
}

void voice_check_buffer(ALuint source)
{
    context_t *context = state_current_context();
    if (!context || !real.alIsSource(source))
        return;
    ALint type = 0, id = 0;
    real.alGetSourcei(source, AL_SOURCE_TYPE, &type);
    real.alGetSourcei(source, AL_BUFFER, &id);
    buffer_t *buffer = type == AL_STATIC ? state_buffer((ALuint)id) : NULL;
    if (context->destroyed) {
        buffer_pass_through(buffer, PASS_UNSUPPORTED);
        return;
    }
    voice_t *voice = id_map_find(&context->voices, source);
    if (!voice && buffer) {
        voice = NEW(voice_t);
        *voice = (voice_t){.id = source, .context = context};
        id_map_add(&context->voices, voice);
    }
    if (voice)
        set_buffer(voice, buffer);
}

void voice_forget(void *voice)
{
    set_buffer(voice, NULL);
    free(voice);
}

static void count_late(voice_t *voice)
{
    drop_in.shared->late_plays += !voice->late;
    voice->late = true;
}

/* Returns whether the voice is still active. */
static bool advance(voice_t *voice)
{
    if (!voice || !voice->active)
        return false;
    if (!buffer_is_followed(voice->buffer)) {
        deactivate(voice);
        return false;
    }
    int64_t now_us = clock_now_us();
    if (playhead_advance(&voice->head, now_us - voice->looked_us) &&
        voice->buffer->state == BUFFER_PAGED && !voice->context->device->loopback)
        count_late(voice);
    voice->looked_us = now_us;
    if (voice->head.state != AL_PLAYING && voice->head.state != AL_PAUSED && !voice->cued)
        deactivate(voice);
    return voice->active;
}

static void report_use(voice_t *voice)
{
    const device_t *device = voice->context->device;
    streamd_box box = {0};
    ALint relative = 0;
    real.alGetSourcei((ALuint)voice->id, AL_SOURCE_RELATIVE, &relative);
    real.alGetSourcefv((ALuint)voice->id, AL_POSITION, box.min);
    memcpy(box.max, box.min, sizeof box.max);
    bool placed = !relative && voice->buffer->paged.format.channels == 1;
    int64_t wait_us = device_head_us(device) - device->period_us;
    playhead_open(&voice->head, drop_in.client,
                  &(streamd_use){.asset = voice->buffer->asset,
                                 .box = placed ? &box : NULL,
                                 .latency_ms = (uint32_t)(wait_us / 1000),
                                 .untracked = voice->cued});
    voice->reported = true;

    drop_in_shared_t *shared = drop_in.shared;
    if (!voice->cued && voice->buffer->bytes > shared->example_bytes) {
        shared->example_bytes = voice->buffer->bytes;
        sound_file_name(&voice->buffer->file, shared->example);
    }
}

/* Returns false if the daemon is not going to bring the rest. Its heap has only 16-bit samples. */
static bool feed_from_heap(voice_t *voice, size_t frames)
{
    if (!voice->reported)
        report_use(voice);
    if (!voice->head.cursor.id || voice->buffer->paged.format.sample_bytes == sizeof(float))
        return false;
    size_t copied = 0;
    streamd_status status =
        playhead_feed(&voice->head, drop_in.client, frames, drop_in.scratch, &copied);
    drop_in.shared->heap_bytes += copied;
    /* The file is read instead, which costs a modelled device nothing. */
    if (status == STREAMD_ERROR_NO_ROOM && drop_in.shared->modelled && !voice->cued)
        count_late(voice);
    return status == STREAMD_OK || status == STREAMD_PENDING;
}

/* Never waits: what is not in the page cache is left to the reader thread. */
static void feed_from_file(voice_t *voice, size_t frames)
{
    for (range_t gap; (gap = playhead_next_gap(&voice->head, frames)).end;) {
        if (!sound_file_is_cached(&voice->buffer->file, gap)) {
            voice->request = gap;
            pthread_cond_signal(&drop_in.reader_wakeup);
            return;
        }
        buffer_read(voice->buffer, gap);
    }
}

/* Returns whether the voice should be fed again within moments. */
static bool feed(voice_t *voice)
{
    playhead_t *head = &voice->head;
    const device_t *device = voice->context->device;
    size_t window = playhead_frames_in(head, device_head_us(device) + SLACK_US);
    size_t urgent = playhead_frames_in(head, device->period_us * 5 / 2);
    if (voice->buffer->state == BUFFER_PAGED) {
        if (!feed_from_heap(voice, window))
            feed_from_file(voice, window);
        else if (head->ready < urgent && !drop_in.shared->modelled)
            feed_from_file(voice, urgent + playhead_frames_in(head, TICK_US));
    }
    playhead_next_gap(head, window);
    buffer_touched(voice->buffer);
    return head->state == AL_PLAYING && !device->loopback &&
           head->ready < urgent + playhead_frames_in(head, 2 * TICK_US);
}

void voice_before_change(voice_t *voice)
{
    ALint state = 0;
    if (!voice)
        return;
    real.alGetSourcei((ALuint)voice->id, AL_SOURCE_STATE, &state);
    voice->paused = state == AL_PAUSED;
    advance(voice);
}

void voice_after_change(voice_t *voice)
{
    if (!voice || !voice->active || !buffer_is_followed(voice->buffer))
        return;
    playhead_t *head = &voice->head;
    playhead_look(head);
    voice->looked_us = clock_now_us();
    if (feed(voice) || drop_in.active_count == 1)
        pthread_cond_signal(&drop_in.pump_wakeup);
}

void voice_after_play(voice_t *voice)
{
    buffer_t *buffer = voice ? voice->buffer : NULL;
    if (buffer && !voice->paused) {
        drop_in.shared->plays++;
        drop_in.shared->played_sounds += !buffer->played;
        drop_in.shared->played_bytes += buffer->played ? 0 : buffer->bytes;
        buffer->played = true;
        drop_in.last_play_us = clock_now_us();
        drop_in.heard = voice->context;
        if (buffer_is_followed(buffer))
            activate(voice);
    }
    voice_after_change(voice);
}

void voice_before_seek(voice_t *voice, ALenum unit, double offset)
{
    if (!voice || !buffer_is_followed(voice->buffer))
        return;
    const paged_t *paged = &voice->buffer->paged;
    double frame = unit == AL_SEC_OFFSET    ? offset * paged->format.rate
                   : unit == AL_BYTE_OFFSET ? offset / (double)pcm_frame_bytes(paged->format)
                                            : offset;
    if (!(frame >= 0 && frame < (double)paged->frames))
        return;
    playhead_t *head = &voice->head;
    if (!voice->active) {
        if (frame < 1)
            return;
        activate(voice);
        playhead_look(head);
        voice->cued = true;
    }
    head->position = (size_t)frame;
    feed(voice);
}

static void make_current(const context_t *context, const context_t **current)
{
    if (*current != context)
        real.alcSetThreadContext(context->real);
    *current = context;
}

int64_t voices_tend(void)
{
    const context_t *current = NULL;
    int64_t tick_us = IDLE_TICK_US;
    for (voice_t *next, *voice = LIST_FIRST(&drop_in.active); voice; voice = next) {
        next = LIST_NEXT(voice, link);
        make_current(voice->context, &current);
        if (advance(voice))
            tick_us = feed(voice) ? HUNGRY_TICK_US : MIN(tick_us, TICK_US);
    }
    if (drop_in.heard) {
        float viewer[3] = {0};
        make_current(drop_in.heard, &current);
        real.alGetListenerfv(AL_POSITION, viewer);
        streamd_set_viewer(drop_in.client, viewer[0], viewer[1], viewer[2]);
    }
    /* A context cannot be freed while a thread has it. */
    if (current)
        real.alcSetThreadContext(NULL);
    return tick_us;
}

void voices_prepare_render(device_t *device, int64_t us)
{
    ALCcontext *before = real.alcGetThreadContext();
    const context_t *current = NULL;
    for (voice_t *next, *voice = LIST_FIRST(&drop_in.active); voice; voice = next) {
        next = LIST_NEXT(voice, link);
        if (voice->context->device != device)
            continue;
        make_current(voice->context, &current);
        if (!advance(voice))
            continue;
        size_t frames = playhead_frames_in(&voice->head, us + device->period_us);
        bool served = voice->buffer->state == BUFFER_PAGED && feed_from_heap(voice, frames);
        if (served && drop_in.shared->modelled && voice->head.state == AL_PLAYING &&
            voice->head.ready < playhead_frames_in(&voice->head, us))
            count_late(voice);
        for (range_t gap; (gap = playhead_next_gap(&voice->head, frames)).end;)
            buffer_read(voice->buffer, gap);
        feed(voice);
    }
    if (current)
        real.alcSetThreadContext(before);
    device_sweep(device, device->rendered_us += us);
}

/* A feeder is a fixed table of slots, each with an attachment or a stream for one source.
 *
 * `lock` orders the game's threads among themselves, and only they claim slots. The feeder's thread
 * takes only one slot's lock at a time, so it holds up no call about another source. */
#include <streamd/openal.h>

#include "base/clock.h"
#include "client/allocate.h"
#include "client/openal/attachment.h"
#include "client/openal/feed.h"
#include "client/openal/stream.h"
#include "client/openal/thread.h"
#include "platform/shared_memory.h"
#include "schema/sized.h"

#include <AL/alext.h>

#define DEFAULT_SOURCES 256
#define MAX_SOURCES 4096
#define DEFAULT_AHEAD_MS 300
#define MIN_AHEAD_MS 100
#define MAX_AHEAD_MS 10000

#define SCRATCH_PAGES 8
#define ROUND_US 25000
#define ROUNDS_PER_SWEEP 4
/* The daemon signals nobody, so a source that waits for bytes has to look. */
#define STARVED_POLL_US 2000

typedef struct slot {
    _Atomic ALuint source; /* zero if free; written under `lock` */
    pthread_mutex_t lock;
    int64_t tended_us;
    stream_t *stream; /* if NULL, it is an attachment */
    attachment_t attachment;
} slot_t;

struct streamd_feeder {
    source_common_t common;
    size_t own_bytes;
    uint32_t slot_count;
    slot_t *slots;

    pthread_mutex_t lock;
    void *scratch;

    /* The thread's, or under `lock` if there is none. */
    thread_t thread;
    void *pump_scratch;
    unsigned rounds;
};

static void free_slot(slot_t *slot)
{
    if (slot->stream)
        stream_close(slot->stream);
    else
        attachment_end(&slot->attachment);
    slot->stream = NULL;
    atomic_store(&slot->source, 0);
}

/* Locks the slot if it still serves a source, and frees it if the game has taken that away. */
static bool lock_if_attached(slot_t *slot)
{
    pthread_mutex_lock(&slot->lock);
    if (slot->source && !(slot->stream ? stream_has_source(slot->stream)
                                       : attachment_has_source(&slot->attachment)))
        free_slot(slot);
    if (slot->source)
        return true;
    pthread_mutex_unlock(&slot->lock);
    return false;
}

/* Returns END if it has nothing to do until the game's next call. */
static streamd_status tend(streamd_feeder *feeder, slot_t *slot, bool sweep, bool real_time)
{
    if (slot->stream) {
        stream_tend(slot->stream);
        return stream_status(slot->stream) < 0 ? STREAMD_END : stream_status(slot->stream);
    }
    attachment_t *attachment = &slot->attachment;
    int64_t now_us = clock_now_us();
    attachment_tend(attachment, real_time ? now_us - slot->tended_us : 0, sweep,
                    feeder->pump_scratch);
    slot->tended_us = now_us;
    return attachment->buffer && attachment->status > STREAMD_OK ? attachment->status : STREAMD_OK;
}

/* Returns the most urgent of PENDING, DISCONNECTED, OK and END. */
static streamd_status pump(streamd_feeder *feeder, bool sweep, bool real_time)
{
    streamd_status overall = STREAMD_END;
    for (slot_t *slot = feeder->slots; slot < feeder->slots + feeder->slot_count; slot++) {
        if (!slot->source || !lock_if_attached(slot))
            continue;
        streamd_status status = tend(feeder, slot, sweep, real_time);
        pthread_mutex_unlock(&slot->lock);
        if (status == STREAMD_PENDING || overall == STREAMD_END ||
            (overall == STREAMD_OK && status != STREAMD_END))
            overall = status;
    }
    return overall;
}

static int64_t run_pump(void *argument, bool thorough)
{
    streamd_feeder *feeder = argument;
    streamd_status status =
        pump(feeder, thorough && ++feeder->rounds % ROUNDS_PER_SWEEP == 0, true);
    if (status == STREAMD_END)
        return THREAD_UNTIL_WOKEN;
    return status == STREAMD_PENDING ? STARVED_POLL_US : THREAD_UNTIL_ROUND;
}

streamd_status streamd_feeder_pump(streamd_feeder *feeder)
{
    if (!feeder || feeder->thread.running)
        return STREAMD_ERROR_ARGUMENT;
    pthread_mutex_lock(&feeder->lock);
    bool sweep = feeder->rounds >= ROUNDS_PER_SWEEP;
    streamd_status status = pump(feeder, sweep, false);
    bool waiting = status == STREAMD_PENDING || status == STREAMD_DISCONNECTED;
    /* An offline mix stands still while it waits, so those calls are no rounds. */
    feeder->rounds = (sweep ? 0 : feeder->rounds) + !waiting;
    pthread_mutex_unlock(&feeder->lock);
    return waiting ? STREAMD_PENDING : STREAMD_OK;
}

static bool take_options(const streamd_feeder_options *given, streamd_feeder_options *options)
{
    sized_take(options, sizeof *options, given, SIZE_THROUGH(streamd_feeder_options, threadless));
    if (options->max_sources == 0)
        options->max_sources = DEFAULT_SOURCES;
    if (options->ahead_ms == 0)
        options->ahead_ms = DEFAULT_AHEAD_MS;
    return options->max_sources <= MAX_SOURCES && options->ahead_ms >= MIN_AHEAD_MS &&
           options->ahead_ms <= MAX_AHEAD_MS;
}

static void find_mapping_calls(source_common_t *common)
{
    common->make_storage =
        (__typeof__(common->make_storage))alGetProcAddress("alBufferStorageSOFT");
    common->map = (__typeof__(common->map))alGetProcAddress("alMapBufferSOFT");
    common->unmap = (__typeof__(common->unmap))alGetProcAddress("alUnmapBufferSOFT");
}

/* One block holds the feeder, its slots and both scratch buffers. */
static streamd_feeder *allocate_feeder(const source_common_t *common, uint32_t slot_count)
{
    size_t bytes = sizeof(streamd_feeder) + slot_count * sizeof(slot_t) + 2 * common->scratch_bytes;
    streamd_feeder *feeder = allocate_zeroed(&common->allocator, 1, bytes);
    if (!feeder)
        return NULL;
    feeder->common = *common;
    feeder->own_bytes = bytes;
    feeder->slot_count = slot_count;
    feeder->slots = (slot_t *)(feeder + 1);
    feeder->scratch = feeder->slots + slot_count;
    feeder->pump_scratch = (uint8_t *)feeder->scratch + common->scratch_bytes;
    pthread_mutex_init(&feeder->lock, NULL);
    for (uint32_t i = 0; i < slot_count; i++)
        pthread_mutex_init(&feeder->slots[i].lock, NULL);
    streamd_report_memory(common->client, STREAMD_KIND_SOUND, (int64_t)bytes, 0);
    return feeder;
}

streamd_status streamd_feeder_create(streamd_client *client, const streamd_feeder_options *options,
                                     streamd_feeder **feeder)
{
    streamd_feeder_options taken;
    if (feeder)
        *feeder = NULL;
    if (!client || !feeder || !take_options(options, &taken) || !alcGetCurrentContext())
        return STREAMD_ERROR_ARGUMENT;
    source_common_t common = {.client = client,
                              .allocator = streamd_get_allocator(client),
                              .device = feed_find_device(),
                              .ahead_us = (int64_t)taken.ahead_ms * 1000,
                              .scratch_bytes = SCRATCH_PAGES * page_bytes(),
                              .multichannel = alIsExtensionPresent("AL_EXT_MCFORMATS")};
    find_mapping_calls(&common);
    streamd_feeder *made = allocate_feeder(&common, taken.max_sources);
    if (!made)
        return STREAMD_ERROR_NO_MEMORY;
    if (!taken.threadless && !thread_start(&made->thread, run_pump, made, ROUND_US)) {
        streamd_feeder_destroy(made);
        return STREAMD_ERROR_SYSTEM;
    }
    *feeder = made;
    return STREAMD_OK;
}

void streamd_feeder_destroy(streamd_feeder *feeder)
{
    if (!feeder)
        return;
    thread_stop(&feeder->thread);
    for (slot_t *slot = feeder->slots; slot < feeder->slots + feeder->slot_count; slot++) {
        if (slot->source)
            free_slot(slot);
        pthread_mutex_destroy(&slot->lock);
    }
    pthread_mutex_destroy(&feeder->lock);
    streamd_report_memory(feeder->common.client, STREAMD_KIND_SOUND, -(int64_t)feeder->own_bytes,
                          0);
    allocate_free(&feeder->common.allocator, feeder);
}

/* With zero, finds a free one. */
static slot_t *find_slot(streamd_feeder *feeder, ALuint source)
{
    for (uint32_t i = 0; i < feeder->slot_count; i++)
        if (feeder->slots[i].source == source)
            return &feeder->slots[i];
    return NULL;
}

/* Takes the feeder's lock, and the slot's if the source has one. */
static slot_t *lock_source(streamd_feeder *feeder, ALuint source)
{
    pthread_mutex_lock(&feeder->lock);
    slot_t *slot = source ? find_slot(feeder, source) : NULL;
    return slot && lock_if_attached(slot) ? slot : NULL;
}

static streamd_status unlock(streamd_feeder *feeder, slot_t *slot, streamd_status status)
{
    if (slot)
        pthread_mutex_unlock(&slot->lock);
    pthread_mutex_unlock(&feeder->lock);
    return status;
}

/* The same, but takes a free slot if the source has none. NULL if there is none of those. */
static slot_t *lock_or_claim(streamd_feeder *feeder, ALuint source)
{
    slot_t *slot = lock_source(feeder, source);
    if (!slot && (slot = find_slot(feeder, 0)))
        pthread_mutex_lock(&slot->lock);
    return slot;
}

static streamd_use take_use(const streamd_use *given)
{
    streamd_use use;
    sized_take(&use, sizeof use, given, SIZE_THROUGH(streamd_use, untracked));
    use.size = sizeof use;
    return use;
}

streamd_status streamd_feeder_attach(streamd_feeder *feeder, uint32_t source,
                                     const streamd_use *use)
{
    if (!feeder || !use || !alIsSource(source))
        return STREAMD_ERROR_ARGUMENT;
    if (!feeder->common.make_storage || !feeder->common.map || !feeder->common.unmap)
        return STREAMD_ERROR_UNSUPPORTED;
    streamd_use taken = take_use(use);
    slot_t *slot = lock_or_claim(feeder, source);
    if (!slot)
        return unlock(feeder, NULL, STREAMD_ERROR_TOO_MANY_HANDLES);
    if (slot->source &&
        (slot->stream || slot->attachment.bound || slot->attachment.use.asset.id != taken.asset.id))
        free_slot(slot);
    streamd_status status = STREAMD_OK;
    if (!slot->source) {
        atomic_store(&slot->source, source);
        status = attachment_begin(&slot->attachment, &feeder->common, source, &taken);
    }
    if (status >= 0)
        status = attachment_bind(&slot->attachment, feeder->scratch);
    if (status < 0)
        free_slot(slot);
    slot->tended_us = clock_now_us();
    unlock(feeder, slot, status);
    thread_wake(&feeder->thread);
    return status;
}

streamd_status streamd_feeder_queue(streamd_feeder *feeder, uint32_t source, const streamd_use *use,
                                    const streamd_motion *motion, uint64_t frame)
{
    if (!feeder || !use || !alIsSource(source))
        return STREAMD_ERROR_ARGUMENT;
    streamd_use taken = take_use(use);
    slot_t *slot = lock_or_claim(feeder, source);
    if (!slot)
        return unlock(feeder, NULL, STREAMD_ERROR_TOO_MANY_HANDLES);
    if (slot->source)
        free_slot(slot);
    streamd_status status =
        stream_open(&feeder->common, source, &taken, motion, frame, &slot->stream);
    if (status >= 0)
        atomic_store(&slot->source, source);
    else if (slot->stream)
        free_slot(slot);
    unlock(feeder, slot, status);
    thread_wake(&feeder->thread);
    return status;
}

streamd_status streamd_feeder_seek(streamd_feeder *feeder, uint32_t source, uint64_t frame)
{
    if (!feeder)
        return STREAMD_ERROR_ARGUMENT;
    slot_t *slot = lock_source(feeder, source);
    if (slot && slot->stream) {
        thread_wake(&feeder->thread); /* it waits for the slot, and then looks more often */
        return unlock(feeder, slot, stream_seek(slot->stream, frame));
    }
    if (!slot || !slot->attachment.bound)
        return unlock(feeder, slot, STREAMD_ERROR_STALE_HANDLE);
    return unlock(feeder, slot, attachment_seek(&slot->attachment, frame, feeder->scratch));
}

streamd_status streamd_feeder_poll(streamd_feeder *feeder, uint32_t source)
{
    if (!feeder)
        return STREAMD_ERROR_ARGUMENT;
    slot_t *slot = lock_source(feeder, source);
    if (!slot)
        return unlock(feeder, slot, STREAMD_ERROR_STALE_HANDLE);
    if (slot->stream)
        return unlock(feeder, slot, stream_status(slot->stream));
    const attachment_t *attachment = &slot->attachment;
    bool unbound = !attachment->bound && attachment->status == STREAMD_OK;
    return unlock(feeder, slot, unbound ? STREAMD_PENDING : attachment->status);
}

streamd_status streamd_feeder_detach(streamd_feeder *feeder, uint32_t source)
{
    if (!feeder)
        return STREAMD_ERROR_ARGUMENT;
    slot_t *slot = lock_source(feeder, source);
    if (slot)
        free_slot(slot);
    return unlock(feeder, slot, slot ? STREAMD_OK : STREAMD_ERROR_STALE_HANDLE);
}

streamd_status streamd_feeder_get_counters(streamd_feeder *feeder,
                                           streamd_feeder_counters *counters)
{
    if (!feeder || !counters)
        return STREAMD_ERROR_ARGUMENT;
    streamd_feeder_counters now = {.dry = feeder->common.dry,
                                   .memory_bytes = feeder->own_bytes + feeder->common.memory_bytes};
    for (uint32_t i = 0; i < feeder->slot_count; i++)
        now.sources += feeder->slots[i].source != 0;
    SIZED_GIVE(counters, now, memory_bytes);
    return STREAMD_OK;
}

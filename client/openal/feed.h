/* A feed carries one cursor's frames to one OpenAL source.
 *
 * The game's threads and the pump meet only in the feed's atomic fields, so neither waits for the
 * other. A cursor belongs to whoever takes it out of `order`, and its ID tags everything else that
 * they exchange, so that nothing meant for one sound reaches the next. */
#ifndef STREAMD_CLIENT_OPENAL_FEED_H
#define STREAMD_CLIENT_OPENAL_FEED_H

#include <streamd/streamd.h>

#include <AL/al.h>
#include <AL/alc.h>
#include <stdatomic.h>

#define FEED_NO_ORDER UINT64_C(0)
#define FEED_STOP UINT64_MAX

/* A full queue is QUEUE_CHUNKS buffers. The others take short reads, and a rise in pitch. */
#define QUEUE_CHUNKS 4
#define QUEUE_BUFFERS 8

/* AL_SOFT_callback_buffer, which older headers do not declare. */
typedef ALsizei (*sample_callback_t)(void *user, void *samples, ALsizei bytes);
typedef void (*set_callback_t)(ALuint buffer, ALenum format, ALsizei sample_rate,
                               sample_callback_t callback, void *user);

/* What the feeds of one player share. */
typedef struct feed_common {
    streamd_client *client;
    streamd_allocator allocator;
    set_callback_t set_callback; /* NULL when queues are used */
    bool multichannel;
    bool device_lost; /* as the pump last saw it */
    uint32_t queue_ms;
    void *scratch; /* one chunk on its way into a buffer */
    size_t scratch_bytes;
    _Atomic uint64_t memory_bytes;
    _Atomic uint64_t dry;
    _Atomic uint64_t failed;
} feed_common_t;

typedef enum feed_phase {
    FEED_IDLE,
    FEED_WAITING, /* has a cursor; the source is stopped and empty */
    FEED_PLAYING,
    FEED_PAUSED
} feed_phase_t;

typedef struct feed_buffer {
    ALuint id;
    size_t frames;
    size_t bytes;
} feed_buffer_t;

typedef struct feed {
    feed_common_t *common;
    ALuint source;

    /* From the game. */
    _Atomic uint64_t order;       /* the next cursor, FEED_STOP or FEED_NO_ORDER */
    _Atomic uint64_t seek_cursor; /* written after seek_frame */
    _Atomic uint64_t seek_frame;
    _Atomic uint64_t motion_cursor; /* written after the loop or the pitch */
    _Atomic uint64_t loop_start;
    _Atomic uint64_t loop_end;
    _Atomic float pitch;
    atomic_bool loop;
    atomic_bool paused;

    /* To the game. */
    _Atomic uint64_t status_cursor; /* written after status */
    _Atomic streamd_status status;

    /* The pump's. The mixer reads them too, but only while the source plays. */
    streamd_handle cursor;
    feed_phase_t phase;
    ALenum format;
    uint32_t sample_rate;
    uint32_t frame_bytes;
    bool starved;  /* short of bytes at the last look, or its motion has changed since */
    size_t queued; /* how many of the buffers are on the source */
    feed_buffer_t buffers[QUEUE_BUFFERS]; /* oldest first; a callback uses only the first */

    /* In a gap that has been counted. With callbacks it is the mixer's while the source plays. */
    bool dry;
} feed_t;

static inline bool status_is_over(streamd_status status)
{
    return status < 0 || status == STREAMD_END;
}

/* The current context's device, or NULL if it cannot say that it is lost. */
ALCdevice *feed_find_device(void);
bool feed_device_is_lost(ALCdevice *device);

bool feed_create(feed_t *feed, feed_common_t *common);
void feed_destroy(feed_t *feed);

/* From the game: hands over a cursor, or FEED_STOP, in place of any order not yet taken. */
void feed_order(feed_t *feed, uint64_t order);

/* The rest are the pump's. Once the source is empty, the mixer is out of the feed's callback. */
void feed_empty_source(feed_t *feed);
void feed_drop_cursor(feed_t *feed);
size_t feed_chunk_frames(const feed_t *feed);
bool feed_source_is_stopped(const feed_t *feed);
void feed_count_gap(feed_t *feed);

#endif

/* What the drop-in knows of the game's OpenAL objects, and the lock that guards all of it.
 *
 * The lock is held across every real call that can free a buffer's storage or a source, and the
 * record goes before the lock is released. So whoever holds the lock may write to the samples of
 * any buffer, and query any source, that it finds here. Such queries cannot fail, so the game's
 * error state is never touched.
 *
 * Hashing, and work on a disk, hold no lock. OpenAL's own copying of a buffer holds only the
 * buffers' lock, so that it holds up neither a play nor the pump. That lock is taken first by the
 * calls that would wait for the copy inside OpenAL anyway. */
#ifndef STREAMD_DROPIN_STATE_H
#define STREAMD_DROPIN_STATE_H

#include "client/dropin/bursts.h"
#include "client/dropin/folder.h"
#include "client/dropin/real.h"
#include "client/openal/paging/playhead.h"

#include <pthread.h>

/* The most that is copied at once. */
#define SCRATCH_BYTES (256U << 10)

typedef struct device {
    uint64_t id; /* the ALCdevice's address */
    id_map_t buffers;
    bool loopback;
    int64_t period_us; /* how much the mixer takes at once */
    int64_t swept_us;  /* a loopback device counts in rendered time */
    int64_t rendered_us;
    size_t fresh_bytes; /* of uploads since the last sweep, which stay in case they play */
    LIST_HEAD(, buffer) to_sweep;
    LIST_ENTRY(device) link;
} device_t;

typedef struct context {
    ALCcontext *real;
    device_t *device;
    id_map_t voices;
    bool destroyed; /* it lives on while it is current on some thread */
    LIST_ENTRY(context) link;
} context_t;

typedef enum buffer_state {
    BUFFER_WHOLE,   /* passed through */
    BUFFER_QUEUED,  /* the same, and so is whatever the game puts in it next */
    BUFFER_WAITING, /* whole until its file is written */
    BUFFER_PAGED,
    BUFFER_DELETED /* a thread is still at work on its file, and will free it */
} buffer_state_t;

typedef struct buffer {
    uint64_t id;
    device_t *device;
    buffer_state_t state;
    pass_reason_t reason; /* for which it is whole */
    size_t bytes;
    size_t kept_bytes; /* as last added to the total */
    unsigned sources;  /* that have it as their AL_BUFFER */
    unsigned workers;  /* threads that use `file` without the lock */
    bool mappable;     /* by our doing, which the game must not find out */
    bool played;
    bool restoring;
    bool swept; /* is in its device's to_sweep */
    int64_t loaded_us;
    paged_t paged;
    sound_file_t file;
    streamd_asset asset;
    burst_member_t member;
    TAILQ_ENTRY(buffer) waiting_link;
    LIST_ENTRY(buffer) sweep_link;
} buffer_t;

/* A source that has had a static buffer. It is active while it plays a waiting or paged one, is
 * paused in one, or has been given an offset at which to start. */
typedef struct voice {
    uint64_t id;
    context_t *context;
    buffer_t *buffer;
    playhead_t head;
    bool active;
    bool paused;   /* before the call in progress */
    bool cued;     /* has an offset, and has not started */
    bool reported; /* its cursor has been opened */
    bool late;     /* in this play */
    size_t bytes_per_second;
    int64_t looked_us;
    range_t request; /* what the reader thread should fetch */
    LIST_ENTRY(voice) link;
} voice_t;

typedef struct drop_in {
    pthread_mutex_t lock; /* recursive, since OpenAL calls the game's debug callback in place */
    pthread_mutex_t buffers_lock;
    drop_in_shared_t *shared; /* NULL if the game was not started by streamd --drop-in */
    streamd_client *client;
    bool unsupported; /* everything passes through */
    bool exiting;
    folder_t folder;
    bursts_t bursts;
    int64_t last_play_us;
    context_t *heard; /* that of the last play, whose listener is the viewer */

    LIST_HEAD(, device) devices;
    LIST_HEAD(, context) contexts;
    LIST_HEAD(, voice) active;
    TAILQ_HEAD(, buffer) waiting;
    size_t active_count;
    size_t active_bytes_per_second;
    size_t sound_count;
    size_t paged_count;
    size_t loaded_bytes;
    size_t kept_bytes;

    pthread_cond_t pump_wakeup;
    pthread_cond_t reader_wakeup;
    void *scratch; /* SCRATCH_BYTES, for whoever holds the lock */
} drop_in_t;

extern drop_in_t drop_in;

/* Also loads the real library. */
void state_lock(void);
void state_unlock(void);

/* Both locks, for a call that changes or attaches a buffer. */
void state_lock_buffers(void);
void state_unlock_buffers(void);

/* With the lock held once. A negative time is for ever. */
void state_wait(pthread_cond_t *wakeup, int64_t us);

/* These need the lock, and return NULL for what we do not follow. */
device_t *state_device(const ALCdevice *device);
context_t *state_context(const ALCcontext *context);
context_t *state_current_context(void);
buffer_t *state_buffer(ALuint id);

void state_raise_peak(drop_in_count_t *peak, uint64_t value);

#endif

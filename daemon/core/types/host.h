/* What the core and its host, the daemon or the simulator, give each other. */
#ifndef STREAMD_CORE_HOST_H
#define STREAMD_CORE_HOST_H

#include "daemon/core/types/vocabulary.h"

#include <sys/uio.h>

#define CORE_NEVER INT64_MAX
#define CORE_MAX_JOBS 128
#define CORE_MAX_ASSETS (1U << 20)
#define CORE_MAX_NAME_BYTES (64U << 20) /* of all assets together */
/* Sounds over this size stream under every policy, and their reads are counted apart. */
#define LONG_SOUND_BYTES (1U << 20)
/* Until a file has been opened, it is taken for a short mono sound. */
#define GUESSED_BYTES 65536
#define GUESSED_BYTE_RATE 88200

typedef struct asset core_asset_t;

typedef enum job_kind {
    JOB_OPEN,   /* find `name` as `variant`; gives `source`, `format` and `prepared` */
    JOB_READ,   /* fill `parts` from `source` at `offset` */
    JOB_PREPARE /* get one more slice of `source` into the cache; gives `prepared` */
} job_kind_t;

/* A sound's record in the cache's heads file (schema/heads.h). */
typedef struct head_record {
    uint64_t position;
    uint32_t bytes; /* how many of the sound's stored bytes it has */
} head_record_t;

/* The host does a job on any thread, fills in the results, and gives it to core_finish_job. */
typedef struct core_job {
    job_kind_t kind;
    const char *name;
    streamd_kind asset_kind;
    variant_t variant; /* for a sound */
    bool paged;        /* for anything else; only the core acts on it */
    bool guessed;      /* the name may well not exist, which is not worth a message */
    void *source;
    uint64_t offset; /* in stored bytes, like the rest */
    uint64_t bytes;
    struct iovec *parts;
    unsigned part_count;
    bool from_heads; /* an open or read that `head` can serve; one such job runs at a time */
    head_record_t head;

    streamd_status status;
    asset_format_t format;
    bool prepared;
    int64_t elapsed_us;
    uint64_t heads_bytes_read; /* from the device, for this job and those to come */
} core_job_t;

typedef struct core_cursor {
    uint64_t frame;
    uint64_t loop_start; /* as in streamd_motion */
    uint64_t loop_end;
    float speed;
    bool loop;
    bool unpaced;
} core_cursor_t;

/* None of these may call back into the core. `token` is what core_open_hold was given. */
typedef struct core_host {
    void *user;
    void (*start_job)(void *user, core_job_t *job);
    void (*close_source)(void *user, void *source);
    /* Answer later with core_give_profile. Zero asks for all contexts together. */
    void (*request_profile)(void *user, uint64_t context);
    void (*read_cursor)(void *user, void *token, core_cursor_t *cursor);
    /* The hold will get no more bytes, and no longer protects its asset. */
    void (*refuse)(void *user, void *token, streamd_status status);

    /* The rest may be NULL. */
    void (*report_late)(void *user, void *token, late_cause_t cause);
    /* The serial of the entry that the client has bound the hold to, or zero. */
    uint32_t (*bound_serial)(void *user, void *token);
    /* Whether a client holds the asset in a way that the core has not been told yet. */
    bool (*is_newly_held)(void *user, uint64_t asset);
    bool (*is_pinned)(void *user, uint64_t block_owner);
    void (*report_move)(void *user, uint64_t from, uint64_t to, uint32_t bytes);
    /* A context's profile has the asset, as learned or as declared. */
    void (*note_listed)(void *user, uint64_t context, uint64_t asset, streamd_kind kind);
    /* False if the heads file lacks the asset. */
    bool (*find_head)(void *user, uint64_t asset, variant_t variant, head_record_t *record);
    /* Calls `destroy`, which takes long, now or later and on any thread. */
    void (*discard)(void *user, void (*destroy)(void *object), void *object);
} core_host_t;

typedef enum core_policy {
    POLICY_LEARNED,
    POLICY_LRU, /* the two baselines load on demand only */
    POLICY_GDSF
} core_policy_t;

/* Parts of the planner that can be turned off, to measure what each is worth. */
enum {
    FEATURE_HEADS = 1,
    FEATURE_SIBLINGS = 2,
    FEATURE_SPACE = 4,
    FEATURE_ORDER = 8,
    FEATURE_NEXT = 16,
    FEATURE_HINTS = 32,
    FEATURE_BATCHING = 64
};

typedef struct core_hold_request {
    core_asset_t *asset;
    streamd_kind kind;
    bool is_cursor;
    bool untracked; /* nothing is learned from it, and it is never late */
    latency_t latency;
    bool was_hit;
    int64_t since_us; /* when it began to wait, if it was no hit */
    void *token;
    streamd_store store;
    bool cannot_page; /* its client, of release 1.0, reads anything but a sound as one block */
} core_hold_request_t;

static inline bool request_pages(const core_hold_request_t *request)
{
    return request->is_cursor && !request->cannot_page;
}

typedef struct core_counters {
    uint64_t peak_bytes;
    uint64_t bytes_read;
    uint64_t long_bytes_read;
    uint64_t loads; /* reads that finished */
    uint64_t cancelled_loads;
    uint64_t evicted_bytes;
    uint64_t moved_bytes;
    uint64_t moves;
    uint64_t overlapping_moves_up; /* over the block's own bytes, with a cursor in it */
    uint64_t overlapping_moves_down;
    uint64_t uses;
    uint64_t misses;
    uint64_t refusals;
    uint64_t late[LATE_CAUSE_COUNT];
} core_counters_t;

/* What every layer of the core shares. */
typedef struct environment {
    core_host_t host;
    core_policy_t policy;
    latency_classes_t latencies;
    int64_t now_us;
    int64_t wake_us; /* the earliest time asked for during this tick */
    core_counters_t counters;
} environment_t;

static inline void wake_by(environment_t *env, int64_t when_us)
{
    env->wake_us = when_us < env->wake_us ? when_us : env->wake_us;
}

#endif

/* The core decides what is in the heap. It has no threads, clock, files, sockets or SQL: events and
 * the time go in, and jobs come out. The daemon and the simulator are its two hosts.
 *
 * Every call is for one thread, and none blocks. After any event, the host calls core_tick. */
#ifndef STREAMD_CORE_CORE_H
#define STREAMD_CORE_CORE_H

#include "daemon/core/profile.h"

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

typedef struct core core_t;
typedef struct asset core_asset_t;
typedef struct hold core_hold_t;
typedef struct context core_context_t;

typedef enum job_kind {
    JOB_OPEN,   /* find `name`; gives `source`, `format` and `prepared` */
    JOB_READ,   /* fill `parts` from `source` at `offset` */
    JOB_PREPARE /* get one more slice of `source` into the cache; gives `prepared` */
} job_kind_t;

/* The host does a job on any thread, fills in the results, and gives it to core_finish_job. */
typedef struct core_job {
    job_kind_t kind;
    const char *name;
    streamd_kind asset_kind;
    bool guessed; /* the name may well not exist, which is not worth a message */
    void *source;
    uint64_t offset;
    uint64_t bytes;
    struct iovec *parts;
    unsigned part_count;

    streamd_status status;
    asset_format_t format;
    bool prepared;
    int64_t elapsed_us;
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
    FEATURE_HINTS = 32
};

typedef struct core_options {
    core_host_t host;
    void *heap;
    uint64_t heap_bytes;
    void *table; /* table_bytes_for(heap_bytes) of zeros */
    uint32_t first_serial;
    latency_classes_t latencies;
    core_policy_t policy;
    unsigned features_off;
} core_options_t;

core_t *core_create(const core_options_t *options, int64_t now_us);

/* No job may be running. Closes every source, and frees the jobs that were never finished. */
void core_destroy(core_t *core);

/* Does a bounded amount of work, and returns when it next wants to be called: maybe at once, maybe
 * CORE_NEVER. The other calls take the time from the last core_set_time or core_tick. */
int64_t core_tick(core_t *core, int64_t now_us);
void core_set_time(core_t *core, int64_t now_us);

void core_finish_job(core_t *core, core_job_t *finished);

/* ---- Assets ---- */

/* Finds or adds an asset, which lives at least until core_forget_names. NULL, with a status, if its
 * ID is another name's or there are too many. The name must be valid. */
core_asset_t *core_asset(core_t *core, const char *name, streamd_status *status);
core_asset_t *core_find_asset(const core_t *core, uint64_t id);
uint64_t core_asset_id(const core_asset_t *asset);
const char *core_asset_name(const core_asset_t *asset);

/* A host that calls core_forget_names keeps the assets that it points to. */
void core_keep_asset(core_asset_t *asset);
void core_drop_asset(core_t *core, core_asset_t *asset);

/* Frees some assets that are not kept and have no file, once there are many. While the result is
 * true, names may have gone, and it wants to be called again. */
bool core_forget_names(core_t *core);

/* The file has changed, appeared or gone. What is bound to the old bytes keeps them. */
void core_asset_changed(core_t *core, core_asset_t *asset);

/* Any file may have. */
void core_all_assets_changed(core_t *core);

/* ---- Holds ---- */

typedef struct core_hold_request {
    core_asset_t *asset;
    streamd_kind kind;
    bool is_cursor;
    bool untracked; /* nothing is learned from it, and it is never late */
    latency_t latency;
    bool was_hit;
    int64_t since_us; /* when it began to wait, if it was no hit */
    void *token;
} core_hold_request_t;

core_hold_t *core_open_hold(core_t *core, const core_hold_request_t *request);
void core_close_hold(core_t *core, core_hold_t *hold);

/* A cursor has changed course, or the hold's binding has changed. */
void core_review_hold(core_t *core, core_hold_t *hold);

/* A cursor has been waiting since a seek, or has run dry in mid-play. */
void core_hold_waits(core_t *core, core_hold_t *hold, int64_t since_us);
void core_hold_ran_dry(core_t *core, core_hold_t *hold);

/* ---- What the planner learns from ---- */

/* The planner loads ahead only while a game is there. */
void core_set_audience(core_t *core, bool present);

void core_note_use(core_t *core, core_asset_t *asset, latency_t latency, uint32_t count);
/* Starts to fetch from memory what core_note_use is about to touch. */
void core_prefetch_asset(const core_asset_t *asset);

void core_set_viewer(core_t *core, const float position[3]);

/* Entries nest. The context stays valid until its leave. */
core_context_t *core_enter(core_t *core, uint64_t id);
void core_leave(core_t *core, core_context_t *context);
void core_hint(core_t *core, uint64_t id, int64_t due_us);

/* Takes the profile over. */
void core_give_profile(core_t *core, profile_t *profile);

/* The statistics have changed behind the core's back: it asks for its profiles again. */
void core_refresh_profiles(core_t *core);

/* Copies the rules. Files that they match and that nobody has used yet are made known through
 * core_asset. */
void core_set_rules(core_t *core, const rule_t *rules, size_t count);

/* Between one granule and the heap's size. What is held stays until it is released. */
void core_set_budget(core_t *core, uint64_t bytes);

#endif

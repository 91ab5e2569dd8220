/* libstreamd: reads assets from the streamd daemon's shared heap, and reports their use.
 *
 *     streamd_client *client;
 *     streamd_asset boom;
 *     streamd_handle handle;
 *     streamd_open(NULL, &client);
 *     streamd_register_asset(client, "sound/boom.wav", STREAMD_KIND_SOUND, &boom);
 *     streamd_acquire(client, &(streamd_use){.asset = boom}, &handle);
 *     ...once a frame:
 *         streamd_flush(client);
 *         if (streamd_poll(client, handle) == STREAMD_OK)
 *             streamd_read(client, handle, 0, buffer, sizeof buffer, &got);
 *     streamd_release(client, handle);
 *     streamd_close(client);
 *
 * Only streamd_open waits for the daemon. Each call is marked with one of:
 *
 *   [real-time]  Any thread, the audio thread included. Takes no lock, allocates nothing, never
 *                waits. Makes no system call when the bytes are resident; otherwise at most one
 *                call, which wakes the daemon and cannot block.
 *   [any thread] Any thread. Takes no lock and never waits, but may make system calls.
 *   [exclusive]  No other call on this client may be running.
 *
 * Structs that begin with `size` may grow. Zero in any field picks its default. A `size` of zero
 * stands for the fields of version 1.0; set it to sizeof the struct to use any later field. */
#ifndef STREAMD_STREAMD_H
#define STREAMD_STREAMD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(STREAMD_BUILDING_DLL)
#define STREAMD_API __declspec(dllexport)
#elif defined(_WIN32)
#define STREAMD_API
#else
#define STREAMD_API __attribute__((visibility("default")))
#endif

/* Negative values are errors. Later versions may add more of those. */
typedef enum streamd_status {
    STREAMD_OK = 0,
    STREAMD_PENDING = 1,      /* the bytes are on their way: try again later */
    STREAMD_DISCONNECTED = 2, /* as PENDING, but no daemon is there yet; the flush reconnects */
    STREAMD_BUSY = 3,         /* the block is being moved: pin it again later */
    STREAMD_END = 4,          /* the read reached the end of the asset */

    STREAMD_ERROR_ARGUMENT = -1,
    STREAMD_ERROR_STALE_HANDLE = -2,
    STREAMD_ERROR_BAD_NAME = -3,
    STREAMD_ERROR_UNREGISTERED = -4,
    STREAMD_ERROR_ID_CLASH = -5,
    STREAMD_ERROR_WRONG_KIND = -6,
    STREAMD_ERROR_NOT_FOUND = -7,
    STREAMD_ERROR_BAD_FILE = -8,
    STREAMD_ERROR_READ = -9,
    STREAMD_ERROR_CHANGED = -10,
    STREAMD_ERROR_TOO_LARGE = -11,
    STREAMD_ERROR_NO_ROOM = -12,
    STREAMD_ERROR_TOO_MANY_HANDLES = -13,
    STREAMD_ERROR_TOO_MANY_NAMES = -14,
    STREAMD_ERROR_TOO_MANY_CONTEXTS = -15,
    STREAMD_ERROR_REFUSED = -16,
    STREAMD_ERROR_SYSTEM = -17, /* errno says more */
    STREAMD_ERROR_NO_VOICE = -18,
    STREAMD_ERROR_UNSUPPORTED = -19,
    STREAMD_ERROR_START = -20,
    STREAMD_ERROR_COMPACT = -21,
    STREAMD_ERROR_NO_MEMORY = -22
} streamd_status;

typedef enum streamd_kind {
    STREAMD_KIND_AUTO = 0,  /* a sound if the file is one, otherwise a blob */
    STREAMD_KIND_SOUND = 1, /* read as interleaved 16-bit PCM, whatever the file's format */
    STREAMD_KIND_ANIMATION = 2,
    STREAMD_KIND_TERRAIN = 3,
    STREAMD_KIND_BLOB = 4 /* like ANIMATION and TERRAIN, read as the file's own bytes */
} streamd_kind;

/* How long a use can wait. The times are the daemon's defaults. */
typedef enum streamd_latency {
    STREAMD_LATENCY_DEFAULT = 0, /* HIGH */
    STREAMD_LATENCY_LOW = 1,     /* 10 ms */
    STREAMD_LATENCY_MED = 2,     /* 100 ms */
    STREAMD_LATENCY_HIGH = 3     /* 1000 ms */
} streamd_latency;

/* How a sound is kept in the heap and the cache. The game reads 16-bit PCM either way. */
typedef enum streamd_store {
    STREAMD_STORE_DEFAULT = 0, /* as the daemon's --store and rules say */
    STREAMD_STORE_EXACT = 1,
    STREAMD_STORE_COMPACT = 2 /* lossy, in a fifth of the size */
} streamd_store;

typedef struct streamd_client streamd_client;

/* An ID is the 64-bit FNV-1a of the name, with ASCII letters lowered and '\' turned into '/'.
 * Zero means none, in all three types. */
typedef struct streamd_asset {
    uint64_t id;
} streamd_asset;

typedef struct streamd_context {
    uint64_t id;
} streamd_context;

/* A reference or a cursor. It outlives a connection, and is stale for good once released. All that
 * it gives out comes from one version of the file: if that is gone, calls return ERROR_CHANGED. */
typedef struct streamd_handle {
    uint64_t id;
} streamd_handle;

typedef struct streamd_box {
    float min[3];
    float max[3];
} streamd_box;

/* The game's own allocator. Give both functions, or neither for the system's.
 *
 * `allocate` returns `bytes` of memory with any contents, or NULL. `bytes` is never zero, and
 * `alignment` is a power of two of at most 128. `free` gets only what `allocate` returned, maybe on
 * another thread. They may be called from several threads at once, may block, and must not call
 * streamd. No call that is marked [real-time] or [any thread] uses them. */
typedef struct streamd_allocator {
    void *(*allocate)(void *user, size_t bytes, size_t alignment);
    void (*free)(void *user, void *memory);
    void *user;
} streamd_allocator;

typedef struct streamd_options {
    uint32_t size;
    uint32_t max_handles;     /* held at once; default 4096, at most 1,048,576 */
    uint32_t max_names;       /* assets and contexts together; default 262,144, at most 1,048,576 */
    uint32_t max_frame_uses;  /* distinct uses between two flushes; default 8192, at most 65,536 */
    uint32_t open_timeout_ms; /* how long streamd_open waits for an answer; default 2000 */
    bool untracked;           /* report nothing: for tools, whose uses should not be learned */
    const char *socket;       /* default: $STREAMD_SOCKET, or else the socket of `game` */
    const char *game;         /* the daemon's --game; default "default" */
    /* For the client and the libraries on top of it; needs `size`. The client takes one block, at
     * open, and pays for all of it at once, so max_names then defaults to 16,384. */
    streamd_allocator allocator;
} streamd_options;

typedef struct streamd_use {
    uint32_t size;
    streamd_latency latency;
    streamd_asset asset;
    streamd_context context; /* default: every context that is active */
    const streamd_box *box;  /* where in the world; default nowhere */
    uint32_t latency_ms;     /* replaces `latency` */
    bool untracked;          /* load it, but do not learn from it: for the game's own look-ahead */
    streamd_store store;     /* for a sound; needs `size`. A daemon of version 1.0 has only EXACT */
} streamd_use;

/* How a cursor travels. Positions are in frames; a frame of anything but a sound is one byte. */
typedef struct streamd_motion {
    uint32_t size;
    float speed;         /* relative to the sound's own rate; default 1 */
    uint64_t loop_start; /* with loop_end zero: the file's loop points, or else the whole sound */
    uint64_t loop_end;   /* exclusive, and cut to the sound's length */
    bool loop;
    bool unpaced; /* read as fast as the bytes come, so a short read is no late use */
} streamd_motion;

typedef struct streamd_info {
    uint32_t size;
    streamd_kind kind;
    uint64_t bytes;
    uint64_t frames;
    uint64_t content;    /* differs once the file has changed */
    uint64_t loop_start; /* the file's own loop points; both zero if it has none */
    uint64_t loop_end;
    uint32_t sample_rate; /* zero, like channels, for anything but a sound */
    uint32_t channels;
} streamd_info;

typedef struct streamd_progress {
    uint32_t size;
    float fraction; /* 0 to 1; it never falls, though the bytes may as the list is revised */
    uint64_t loaded_bytes;
    uint64_t total_bytes;
    uint32_t remaining_ms; /* an estimate, from the measured speed of the device */
} streamd_progress;

/* One block of an asset, standing still in the heap. */
typedef struct streamd_span {
    const void *data;
    uint64_t offset; /* of data[0] within the asset */
    uint64_t bytes;
} streamd_span;

typedef struct streamd_counters {
    uint32_t size;
    uint32_t connections;   /* made so far */
    uint64_t reported_uses; /* handed to the socket */
    uint64_t dropped_uses;  /* lost to max_frame_uses, a full socket or a missing daemon */
    uint64_t late_uses;     /* of this client, as the daemon counts them */
    uint64_t budget_bytes;
    uint64_t used_bytes;
    uint64_t game_bytes; /* this client's sums of streamd_report_memory; both need `size` */
    uint64_t gpu_bytes;
    uint64_t max_handles; /* as in streamd_options, with the default filled in; needs `size` */
    uint64_t failed_allocations; /* of an embedded daemon; needs `size` */
} streamd_counters;

/* ---- Connection ---- */

/* Makes a client; `options` may be NULL. Any thread; allocates, and may block for open_timeout_ms.
 * DISCONNECTED is a success too: the client works, and connects once a daemon appears. A forked
 * child does not inherit the connection, so it keeps nothing held. */
STREAMD_API streamd_status streamd_open(const streamd_options *options, streamd_client **client);

/* Sends what is left to report and releases everything. [exclusive] Never waits, except for an
 * embedded daemon to stop. */
STREAMD_API void streamd_close(streamd_client *client);

/* Reports the frame's uses, and reconnects if need be. Call it once a frame. Returns OK,
 * DISCONNECTED, REFUSED while the daemon turns this client away, or ERROR_SYSTEM while either
 * process lacks the descriptors or memory to connect. [any thread] */
STREAMD_API streamd_status streamd_flush(streamd_client *client);

/* [real-time] */
STREAMD_API streamd_status streamd_get_counters(streamd_client *client, streamd_counters *counters);

/* The client's allocator, which is zeroed if it uses the system's. [real-time] */
STREAMD_API streamd_allocator streamd_get_allocator(const streamd_client *client);

/* Adds to what this client is known to keep outside the heap, in its own memory and on the GPU:
 * positive bytes for an allocation, negative ones for a release, each within 16 TiB. The sums show
 * in `streamctl status`, `top` and `report`, and do not count against the budget. AUTO and BLOB
 * stand for anything else. The terrain and crowd libraries report their own memory. It lasts across
 * connections, and a daemon of version 1.0 ignores it. [real-time] */
STREAMD_API streamd_status streamd_report_memory(streamd_client *client, streamd_kind kind,
                                                 int64_t game_bytes, int64_t gpu_bytes);

/* A sentence that names the cause and the fix. [real-time] */
STREAMD_API const char *streamd_status_text(streamd_status status);

/* ---- Names ---- */

/* Compute an ID without registering it. [real-time] */
STREAMD_API streamd_asset streamd_asset_id(const char *name);
STREAMD_API streamd_context streamd_context_id(const char *name);

/* Register a name before its first use; doing so again is harmless. An asset's name is its path
 * under a root: at most 1023 bytes, relative, and without "..". Nothing is loaded.
 *
 * A name has one kind. AUTO gives way to any other, whichever comes first, though handles that were
 * opened before keep what they have. SOUND together with another is ERROR_WRONG_KIND. [real-time]
 */
STREAMD_API streamd_status streamd_register_asset(streamd_client *client, const char *name,
                                                  streamd_kind kind, streamd_asset *asset);
STREAMD_API streamd_status streamd_register_context(streamd_client *client, const char *name,
                                                    streamd_context *context);

/* Registers `bytes` of a file from `offset` on as a BLOB of its own, which is loaded, kept and
 * learned apart from the rest. Offsets within it start at zero. It stops short at the file's end,
 * and one that starts there or later loads as ERROR_NOT_FOUND. Its name is "FILE@OFFSET+BYTES",
 * which takes one of max_names. `bytes` must not be zero. A daemon of version 1.0 has no ranges:
 * this is ERROR_UNSUPPORTED while one is connected, and it finds none registered before.
 * [real-time] */
STREAMD_API streamd_status streamd_register_range(streamd_client *client, const char *file,
                                                  uint64_t offset, uint64_t bytes,
                                                  streamd_asset *asset);

/* What streamd_get_info would give, with no handle and no use counted, whether or not the asset is
 * in the heap. OK at once for an asset that was declared, learned or loaded; for those of an
 * entered context, at the latest when streamd_get_progress is OK. Otherwise PENDING while the
 * daemon reads the file's header, as also for a moment after the file changes: call it again. A
 * daemon of version 1.0 knows only what is in its heap, and the rest is ERROR_UNSUPPORTED.
 * [real-time] */
STREAMD_API streamd_status streamd_describe(streamd_client *client, streamd_asset asset,
                                            streamd_info *info);

/* ---- Contexts ---- */

/* Says that a context may use an asset, or every file that a glob with '*' or '?' matches, so that
 * it is loaded ahead even on a first run. Statistics outweigh it, and it pins nothing. The asset
 * need not be registered, and LATENCY_DEFAULT counts as LOW here. Declare before the entry, for
 * streamd_get_progress to wait for it; a later declaration is loaded too.
 *
 * It lasts as long as the client, across connections, and takes one of max_names. Repeating it
 * takes no more, unless the latency differs. A daemon of version 1.0 ignores it. [any thread] */
STREAMD_API streamd_status streamd_declare(streamd_client *client, streamd_context context,
                                           const char *asset_or_glob, streamd_latency latency);

/* Entering starts the context's pre-caching. Entries nest: each needs its own leave. At most 256
 * can be open, counting those left since the last flush. [any thread] */
STREAMD_API streamd_status streamd_enter(streamd_client *client, streamd_context context);
STREAMD_API streamd_status streamd_leave(streamd_client *client, streamd_context context);

/* Says that a context will be entered in about `within_ms`, so that its list is loaded ahead. The
 * hint lapses by itself. [any thread] */
STREAMD_API streamd_status streamd_expect(streamd_client *client, streamd_context context,
                                          uint32_t within_ms);

/* How far an entered context's pre-caching is: PENDING, then OK for good. [real-time] */
STREAMD_API streamd_status streamd_get_progress(streamd_client *client, streamd_context context,
                                                streamd_progress *progress);

/* Where the listener or camera is, in the space of the boxes. [real-time] */
STREAMD_API void streamd_set_viewer(streamd_client *client, float x, float y, float z);

/* ---- Handles ---- */

/* Takes a reference: once ready, the whole asset stays until the release. Returns what
 * streamd_poll would; there is a handle to release unless that is an error. [real-time] */
STREAMD_API streamd_status streamd_acquire(streamd_client *client, const streamd_use *use,
                                           streamd_handle *handle);

/* Opens a cursor at `frame`: only the blocks just ahead of it are kept coming, so the asset may be
 * larger than the heap. Anything but a sound is read unpaced, and a daemon of version 1.0 loads it
 * whole. `motion` may be NULL. Returns as streamd_acquire does. [real-time] */
STREAMD_API streamd_status streamd_open_cursor(streamd_client *client, const streamd_use *use,
                                               const streamd_motion *motion, uint64_t frame,
                                               streamd_handle *handle);

/* Ends a reference or a cursor, and its pin. A load that nobody wants is cancelled. [real-time] */
STREAMD_API streamd_status streamd_release(streamd_client *client, streamd_handle handle);

/* OK when a reference's whole asset, or a cursor's next frame, is readable. An error is final for
 * this handle: release it, and acquire again to retry. [real-time] */
STREAMD_API streamd_status streamd_poll(streamd_client *client, streamd_handle handle);

/* OK at the latest when streamd_poll is. [real-time] */
STREAMD_API streamd_status streamd_get_info(streamd_client *client, streamd_handle handle,
                                            streamd_info *info);

/* Copies from a byte offset; `got` may be NULL. OK means all of `bytes`; END and PENDING mean
 * fewer. Several threads may read through one handle. A compact sound is decoded on the calling
 * thread, in under 10 KiB of stack. [real-time] */
STREAMD_API streamd_status streamd_read(streamd_client *client, streamd_handle handle,
                                        uint64_t offset, void *buffer, size_t bytes, size_t *got);

/* Holds still the block that contains `offset`, until the unpin, the next pin through this handle,
 * or the release. Through a reference, anything but a sound is one block. Keep pins short: they
 * stand in the way of compaction. ERROR_COMPACT for a compact sound, whose PCM is not in the heap:
 * a use that pins a sound asks for STREAMD_STORE_EXACT. [real-time] */
STREAMD_API streamd_status streamd_pin(streamd_client *client, streamd_handle handle,
                                       uint64_t offset, streamd_span *span);
STREAMD_API streamd_status streamd_unpin(streamd_client *client, streamd_handle handle);

/* ---- Cursors: one thread at a time reads; any other may seek or steer meanwhile ---- */

/* Copies up to `frames` whole frames and advances, wrapping at the loop's end. OK means all of
 * them; END and PENDING mean fewer. PENDING in mid-play is reported as a late use, so a reader
 * that works ahead asks streamd_cursor_available first. A NULL buffer skips. [real-time] */
STREAMD_API streamd_status streamd_cursor_read(streamd_client *client, streamd_handle cursor,
                                               void *buffer, size_t frames, size_t *got);

/* What streamd_cursor_read would return, without copying or advancing. [real-time] */
STREAMD_API streamd_status streamd_cursor_available(streamd_client *client, streamd_handle cursor,
                                                    size_t frames, size_t *available);

/* [real-time] */
STREAMD_API streamd_status streamd_cursor_seek(streamd_client *client, streamd_handle cursor,
                                               uint64_t frame);
STREAMD_API streamd_status streamd_cursor_tell(streamd_client *client, streamd_handle cursor,
                                               uint64_t *frame);
STREAMD_API streamd_status streamd_cursor_steer(streamd_client *client, streamd_handle cursor,
                                                const streamd_motion *motion);

#ifdef __cplusplus
}
#endif

#endif

/* The inside of a client. Everything is sized at open; after that, threads meet only through
 * atomics, and the fields under "the flusher's" belong to whichever thread is in streamd_flush. */
#ifndef STREAMD_CLIENT_CLIENT_H
#define STREAMD_CLIENT_CLIENT_H

#include "schema/region.h"
#include "schema/table.h"
#include "schema/wire.h"

#include <sys/un.h>

/* A hit takes a few tens of nanoseconds, so the shape of its code matters. */
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))

#define LINKS 16
#define LANES 8
#define NAME_LEVELS 4
#define THREAD_KEYS 256

/* One daemon's table and heap. When its last holder lets go, zero pages take their place, so a
 * reader that is still looking finds nothing rather than a fault. */
typedef struct link {
    table_t table;
    const uint8_t *heap;
    size_t table_bytes;
    size_t heap_bytes;
    size_t populated_bytes;
    size_t blanked_bytes;
    int fds[2];  /* the table's and the heap's, while it is mapped */
    bool mapped; /* false once the zero pages are there */
} link_t;

typedef struct known_name {
    uint64_t id;
    _Atomic uint64_t binding; /* the last one found for it, with name and kind already checked */
} known_name_t;

/* What the daemon need not see of a hold. */
typedef struct hold_notes {
    _Atomic uint64_t stamp;     /* of the content that a cursor has started on */
    _Atomic uint32_t slot_hint; /* the slot that it last read */
    _Atomic uint32_t playback;  /* a PLAYBACK_ value */
} hold_notes_t;

enum {
    PLAYBACK_UNSTARTED,
    PLAYBACK_SOUGHT,
    PLAYBACK_RUNNING,
    PLAYBACK_DRY
};

typedef struct use_log {
    wire_use_t *uses;
    uint32_t count;
} use_log_t;

enum {
    LANE_BUSY = 1,
    LANE_SIDE = 2
};

/* Threads spread themselves over the lanes, so that they share no cache line. */
typedef struct lane {
    _Alignas(128) _Atomic uint32_t state;
    _Atomic uint32_t next_hold;
    use_log_t logs[2]; /* LANE_SIDE picks the one being written; the flusher has the other */
    uint16_t *recent;  /* by hash, where in the log a like use may be */
} lane_t;

typedef struct transport {
    int (*connect)(void *user); /* a non-blocking connection to a daemon, or -1 */
    void (*close)(void *user);
    void *user;
} transport_t;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the lanes keep their own lines. */
struct streamd_client {
    region_t region;
    known_name_t *names;
    uint32_t *name_checks;
    _Atomic uint32_t *name_index[NAME_LEVELS];
    hold_notes_t *notes;
    uint32_t lane_capacity;
    uint32_t recent_mask;
    int doorbell;
    bool untracked;
    _Atomic bool connected;
    _Atomic uint32_t link;  /* the newest one's number; zero before the first connection */
    _Atomic uint32_t epoch; /* counts entries and leaves */
    _Atomic uint8_t lane_of[THREAD_KEYS];
    link_t links[LINKS];
    lane_t lanes[LANES];

    _Atomic uint32_t name_count;
    _Atomic uint32_t text_used;
    _Atomic uint32_t connections;
    _Atomic uint64_t reported_uses;
    _Atomic uint64_t dropped_uses;
    _Atomic bool flushing;
    _Atomic bool refused;

    /* The flusher's. */
    transport_t transport;
    struct sockaddr_un address;
    int region_fd;
    int socket;
    int64_t next_attempt_us;
    uint8_t *outbox;
    size_t outbox_bytes;
    size_t outbox_sent;
    uint64_t outbox_uses;
    uint64_t reported_visits;
    uint64_t reported_drops;
    size_t private_bytes; /* of the one mapping that holds this struct and its arrays */
};

/* streamd_open over another transport than the socket; for libstreamd-embed, and not for games. The
 * transport is closed with the client, or at once on an error. */
STREAMD_API streamd_status streamd_internal_open(const streamd_options *options,
                                                 const transport_t *transport,
                                                 streamd_client **client);

/* Tells the daemon to look at the region. */
void client_ring(streamd_client *client);

static inline streamd_status client_waiting_status(streamd_client *client)
{
    return PEEK(client->connected) ? STREAMD_PENDING : STREAMD_DISCONNECTED;
}

#endif

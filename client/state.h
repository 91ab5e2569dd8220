/* A client's data. Everything is sized at open, and after that threads meet only through atomics.
 * "The flusher" is whichever thread is in streamd_flush: there is one at a time. */
#ifndef STREAMD_CLIENT_STATE_H
#define STREAMD_CLIENT_STATE_H

#include "client/decode.h"
#include "client/embedded.h"
#include "platform/fork.h"
#include "platform/wakeup.h"
#include "schema/wire.h"

#define MAPPINGS 16
#define LANES 8
#define NAME_LEVELS 4

typedef struct known_name {
    uint64_t id;
    _Atomic uint64_t binding; /* the last one found for it, with name and kind already checked */
} known_name_t;

typedef struct names {
    known_name_t *known; /* by number, like `checks` and the region's names */
    uint32_t *checks;
    _Atomic uint32_t *index[NAME_LEVELS];
    _Atomic uint32_t count;
    _Atomic uint32_t text_used;
    _Atomic uint32_t last_declaration; /* a link at or near the end of the region's list */
} names_t;

/* What the daemon need not see of a hold. */
typedef struct private_hold {
    _Atomic uint64_t content;   /* which content it has given out: see view_commit */
    _Atomic uint32_t slot_hint; /* the slot that it last read */
    atomic_bool playing;        /* a cursor's last read got all its frames, with no seek since */
} private_hold_t;

typedef struct use_log {
    wire_use_t *uses;
    uint32_t count;
} use_log_t;

enum {
    LANE_BORROWED = 1,
    LANE_SIDE = 2
};

/* Where a thread records its uses. Threads spread over the lanes, and so share no cache line. */
typedef struct lane {
    _Alignas(128) _Atomic uint32_t state;
    _Atomic uint32_t next_hold;
    atomic_bool owner_inside;
    _Atomic uint8_t detour; /* how many lanes further its threads last found one to borrow */
    use_log_t logs[2];      /* LANE_SIDE picks the one being written; the flusher has the other */
    uint16_t *recent;       /* by hash, where in the log a like use may be */
} lane_t;

/* The flusher's: the frame that is being sent. */
typedef struct outbox {
    uint8_t *data;
    size_t bytes;
    size_t sent;
    uint64_t uses;
    uint64_t reported_visits;
    uint64_t reported_drops;
} outbox_t;

/* The flusher's. */
typedef struct connection {
    connector_t connector; /* zeroed, to use the address */
    transport_address_t address;
    os_handle_t handle;
    fork_guard_t fork_guard;
    int64_t next_attempt_us;
} connection_t;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the lanes keep their own lines. */
struct streamd_client {
    region_t region;
    private_hold_t *holds;
    saved_decoder_t *decoders; /* by hold; only a cursor on a compact sound touches its own */
    uint32_t lane_capacity;
    uint32_t recent_mask;
    os_handle_t doorbell;
    bool untracked;
    _Atomic streamd_status status; /* of the connection, as streamd_flush returns it */
    _Atomic uint32_t newest;       /* of the mappings; zero, which stays empty, before the first */
    _Atomic uint32_t epoch;        /* counts entries and leaves */
    names_t names;
    _Atomic uintptr_t lane_owners[LANES]; /* the first threads to make a use; never replaced */
    mapping_t mappings[MAPPINGS];
    lane_t lanes[LANES];

    _Atomic uint32_t connections;
    _Atomic uint64_t reported_uses;
    _Atomic uint64_t dropped_uses;
    _Atomic int system_error; /* the errno that goes with ERROR_SYSTEM in `status` */
    atomic_bool flushing;
    connection_t connection;
    outbox_t outbox;
    shared_memory_t region_memory;
    streamd_allocator allocator;
    void *given_heap;     /* the game's memory that its embedded daemon uses, or NULL */
    size_t private_bytes; /* of the memory that holds this struct and its arrays */
};

/* Tells the daemon to look at the region. */
static inline void client_ring(streamd_client *client)
{
    if (!atomic_exchange(&client->region.header->doorbell_rung, 1))
        wakeup_signal(client->doorbell);
}

static inline bool client_is_connected(streamd_client *client)
{
    return PEEK(client->status) == STREAMD_OK;
}

static inline streamd_status client_waiting_status(streamd_client *client)
{
    return client_is_connected(client) ? STREAMD_PENDING : STREAMD_DISCONNECTED;
}

#endif

/* The messages on the daemon's socket, a Unix stream, in the machine's byte order. A connection
 * opens with HELLO and WELCOME, which settle one version for these messages, the table and the
 * region. A payload may be longer than its struct: the rest belongs to a later version. */
#ifndef STREAMD_SCHEMA_WIRE_H
#define STREAMD_SCHEMA_WIRE_H

#include "platform/transport.h"

#include <streamd/streamd.h>

#include <assert.h>

#define WIRE_MAGIC 0x646d7473U /* "stmd" */
#define WIRE_VERSION 1

#define WIRE_MAX_USES 65536U
#define WIRE_MAX_HELLO_BYTES 1024U
#define WIRE_MAX_PAYLOAD_BYTES (4U << 20)

enum {
    WIRE_HELLO = 1,   /* to the daemon; a game's carries its region and its doorbell, a wake-up */
    WIRE_WELCOME = 2, /* to the client; a game's carries the table and the heap */
    WIRE_FRAME = 3,   /* from a game: wire_frame_t, then its visits, then its uses */
    WIRE_REQUEST = 4, /* from a tool: a JSON object with a "command" */
    WIRE_REPLY = 5,   /* to the tool: a JSON object, with an "error" if the command failed */
    WIRE_OLD_HEAP = 6 /* from a game, empty: carries a dead daemon's table and heap, to be closed */
};

typedef struct wire_header {
    uint32_t payload_bytes;
    uint32_t type;
} wire_header_t;

enum {
    ROLE_GAME = 1,
    ROLE_TOOL = 2
};

typedef struct wire_hello {
    uint32_t magic;
    uint16_t oldest_version;
    uint16_t newest_version;
    uint32_t role;
    uint32_t max_handles;
    uint32_t max_names;
    uint32_t flags;
} wire_hello_t;

#define HELLO_UNTRACKED 1U /* it sends no frames */
#define HELLO_EXTENDED 2U  /* it knows what TABLE_EXTENDED adds, and hold_limit */

typedef struct wire_welcome {
    uint32_t magic;
    uint32_t version; /* zero if the client is refused */
} wire_welcome_t;

/* The whole payload of a WELCOME that refuses. The first release sends only `welcome`. */
typedef struct wire_refusal {
    wire_welcome_t welcome;
    uint32_t cause; /* EMFILE or ENOMEM if the daemon is out of descriptors or memory, or zero */
} wire_refusal_t;

typedef struct wire_frame {
    int64_t time_us;       /* CLOCK_MONOTONIC, like every time here */
    uint64_t dropped_uses; /* since the last frame */
    uint32_t visit_count;
    uint32_t use_count;
} wire_frame_t;

/* A frame lists every visit that was open at any time since the last one. The epoch counts a
 * client's entries and leaves, which puts them in order with its uses. */
typedef struct wire_visit {
    uint32_t serial;
    uint32_t name; /* its number in the region */
    uint32_t entered_epoch;
    uint32_t left_epoch;
    int64_t entered_us;
    int64_t left_us; /* zero while it is open */
} wire_visit_t;

/* One or more uses that are alike but for their boxes. */
typedef struct wire_use {
    uint32_t name;
    uint32_t context; /* as in region_hold_t, like the latency */
    uint32_t latency;
    uint32_t epoch;
    uint32_t count;
    uint32_t has_box;
    streamd_box box;
} wire_use_t;

static_assert(sizeof(wire_hello_t) == 24 && sizeof(wire_frame_t) == 24 &&
                  sizeof(wire_visit_t) == 32 && sizeof(wire_use_t) == 48,
              "the layout is fixed");

/* Sends a short message whole or not at all. `handles` may be NULL. */
static inline bool wire_send(os_handle_t connection, uint32_t type, const void *payload,
                             uint32_t bytes, const os_handle_t handles[TRANSPORT_HANDLES])
{
    wire_header_t header = {bytes, type};
    return transport_send_message(connection, &header, sizeof header, payload, bytes, handles);
}

#endif

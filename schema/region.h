/* A client's region, version 1: its names, holds and contexts, as state rather than messages. The
 * client creates it and keeps it across connections, so a new daemon finds everything there. The
 * daemon writes only the fields marked so, and trusts nothing that it reads. */
#ifndef STREAMD_SCHEMA_REGION_H
#define STREAMD_SCHEMA_REGION_H

#include "schema/outside.h"

#include <streamd/streamd.h>

#include <assert.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define REGION_MAX_HANDLES (1U << 20)
#define REGION_MAX_NAMES (1U << 20)
#define REGION_TEXT_PER_NAME 128U
#define REGION_VISITS 256U
#define REGION_DESCRIBE_REQUESTS 16U

/* ---- Names ---- */

#define NAME_KIND_CONTEXT 255
#define NAME_KIND_DECLARATION 254 /* its text is a region_declaration_t; nothing refers to it */

typedef struct region_name {
    uint32_t text_offset;
    uint16_t text_bytes;
    uint8_t kind; /* a streamd_kind, or NAME_KIND_CONTEXT */
    uint8_t reserved;
} region_name_t;

/* ---- Declarations: a list that only grows, kept among the names' text. A link is a record's
 * offset there plus one, or zero at the end. Only the link changes once a record is listed. ---- */

typedef struct region_declaration {
    _Atomic uint32_t next;
    uint32_t context; /* a name's number */
    uint32_t latency; /* as in a hold */
    uint32_t text_bytes;
    char text[]; /* an asset's name or a glob, with no NUL */
} region_declaration_t;

/* ---- Holds. A hold's state word is generation << 28 | name << 8 | flags. ---- */

enum {
    HOLD_TAKEN = 1, /* it protects its asset, though its other fields may not be written yet */
    HOLD_OPEN = 2,  /* they are */
    HOLD_CURSOR = 4,
    HOLD_UNTRACKED = 8,
    /* With neither of these it asks for exact bytes, as every hold of release 1.0 does. */
    HOLD_STORE_DEFAULT = 16,
    HOLD_STORE_COMPACT = 32
};

static inline uint32_t hold_store_flags(streamd_store store)
{
    return !store ? HOLD_STORE_DEFAULT : store == STREAMD_STORE_COMPACT ? HOLD_STORE_COMPACT : 0;
}

static inline streamd_store hold_store(uint64_t state)
{
    return state & HOLD_STORE_DEFAULT   ? STREAMD_STORE_DEFAULT
           : state & HOLD_STORE_COMPACT ? STREAMD_STORE_COMPACT
                                        : STREAMD_STORE_EXACT;
}

#define HOLD_GENERATION_SHIFT 28

static inline uint32_t hold_name(uint64_t state)
{
    return (uint32_t)(state >> 8) & (REGION_MAX_NAMES - 1);
}

/* A binding is entry serial << 32 | mapping << 24 | entry number. The mapping is the client's own
 * number for one daemon's table; with mapping zero the hold is not bound yet. */
static inline uint32_t binding_entry(uint64_t binding)
{
    return binding & 0xffffff;
}

static inline uint32_t binding_mapping(uint64_t binding)
{
    return (uint32_t)binding >> 24;
}

static inline uint32_t binding_serial(uint64_t binding)
{
    return binding_mapping(binding) ? (uint32_t)(binding >> 32) : 0;
}

/* Why the daemon refused a hold: its generation, with the negated status in the low byte. */
static inline uint32_t hold_error_word(uint64_t state, int status)
{
    return (uint32_t)(state >> HOLD_GENERATION_SHIFT) << 8 | (uint32_t)-status;
}

static inline int hold_error_status(uint32_t word, uint64_t state)
{
    return (word & ~0xffU) == hold_error_word(state, 0) ? -(int)(word & 0xff) : 0;
}

/* A latency is milliseconds << 2 | streamd_latency. */
#define LATENCY_MAX_MS 3600000U

enum {
    MOTION_LOOP = 1,
    MOTION_UNPACED = 2
};

/* The rest of a position word tells this hold's cursor from a later one in the same place. */
#define POSITION_MASK ((UINT64_C(1) << 48) - 1)

typedef struct region_hold {
    _Atomic uint64_t binding;
    _Atomic int64_t waiting_since_us; /* of the open or the last seek; zero if that was a hit */
    _Atomic uint32_t latency;
    _Atomic uint32_t context; /* a name's number plus one, or zero */
    _Atomic uint32_t error;   /* the daemon writes it */
    _Atomic uint32_t motion;
    _Atomic uint64_t position; /* in frames, like the loop */
    _Atomic uint64_t loop_start;
    _Atomic uint64_t loop_end;
    _Atomic float speed;
    _Atomic uint16_t changes;  /* counts seeks and changes of motion */
    _Atomic uint16_t dry_runs; /* counts the times that it ran dry in mid-play */
} region_hold_t;

/* ---- Visits. A visit's state word is serial << 32 | name << 8 | phase. ---- */

enum {
    VISIT_FREE,
    VISIT_WRITING,
    VISIT_ENTERED,
    VISIT_LEAVING,
    VISIT_LEFT, /* until the flush has reported it */
    VISIT_EXPECTED
};

static inline unsigned visit_phase(uint64_t state)
{
    return state & 0xff;
}

typedef struct region_visit {
    _Atomic uint64_t state;
    _Atomic int64_t entered_us; /* for VISIT_EXPECTED, when the hint was given */
    _Atomic int64_t left_us;    /* for VISIT_EXPECTED, when the entry is due */
    _Atomic uint32_t entered_epoch;
    _Atomic uint32_t left_epoch;
    /* The daemon writes the rest, which is valid while progress_serial is the visit's. */
    _Atomic uint64_t loaded_bytes;
    _Atomic uint64_t total_bytes;
    _Atomic uint32_t progress_serial;
    _Atomic uint32_t remaining_ms;
    _Atomic uint32_t complete;
    _Atomic float fraction; /* never falls, though the list may grow */
} region_visit_t;

/* ---- The whole ---- */

typedef struct region_header {
    _Atomic uint32_t holds_in_use; /* no hold from this number on has ever been taken */
    _Atomic uint32_t visits_in_use;
    /* Unless it is zero, no new hold starts from this number on. The daemon sets it, for a client
     * with HELLO_EXTENDED, then fences and looks for older ones there. The client takes a hold,
     * then loads this, and if the hold is not below, gives it back or clears this. */
    _Atomic uint32_t hold_limit;
    _Atomic uint32_t first_declaration;
    uint32_t reserved_a[12];
    _Atomic uint32_t doorbell_rung; /* the daemon clears it before it looks at the region */
    _Atomic uint32_t has_viewer;
    _Atomic float viewer[3];
    uint32_t reserved_b;
    _Atomic uint64_t late_uses; /* the daemon writes it */
    /* Names, plus one, whose format the client lacks. The daemon takes them out when the doorbell
     * has rung. One may overwrite another, since the client asks again at each try. */
    _Atomic uint32_t to_describe[REGION_DESCRIBE_REQUESTS];
    uint32_t reserved_c[8];
    outside_counts_t outside;
    region_visit_t visits[REGION_VISITS];
} region_header_t;

static_assert(sizeof(region_hold_t) == 64 && sizeof(region_visit_t) == 64 &&
                  sizeof(region_header_t) == 256 + 64 * REGION_VISITS,
              "the layout is fixed");

/* The parts of a mapped region. Its sizes travel in the handshake, not in the region. */
typedef struct region {
    region_header_t *header;
    region_hold_t *holds;
    _Atomic uint64_t *states;
    _Atomic uint64_t *pins; /* for each hold, a block_owner() or zero */
    region_name_t *names;
    char *text;
    uint32_t max_handles;
    uint32_t max_names;
    uint32_t text_bytes;
} region_t;

static inline uint32_t region_text_bytes(uint32_t max_names)
{
    return max_names * REGION_TEXT_PER_NAME + 4096;
}

static inline size_t region_bytes(uint32_t max_handles, uint32_t max_names)
{
    return sizeof(region_header_t) + max_handles * (sizeof(region_hold_t) + 2 * sizeof(uint64_t)) +
           max_names * sizeof(region_name_t) + region_text_bytes(max_names);
}

static inline region_t region_at(void *memory, uint32_t max_handles, uint32_t max_names)
{
    region_t region = {.header = memory,
                       .max_handles = max_handles,
                       .max_names = max_names,
                       .text_bytes = region_text_bytes(max_names)};
    region.holds = (region_hold_t *)(region.header + 1);
    region.states = (_Atomic uint64_t *)(region.holds + max_handles);
    region.pins = region.states + max_handles;
    region.names = (region_name_t *)(region.pins + max_handles);
    region.text = (char *)(region.names + max_names);
    return region;
}

/* The record behind a link that is not zero. */
static inline region_declaration_t *region_declaration(const region_t *region, uint32_t link)
{
    return (void *)(region->text + link - 1);
}

/* The link that follows the record behind `link`, or for zero the first one. */
static inline _Atomic uint32_t *region_next_declaration(const region_t *region, uint32_t link)
{
    return link ? &region_declaration(region, link)->next : &region->header->first_declaration;
}

/* For fields whose ordering comes from a state word or a fence. */
#define PEEK(atomic) atomic_load_explicit(&(atomic), memory_order_relaxed)
#define POKE(atomic, value) atomic_store_explicit(&(atomic), (value), memory_order_relaxed)

#endif

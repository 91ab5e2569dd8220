/* What the daemon, which writes traces, and the tools, which read them, must agree on.
 * docs/traces.md has the format. */
#ifndef STREAMD_SCHEMA_TRACE_H
#define STREAMD_SCHEMA_TRACE_H

#include <stdbool.h>
#include <string.h>

#define TRACE_MAX_EVENTS 10000000
#define TRACE_MAX_BYTES (2ULL << 30)

typedef enum trace_event_type {
    TRACE_ENTER,
    TRACE_LEAVE,
    TRACE_VIEWER,
    TRACE_USE,
    TRACE_EXPECT /* a hint that a context will be entered after `duration_us` */
} trace_event_type_t;

/* Initialisers, in the order of trace_event_type_t and of streamd_kind. */
#define TRACE_EVENT_WORDS "enter", "leave", "viewer", "use", "expect"
#define TRACE_KIND_WORDS "auto", "sound", "animation", "terrain", "blob"

/* A name that a spreadsheet would run is written with an apostrophe in front. */
static inline bool looks_like_formula(const char *name)
{
    name += strspn(name, "'");
    return *name && strchr("=+-@\t\r", *name);
}

#endif

#include "tools/streamctl/chrome_trace.h"

#include "base/clock.h"
#include "tools/streamctl/control.h"
#include "tools/streamctl/output.h"

#include <signal.h>

#define POLL_US 50000
#define MAX_LANES 128

/* Threads, to a viewer. Slices on one thread must nest, so loads that overlap take a lane each. */
enum {
    TRACK_LATE = 1,
    TRACK_MOVES,
    TRACK_FIRST_LANE
};

enum {
    LOADS,
    MOVES,
    LATE,
    RING_COUNT
};

static const char *const ring_names[RING_COUNT] = {"loads", "moves", "late"};

typedef struct export_state {
    uint64_t started_us; /* tells one daemon from the next */
    uint64_t next[RING_COUNT];
    uint64_t end[RING_COUNT];
    uint64_t missed;
    json_int_t lane_ends_us[MAX_LANES];
    int lane_count;
} export_t;

static void write_event(json_t *event, int track)
{
    json_object_set_new(event, "pid", json_integer(1));
    json_object_set_new(event, "tid", json_integer(track));
    fputs(",\n", stdout);
    json_dumpf(event, stdout, JSON_COMPACT | JSON_ENSURE_ASCII);
    json_decref(event);
}

static void name_track(int track, const char *name)
{
    write_event(json_pack("{ss ss s{ss}}", "name", "thread_name", "ph", "M", "args", "name", name),
                track);
}

static int track_of_load(export_t *export, json_int_t start_us, json_int_t end_us)
{
    int lane = 0;
    while (lane < export->lane_count && lane < MAX_LANES - 1 &&
           export->lane_ends_us[lane] > start_us)
        lane++;
    if (lane == export->lane_count) {
        export->lane_count++;
        name_track(TRACK_FIRST_LANE + lane, "Loads");
    }
    export->lane_ends_us[lane] = end_us;
    return TRACK_FIRST_LANE + lane;
}

/* The daemon's own description of the event becomes its arguments. */
static void convert(export_t *export, size_t ring, json_t *event)
{
    json_int_t time_us = (json_int_t)control_number(event, "time_us");
    json_int_t elapsed_us = (json_int_t)control_number(event, "elapsed_us");
    json_object_del(event, "time_us");
    json_object_del(event, "elapsed_us");
    if (ring == LOADS)
        write_event(json_pack("{ss? ss ss sI sI sO}", "name", control_text(event, "asset"), "cat",
                              "load", "ph", "X", "ts", time_us - elapsed_us, "dur", elapsed_us,
                              "args", event),
                    track_of_load(export, time_us - elapsed_us, time_us));
    else
        write_event(json_pack("{ss? ss ss ss sI sO}", "name",
                              ring == LATE ? control_text(event, "asset") : "move", "cat",
                              ring == LATE ? "late" : "move", "ph", "i", "s", "t", "ts", time_us,
                              "args", event),
                    ring == LATE ? TRACK_LATE : TRACK_MOVES);
}

static json_t *request_page(const invocation_t *call, const export_t *export, failure_t *failure)
{
    json_t *request = json_pack("{ss}", "command", "journal");
    for (size_t ring = 0; ring < RING_COUNT; ring++)
        json_object_set_new(request, ring_names[ring],
                            json_integer((json_int_t) export->next[ring]));
    return control_request(call, request, failure);
}

/* True if there is more to fetch. Unless it is `following`, later events do not count as more. */
static bool take_page(export_t *export, const json_t *page, bool following)
{
    bool more = false;
    for (size_t ring = 0; ring < RING_COUNT; ring++) {
        const json_t *part = json_object_get(page, ring_names[ring]);
        const json_t *events = json_object_get(part, "events");
        for (size_t i = 0; i < json_array_size(events); i++)
            convert(export, ring, json_array_get(events, i));
        export->missed += control_number(part, "first") - export->next[ring];
        export->next[ring] = control_number(part, "first") + json_array_size(events);
        export->end[ring] = following ? control_number(part, "end") : export->end[ring];
        more |= export->next[ring] < export->end[ring];
    }
    return more;
}

static volatile sig_atomic_t interrupted;

static void on_interrupt(int signal)
{
    interrupted = signal;
}

bool chrome_trace_write(const invocation_t *call, double seconds, failure_t *failure)
{
    export_t export = {0};
    json_t *page = request_page(call, &export, failure);
    if (!page)
        return false;
    signal(SIGINT, on_interrupt);
    export.started_us = control_number(page, "started_us");
    int64_t until_us = clock_now_us() + (int64_t)(seconds * 1e6);

    fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n"
          "{\"name\":\"process_name\",\"ph\":\"M\",\"pid\":1,\"args\":{\"name\":\"streamd\"}}",
          stdout);
    name_track(TRACK_LATE, "Late uses");
    name_track(TRACK_MOVES, "Moves");
    for (bool following = true; control_number(page, "started_us") == export.started_us;) {
        bool more = take_page(&export, page, following);
        fflush(stdout);
        following = following && clock_now_us() < until_us;
        if (!more && !following)
            break;
        if (following && !more)
            clock_sleep_until_us(clock_now_us() + POLL_US);
        if (interrupted)
            until_us = 0;
        json_decref(page);
        page = request_page(call, &export, failure);
    }
    json_decref(page);
    puts("\n]}");
    if (export.missed)
        log_line(NULL,
                 "the daemon no longer had %llu event%s; to get all, start this with --seconds "
                 "before the game",
                 (unsigned long long)export.missed, plural(export.missed));
    return true;
}

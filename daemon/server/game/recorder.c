#include "daemon/server/game/recorder.h"

#include "base/clock.h"
#include "base/memory.h"
#include "daemon/core/activity.h"
#include "daemon/server/game/trace_writer.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>

/* A hit and a release ring no doorbell, so this is how exact their times are. */
#define LOOK_US 8000
#define VIEWER_US 50000
#define FLUSH_US 500000
/* The duration of a hold that came and went between two looks. */
#define BRIEF_US 1000
/* A mixer has read a sound's end about this long before it is heard. */
#define END_SLACK_US 50000
/* A hold that is this much older than the last frame has had its use dropped. */
#define USE_LAG_US 100000
#define MAX_UNPAIRED 65536
#define MAX_HINT_US INT64_C(86400000000)

struct recorder {
    trace_writer_t *writer;
    LIST_HEAD(, recording) recordings;
    int64_t began_us;
    int64_t flushed_us;
    int64_t viewer_us;
    streamd_box viewer;
};

/* One hold. It is freed once it has ended and has left its name's queue. */
typedef struct recorded_hold {
    struct recorded_hold *next;
    uint64_t state;
    int64_t opened_us;
    int64_t ended_us; /* zero while it is open */
    float speed;
    bool loops;
    bool refused;
    bool queued;
    core_asset_t *asset; /* NULL until it is paired, which also fills in the row */
    trace_row_t row;
} recorded_hold_t;

typedef struct hold_queue {
    recorded_hold_t *first;
    recorded_hold_t *last;
} hold_queue_t;

struct recording {
    recorder_t *recorder;
    LIST_ENTRY(recording) link;
    const game_region_t *region;
    recorded_hold_t **open; /* by place in the region */
    size_t open_capacity;
    hold_queue_t *unpaired; /* by the name's number */
    size_t name_capacity;
    size_t unpaired_count;
    int64_t frame_us;
    int64_t last_frame_us;
    int64_t crossed_us;
};

static void write_row(const recording_t *recording, trace_row_t row)
{
    recorder_t *recorder = recording->recorder;
    row.time_us = MAX(row.time_us - recorder->began_us, 0);
    trace_writer_add(recorder->writer, &row);
}

/* Zero stands for the sound's own length: what it played, or would have if it had been served. */
static int64_t duration_of(const recorded_hold_t *hold)
{
    int64_t held_us = MAX(hold->ended_us - hold->opened_us, BRIEF_US);
    int64_t length_us = core_asset_length_us(hold->asset);
    if (hold->refused)
        return 0;
    if (!(hold->state & HOLD_CURSOR) || !length_us)
        return held_us;
    int64_t played_us = (int64_t)ceil((double)held_us * hold->speed);
    return hold->loops || played_us + END_SLACK_US < length_us ? played_us : 0;
}

static void finish_if_done(const recording_t *recording, recorded_hold_t *hold)
{
    if (hold->queued || !hold->ended_us)
        return;
    if (hold->asset) {
        hold->row.duration_us = duration_of(hold);
        write_row(recording, hold->row);
        core_drop_asset(recording->region->core, hold->asset);
    }
    memory_free(hold);
}

static recorded_hold_t *begin_hold(recording_t *recording, const region_hold_t *shared,
                                   uint64_t state, int64_t now_us)
{
    int64_t missed_us = PEEK(shared->waiting_since_us);
    recorded_hold_t *hold = NEW(recorded_hold_t);
    if (!hold)
        return NULL;
    *hold =
        (recorded_hold_t){.state = state,
                          .opened_us = missed_us ? game_time(recording->region, missed_us) : now_us,
                          .speed = 1,
                          .queued = recording->unpaired_count < MAX_UNPAIRED &&
                                    hold_name(state) < recording->region->shared.max_names &&
                                    RESERVE_ZEROED(recording->unpaired, recording->name_capacity,
                                                   hold_name(state) + 1)};
    if (!hold->queued)
        return hold;
    hold_queue_t *queue = &recording->unpaired[hold_name(state)];
    *(queue->first ? &queue->last->next : &queue->first) = hold;
    queue->last = hold;
    recording->unpaired_count++;
    return hold;
}

static recorded_hold_t *next_unpaired(recording_t *recording, size_t name)
{
    recorded_hold_t *hold =
        name < recording->name_capacity ? recording->unpaired[name].first : NULL;
    if (hold) {
        recording->unpaired[name].first = hold->next;
        recording->unpaired_count--;
        hold->queued = false;
    }
    return hold;
}

static void end_hold(recording_t *recording, size_t place, int64_t now_us)
{
    recorded_hold_t *hold = recording->open[place];
    if (!hold)
        return;
    recording->open[place] = NULL;
    hold->ended_us = now_us;
    finish_if_done(recording, hold);
}

static void follow_hold(recorded_hold_t *hold, const region_hold_t *shared)
{
    float speed = PEEK(shared->speed);
    if ((hold->state & HOLD_CURSOR) && speed > 0 && speed <= 1024) {
        hold->speed = speed;
        hold->loops |= PEEK(shared->motion) & MOTION_LOOP;
    }
    hold->refused |= hold_error_status(PEEK(shared->error), hold->state) < 0;
}

static void look_at_holds(recording_t *recording, int64_t now_us)
{
    const region_t *region = &recording->region->shared;
    uint32_t in_use = game_holds_in_use(recording->region);
    if (!RESERVE_ZEROED(recording->open, recording->open_capacity, in_use))
        return;
    for (uint32_t i = 0; i < in_use; i++) {
        uint64_t state = atomic_load(&region->states[i]);
        if (recording->open[i] && recording->open[i]->state != state)
            end_hold(recording, i, now_us);
        if ((state & (HOLD_OPEN | HOLD_UNTRACKED)) != HOLD_OPEN)
            continue;
        if (!recording->open[i])
            recording->open[i] = begin_hold(recording, &region->holds[i], state, now_us);
        if (recording->open[i])
            follow_hold(recording->open[i], &region->holds[i]);
    }
}

/* True if the game has a viewer. */
static bool look_at_viewer(recording_t *recording, int64_t now_us)
{
    recorder_t *recorder = recording->recorder;
    region_header_t *header = recording->region->shared.header;
    if (!atomic_load(&header->has_viewer))
        return false;
    trace_row_t row = {.type = TRACE_VIEWER, .time_us = now_us, .has_box = true};
    bool moved = !recorder->viewer_us, finite = true;
    for (int i = 0; i < 3; i++) {
        row.box.min[i] = row.box.max[i] = PEEK(header->viewer[i]);
        moved |= row.box.min[i] != recorder->viewer.min[i];
        finite &= isfinite(row.box.min[i]) != 0;
    }
    if (moved && finite && now_us - recorder->viewer_us >= VIEWER_US) {
        recorder->viewer = row.box;
        recorder->viewer_us = now_us;
        write_row(recording, row);
    }
    return true;
}

int64_t recorder_tick(recorder_t *recorder, int64_t now_us)
{
    if (!recorder || LIST_EMPTY(&recorder->recordings))
        return CORE_NEVER;
    bool has_viewer = false;
    recording_t *recording;
    LIST_FOREACH (recording, &recorder->recordings, link) {
        look_at_holds(recording, now_us);
        has_viewer = has_viewer || look_at_viewer(recording, now_us);
    }
    if (now_us - recorder->flushed_us >= FLUSH_US) {
        recorder->flushed_us = now_us;
        trace_writer_flush(recorder->writer);
    }
    return now_us + LOOK_US;
}

void recording_begin_frame(recording_t *recording, int64_t frame_us)
{
    if (!recording)
        return;
    recording->last_frame_us = recording->frame_us;
    recording->frame_us = frame_us;
    look_at_holds(recording, clock_now_us());
}

/* A use must stay between the crossings that it came between. */
static int64_t time_of_use(const recording_t *recording, int64_t opened_us, int64_t until_us)
{
    return MAX(MIN(opened_us, until_us - 1), recording->crossed_us);
}

void recording_note_use(recording_t *recording, const wire_use_t *wire, const tally_use_t *use)
{
    if (!recording)
        return;
    trace_row_t row = {.type = TRACE_USE,
                       .context = use->context_name,
                       .asset = use->asset_name,
                       .kind = use->kind,
                       .latency = {wire->latency & 3, wire->latency >> 2 ? use->latency.ms : 0},
                       .has_box = wire->has_box,
                       .box = wire->box};
    uint32_t left = wire->count;
    for (recorded_hold_t *hold; left && (hold = next_unpaired(recording, wire->name));) {
        if (hold->opened_us + USE_LAG_US >= recording->last_frame_us) {
            hold->asset = recording->region->names[wire->name].asset;
            core_keep_asset(hold->asset);
            hold->row = row;
            hold->row.time_us = time_of_use(recording, hold->opened_us, use->time_us);
            left--;
        }
        finish_if_done(recording, hold);
    }
    row.count = left;
    row.time_us = time_of_use(recording, use->time_us, use->time_us);
    row.duration_us = BRIEF_US;
    if (left)
        write_row(recording, row);
}

void recording_note_crossing(recording_t *recording, const char *context, bool enters,
                             int64_t time_us)
{
    if (!recording)
        return;
    recording->crossed_us = time_us = MAX(time_us, recording->crossed_us);
    write_row(recording, (trace_row_t){.type = enters ? TRACE_ENTER : TRACE_LEAVE,
                                       .time_us = time_us,
                                       .context = context});
}

void recording_note_hint(recording_t *recording, const char *context, int64_t due_us)
{
    int64_t now = clock_now_us();
    if (recording)
        write_row(recording, (trace_row_t){.type = TRACE_EXPECT,
                                           .time_us = now,
                                           .duration_us = MIN(MAX(due_us - now, 0), MAX_HINT_US),
                                           .context = context});
}

recording_t *recording_start(recorder_t *recorder, const game_region_t *region, uint64_t run)
{
    recording_t *recording = recorder ? NEW(recording_t) : NULL;
    if (!recording)
        return NULL;
    if (LIST_EMPTY(&recorder->recordings)) {
        *recorder = (recorder_t){recorder->writer, .began_us = region->connected_us};
        trace_writer_begin_run(recorder->writer, run);
    }
    *recording = (recording_t){recorder, .region = region};
    LIST_INSERT_HEAD(&recorder->recordings, recording, link);
    return recording;
}

void recording_end(recording_t *recording)
{
    if (!recording)
        return;
    int64_t now = clock_now_us();
    for (size_t place = 0; place < recording->open_capacity; place++)
        end_hold(recording, place, now);
    for (size_t name = 0; name < recording->name_capacity; name++)
        for (recorded_hold_t *hold; (hold = next_unpaired(recording, name));)
            memory_free(hold);
    LIST_REMOVE(recording, link);
    if (LIST_EMPTY(&recording->recorder->recordings))
        trace_writer_end_run(recording->recorder->writer);
    memory_free(recording->open);
    memory_free(recording->unpaired);
    memory_free(recording);
}

recorder_t *recorder_start(uv_loop_t *loop, const char *folder, const logger_t *logger)
{
    recorder_t *recorder = NEW(recorder_t);
    if (recorder && (recorder->writer = trace_writer_start(loop, folder, logger)))
        return recorder;
    memory_free(recorder);
    return NULL;
}

void recorder_stop(recorder_t *recorder)
{
    if (recorder)
        trace_writer_stop(recorder->writer);
    memory_free(recorder);
}

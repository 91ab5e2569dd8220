#include "daemon/server/recorder.h"

#include "daemon/core/activity.h"
#include "daemon/server/trace_writer.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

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
    int64_t began_us;
    int64_t flushed_us;
    int64_t viewer_us;
    streamd_box viewer;
};

/* One hold. It is freed once it has ended and has left its name's queue. */
typedef struct take {
    struct take *next;
    uint64_t state;
    int64_t opened_us;
    int64_t ended_us; /* zero while it is open */
    float speed;
    bool loops;
    bool refused;
    bool queued;
    const core_asset_t *asset; /* NULL until it is paired, which also fills in the row */
    trace_row_t row;
} take_t;

typedef struct take_queue {
    take_t *first;
    take_t *last;
} take_queue_t;

struct recording {
    take_t **open; /* by place in the region */
    size_t open_capacity;
    take_queue_t *unpaired; /* by the name's number */
    size_t name_capacity;
    size_t unpaired_count;
    int64_t frame_us;
    int64_t last_frame_us;
    int64_t crossed_us;
};

static void *reserve_zeroed(void *array, size_t *capacity, size_t needed, size_t size)
{
    size_t before = *capacity;
    char *grown = memory_reserve(array, capacity, needed, size);
    if (*capacity > before)
        memset(grown + before * size, 0, (*capacity - before) * size);
    return grown;
}

static void write_row(const game_t *game, trace_row_t row)
{
    recorder_t *recorder = game->server->recorder;
    row.time_us = MAX(row.time_us - recorder->began_us, 0);
    trace_writer_add(recorder->writer, &row);
}

/* Zero stands for the sound's own length: what it played, or would have if it had been served. */
static int64_t duration_of(const take_t *take)
{
    int64_t held_us = MAX(take->ended_us - take->opened_us, BRIEF_US);
    int64_t length_us = core_asset_length_us(take->asset);
    if (take->refused)
        return 0;
    if (!(take->state & HOLD_CURSOR) || !length_us)
        return held_us;
    int64_t played_us = (int64_t)ceil((double)held_us * take->speed);
    return take->loops || played_us + END_SLACK_US < length_us ? played_us : 0;
}

static void finish_if_done(const game_t *game, take_t *take)
{
    if (take->queued || !take->ended_us)
        return;
    if (take->asset) {
        take->row.duration_us = duration_of(take);
        write_row(game, take->row);
    }
    free(take);
}

static take_t *begin_take(game_t *game, const region_hold_t *hold, uint64_t state, int64_t now_us)
{
    recording_t *recording = game->recording;
    int64_t missed_us = PEEK(hold->waiting_since_us);
    take_t *take = NEW(take_t);
    *take = (take_t){.state = state,
                     .opened_us = missed_us ? game_time(game, missed_us) : now_us,
                     .speed = 1,
                     .queued = recording->unpaired_count < MAX_UNPAIRED &&
                               hold_name(state) < game->region.max_names};
    if (!take->queued)
        return take;
    recording->unpaired = reserve_zeroed(recording->unpaired, &recording->name_capacity,
                                         hold_name(state) + 1, sizeof(take_queue_t));
    take_queue_t *queue = &recording->unpaired[hold_name(state)];
    *(queue->first ? &queue->last->next : &queue->first) = take;
    queue->last = take;
    recording->unpaired_count++;
    return take;
}

static take_t *next_unpaired(recording_t *recording, size_t name)
{
    take_t *take = name < recording->name_capacity ? recording->unpaired[name].first : NULL;
    if (take) {
        recording->unpaired[name].first = take->next;
        recording->unpaired_count--;
        take->queued = false;
    }
    return take;
}

static void end_take(game_t *game, size_t place, int64_t now_us)
{
    take_t *take = game->recording->open[place];
    if (!take)
        return;
    game->recording->open[place] = NULL;
    take->ended_us = now_us;
    finish_if_done(game, take);
}

static void follow_take(take_t *take, const region_hold_t *hold)
{
    float speed = PEEK(hold->speed);
    if ((take->state & HOLD_CURSOR) && speed > 0 && speed <= 1024) {
        take->speed = speed;
        take->loops |= PEEK(hold->motion) & MOTION_LOOP;
    }
    take->refused |= verdict_status(PEEK(hold->verdict), take->state) < 0;
}

static void look_at_holds(game_t *game, int64_t now_us)
{
    recording_t *recording = game->recording;
    const region_t *region = &game->region;
    uint32_t in_use = atomic_load(&region->header->holds_in_use);
    in_use = MIN(in_use, region->max_handles);
    recording->open =
        reserve_zeroed(recording->open, &recording->open_capacity, in_use, sizeof(take_t *));
    for (uint32_t i = 0; i < in_use; i++) {
        uint64_t state = atomic_load(&region->states[i]);
        if (recording->open[i] && recording->open[i]->state != state)
            end_take(game, i, now_us);
        if ((state & (HOLD_OPEN | HOLD_UNTRACKED)) != HOLD_OPEN)
            continue;
        if (!recording->open[i])
            recording->open[i] = begin_take(game, &region->holds[i], state, now_us);
        follow_take(recording->open[i], &region->holds[i]);
    }
}

/* True if the game has a viewer. */
static bool look_at_viewer(game_t *game, int64_t now_us)
{
    recorder_t *recorder = game->server->recorder;
    region_header_t *header = game->region.header;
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
        write_row(game, row);
    }
    return true;
}

int64_t recorder_tick(server_t *server, int64_t now_us)
{
    recorder_t *recorder = server->recorder;
    if (!recorder || !server->tracked_game_count)
        return CORE_NEVER;
    bool has_viewer = false;
    game_t *game;
    LIST_FOREACH (game, &server->games, link) {
        if (!game->recording)
            continue;
        look_at_holds(game, now_us);
        has_viewer = has_viewer || look_at_viewer(game, now_us);
    }
    if (now_us - recorder->flushed_us >= FLUSH_US) {
        recorder->flushed_us = now_us;
        trace_writer_flush(recorder->writer);
    }
    return now_us + LOOK_US;
}

void recorder_begin_frame(game_t *game, int64_t frame_us)
{
    recording_t *recording = game->recording;
    if (!recording)
        return;
    recording->last_frame_us = recording->frame_us;
    recording->frame_us = frame_us;
    look_at_holds(game, clock_now_us());
}

/* A use must stay between the crossings that it came between. */
static int64_t time_of_use(const recording_t *recording, int64_t opened_us, int64_t until_us)
{
    return MAX(MIN(opened_us, until_us - 1), recording->crossed_us);
}

void recorder_note_use(game_t *game, const wire_use_t *wire, const tally_use_t *use)
{
    recording_t *recording = game->recording;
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
    for (take_t *take; left && (take = next_unpaired(recording, wire->name));) {
        if (take->opened_us + USE_LAG_US >= recording->last_frame_us) {
            take->asset = game->names[wire->name].asset;
            take->row = row;
            take->row.time_us = time_of_use(recording, take->opened_us, use->time_us);
            left--;
        }
        finish_if_done(game, take);
    }
    row.count = left;
    row.time_us = time_of_use(recording, use->time_us, use->time_us);
    row.duration_us = BRIEF_US;
    if (left)
        write_row(game, row);
}

void recorder_note_crossing(game_t *game, const char *context, bool enters, int64_t time_us)
{
    if (!game->recording)
        return;
    game->recording->crossed_us = time_us = MAX(time_us, game->recording->crossed_us);
    write_row(game, (trace_row_t){.type = enters ? TRACE_ENTER : TRACE_LEAVE,
                                  .time_us = time_us,
                                  .context = context});
}

void recorder_note_hint(game_t *game, const char *context, int64_t due_us)
{
    int64_t now = clock_now_us();
    if (game->recording)
        write_row(game, (trace_row_t){.type = TRACE_EXPECT,
                                      .time_us = now,
                                      .duration_us = MIN(MAX(due_us - now, 0), MAX_HINT_US),
                                      .context = context});
}

void recorder_add_game(game_t *game)
{
    server_t *server = game->server;
    recorder_t *recorder = server->recorder;
    if (!recorder || !game->tracked)
        return;
    game->recording = NEW(recording_t);
    if (server->tracked_game_count > 1)
        return;
    *recorder = (recorder_t){recorder->writer, .began_us = game->connected_us};
    trace_writer_begin_run(recorder->writer, tally_run(server->tally));
}

void recorder_remove_game(game_t *game)
{
    recording_t *recording = game->recording;
    if (!recording)
        return;
    int64_t now = clock_now_us();
    for (size_t place = 0; place < recording->open_capacity; place++)
        end_take(game, place, now);
    for (size_t name = 0; name < recording->name_capacity; name++)
        for (take_t *take; (take = next_unpaired(recording, name));)
            free(take);
    free(recording->open);
    free(recording->unpaired);
    free(recording);
    game->recording = NULL;
    if (game->server->tracked_game_count == 1)
        trace_writer_end_run(game->server->recorder->writer);
}

bool recorder_start(server_t *server, failure_t *failure)
{
    const char *folder = server->settings->record;
    if (!folder)
        return true;
    trace_writer_t *writer = trace_writer_start(server->loop, folder, &server->logger);
    if (!writer)
        return FAIL(failure, "cannot start a thread to record: raise the limit on processes");
    server->recorder = NEW(recorder_t);
    server->recorder->writer = writer;
    return true;
}

void recorder_stop(server_t *server)
{
    if (server->recorder)
        trace_writer_stop(server->recorder->writer);
    free(server->recorder);
    server->recorder = NULL;
}

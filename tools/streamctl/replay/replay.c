/* The game loop of a replay. It sleeps until the next event, frame or look at a waiting play. */
#include "tools/streamctl/replay/replay.h"

#include "base/clock.h"
#include "platform/thread.h"
#include "tools/streamctl/progress.h"

typedef struct loop {
    replay_t *replay;
    plays_t *plays;
    int64_t started_us;
    int64_t cut_us; /* when --seconds ends it; INT64_MAX for never */
    size_t next_event;
    size_t event_count;
    int64_t total_lag_us;
} loop_t;

static int64_t trace_offset_us(const trace_t *trace, size_t event)
{
    return trace->events[event].time_us - trace->events[0].time_us;
}

static int64_t wall_time_us(const loop_t *loop, int64_t offset_us)
{
    return loop->started_us + (int64_t)((double)offset_us / loop->replay->speed);
}

static int64_t next_event_us(const loop_t *loop)
{
    if (loop->next_event == loop->event_count)
        return INT64_MAX;
    return wall_time_us(loop, trace_offset_us(loop->replay->trace, loop->next_event));
}

static bool act(loop_t *loop, const trace_event_t *event, failure_t *failure)
{
    replay_t *replay = loop->replay;
    streamd_context context = {0};
    streamd_status status = STREAMD_OK;
    if (event->context)
        status = streamd_register_context(replay->client, event->context->text, &context);
    if (status >= 0 && event->type == TRACE_ENTER)
        status = streamd_enter(replay->client, context);
    /* A context that was left keeps its place until the flush, which a fast replay can outrun. */
    if (status == STREAMD_ERROR_TOO_MANY_CONTEXTS && streamd_flush(replay->client) == STREAMD_OK)
        status = streamd_enter(replay->client, context);
    if (status < 0 && event->context)
        return FAIL(failure, "cannot enter '%s': %s", event->context->text,
                    streamd_status_text(status));

    if (event->type == TRACE_EXPECT)
        streamd_expect(replay->client, context, (uint32_t)(event->duration_us / 1000));
    if (event->type == TRACE_LEAVE)
        streamd_leave(replay->client, context);
    if (event->type == TRACE_VIEWER) {
        const float *at = event->box.min;
        streamd_set_viewer(replay->client, at[0], at[1], at[2]);
        if (replay->mixer)
            mixer_set_listener(replay->mixer, at);
    }
    return event->type != TRACE_USE || plays_open(loop->plays, event, failure);
}

static bool act_on_due_events(loop_t *loop, failure_t *failure)
{
    replay_t *replay = loop->replay;
    /* Events that fall due meanwhile wait their turn, behind the plays that are open already. */
    int64_t now = clock_now_us();
    for (int64_t due; (due = next_event_us(loop)) <= now; loop->next_event++) {
        int64_t lag = clock_now_us() - due;
        loop->total_lag_us += lag;
        if (lag > replay->max_lag_us)
            replay->max_lag_us = lag;
        if (!act(loop, &replay->trace->events[loop->next_event], failure))
            return false;
    }
    return true;
}

static bool is_finished(const loop_t *loop)
{
    if (loop->next_event < loop->event_count)
        return false;
    bool trace_is_over = loop->event_count == loop->replay->trace->event_count;
    return (trace_is_over && plays_count(loop->plays) == 0) ||
           (clock_now_us() >= loop->cut_us && !plays_any_undecided(loop->plays));
}

static bool end_frame(loop_t *loop, progress_t *progress, failure_t *failure)
{
    if (streamd_flush(loop->replay->client) != STREAMD_OK)
        return FAIL(failure, "the daemon went away during the replay: see its log");
    int64_t end_us =
        wall_time_us(loop, trace_offset_us(loop->replay->trace, loop->event_count - 1));
    progress_show(progress, (double)(clock_now_us() - loop->started_us),
                  (double)(end_us - loop->started_us));
    return true;
}

static bool run_loop(loop_t *loop, failure_t *failure)
{
    replay_t *replay = loop->replay;
    progress_t progress = {.label = "Replaying"};
    int64_t next_frame_us = loop->started_us;
    for (;;) {
        int64_t now = clock_now_us();
        double trace_us = (double)(now - loop->started_us) * replay->speed;
        bool new_frame = now >= next_frame_us;
        if (new_frame)
            next_frame_us = now + REPLAY_FRAME_US;
        /* The mix catches up first, so that a voice starts at its own time. */
        if (replay->mixer && !mixer_advance(replay->mixer, (int64_t)trace_us, failure))
            return false;
        if (!act_on_due_events(loop, failure))
            return false;
        int64_t wake_us = plays_serve(loop->plays, new_frame);
        if (new_frame && !end_frame(loop, &progress, failure))
            return false;
        if (is_finished(loop))
            return true;

        if (next_frame_us < wake_us)
            wake_us = next_frame_us;
        if (next_event_us(loop) < wake_us)
            wake_us = next_event_us(loop);
        clock_sleep_until_us(wake_us);
    }
}

bool replay_run(replay_t *replay, failure_t *failure)
{
    const trace_t *trace = replay->trace;
    loop_t loop = {.replay = replay, .plays = plays_create(replay)};
    while (loop.event_count < trace->event_count &&
           (!replay->length_us || trace_offset_us(trace, loop.event_count) < replay->length_us))
        loop.event_count++;

    /* By default a sleep may run 50 us over, which would stretch every deadline. */
    thread_wake_on_time();
    loop.started_us = clock_now_us();
    loop.cut_us = replay->length_us ? wall_time_us(&loop, replay->length_us) : INT64_MAX;
    bool ran = run_loop(&loop, failure);
    plays_destroy(loop.plays);
    replay->mean_lag_us = loop.total_lag_us / (int64_t)(loop.next_event ? loop.next_event : 1);
    return ran;
}

/* Traces from live play, read back as the tools read them. */
#include "tests/live/fixture.h"
#include "tools/trace/trace.h"

#include <glob.h>

static daemon_t start_recording(void)
{
    return daemon_start(ARGS("--record", scratch_path("new/traces")));
}

/* Waits for the one file that has been finished. */
static const char *recorded_path(const daemon_t *daemon)
{
    WAIT_UNTIL(strstr(daemon_log(daemon), "recorded "));
    glob_t found;
    CHECK(!glob(scratch_path("new/traces/*.csv"), 0, NULL, &found) && found.gl_pathc == 1);
    const char *path = scratch_keep(text_copy(found.gl_pathv[0]));
    globfree(&found);
    return path;
}

static trace_t *must_read(const char *path)
{
    failure_t failure;
    trace_t *trace = trace_read(path, &failure);
    cr_assert(trace, "%s", failure.text);
    return trace;
}

static const trace_event_t *find(const trace_t *trace, trace_event_type_t type, const char *name)
{
    for (size_t i = 0; i < trace->event_count; i++) {
        const trace_event_t *event = &trace->events[i];
        const trace_name_t *its = type == TRACE_USE ? event->asset : event->context;
        if (event->type == type && (!name || !strcmp(its->text, name)))
            return event;
    }
    cr_assert_fail("the trace lacks %s", name);
    abort();
}

/* Two requests are two turns of the loop, so the daemon has looked at the region in between. */
static void let_daemon_look(const daemon_t *daemon, streamd_client *client)
{
    streamd_flush(client);
    json_decref(daemon_status(daemon));
    json_decref(daemon_status(daemon));
}

static streamd_handle play(streamd_client *client, const char *name, bool loop)
{
    scratch_write_wav(scratch_keep(text_format("assets/%s", name)), 1,
                      *name == 'l' ? 100 * RATE : 48, 1, RATE);
    streamd_handle cursor;
    streamd_open_cursor(client, &(streamd_use){.asset = client_asset(client, name, 0)},
                        &(streamd_motion){.loop = loop}, 0, &cursor);
    cr_assert_eq(client_await(client, cursor), STREAMD_OK);
    return cursor;
}

Test(record, a_run_keeps_its_contexts_viewer_boxes_kinds_and_latencies)
{
    static const char odd[] = "=1+1, \"x\".bin";
    scratch_write_blob(scratch_keep(text_format("assets/%s", odd)), 1, 100);
    daemon_t daemon = start_recording();
    streamd_client *client = daemon_client(&daemon, NULL);
    streamd_context level = client_enter_loaded(client, "level"), next;
    streamd_register_context(client, "@next\xff", &next);
    streamd_expect(client, next, 60000);
    streamd_set_viewer(client, 1.5F, -2, 3e6F);
    streamd_use use = {.asset = client_asset(client, odd, STREAMD_KIND_TERRAIN),
                       .context = level,
                       .latency_ms = 250,
                       .box = &(streamd_box){{1, 2, 3}, {2, 4, 3}}};
    streamd_handle handle;
    streamd_acquire(client, &use, &handle);
    client_await(client, handle);
    use.untracked = true;
    streamd_acquire(client, &use, &handle);
    use_once(client, "absent.wav", STREAMD_LATENCY_LOW);
    let_daemon_look(&daemon, client);
    streamd_leave(client, level);
    streamd_close(client);

    trace_t *trace = must_read(recorded_path(&daemon));
    cr_expect_eq(trace->use_count, 2);
    const trace_event_t *tile = find(trace, TRACE_USE, odd);
    cr_expect(tile->asset->kind == STREAMD_KIND_TERRAIN && tile->latency.ms == 250);
    cr_expect_str_eq(tile->context->text, "level");
    cr_expect_arr_eq(&tile->box, use.box, sizeof tile->box);
    const trace_event_t *absent = find(trace, TRACE_USE, "absent.wav");
    cr_expect(absent->latency.level == STREAMD_LATENCY_LOW && !absent->has_box && !absent->context);
    cr_expect(find(trace, TRACE_ENTER, "level") < tile && tile < absent &&
              absent < find(trace, TRACE_LEAVE, "level"));
    cr_expect_arr_eq(find(trace, TRACE_VIEWER, NULL)->box.min, ((float[]){1.5F, -2, 3e6F}), 12);
    cr_expect_gt(find(trace, TRACE_EXPECT, "@next\\xff")->duration_us, 0);
    trace_free(trace);
    daemon_stop(&daemon);
}

Test(record, durations_are_those_of_loops_references_and_sounds_cut_short)
{
    scratch_write_blob("assets/blob", 1, 100);
    daemon_t daemon = start_recording();
    streamd_client *client = daemon_client(&daemon, NULL);
    int64_t before = clock_now_us();
    play(client, "hum.wav", true);
    play(client, "click.wav", false);
    play(client, "long.wav", false);
    hold_ready(client, "blob", 0);
    let_daemon_look(&daemon, client);
    clock_sleep_until_us(clock_now_us() + 100000);
    streamd_close(client);
    trace_t *trace = must_read(recorded_path(&daemon));
    int64_t at_most = clock_now_us() - before + 1000;

    cr_expect_eq(find(trace, TRACE_USE, "click.wav")->duration_us, 0);
    for (const char *const *name = ARGS("hum.wav", "long.wav", "blob"); *name; name++) {
        int64_t duration = find(trace, TRACE_USE, *name)->duration_us;
        cr_expect(duration >= 100000 && duration <= at_most, "%s: %ld", *name, (long)duration);
    }
    trace_free(trace);
    daemon_stop(&daemon);
}

Test(record, every_use_is_written_and_none_is_learned_twice)
{
    scratch_write_blob("assets/blob", 1, 100);
    daemon_t daemon = start_recording();
    streamd_client *client = daemon_client(&daemon, NULL);
    client_enter_loaded(client, "level");
    for (int i = 0; i < 5000; i++) {
        streamd_handle handle;
        streamd_acquire(client, &(streamd_use){.asset = client_asset(client, "blob", 0)}, &handle);
        if (i % 100)
            streamd_release(client, handle);
        if (i % 1500 == 0)
            let_daemon_look(&daemon, client);
    }
    streamd_close(client);
    const char *path = recorded_path(&daemon);
    ctl_text(&daemon, ARGS("get", "blob"));
    cr_expect_str_eq(text_at(ctl_json(&daemon, ARGS("import", path)), "0.outcome"), "known");

    const char *pool = scratch_path("pool.db");
    cr_expect_eq(number_at(ctl_json(&daemon, ARGS("import", path, "--db", pool)), "0.uses"), 5000);
    daemon_stop(&daemon);
    ctl_text(&daemon, ARGS("merge", daemon.db, "--db", pool));
    cr_expect_eq(number_at(ctl_json(&daemon, ARGS("contexts", "--db", pool)), "0.uses"), 5000);
    cr_expect_str_eq(recorded_path(&daemon), path);
}

Test(record, a_stop_in_mid_run_leaves_a_whole_trace)
{
    daemon_t daemon = start_recording();
    streamd_client *client = daemon_client(&daemon, NULL);
    client_enter_loaded(client, "level");
    play(client, "hum.wav", true);
    streamd_flush(client);
    daemon_stop(&daemon);
    streamd_close(client);
    trace_t *trace = must_read(recorded_path(&daemon));
    cr_expect(find(trace, TRACE_USE, "hum.wav") < find(trace, TRACE_LEAVE, "level"));
    trace_free(trace);
}

Test(record, a_folder_that_cannot_be_written_costs_only_the_recording)
{
    scratch_write_text("new", "a file");
    scratch_write_blob("assets/blob", 1, 100);
    daemon_t daemon = start_recording();
    streamd_client *client = daemon_client(&daemon, NULL);
    cr_expect_eq(use_once(client, "blob", 0), STREAMD_OK);
    streamd_close(client);
    daemon_stop(&daemon);
    cr_expect(strstr(daemon_log(&daemon), "cannot record to") &&
                  !strstr(daemon_log(&daemon), "recorded"),
              "%s", daemon_log(&daemon));
}

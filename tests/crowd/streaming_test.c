/* Clips on their way from a real daemon into the pool. */
#include "tests/crowd/capture.h"
#include "tests/crowd/fixture.h"

#include <criterion/criterion.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#define FRAME_BYTES (16 * 24) /* of the figure */
#define IDLE_FRAMES 61
#define WALK_FRAMES 31

static streamd_status poll_after_update(fixture_t *fixture, int clip, const char **problem)
{
    advance(fixture, 0);
    return streamd_crowd_poll_clip(fixture->crowd, clip, problem);
}

Test(streaming, a_member_keeps_its_clip_while_the_daemon_is_frozen)
{
    bake_figure();
    fixture_t fixture = fixture_open(NULL);
    int walk = clip_named(&fixture, "Walk");
    streamd_clip_play cheer = {.clip = clip_named(&fixture, "Cheer")};
    streamd_member walker = add_playing(&fixture, NULL, (streamd_clip_play){.clip = walk});
    streamd_member newcomer;
    streamd_crowd_add(fixture.crowd, NULL, &newcomer);

    kill(fixture.daemon.process, SIGSTOP);
    waitpid(fixture.daemon.process, NULL, WUNTRACED);
    streamd_crowd_play(fixture.crowd, walker, &cheer);
    streamd_crowd_play(fixture.crowd, newcomer, &cheer);
    for (int i = 0; i < 100; i++)
        advance(&fixture, 0.02F);
    streamd_member_state state = state_of(&fixture, walker);
    cr_assert(state.clip == walk && state.waiting);
    cr_assert_float_eq(state.position[2], 2 * 1.45, 1e-3);
    streamd_crowd_batch batch = {0};
    streamd_crowd_batch_view(fixture.crowd, &(streamd_crowd_view){0}, &batch);
    cr_assert_eq(batch.visible, 1, "a member without a clip is not drawn");

    kill(fixture.daemon.process, SIGCONT);
    settle(&fixture);
    cr_assert_eq(state_of(&fixture, walker).clip, cheer.clip);
    cr_assert_eq(state_of(&fixture, newcomer).clip, cheer.clip);
    fixture_close(&fixture);
}

Test(streaming, clips_arrive_again_after_the_daemon_is_killed)
{
    bake_figure();
    fixture_t fixture = fixture_open(NULL);
    streamd_member member = add_playing(&fixture, NULL, (streamd_clip_play){.clip = 0});
    daemon_kill(&fixture.daemon);
    streamd_crowd_play(fixture.crowd, member, &(streamd_clip_play){.clip = 1});
    advance(&fixture, 0.5F);
    cr_assert_eq(state_of(&fixture, member).time, 0.5F);
    fixture.daemon = daemon_start(NULL);
    settle(&fixture);
    cr_assert_eq(state_of(&fixture, member).clip, 1);
    fixture_close(&fixture);
}

Test(streaming, an_update_uploads_a_bounded_amount)
{
    bake_figure();
    fixture_t fixture = fixture_open(&(streamd_crowd_options){.upload_bytes = 7 * FRAME_BYTES});
    int idle = clip_named(&fixture, "Idle");
    int walk = clip_named(&fixture, "Walk");
    streamd_crowd_prefetch(fixture.crowd, idle);
    streamd_crowd_prefetch(fixture.crowd, walk);

    uint64_t total = 0;
    while (total < (IDLE_FRAMES + WALK_FRAMES) * FRAME_BYTES) {
        streamd_crowd_texels texels = {0};
        WAIT_UNTIL((advance(&fixture, 0), streamd_crowd_next_upload(fixture.crowd, &texels)));
        uint64_t bytes = 0;
        do
            bytes += texels.width * texels.height * 8;
        while (streamd_crowd_next_upload(fixture.crowd, &texels));
        cr_assert_leq(bytes, 7 * FRAME_BYTES);
        total += bytes;
    }
    cr_assert_eq(counters_of(&fixture).resident_clips, 2);
    cr_assert_eq(counters_of(&fixture).uploaded_bytes, total);
    fixture_close(&fixture);
}

Test(streaming, a_small_pool_evicts_and_still_draws_the_right_poses)
{
    bake_figure();
    fixture_t fixture = fixture_open(&(streamd_crowd_options){.pool_bytes = 126 * FRAME_BYTES});
    capture_t capture = capture_open(fixture.crowd);
    const struct aiScene *reference = reference_load(figure_model());
    streamd_member member = add_playing(&fixture, NULL, (streamd_clip_play){0});
    uint64_t seed = 1;
    for (int i = 0; i < 60; i++) {
        reference_pose_t pose = {random_below(&seed, 5), .time = random_below(&seed, 18) / 30.0};
        play(&fixture, member, (streamd_clip_play){.clip = pose.clip});
        streamd_crowd_place(fixture.crowd, member, &(streamd_placement){0});
        advance(&fixture, (float)pose.time);
        cr_assert_lt(cloud_distance(capture_corners(&capture), reference_skin(reference, pose)),
                     0.0018);
    }
    streamd_crowd_counters counters = counters_of(&fixture);
    cr_assert_leq(counters.peak_bytes, 126 * FRAME_BYTES);
    cr_assert_gt(counters.uploaded_bytes, 2 * counters.pool_bytes);
    reference_free(reference);
    capture_close(&capture);
    fixture_close(&fixture);
}

Test(streaming, a_full_pool_names_the_option_and_recovers)
{
    bake_figure();
    fixture_t fixture = fixture_open(&(streamd_crowd_options){.pool_bytes = 40 * FRAME_BYTES});
    int run = clip_named(&fixture, "Run");
    int idle = clip_named(&fixture, "Idle");
    streamd_member walker =
        add_playing(&fixture, NULL, (streamd_clip_play){.clip = clip_named(&fixture, "Walk")});
    streamd_member runner;
    streamd_crowd_add(fixture.crowd, NULL, &runner);

    const char *problem;
    streamd_crowd_play(fixture.crowd, runner, &(streamd_clip_play){.clip = idle});
    WAIT_UNTIL(poll_after_update(&fixture, idle, &problem) == STREAMD_ERROR_TOO_LARGE);
    cr_assert(strstr(problem, "pool_bytes"));
    streamd_crowd_play(fixture.crowd, runner, &(streamd_clip_play){.clip = run});
    WAIT_UNTIL(poll_after_update(&fixture, run, &problem) == STREAMD_ERROR_NO_ROOM);
    cr_assert(strstr(problem, "pool_bytes"));

    streamd_crowd_remove(fixture.crowd, walker);
    settle(&fixture);
    cr_assert_eq(streamd_crowd_poll_clip(fixture.crowd, run, NULL), STREAMD_OK);
    fixture_close(&fixture);
}

Test(streaming, missing_and_cut_clips_are_reported_and_tried_again)
{
    bake_figure();
    size_t size;
    const char *path = scratch_path("assets/model.clips/Run.clip");
    char *bytes = scratch_keep(file_read(path, &size));
    remove(path);
    scratch_write("assets/model.clips/Walk.clip", bytes, 40);
    scratch_write_text("assets/model.clips/Wave.clip", "");
    scratch_write_text("assets/empty.character", "");
    fixture_t fixture = fixture_open(NULL);
    streamd_member member = add_playing(&fixture, NULL, (streamd_clip_play){0});

    const char *problem;
    const char *const names[] = {"Walk", "Wave", "Run"};
    for (int i = 0; i < 3; i++) {
        int clip = clip_named(&fixture, names[i]);
        streamd_crowd_play(fixture.crowd, member, &(streamd_clip_play){.clip = clip});
        WAIT_UNTIL(poll_after_update(&fixture, clip, &problem) < 0);
        cr_assert(i == 2 ? problem == streamd_status_text(STREAMD_ERROR_NOT_FOUND)
                         : strstr(problem, "cut short") != NULL,
                  "%s", problem);
        cr_assert_eq(state_of(&fixture, member).clip, 0);
    }
    scratch_write("assets/model.clips/Run.clip", bytes, size);
    settle(&fixture);
    cr_assert_eq(state_of(&fixture, member).clip, clip_named(&fixture, "Run"));

    streamd_character *character;
    cr_assert_eq(
        streamd_character_load(fixture.client, "absent.character", 60000, &character, NULL),
        STREAMD_ERROR_NOT_FOUND);
    cr_assert_eq(streamd_character_load(fixture.client, "empty.character", 60000, &character, NULL),
                 STREAMD_ERROR_BAD_FILE);
    fixture_close(&fixture);
}

/* The statistics of a context, once they have any. The caller owns the reference. */
static json_t *learned_in(const fixture_t *fixture, const char *context)
{
    json_t *rows = NULL;
    WAIT_UNTIL((json_decref(rows), streamd_flush(fixture->client),
                rows = json_loads(
                    daemon_ctl(&fixture->daemon, ARGS("stats", context, "--json")).out, 0, NULL),
                json_array_size(rows) > 0));
    return rows;
}

Test(streaming, plays_are_learned_and_pre_cached_but_look_ahead_is_not)
{
    bake_figure();
    fixture_t fixture = fixture_open(NULL);
    streamd_clip_play walk = {.clip = clip_named(&fixture, "Walk"), .latency = STREAMD_LATENCY_LOW};
    streamd_context yard = client_enter_loaded(fixture.client, "yard");
    for (int clip = 0; clip < 5; clip++) {
        streamd_crowd_prefetch(fixture.crowd, clip);
        WAIT_UNTIL(poll_after_update(&fixture, clip, NULL) == STREAMD_OK);
    }
    add_playing(&fixture, &(streamd_placement){.position = {100, 0, -50}}, walk);
    streamd_leave(fixture.client, yard);

    json_t *rows = learned_in(&fixture, "yard");
    const json_t *row = json_array_get(rows, 0);
    const json_t *box = json_object_get(row, "box");
    cr_assert_eq(json_array_size(rows), 1);
    cr_assert(strcasestr(json_string_value(json_object_get(row, "asset")), "walk.clip"));
    cr_assert_str_eq(json_string_value(json_object_get(row, "latency")), "low");
    cr_assert_float_eq(json_number_value(json_array_get(box, 0)), 99, 0.5);
    cr_assert_float_eq(json_number_value(json_array_get(box, 5)), -49, 0.6);
    json_decref(rows);
    fixture_close(&fixture);

    fixture = fixture_open(NULL);
    client_enter_loaded(fixture.client, "yard");
    streamd_member member;
    streamd_crowd_add(fixture.crowd, NULL, &member);
    streamd_crowd_play(fixture.crowd, member, &walk);
    advance(&fixture, 0);
    cr_assert_eq(state_of(&fixture, member).clip, walk.clip, "it begins in the very first update");
    fixture_close(&fixture);
}

Test(streaming, ten_of_the_knights_clips_are_all_that_is_held)
{
    bake(SHARED_FILE("models/Knight.glb"), NULL);
    fixture_t fixture = fixture_open(NULL);
    double heap_before = daemon_number(&fixture.daemon, "used_bytes");
    uint64_t bytes = 0;
    for (int clip = 0; clip < 70; clip += 7) {
        add_playing(&fixture, NULL, (streamd_clip_play){.clip = clip});
        bytes += clip_info(&fixture, clip).frames * 41 * 24;
    }
    cr_assert_eq(counters_of(&fixture).resident_clips, 10);
    cr_assert_eq(counters_of(&fixture).peak_bytes, bytes);
    cr_assert_lt(daemon_number(&fixture.daemon, "used_bytes") - heap_before, 1.2 * bytes);
    fixture_close(&fixture);
}

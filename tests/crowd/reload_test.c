/* A new bake under a running crowd, with the real baker and a daemon that watches its files. */
#include "tests/crowd/capture.h"
#include "tests/crowd/fixture.h"
#include "tests/crowd/pole.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

static uint32_t bakes_of(const fixture_t *fixture)
{
    streamd_crowd_source source = {0};
    streamd_crowd_get_source(fixture->crowd, &source);
    return source.bakes;
}

static void wait_for_watching(const fixture_t *fixture)
{
    WAIT_UNTIL(
        strstr(daemon_ctl(&fixture->daemon, ARGS("status", "--json")).out, "\"watching\": true"));
}

static const char *wait_for_problem(fixture_t *fixture, streamd_status expected)
{
    const char *problem = NULL;
    WAIT_UNTIL(
        (advance(fixture, 0), streamd_crowd_poll_bake(fixture->crowd, &problem) == expected));
    return problem;
}

/* Clip i moves the tip by (i + 1) * `distance`. */
static const char *pole_with(const char *const *clips, float seconds, float distance,
                             const char *tip)
{
    gltf_writer_t pole = pole_begin(NULL);
    json_object_set_new(pole_element(&pole, "nodes", POLE_ROOT + 1), "name", json_string(tip));
    for (int i = 0; clips[i]; i++) {
        gltf_add_animation(&pole, clips[i]);
        pole_slide(&pole, 1, 0, seconds, distance * (float)(i + 1));
    }
    return pole_save(&pole, "pole");
}

static float socket_x(const fixture_t *fixture, streamd_member member, int socket)
{
    float matrix[16];
    cr_assert_eq(streamd_crowd_get_socket(fixture->crowd, member, socket, matrix), STREAMD_OK);
    return matrix[12];
}

/* The two share a clip's name, and differ in mesh, bones, clip order and length. The pool has no
 * room for both at once. */
Test(reload, every_frame_shows_the_old_bake_or_the_new)
{
    const char *models[] = {pole_with(ARGS("Other", "Idle"), 1, 1, "joint1"), figure_model()};
    const struct aiScene *references[] = {reference_load(models[0]), reference_load(models[1])};
    const reference_pose_t poses[] = {{1, .time = 0.5},
                                      {reference_find_clip(references[1], "Idle"), .time = 1}};
    bake(models[0], NULL);
    fixture_t fixture = fixture_open_pooled(4 * 8192);
    capture_t capture = capture_open(fixture.crowd);
    streamd_member member =
        add_playing(&fixture, NULL, (streamd_clip_play){.clip = 1, .start = 0.5F});
    wait_for_watching(&fixture);

    for (uint32_t round = 1; round <= 2; round++) {
        bake(models[round % 2], NULL);
        int64_t start = clock_now_us();
        double error = 0;
        WAIT_UNTIL(
            (advance(&fixture, 0),
             error = fmax(error, cloud_distance(capture_corners(&capture),
                                                reference_skin(references[bakes_of(&fixture) % 2],
                                                               poses[bakes_of(&fixture) % 2]))),
             bakes_of(&fixture) == round));
        cr_log_info("shown after %.0f ms", (double)(clock_now_us() - start) / 1000);
        cr_assert_lt(error, 0.002);
        cr_assert_eq(state_of(&fixture, member).clip, 1);
        cr_assert_eq(streamd_crowd_poll_bake(fixture.crowd, NULL), STREAMD_OK);
    }
    reference_free(references[0]);
    reference_free(references[1]);
    capture_close(&capture);
    fixture_close(&fixture);
}

Test(reload, numbers_of_clips_and_sockets_keep_their_meaning)
{
    bake(pole_with(ARGS("a", "b", "c"), 1, 1, "joint1"), NULL);
    fixture_t fixture = fixture_open_pooled(0);
    int tip = socket_named(&fixture, "joint1");
    streamd_member member = add_playing(&fixture, NULL, (streamd_clip_play){.clip = 0});
    play(&fixture, member, (streamd_clip_play){.clip = 2, .start = 0.5F});
    wait_for_watching(&fixture);

    bake(pole_with(ARGS("new", "c", "a"), 2, 10, "joint1"), NULL);
    WAIT_UNTIL((advance(&fixture, 0), bakes_of(&fixture) == 1));
    cr_assert_float_eq(socket_x(&fixture, member, tip), 10, 0.02);
    play(&fixture, member, (streamd_clip_play){.clip = 0, .start = 1});
    cr_assert_float_eq(socket_x(&fixture, member, tip), 15, 0.02);
    cr_assert_eq(streamd_character_find_clip(streamd_crowd_character(fixture.crowd), "new"), 3);
    streamd_crowd_prefetch(fixture.crowd, 1);
    advance(&fixture, 0);
    cr_assert_eq(streamd_crowd_poll_clip(fixture.crowd, 1, NULL), STREAMD_ERROR_NOT_FOUND);

    streamd_crowd_play_layer(fixture.crowd, member, &(streamd_clip_play){.clip = 2}, tip, 1);
    settle(&fixture);
    bake(pole_with(ARGS("a", "b", "c"), 1, 1, "renamed"), NULL);
    WAIT_UNTIL((advance(&fixture, 0), bakes_of(&fixture) == 2));
    cr_assert_eq(state_of(&fixture, member).layer_clip, -1);
    cr_assert_eq(streamd_crowd_get_socket(fixture.crowd, member, tip, (float[16]){0}),
                 STREAMD_ERROR_ARGUMENT);
    play(&fixture, member, (streamd_clip_play){.clip = 1, .start = 0.5F});
    tip = streamd_character_find_socket(streamd_crowd_character(fixture.crowd), "renamed");
    cr_assert_float_eq(socket_x(&fixture, member, tip), 1, 0.002);
    fixture_close(&fixture);
}

Test(reload, a_bake_that_cannot_be_taken_is_explained_and_changes_nothing)
{
    bake(pole_with(ARGS("a", "b"), 1, 1, "joint1"), NULL);
    fixture_t fixture = fixture_open_pooled(4 * 8192);
    int tip = socket_named(&fixture, "joint1");
    streamd_member member =
        add_playing(&fixture, NULL, (streamd_clip_play){.clip = 1, .start = 0.5F});
    streamd_member other = add_playing(&fixture, NULL, (streamd_clip_play){.clip = 0});
    wait_for_watching(&fixture);

    scratch_write_text("assets/model.character", "strmdCHR");
    cr_assert(strstr(wait_for_problem(&fixture, STREAMD_ERROR_BAD_FILE), "cut short"));
    bake(pole_with(ARGS("a", "b"), 5, 2, "joint1"), NULL);
    cr_assert(strstr(wait_for_problem(&fixture, STREAMD_ERROR_NO_ROOM), "raise its bytes"));
    bake(pole_with(ARGS("b"), 1, 3, "joint1"), NULL);
    cr_assert(strstr(wait_for_problem(&fixture, STREAMD_ERROR_NOT_FOUND), "lacks a clip"));
    cr_assert_float_eq(socket_x(&fixture, member, tip), 1, 0.002);

    streamd_crowd_remove(fixture.crowd, other);
    WAIT_UNTIL((advance(&fixture, 0), bakes_of(&fixture) == 1));
    cr_assert_float_eq(socket_x(&fixture, member, tip), 1.5, 0.002);
    fixture_close(&fixture);
}

static bool draws_part(const fixture_t *fixture, const char *name)
{
    streamd_crowd_batch batch = {0};
    streamd_crowd_batch_view(fixture->crowd, &(streamd_crowd_view){0}, &batch);
    streamd_character_part part = {0};
    for (uint32_t i = 0; i < batch.draw_count; i++)
        if (!streamd_character_get_part(streamd_crowd_character(fixture->crowd),
                                        batch.draws[i].part, &part) &&
            !strcmp(part.name, name))
            return true;
    return false;
}

Test(reload, attachments_and_hidden_parts_stay_and_a_crowd_with_no_pool_is_left_alone)
{
    bake_figure();
    fixture_t fixture = fixture_serve();
    streamd_attachment flag = {.socket = socket_named(&fixture, "hand.l"),
                               .name = "flag",
                               .positions = (float[]){0, 0, 0, 1, 0, 0, 0, 1, 0},
                               .normals = (float[]){0, 0, 1, 0, 0, 1, 0, 0, 1},
                               .indices = (uint32_t[]){0, 1, 2},
                               .vertex_count = 3,
                               .index_count = 3,
                               .hidden = true};
    cr_assert_eq(streamd_character_attach(fixture.character, &flag), STREAMD_OK);
    fixture_t alone = fixture;
    cr_assert_eq(streamd_crowd_create(alone.client, alone.character, NULL, &alone.crowd), 0);
    add_playing(&alone, NULL, (streamd_clip_play){0});
    fixture_join_pool(&fixture, 0);
    streamd_member member = add_playing(&fixture, NULL, (streamd_clip_play){0});
    streamd_crowd_show(fixture.crowd, member, "flag", true);
    streamd_crowd_show(fixture.crowd, member, "sword", false);
    wait_for_watching(&fixture);

    bake(figure_model(), ARGS("--scale", "2"));
    WAIT_UNTIL((advance(&alone, 0), advance(&fixture, 0), bakes_of(&fixture) == 1));
    cr_assert(draws_part(&fixture, "flag") && draws_part(&fixture, "body") &&
              !draws_part(&fixture, "sword"));
    cr_assert(streamd_crowd_character(alone.crowd) == fixture.character &&
              draws_part(&alone, "body"));
    streamd_crowd_destroy(alone.crowd);
    fixture_close(&fixture);
}

/* Time, root motion and events, none of which may depend on the size of the steps. */
#include "tests/crowd/fixture.h"
#include "tests/crowd/pole.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

/* Steps are multiples of 1/1024 s, so that they add up exactly. Returns the events' initials. */
static const char *run_for(fixture_t *fixture, double seconds, unsigned longest, uint64_t *seed)
{
    char *initials = scratch_keep(calloc(1024, 1));
    size_t count = 0;
    while (seconds > 0) {
        double step = fmin(seconds, (double)random_below(seed, longest + 1) / 1024);
        advance(fixture, (float)step);
        seconds -= step;
        streamd_crowd_event event = {0};
        while (streamd_crowd_next_event(fixture->crowd, &event) && count < 1023)
            initials[count++] = *event.name;
    }
    return initials;
}

static fixture_t open_with_events(void)
{
    gltf_writer_t pole = pole_begin(NULL);
    gltf_add_animation(&pole, "sway");
    pole_slide(&pole, 1, 0, 1, 1);
    gltf_add_animation(&pole, "pose");
    pole_slide(&pole, 1, 0, 0, 0);
    const char *events = scratch_write_text(
        "events.json", "\xef\xbb\xbf{\"sway\": [{\"time\": 1, \"name\": \"end\"},\r\n"
                       "{\"time\": 0, \"name\": \"begin\"}, {\"time\": 0.5, \"name\": \"middle\"}],"
                       "\"pose\": [{\"time\": 0, \"name\": \"pose\"}]}\r\n");
    bake(pole_save(&pole, "pole"), ARGS("--events", events));
    return fixture_open(NULL);
}

Test(playback, events_fire_exactly_once_at_any_step)
{
    static const struct {
        streamd_clip_play play;
        const char *expected;
        float time;
    } cases[] = {
        {{.mode = STREAMD_CLIP_LOOP}, "bmebmebmeb", 0.25F},
        {{.mode = STREAMD_CLIP_ONCE}, "bme", 1},
        {{.mode = STREAMD_CLIP_PING_PONG}, "bmembme", 0.75F},
        {{.speed = -1}, "embembembe", 0.75F},
        {{.speed = -1, .mode = STREAMD_CLIP_ONCE}, "emb", 0},
        {{.speed = 2, .start = 0.5F}, "mebmebmebmebmebmebme", 1},
        {{.mode = STREAMD_CLIP_PING_PONG, .start = 1.25F}, "mbmembm", 0.5F},
        {{.clip = 1}, "p", 0},
    };
    fixture_t fixture = open_with_events();
    streamd_member member = add_playing(&fixture, NULL, (streamd_clip_play){.clip = 1});
    play(&fixture, member, (streamd_clip_play){.clip = 0});
    uint64_t seed = 7;
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++)
        for (unsigned longest = 4; longest <= 1U << 16; longest *= 4) {
            streamd_crowd_play(fixture.crowd, member, &cases[i].play);
            cr_assert_str_eq(run_for(&fixture, 3.25, longest, &seed), cases[i].expected, "case %zu",
                             i);
            streamd_member_state state = state_of(&fixture, member);
            cr_assert_eq(state.time, cases[i].time, "case %zu", i);
            cr_assert_eq(state.finished, cases[i].play.mode == STREAMD_CLIP_ONCE);
        }
    fixture_close(&fixture);
}

Test(playback, a_paused_member_fires_nothing_and_resumes)
{
    fixture_t fixture = open_with_events();
    uint64_t seed = 1;
    streamd_member member = add_playing(&fixture, NULL, (streamd_clip_play){0});
    cr_assert_str_eq(run_for(&fixture, 0.5, 64, &seed), "m");
    streamd_crowd_set_speed(fixture.crowd, member, 0);
    cr_assert_str_eq(run_for(&fixture, 3, 64, &seed), "");
    streamd_crowd_set_speed(fixture.crowd, member, 1);
    cr_assert_str_eq(run_for(&fixture, 0.75, 64, &seed), "eb");
    fixture_close(&fixture);
}

Test(playback, a_layer_played_once_fires_its_events_and_leaves)
{
    fixture_t fixture = open_with_events();
    uint64_t seed = 1;
    streamd_member member = add_playing(&fixture, NULL, (streamd_clip_play){0});
    play(&fixture, member, (streamd_clip_play){.clip = 1});
    streamd_crowd_play_layer(fixture.crowd, member,
                             &(streamd_clip_play){.mode = STREAMD_CLIP_ONCE, .fade = 0.25F},
                             socket_named(&fixture, "joint1"), 1);
    cr_assert_str_eq(run_for(&fixture, 1.125, 16, &seed), "bme");
    cr_assert_eq(state_of(&fixture, member).layer_clip, 0);
    cr_assert_str_eq(run_for(&fixture, 0.25, 16, &seed), "");
    cr_assert_eq(state_of(&fixture, member).layer_clip, -1);
    fixture_close(&fixture);
}

Test(playback, an_event_names_a_sound_that_streams)
{
    bake_figure();
    scratch_write_wav("assets/" FOOTSTEP_SOUND, 1, 2000, 1, 44100);
    fixture_t fixture = fixture_open(NULL);
    streamd_member member = add_playing(&fixture, &(streamd_placement){.position = {5, 0, 0}},
                                        (streamd_clip_play){.clip = clip_named(&fixture, "Walk")});
    advance(&fixture, 0.3F);
    streamd_crowd_event event = {0};
    cr_assert(streamd_crowd_next_event(fixture.crowd, &event));
    cr_assert_str_eq(event.name, "footstep");
    cr_assert_eq(event.member.id, member.id);
    cr_assert_eq(event.position[0], 5);

    streamd_handle cursor;
    int16_t samples[100];
    cr_assert_geq(
        streamd_open_cursor(fixture.client, &(streamd_use){.asset = event.sound}, NULL, 0, &cursor),
        0);
    WAIT_UNTIL((streamd_flush(fixture.client), streamd_poll(fixture.client, cursor) == STREAMD_OK));
    cr_assert_eq(streamd_cursor_read(fixture.client, cursor, samples, 100, NULL), STREAMD_OK);
    cr_assert_eq(samples[0] & 0xff, pattern_byte(1, 0));
    fixture_close(&fixture);
}

static void check_travel(fixture_t *fixture, streamd_clip_play request, double seconds,
                         double distance)
{
    uint64_t seed = 3;
    for (unsigned i = 0; i < 12; i++) {
        streamd_placement place = {.position = {1000, 2, -7}, .heading = 0.61F * i - 3};
        streamd_member member = add_playing(fixture, &place, request);
        run_for(fixture, seconds, 2U << i, &seed);
        streamd_member_state state = state_of(fixture, member);
        cr_assert_float_eq(state.position[0], 1000 + distance * sinf(place.heading), 1e-3);
        cr_assert_float_eq(state.position[2], -7 + distance * cosf(place.heading), 1e-3);
        cr_assert_eq(state.position[1], 2);
        cr_assert_eq(state.heading, place.heading);
        streamd_crowd_remove(fixture->crowd, member);
    }
}

Test(playback, root_motion_is_the_same_under_any_heading_and_step)
{
    bake_figure();
    fixture_t fixture = fixture_open(NULL);
    int walk = clip_named(&fixture, "Walk");
    check_travel(&fixture, (streamd_clip_play){.clip = walk}, 3.5, 3.5 * 1.45);
    check_travel(&fixture, (streamd_clip_play){.clip = walk, .speed = -2}, 1.25, -2.5 * 1.45);
    check_travel(&fixture, (streamd_clip_play){.clip = walk, .in_place = true}, 1.5, 0);
    check_travel(&fixture, (streamd_clip_play){.clip = clip_named(&fixture, "Idle")}, 2.5, 0);
    fixture_close(&fixture);
}

Test(playback, the_roll_travels_as_far_as_it_was_animated)
{
    bake(SHARED_FILE("models/AnimationLibrary_Godot_Standard.gltf"), ARGS("--only", "Roll*"));
    fixture_t fixture = fixture_open(NULL);
    streamd_clip_play roll = {.clip = clip_named(&fixture, "Roll_RM"), .mode = STREAMD_CLIP_ONCE};
    check_travel(&fixture, roll, 3, 4.991);
    roll.clip = clip_named(&fixture, "Roll");
    check_travel(&fixture, roll, 3, 0);
    fixture_close(&fixture);
}

Test(playback, a_turning_clip_walks_a_square)
{
    gltf_writer_t pole = pole_begin(NULL);
    gltf_add_animation(&pole, "corner");
    pole_slide(&pole, 0, 0, 1, 3);
    gltf_add_curve(&pole, &(gltf_curve_t){POLE_ROOT, "rotation", NULL, 2, (float[]){0, 1},
                                          (float[]){0, 0, 0, 1, 0, M_SQRT1_2, 0, M_SQRT1_2}});
    bake(pole_save(&pole, "pole"), NULL);
    fixture_t fixture = fixture_open(NULL);
    static const float corners[4][2] = {{3, 0}, {3, -3}, {0, -3}, {0, 0}};
    uint64_t seed = 5;
    streamd_member member = add_playing(&fixture, NULL, (streamd_clip_play){0});
    for (unsigned side = 0; side < 12; side++) {
        run_for(&fixture, 1, 2U << side, &seed);
        streamd_member_state state = state_of(&fixture, member);
        cr_assert_float_eq(state.position[0], corners[side % 4][0], 1e-3);
        cr_assert_float_eq(state.position[2], corners[side % 4][1], 1e-3);
        cr_assert_float_eq(remainder(state.heading - (side + 1) * M_PI_2, 2 * M_PI), 0, 1e-4);
    }
    fixture_close(&fixture);
}

Test(playback, a_cross_fade_shares_the_root_motion)
{
    bake_figure();
    fixture_t fixture = fixture_open(NULL);
    uint64_t seed = 9;
    for (unsigned longest = 8; longest <= 4096; longest *= 8) {
        streamd_member member =
            add_playing(&fixture, NULL, (streamd_clip_play){.clip = clip_named(&fixture, "Walk")});
        play(&fixture, member,
             (streamd_clip_play){.clip = clip_named(&fixture, "Idle"), .fade = 1});
        cr_assert_str_eq(run_for(&fixture, 2, longest, &seed), "");
        cr_assert_float_eq(state_of(&fixture, member).position[2], 1.45 / 2, 1e-3);
    }
    fixture_close(&fixture);
}

Test(playback, a_third_clip_in_mid_fade_does_not_pop)
{
    bake_figure();
    fixture_t fixture = fixture_open(NULL);
    streamd_clip_play request = {.clip = clip_named(&fixture, "Idle"), .fade = 0.5F};
    streamd_member member = add_playing(&fixture, NULL, request);
    play(&fixture, member,
         (streamd_clip_play){.clip = clip_named(&fixture, "Cheer"), .fade = 0.5F});
    advance(&fixture, 0.25F);
    streamd_crowd_play(fixture.crowd, member, &request);

    float before[16];
    float after[16];
    int hand = socket_named(&fixture, "hand.l");
    for (int i = 0; i < 700; i++) {
        streamd_crowd_get_socket(fixture.crowd, member, hand, before);
        advance(&fixture, 0.001F);
        streamd_crowd_get_socket(fixture.crowd, member, hand, after);
        cr_assert_float_eq(after[13], before[13], 0.02);
    }
    cr_assert_eq(state_of(&fixture, member).clip, request.clip);
    cr_assert_lt(after[13], 1);
    fixture_close(&fixture);
}

Test(playback, bad_requests_are_refused_and_handles_go_stale)
{
    bake_figure();
    fixture_t fixture = fixture_open(&(streamd_crowd_options){.max_members = 1});
    streamd_crowd *crowd = fixture.crowd;
    streamd_member first = add_playing(&fixture, NULL, (streamd_clip_play){0});
    streamd_member second;
    cr_assert_eq(streamd_crowd_add(crowd, NULL, &second), STREAMD_ERROR_NO_ROOM);

    const streamd_clip_play bad[] = {{.clip = -1}, {.clip = 5},         {.speed = NAN},
                                     {.fade = -1}, {.start = INFINITY}, {.mode = 3}};
    for (size_t i = 0; i < sizeof bad / sizeof bad[0]; i++)
        cr_assert_eq(streamd_crowd_play(crowd, first, &bad[i]), STREAMD_ERROR_ARGUMENT);
    cr_assert_eq(streamd_crowd_update(crowd, NAN), STREAMD_ERROR_ARGUMENT);
    cr_assert_eq(streamd_crowd_place(crowd, first, &(streamd_placement){.heading = NAN}),
                 STREAMD_ERROR_ARGUMENT);
    cr_assert_eq(streamd_crowd_tint(crowd, first, NULL), STREAMD_ERROR_ARGUMENT);
    cr_assert_eq(streamd_crowd_show(crowd, first, "shield", true), STREAMD_ERROR_NOT_FOUND);

    cr_assert_eq(streamd_crowd_remove(crowd, first), STREAMD_OK);
    cr_assert_eq(streamd_crowd_add(crowd, NULL, &second), STREAMD_OK);
    cr_assert_eq(streamd_crowd_remove(crowd, first), STREAMD_ERROR_STALE_HANDLE);
    cr_assert_eq(streamd_crowd_remove(crowd, (streamd_member){0}), STREAMD_ERROR_STALE_HANDLE);
    cr_assert_eq(state_of(&fixture, second).clip, -1);
    fixture_close(&fixture);
}

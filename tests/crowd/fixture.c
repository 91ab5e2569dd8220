#include "tests/crowd/fixture.h"

#include "examples/support/figure.h"

#include <cglm/cglm.h>
#include <string.h>

const char *figure_model(void)
{
    failure_t failure;
    const char *model = scratch_path("source/figure.glb");
    CHECK(figure_write(scratch_path("source"), FOOTSTEP_SOUND, &failure));
    return model;
}

outcome_t try_bake(const char *model, const char *const *options)
{
    static const char program[] = STREAMD_BAKE;
    const char *words[32] = {program,  "animation", model, "-o", scratch_path("assets"),
                             "--name", "model"};
    for (size_t i = 0; options && options[i]; i++)
        words[7 + i] = options[i];
    return process_run(words);
}

void bake(const char *model, const char *const *options)
{
    outcome_t outcome = try_bake(model, options);
    if (outcome.status != 0)
        fputs(outcome.err, stderr);
    CHECK(outcome.status == 0);
}

void bake_figure(void)
{
    bake(figure_model(), ARGS("--events", scratch_path("source/figure.events.json")));
}

fixture_t fixture_serve(void)
{
    fixture_t fixture = {.daemon = daemon_start(NULL)};
    fixture.client = daemon_client(&fixture.daemon, NULL);
    CHECK(streamd_character_load(fixture.client, "model.character", 60000, &fixture.character,
                                 NULL) == STREAMD_OK);
    return fixture;
}

fixture_t fixture_open(const streamd_crowd_options *options)
{
    fixture_t fixture = fixture_serve();
    CHECK(streamd_crowd_create(fixture.client, fixture.character, options, &fixture.crowd) ==
          STREAMD_OK);
    return fixture;
}

void fixture_join_pool(fixture_t *fixture, uint32_t bytes)
{
    CHECK(fixture->pool ||
          !streamd_crowd_pool_create(fixture->client, &(streamd_crowd_pool_options){.bytes = bytes},
                                     &fixture->pool));
    streamd_crowd_options options = {.size = sizeof options, .pool = fixture->pool};
    CHECK(!streamd_crowd_create(fixture->client, fixture->character, &options, &fixture->crowd));
}

fixture_t fixture_open_pooled(uint32_t bytes)
{
    fixture_t fixture = fixture_serve();
    fixture_join_pool(&fixture, bytes);
    return fixture;
}

void fixture_close(fixture_t *fixture)
{
    streamd_crowd_destroy(fixture->crowd);
    streamd_crowd_pool_destroy(fixture->pool);
    streamd_character_destroy(fixture->character);
    streamd_close(fixture->client);
    daemon_stop(&fixture->daemon);
}

int clip_named(const fixture_t *fixture, const char *name)
{
    int clip = streamd_character_find_clip(fixture->character, name);
    CHECK(clip >= 0);
    return clip;
}

int socket_named(const fixture_t *fixture, const char *name)
{
    int socket = streamd_character_find_socket(fixture->character, name);
    CHECK(socket >= 0);
    return socket;
}

streamd_character_clip clip_info(const fixture_t *fixture, int clip)
{
    streamd_character_clip info = {0};
    CHECK(streamd_character_get_clip(fixture->character, clip, &info) == STREAMD_OK);
    return info;
}

streamd_member_state state_of(const fixture_t *fixture, streamd_member member)
{
    streamd_member_state state = {0};
    CHECK(streamd_crowd_get_state(fixture->crowd, member, &state) == STREAMD_OK);
    return state;
}

streamd_crowd_counters counters_of(const fixture_t *fixture)
{
    streamd_crowd_counters counters = {0};
    streamd_crowd_get_counters(fixture->crowd, &counters);
    return counters;
}

void advance(fixture_t *fixture, float seconds)
{
    CHECK(streamd_crowd_update(fixture->crowd, seconds) == STREAMD_OK);
    streamd_flush(fixture->client);
}

void settle(fixture_t *fixture)
{
    WAIT_UNTIL((advance(fixture, 0), counters_of(fixture).waiting_members == 0));
}

void play(fixture_t *fixture, streamd_member member, streamd_clip_play request)
{
    CHECK(streamd_crowd_play(fixture->crowd, member, &request) == STREAMD_OK);
    settle(fixture);
}

streamd_member add_playing(fixture_t *fixture, const streamd_placement *placement,
                           streamd_clip_play request)
{
    streamd_member member;
    CHECK(streamd_crowd_add(fixture->crowd, placement, &member) == STREAMD_OK);
    play(fixture, member, request);
    return member;
}

streamd_crowd_view view_from(const float eye[3], const float target[3])
{
    streamd_crowd_view view = {.eye = {eye[0], eye[1], eye[2]}};
    mat4 look;
    mat4 projection;
    glm_lookat(view.eye, (vec3){target[0], target[1], target[2]}, GLM_YUP, look);
    glm_perspective(glm_rad(60), 16.0F / 9, 0.1F, 2000, projection);
    glm_mat4_mul(projection, look, projection);
    memcpy(view.view_projection, projection, sizeof projection);
    return view;
}

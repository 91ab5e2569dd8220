/* A baked character, served by a real daemon to a crowd. Assets are baked into assets/ in the
 * scratch folder, under the name "model". */
#ifndef STREAMD_TESTS_CROWD_FIXTURE_H
#define STREAMD_TESTS_CROWD_FIXTURE_H

#include "tests/support/daemon.h"

#include <streamd/crowd.h>

#define FOOTSTEP_SOUND "sound/step.wav"

typedef struct fixture {
    daemon_t daemon;
    streamd_client *client;
    streamd_character *character;
    streamd_crowd_pool *pool;
    streamd_crowd *crowd;
} fixture_t;

/* Writes the generated figure and its events, and returns the model's path. */
const char *figure_model(void);

/* For a Criterion test: the path of third-party data, without which the test is skipped. */
#define SHARED_FILE(name)                                                                          \
    (test_data_path(name)                                                                          \
         ? test_data_path(name)                                                                    \
         : (criterion_skip_test("STREAMD_TEST_DATA is not set"), (const char *)NULL))

/* `options` may be NULL. */
outcome_t try_bake(const char *model, const char *const *options);
void bake(const char *model, const char *const *options);
void bake_figure(void);

/* Serves what has been baked, and loads the character. */
fixture_t fixture_serve(void);

/* Also makes the crowd. `options` may be NULL. */
fixture_t fixture_open(const streamd_crowd_options *options);

/* The same in a pool of that many bytes, or of the default for zero. */
fixture_t fixture_open_pooled(uint32_t bytes);

/* Makes the crowd in the fixture's pool, and that too if there is none. */
void fixture_join_pool(fixture_t *fixture, uint32_t bytes);
void fixture_close(fixture_t *fixture);

int clip_named(const fixture_t *fixture, const char *name);
int socket_named(const fixture_t *fixture, const char *name);
streamd_character_clip clip_info(const fixture_t *fixture, int clip);
streamd_member_state state_of(const fixture_t *fixture, streamd_member member);
streamd_crowd_counters counters_of(const fixture_t *fixture);

void advance(fixture_t *fixture, float seconds);

/* Updates, without any time passing, until nobody waits for a clip. */
void settle(fixture_t *fixture);

/* Both settle. `placement` may be NULL. */
void play(fixture_t *fixture, streamd_member member, streamd_clip_play request);
streamd_member add_playing(fixture_t *fixture, const streamd_placement *placement,
                           streamd_clip_play request);

/* A 60-degree, 16:9 view. */
streamd_crowd_view view_from(const float eye[3], const float target[3]);

#endif

/* Files that were baked on Linux give the heights and poses that its own suites expect. */
#include "tests/support/daemon.h"

#include <criterion/criterion.h>
#include <math.h>
#include <streamd/crowd.h>
#include <streamd/terrain.h>

Test(baked, terrain_has_its_heights)
{
    daemon_t daemon = daemon_start(ARGS("--assets", STREAMD_SOURCE_DIR "/tests/terrain/version1"));
    streamd_client *client = daemon_client(&daemon, NULL);
    streamd_terrain *terrain;
    cr_assert_geq(streamd_terrain_create(client, NULL, &terrain), STREAMD_OK);
    streamd_terrain_view view = {
        .view_projection = {[0] = 1e-4F, [5] = 1e-4F, [10] = 1e-4F, [15] = 1},
        .width = 100,
        .height = 100,
        .max_pixel_error = -1,
        .cut = true};
    WAIT_UNTIL((streamd_flush(client), streamd_terrain_update(terrain, &view) == STREAMD_OK));
    for (int z = 0; z < 10; z++)
        for (int x = 0; x < 24; x++) {
            float y;
            cr_assert_eq(streamd_terrain_height(terrain, 2 * x, 3 * z, &y, NULL), STREAMD_OK);
            cr_assert_eq(y, 100 * x - 7 * z * z);
        }
    streamd_terrain_destroy(terrain);
    streamd_close(client);
    daemon_stop(&daemon);
}

Test(baked, a_character_has_its_pose)
{
    daemon_t daemon = daemon_start(ARGS("--assets", STREAMD_SOURCE_DIR "/tests/crowd/version1"));
    streamd_client *client = daemon_client(&daemon, NULL);
    streamd_character *character;
    streamd_crowd *crowd;
    streamd_member member;
    cr_assert_eq(streamd_character_load(client, "model.character", 60000, &character, NULL),
                 STREAMD_OK);
    cr_assert_eq(streamd_crowd_create(client, character, NULL, &crowd), STREAMD_OK);
    cr_assert_eq(streamd_crowd_add(crowd, NULL, &member), STREAMD_OK);
    int clip = streamd_character_find_clip(character, "slide");
    streamd_crowd_prefetch(crowd, clip);
    WAIT_UNTIL((streamd_flush(client), streamd_crowd_update(crowd, 0),
                streamd_crowd_poll_clip(crowd, clip, NULL) == STREAMD_OK));
    cr_assert_geq(streamd_crowd_play(crowd, member, &(streamd_clip_play){.clip = clip}),
                  STREAMD_OK);
    streamd_crowd_update(crowd, 0.625F);
    float matrix[16];
    streamd_crowd_get_socket(crowd, member, streamd_character_find_socket(character, "joint1"),
                             matrix);
    for (int i = 0; i < 16; i++)
        cr_assert(fabs(matrix[i] - (i == 12 ? 2.5 : i % 5 == 0)) < 1e-3);
    streamd_crowd_destroy(crowd);
    streamd_character_destroy(character);
    streamd_close(client);
    daemon_stop(&daemon);
}

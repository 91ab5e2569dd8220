/* Culling, LODs and draw counts. */
#include "tests/crowd/capture.h"
#include "tests/crowd/fixture.h"
#include "tests/support/sized.h"

#include <criterion/criterion.h>
#include <math.h>

static streamd_crowd_batch batch_of(const fixture_t *fixture, streamd_crowd_view view)
{
    streamd_crowd_batch batch = {0};
    cr_assert_eq(streamd_crowd_batch_view(fixture->crowd, &view, &batch), STREAMD_OK);
    return batch;
}

/* In a line through all LODs, with a mix of clips, and every third one unarmed. */
static void add_line(fixture_t *fixture, int count)
{
    for (int i = 0; i < count; i++) {
        streamd_member member;
        streamd_crowd_add(fixture->crowd, &(streamd_placement){.position = {0, 0, -(i % 100)}},
                          &member);
        streamd_crowd_play(fixture->crowd, member, &(streamd_clip_play){.clip = i % 5, .start = i});
        streamd_crowd_show(fixture->crowd, member, "sword", i % 100 % 3);
    }
    settle(fixture);
}

Test(batch, ten_thousand_take_no_more_draws_than_a_hundred)
{
    bake_figure();
    fixture_t fixture = fixture_open(NULL);
    streamd_crowd_view view = view_from((float[]){0, 1, 5}, (float[]){0, 1, 0});
    add_line(&fixture, 100);
    streamd_crowd_batch few = batch_of(&fixture, view);
    add_line(&fixture, 9900);
    streamd_crowd_batch many = batch_of(&fixture, view);

    cr_assert_eq(many.visible, 10000);
    cr_assert_eq(many.draw_count, few.draw_count);
    cr_assert_leq(many.draw_count, 3 * STREAMD_CROWD_LODS);
    cr_assert_eq(many.triangles, 100 * few.triangles);
    fixture_close(&fixture);
}

Test(batch, lods_go_by_distance_and_parts_by_member)
{
    bake_figure();
    fixture_t fixture =
        fixture_open(&(streamd_crowd_options){.lod_distances = {9.5F, 29.5F, 59.5F}});
    add_line(&fixture, 100);
    streamd_crowd_batch batch = batch_of(&fixture, (streamd_crowd_view){.eye = {0, 1, 0}});

    static const uint32_t members[] = {10, 20, 30, 40};
    uint32_t indices = UINT32_MAX;
    uint32_t swords = 0;
    for (const streamd_crowd_draw *draw = batch.draws; draw < batch.draws + batch.draw_count;
         draw++) {
        streamd_character_part part = {0};
        streamd_character_get_part(fixture.character, draw->part, &part);
        if (*part.name == 'b') {
            cr_assert_eq(draw->instance_count, members[draw->lod]);
            cr_assert_lt(draw->index_count, indices);
            indices = draw->index_count;
        }
        for (uint32_t i = 0; *part.name == 's' && i < draw->instance_count; i++, swords++)
            cr_assert_neq(lrintf(batch.instances[draw->first_instance + i].transform[2][3]) % 3, 0);
    }
    cr_assert_eq(swords, 66);
    fixture_close(&fixture);
}

static bool is_in_view(const streamd_crowd_view *view, const point_t *point)
{
    double clip[4];
    for (int row = 0; row < 4; row++) {
        const float *m = view->view_projection + row;
        clip[row] = m[0] * point->at[0] + m[4] * point->at[1] + m[8] * point->at[2] + m[12];
    }
    return fabs(clip[0]) < clip[3] && fabs(clip[1]) < clip[3] && fabs(clip[2]) < clip[3];
}

static void check_culling(fixture_t *fixture, bool layered)
{
    capture_t capture = capture_open(fixture->crowd);
    streamd_crowd_view view = view_from((float[]){0, 1, 0}, (float[]){0, 1, -1});
    uint64_t seed = 11;
    unsigned seen = 0;
    unsigned culled = 0;
    for (int i = 0; i < 300; i++) {
        streamd_placement place = {.size = sizeof place,
                                   .rotation = {0, 0, (float)(i % 7 - 3), 2},
                                   .position = {(float)random_below(&seed, 2500) / 100, 0, -4},
                                   .heading = (float)i,
                                   .scale = i % 2 ? 1.5F : 0.7F};
        streamd_member member = add_playing(fixture, &place, (streamd_clip_play){.clip = i % 5});
        if (layered)
            streamd_crowd_play_layer(fixture->crowd, member,
                                     &(streamd_clip_play){.clip = i / 5 % 5},
                                     socket_named(fixture, "chest"), 1);
        if (i % 4 == 0)
            play(fixture, member, (streamd_clip_play){.clip = i / 4 % 5, .fade = 1});
        settle(fixture);
        advance(fixture, (float)random_below(&seed, 100) / 100);

        cloud_t corners = capture_corners(&capture);
        bool shows = false;
        for (size_t corner = 0; corner < corners.count; corner++)
            shows |= is_in_view(&view, &corners.points[corner]);
        free(corners.points);
        uint32_t visible = batch_of(fixture, view).visible;
        cr_assert(visible || !shows);
        seen += shows;
        culled += !visible;
        streamd_crowd_remove(fixture->crowd, member);
    }
    cr_assert(seen > 30 && culled > 30, "%u seen and %u culled", seen, culled);
    capture_close(&capture);
    fixture_close(fixture);
}

Test(batch, culling_never_drops_what_would_show)
{
    bake_figure();
    fixture_t fixture = fixture_open(NULL);
    check_culling(&fixture, true);
}

Test(batch, a_long_attachment_widens_the_bounds)
{
    bake_figure();
    fixture_t fixture = fixture_serve();
    streamd_attachment pike = {.socket = socket_named(&fixture, "hand.l"),
                               .name = "pike",
                               .positions = (float[]){0, 0, 0, 0, 0.1F, 0, 0, 0, 5},
                               .normals = (float[]){1, 0, 0, 1, 0, 0, 1, 0, 0},
                               .indices = (uint32_t[]){0, 1, 2},
                               .vertex_count = 3,
                               .index_count = 3};
    cr_assert_eq(streamd_character_attach(fixture.character, &pike), STREAMD_OK);
    cr_assert_eq(streamd_crowd_create(fixture.client, fixture.character, NULL, &fixture.crowd), 0);
    check_culling(&fixture, false);
}

Test(batch, shorter_and_longer_structs_are_respected)
{
    bake_figure();
    /* The number of members is out of range, but lies beyond the struct's size. */
    fixture_t fixture =
        fixture_open(&(streamd_crowd_options){.size = sizeof(uint32_t), .max_members = UINT32_MAX});
    streamd_crowd *crowd = fixture.crowd;
    streamd_crowd_view view = view_from((float[]){0, 1, 5}, (float[]){0, 1, 0});
    add_line(&fixture, 10);
    EXPECT_SIZE_RESPECTED(streamd_crowd_batch, draws, streamd_crowd_batch_view(crowd, &view, out))
    EXPECT_SIZE_RESPECTED(streamd_crowd_texels, halves, streamd_crowd_get_poses(crowd, out))
    EXPECT_SIZE_RESPECTED(streamd_crowd_counters, pool_bytes,
                          streamd_crowd_get_counters(crowd, out))
    EXPECT_SIZE_RESPECTED(streamd_character_part, name,
                          streamd_character_get_part(fixture.character, 0, out))
    EXPECT_SIZE_RESPECTED(streamd_character_clip, name,
                          streamd_character_get_clip(fixture.character, 0, out))

    struct {
        streamd_placement known;
        float later;
    } longer = {{.size = sizeof longer, .scale = 2}, NAN};
    streamd_placement shorter = {.size = offsetof(streamd_placement, scale), .scale = 2};
    cr_expect_eq(
        state_of(&fixture, add_playing(&fixture, &longer.known, (streamd_clip_play){0})).scale, 2);
    cr_expect_eq(state_of(&fixture, add_playing(&fixture, &shorter, (streamd_clip_play){0})).scale,
                 1);
    fixture_close(&fixture);
}

/* Crowds in a pool that the game made: where their poses are, and what the daemon is told. */
#include "tests/crowd/capture.h"
#include "tests/crowd/fixture.h"
#include "tests/crowd/pole.h"

#include <criterion/criterion.h>
#include <string.h>

#define PAGE_BYTES 8192
#define TOLERANCE 0.002

static streamd_counters memory_of(streamd_client *client)
{
    streamd_counters counters = {.size = sizeof counters};
    streamd_get_counters(client, &counters);
    return counters;
}

static void expect_pose(const capture_t *capture, const struct aiScene *reference,
                        reference_pose_t pose)
{
    cr_assert_lt(cloud_distance(capture_corners(capture), reference_skin(reference, pose)),
                 TOLERANCE);
}

/* Goes to a random one of the first 18 frames of one of five clips. */
static reference_pose_t play_any(fixture_t *fixture, streamd_member member, uint64_t *seed)
{
    reference_pose_t pose = {random_below(seed, 5), .time = random_below(seed, 18) / 30.0};
    play(fixture, member, (streamd_clip_play){.clip = pose.clip});
    streamd_crowd_place(fixture->crowd, member, &(streamd_placement){0});
    advance(fixture, (float)pose.time);
    return pose;
}

Test(pool, two_kinds_evict_each_other_in_one_texture)
{
    gltf_writer_t pole = pole_begin(NULL);
    for (int clip = 0; clip < 5; clip++) {
        gltf_add_animation(&pole, NULL);
        pole_slide(&pole, 1, 0, 3, (float)clip + 1);
    }
    const char *models[] = {figure_model(), pole_save(&pole, "pole")};
    bake(models[0], NULL);
    bake(models[1], ARGS("--name", "pole"));
    fixture_t kinds[2] = {fixture_open_pooled(12 * PAGE_BYTES)};
    kinds[1] = kinds[0];
    cr_assert_eq(
        streamd_character_load(kinds[0].client, "pole.character", 60000, &kinds[1].character, NULL),
        STREAMD_OK);
    fixture_join_pool(&kinds[1], 0);

    capture_t captures[2] = {capture_open(kinds[0].crowd)};
    captures[1] = captures[0];
    captures[1].crowd = kinds[1].crowd;
    uint64_t alone = memory_of(kinds[0].client).gpu_bytes;
    cr_assert_eq(streamd_crowd_gl_create_beside(kinds[1].crowd, captures[0].renderer,
                                                &captures[1].renderer, NULL, 0),
                 STREAMD_OK);
    cr_assert_lt(memory_of(kinds[0].client).gpu_bytes - alone, PAGE_BYTES);

    const struct aiScene *references[] = {reference_load(models[0]), reference_load(models[1])};
    streamd_member members[2];
    reference_pose_t poses[2] = {0};
    for (int kind = 0; kind < 2; kind++)
        members[kind] = add_playing(&kinds[kind], NULL, (streamd_clip_play){0});
    uint64_t seed = 1;
    for (int i = 0; i < 60; i++) {
        poses[i % 2] = play_any(&kinds[i % 2], members[i % 2], &seed);
        for (int kind = 0; kind < 2; kind++)
            expect_pose(&captures[kind], references[kind], poses[kind]);
    }
    for (int kind = 0; kind < 2; kind++)
        cr_assert_gt(counters_of(&kinds[kind]).uploaded_bytes, 12 * PAGE_BYTES);

    streamd_crowd_gl_destroy(captures[0].renderer);
    streamd_crowd_destroy(kinds[0].crowd);
    expect_pose(&captures[1], references[1], poses[1]);
    cr_assert_gt(memory_of(kinds[0].client).gpu_bytes, 12 * PAGE_BYTES);
    reference_free(references[0]);
    reference_free(references[1]);
    capture_close(&captures[1]);
    streamd_character_destroy(kinds[0].character);
    fixture_close(&kinds[1]);
}

/* Clips of 2 to 21 frames, of which a page holds dozens, come and go in a pool of four pages. */
Test(pool, short_clips_share_pages_and_give_them_all_back)
{
    gltf_writer_t pole = pole_begin(NULL);
    for (int clip = 0; clip < 20; clip++) {
        gltf_add_animation(&pole, NULL);
        pole_slide(&pole, 1, 0, (float)(clip + 1) / 30, (float)clip / 20);
    }
    const char *model = pole_save(&pole, "pole");
    bake(model, NULL);
    const struct aiScene *reference = reference_load(model);
    fixture_t fixture = fixture_open_pooled(4 * PAGE_BYTES);
    capture_t capture = capture_open(fixture.crowd);
    streamd_member member = add_playing(&fixture, NULL, (streamd_clip_play){0});
    uint64_t seed = 3;
    uint32_t most_clips = 0;
    for (int i = 0; i < 100; i++) {
        int clip = i < 20 ? i : (int)random_below(&seed, 20);
        play(&fixture, member, (streamd_clip_play){.clip = clip, .mode = STREAMD_CLIP_ONCE});
        advance(&fixture, 1);
        expect_pose(&capture, reference, (reference_pose_t){clip, .time = (clip + 1) / 30.0});
        uint32_t clips = counters_of(&fixture).resident_clips;
        most_clips = clips > most_clips ? clips : most_clips;
    }
    cr_assert(most_clips > 10 && most_clips < 20, "%u", most_clips);
    capture_close(&capture);
    streamd_crowd_destroy(fixture.crowd);
    fixture_join_pool(&fixture, 0);
    cr_assert_eq(counters_of(&fixture).used_bytes, PAGE_BYTES);
    reference_free(reference);
    fixture_close(&fixture);
}

Test(pool, uploads_point_into_the_heap_and_only_playing_clips_are_held)
{
    bake_figure();
    fixture_t fixture = fixture_open_pooled(0);
    streamd_clip_play walk = {.clip = clip_named(&fixture, "Walk")};
    streamd_member member = add_playing(&fixture, NULL, walk);
    streamd_handle handle;
    streamd_span span;
    streamd_use use = {.asset = streamd_asset_id("model.clips/Walk.clip")};
    cr_assert_eq(streamd_acquire(fixture.client, &use, &handle), STREAMD_OK);
    WAIT_UNTIL(streamd_pin(fixture.client, handle, 0, &span) == STREAMD_OK);
    uint64_t from_heap = 0;
    for (streamd_crowd_texels texels = {0}; streamd_crowd_next_upload(fixture.crowd, &texels);)
        if ((uintptr_t)texels.halves - (uintptr_t)span.data < span.bytes)
            from_heap += texels.width * 8;
    cr_assert_eq(from_heap, 31 * 16 * 24);
    streamd_release(fixture.client, handle);

    streamd_crowd_remove(fixture.crowd, member);
    WAIT_UNTIL((advance(&fixture, 0), daemon_number(&fixture.daemon, "held_bytes") == 0));
    cr_assert_eq(streamd_crowd_poll_clip(fixture.crowd, walk.clip, NULL), STREAMD_OK);
    add_playing(&fixture, NULL, walk);
    cr_assert_not(streamd_crowd_next_upload(fixture.crowd, &(streamd_crowd_texels){0}));
    fixture_close(&fixture);
}

Test(pool, a_new_renderer_gets_every_clip_again_even_with_no_daemon)
{
    bake_figure();
    fixture_t fixture = fixture_open_pooled(0);
    const struct aiScene *reference = reference_load(figure_model());
    streamd_member member = add_playing(&fixture, NULL, (streamd_clip_play){0});
    uint64_t seed = 2;
    for (int round = 0; round < 2; round++) {
        capture_t capture = capture_open(fixture.crowd);
        for (int i = 0; i < 8; i++)
            expect_pose(&capture, reference, play_any(&fixture, member, &seed));
        capture_close(&capture);
    }
    reference_pose_t pose = play_any(&fixture, member, &seed);
    float before[16], after[16];
    cr_assert_eq(streamd_crowd_get_socket(fixture.crowd, member, 5, before), STREAMD_OK);
    daemon_kill(&fixture.daemon);
    advance(&fixture, 0);
    capture_t capture = capture_open(fixture.crowd);
    expect_pose(&capture, reference, pose);
    fixture.daemon = daemon_start(NULL);
    WAIT_UNTIL(streamd_flush(fixture.client) == STREAMD_OK);
    cr_assert_eq(streamd_crowd_get_socket(fixture.crowd, member, 5, after), STREAMD_OK);
    cr_assert_arr_eq(before, after, sizeof before);
    expect_pose(&capture, reference, play_any(&fixture, member, &seed));
    capture_close(&capture);
    reference_free(reference);
    fixture_close(&fixture);
}

typedef struct ledger {
    size_t bytes;
    int calls_left; /* one fails when this passes zero */
} ledger_t;

static void *allocate(void *user, size_t bytes, size_t alignment)
{
    ledger_t *ledger = user;
    size_t *block = ledger->calls_left-- ? aligned_alloc(128, (bytes + 255) / 128 * 128) : NULL;
    CHECK(alignment <= 128);
    if (!block)
        return NULL;
    ledger->bytes += *block = bytes;
    return (char *)block + 128;
}

static void release(void *user, void *memory)
{
    size_t *block = (void *)((char *)memory - 128);
    ((ledger_t *)user)->bytes -= *block;
    free(block);
}

static streamd_client *open_counted(const daemon_t *daemon, ledger_t *ledger)
{
    streamd_options options = {.size = sizeof options, .allocator = {allocate, release, ledger}};
    return daemon_client(daemon, &options);
}

Test(pool, what_is_reported_is_what_the_allocator_gave)
{
    bake_figure();
    ledger_t ledger = {.calls_left = -1};
    fixture_t fixture = {.daemon = daemon_start(NULL)};
    fixture.client = open_counted(&fixture.daemon, &ledger);
    size_t of_client = ledger.bytes;
    cr_assert_eq(
        streamd_character_load(fixture.client, "model.character", 60000, &fixture.character, NULL),
        STREAMD_OK);
    cr_assert_eq(streamd_crowd_pool_create(fixture.client, NULL, &fixture.pool), STREAMD_OK);
    streamd_crowd_options options = {
        .size = sizeof options, .max_members = 5, .pool = fixture.pool};
    streamd_crowd *first;
    cr_assert_eq(streamd_crowd_create(fixture.client, fixture.character, &options, &first), 0);
    cr_assert_eq(streamd_crowd_create(fixture.client, fixture.character, &options, &fixture.crowd),
                 0);
    cr_assert_eq(memory_of(fixture.client).game_bytes, ledger.bytes - of_client);
    streamd_crowd_destroy(first);

    size_t without_clips = ledger.bytes;
    for (int clip = 0; clip < 5; clip++)
        add_playing(&fixture, NULL, (streamd_clip_play){.clip = clip});
    cr_assert_eq(memory_of(fixture.client).game_bytes, ledger.bytes - of_client);
    cr_assert_lt(ledger.bytes - without_clips, counters_of(&fixture).uploaded_bytes / 5);

    capture_t capture = capture_open(fixture.crowd);
    uint64_t gpu = memory_of(fixture.client).gpu_bytes;
    cr_assert(gpu > 4 << 20 && gpu < 5 << 20);
    capture_close(&capture);
    cr_assert_eq(memory_of(fixture.client).gpu_bytes, 0);
    streamd_crowd_destroy(fixture.crowd);
    streamd_crowd_pool_destroy(fixture.pool);
    streamd_character_destroy(fixture.character);
    cr_assert(memory_of(fixture.client).game_bytes == 0 && ledger.bytes == of_client);
    streamd_close(fixture.client);
    daemon_stop(&fixture.daemon);
}

static void live_briefly(streamd_client *client, const ledger_t *ledger, bool pooled)
{
    streamd_character *character = NULL;
    streamd_crowd_options options = {.size = sizeof options, .max_members = 1};
    streamd_crowd *crowd = NULL;
    streamd_member member;
    if (!streamd_character_load(client, "model.character", 60000, &character, NULL) &&
        !(pooled && streamd_crowd_pool_create(client, NULL, &options.pool)) &&
        !streamd_crowd_create(client, character, &options, &crowd)) {
        streamd_crowd_add(crowd, NULL, &member);
        streamd_crowd_play(crowd, member, &(streamd_clip_play){0});
        WAIT_UNTIL((streamd_crowd_update(crowd, 0), streamd_flush(client),
                    streamd_crowd_poll_clip(crowd, 0, NULL) != STREAMD_PENDING));
        streamd_status status =
            streamd_crowd_batch_view(crowd, &(streamd_crowd_view){0}, &(streamd_crowd_batch){0});
        cr_assert(status == STREAMD_OK || ledger->calls_left < 0);
    }
    streamd_crowd_destroy(crowd);
    streamd_crowd_pool_destroy(options.pool);
    streamd_character_destroy(character);
}

Test(pool, any_allocation_may_fail)
{
    bake_figure();
    ledger_t ledger = {.calls_left = -1};
    daemon_t daemon = daemon_start(NULL);
    streamd_client *client = open_counted(&daemon, &ledger);
    size_t of_client = ledger.bytes;
    for (int pooled = 0; pooled < 2; pooled++) {
        int calls = 0;
        do {
            ledger.calls_left = calls++;
            live_briefly(client, &ledger, pooled);
            cr_assert(ledger.bytes == of_client && memory_of(client).game_bytes == 0);
        } while (ledger.calls_left < 0);
        cr_assert_gt(calls, 25);
    }
    streamd_close(client);
    daemon_stop(&daemon);
}

Test(pool, mistakes_are_refused)
{
    bake_figure();
    fixture_t fixture = fixture_open_pooled(PAGE_BYTES);
    streamd_crowd_pool *pool;
    streamd_crowd *crowd;
    cr_assert_eq(streamd_crowd_pool_create(fixture.client,
                                           &(streamd_crowd_pool_options){.bytes = 100}, &pool),
                 STREAMD_ERROR_ARGUMENT);
    streamd_crowd_options options = {.size = sizeof options, .pool = fixture.pool};
    cr_assert_eq(streamd_crowd_create(fixture.client, fixture.character, &options, &crowd),
                 STREAMD_ERROR_NO_ROOM);
    streamd_crowd_prefetch(fixture.crowd, 0);
    WAIT_UNTIL((advance(&fixture, 0),
                streamd_crowd_poll_clip(fixture.crowd, 0, NULL) == STREAMD_ERROR_TOO_LARGE));

    options.size = 0;
    cr_assert_eq(streamd_crowd_create(fixture.client, fixture.character, &options, &crowd), 0);
    capture_t capture = capture_open(fixture.crowd);
    streamd_crowd_gl *renderer;
    char error[200];
    cr_assert_eq(
        streamd_crowd_gl_create_beside(crowd, capture.renderer, &renderer, error, sizeof error),
        STREAMD_ERROR_ARGUMENT);
    cr_assert(strstr(error, "`size`"));
    capture_close(&capture);
    streamd_crowd_destroy(crowd);
    fixture_close(&fixture);
}

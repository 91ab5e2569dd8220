/* The CPU time of a crowd's frame against skeletons evaluated on the CPU, its draws, the memory of
 * its clips, and whole frames against drawing those baselines. The baselines' cost grows with bones
 * and vertices, and the targets are set for the Knight. Without $STREAMD_TEST_DATA, the far smaller
 * generated figure stands in, and the same figures are printed without those targets.
 *
 * `bench_crowd COUNT` only draws whole frames, of that many characters, on any renderer. */
#include "base/memory.h"
#include "tests/bench/report.h"
#include "tests/crowd/baseline_gl.h"
#include "tests/gl/frames.h"

#include <math.h>
#include <streamd/crowd_gl.h>
#include <string.h>

#define MEMBERS 10000
#define MOST_MEMBERS 100000
#define SOFTWARE_MEMBERS 100
#define ROUNDS 40
#define STEP (1 / 60.0F)
#define SECONDS_PER_CLIP 4

typedef struct scene {
    fixture_t fixture;
    int clips[10];
    size_t clip_count;
    bool is_knight;
    int chest;
    float height;
    streamd_member members[MOST_MEMBERS];
    size_t count;
    float field;
    streamd_crowd_view view;
    uint64_t seed;
} scene_t;

static void open_scene(scene_t *scene)
{
    static const char *const names[] = {"Idle",
                                        "Cheer",
                                        "Walk",
                                        "Run",
                                        "Wave",
                                        "Walking_A",
                                        "Walking_B",
                                        "Running_A",
                                        "Blocking",
                                        "1H_Melee_Attack_Chop",
                                        "1H_Melee_Attack_Stab",
                                        "Dodge_Left",
                                        "Dodge_Right"};
    const char *knight = test_data_path("models/Knight.glb");
    if (knight)
        bake(knight, ARGS("--hide", "*Shield", "--hide", "2H_*", "--hide", "*Offhand"));
    else
        bake_figure();
    scene->is_knight = knight;
    fixture_t *fixture = &scene->fixture;
    *fixture = fixture_serve();
    CHECK(!streamd_crowd_pool_create(fixture->client, NULL, &fixture->pool));
    streamd_crowd_options options = {
        .size = sizeof options, .max_members = MOST_MEMBERS, .pool = fixture->pool};
    CHECK(!streamd_crowd_create(fixture->client, fixture->character, &options, &fixture->crowd));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (streamd_character_find_clip(scene->fixture.character, names[i]) >= 0)
            scene->clips[scene->clip_count++] = clip_named(&scene->fixture, names[i]);
    streamd_character_info info = {0};
    streamd_character_get_info(scene->fixture.character, &info);
    scene->height = info.extent[1];
    scene->chest = socket_named(&scene->fixture, "chest");
    printf("%s: %u bones, %zu of %u clips in play\n", knight ? "Knight" : "Generated figure",
           info.bones, scene->clip_count, info.clips);
}

static void change_clip(scene_t *scene, streamd_member member, float start)
{
    streamd_clip_play request = {.clip =
                                     scene->clips[random_below(&scene->seed, scene->clip_count)],
                                 .start = start,
                                 .fade = 0.25F};
    streamd_crowd_play(scene->fixture.crowd, member, &request);
}

/* A square that is seen from just above the middle of one side. One in ten has a layer. */
static void line_up(scene_t *scene, size_t count)
{
    while (scene->count)
        streamd_crowd_remove(scene->fixture.crowd, scene->members[--scene->count]);
    size_t side = (size_t)ceil(sqrt((double)count));
    float gap = 0.7F * scene->height;
    scene->field = (float)side * gap;
    for (size_t i = 0; i < count; i++) {
        size_t rank = i / side;
        streamd_placement place = {
            .position = {(float)(i % side) * gap - scene->field / 2, 0, -(float)rank * gap},
            .heading = (float)i};
        streamd_member *member = &scene->members[scene->count++];
        streamd_crowd_add(scene->fixture.crowd, &place, member);
        change_clip(scene, *member, (float)random_below(&scene->seed, 1000) / 100);
        if (i % 10 == 0)
            streamd_crowd_play_layer(scene->fixture.crowd, *member,
                                     &(streamd_clip_play){.clip = scene->clips[1]}, scene->chest,
                                     1);
    }
    settle(&scene->fixture);
    scene->view = view_from((float[]){0, 2 * scene->height, 3 * scene->height},
                            (float[]){0, 0, -scene->field / 2});
}

static void simulate(scene_t *scene)
{
    for (size_t i = 0; i < (size_t)((float)scene->count * STEP / SECONDS_PER_CLIP); i++)
        change_clip(scene, scene->members[random_below(&scene->seed, scene->count)], 0);
    streamd_crowd_update(scene->fixture.crowd, STEP);
    streamd_crowd_event event = {0};
    while (streamd_crowd_next_event(scene->fixture.crowd, &event))
        CHECK(event.name);
}

static streamd_crowd_batch batch_view(const scene_t *scene)
{
    streamd_crowd_batch batch = {0};
    CHECK(streamd_crowd_batch_view(scene->fixture.crowd, &scene->view, &batch) == STREAMD_OK);
    return batch;
}

static void check_baseline(scene_t *scene, baseline_t *baseline)
{
    line_up(scene, 1);
    advance(&scene->fixture, 0.2F);
    streamd_crowd_batch batch = batch_view(scene);
    int hand = socket_named(&scene->fixture, "hand.l");
    float ours[16];
    float theirs[3];
    streamd_crowd_get_socket(scene->fixture.crowd, scene->members[0], hand, ours);
    baseline_locate(baseline, batch.instances, hand, theirs);
    for (int axis = 0; axis < 3; axis++)
        CHECK(fabsf(ours[12 + axis] - theirs[axis]) < 0.02F * scene->height);
}

static void measure_cpu(scene_t *scene, baseline_t *baseline)
{
    double times[3][ROUNDS];
    streamd_crowd_batch batch;
    line_up(scene, MEMBERS);
    for (int i = 0; i < 30; i++)
        simulate(scene);
    for (int round = 0; round < ROUNDS; round++) {
        double start = thread_cpu_ns();
        simulate(scene);
        batch = batch_view(scene);
        streamd_crowd_texels texels = {0};
        while (streamd_crowd_next_upload(scene->fixture.crowd, &texels))
            CHECK(texels.width);
        times[0][round] = thread_cpu_ns() - start;
        for (int side = 1; side < 3; side++) {
            start = thread_cpu_ns();
            CHECK(side == 1 ? baseline_skin(baseline, &batch, &(size_t){0})
                            : baseline_pose(baseline, &batch, 12 * baseline_bones(baseline)));
            times[side][round] = thread_cpu_ns() - start;
        }
        streamd_flush(scene->fixture.client);
    }
    printf("%u of %d in view; the baselines evaluate %zu bones\n", batch.visible, MEMBERS,
           baseline_bones(baseline));
    double per_ms[3];
    for (int side = 0; side < 3; side++)
        per_ms[side] = MEMBERS * 1e6 / quantile(times[side], ROUNDS, 0.5);
    report_figure(&(figure_t){"crowd: against skinning on the CPU", "characters/ms", per_ms[0],
                              "pruned skeletons and skin", per_ms[1],
                              .at_least = 50 * scene->is_knight});
    report_figure(&(figure_t){"crowd: against skeletons on the CPU", "characters/ms", per_ms[0],
                              "pruned skeletons", per_ms[2], .at_least = 10 * scene->is_knight});
}

/* The hundred are the middle file of the square, which runs through all LODs. */
static void measure_draws(scene_t *scene)
{
    streamd_crowd_batch many = batch_view(scene);
    for (size_t i = 0; i < MEMBERS; i++)
        if (i % 100 != 50)
            streamd_crowd_remove(scene->fixture.crowd, scene->members[i]);
    report_figure(&(figure_t){"crowd: draws for 10,000", "draws", many.draw_count,
                              "100 over the same LODs", batch_view(scene).draw_count,
                              .at_most = 1});
}

static void measure_memory(const scene_t *scene)
{
    streamd_character_info info = {0};
    streamd_character_get_info(scene->fixture.character, &info);
    double played = 0;
    double all = 0;
    for (size_t i = 0; i < scene->clip_count; i++)
        played += clip_info(&scene->fixture, scene->clips[i]).frames * info.bones * 24 / 1024.0;
    for (int clip = 0; clip < (int)info.clips; clip++)
        all += clip_info(&scene->fixture, clip).frames * info.bones * 24 / 1024.0;
    double held = (double)counters_of(&scene->fixture).peak_bytes / 1024;
    report_figure(&(figure_t){"crowd: pose pool in use", "KiB", held, "the clips in play", played,
                              .at_most = 1.1});
    report_figure(&(figure_t){"crowd: pose pool against keeping all", "KiB", held, "every clip",
                              .baseline = all});
}

typedef enum way {
    WAY_STREAMD,
    WAY_MATRICES,
    WAY_ROTATIONS,
    WAY_POSED,
    WAY_SKINNED,
    WAYS
} way_t;

typedef struct stage {
    scene_t *scene;
    surface_t *surface;
    streamd_crowd_gl *renderer;
    baseline_gl_t *baseline;
    way_t way;
    bool frozen;
} stage_t;

/* Every way pays for playback and culling. */
static void draw_frame(void *context, int frame)
{
    (void)frame;
    stage_t *stage = context;
    if (!stage->frozen)
        simulate(stage->scene);
    streamd_flush(stage->scene->fixture.client);
    streamd_crowd_batch batch = batch_view(stage->scene);
    static const streamd_crowd_blend blends[WAYS] = {
        [WAY_MATRICES] = STREAMD_BLEND_MATRICES, [WAY_ROTATIONS] = STREAMD_BLEND_ROTATIONS};
    streamd_crowd_pass pass = {.size = sizeof pass, .blend = blends[stage->way]};
    memcpy(pass.view_projection, stage->scene->view.view_projection, sizeof pass.view_projection);
    if (stage->way == WAY_POSED)
        baseline_gl_draw_posed(stage->baseline, &batch, pass.view_projection);
    else if (stage->way == WAY_SKINNED)
        baseline_gl_draw_skinned(stage->baseline, &batch, pass.view_projection);
    else
        CHECK(streamd_crowd_gl_draw(stage->renderer, &batch, &pass) == STREAMD_OK);
}

static const uint8_t *draw_still(stage_t *stage, way_t way)
{
    stage->way = way;
    stage->frozen = true;
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
    draw_frame(stage, 0);
    stage->frozen = false;
    return surface_pixels(stage->surface);
}

/* A baseline that drew less would be no comparison. */
static void check_pictures(stage_t *stage)
{
    GLint viewport[4];
    glGetIntegerv(GL_VIEWPORT, viewport);
    size_t bytes = 4 * (size_t)viewport[2] * (size_t)viewport[3];
    uint8_t *ours = memcpy(NEW_ARRAY(uint8_t, bytes), draw_still(stage, WAY_STREAMD), bytes);
    for (way_t way = WAY_POSED; way < WAYS; way++) {
        const uint8_t *theirs = draw_still(stage, way);
        double covered = 0, differing = 0;
        for (size_t green = 1; green < bytes; green += 4) {
            covered += ours[green] || theirs[green];
            differing += abs(ours[green] - theirs[green]) > 16;
        }
        printf("with %s on the CPU, %.1f%% of the crowd's pixels differ from streamd's\n",
               way == WAY_POSED ? "skeletons" : "skinning", 100 * differing / covered);
        CHECK(differing < 0.05 * covered);
    }
    free(ours);
}

static void measure_ways(stage_t *stage, size_t members, int frames)
{
    static const char *const names[WAYS] = {[WAY_MATRICES] = "only matrices",
                                            [WAY_ROTATIONS] = "only rotations",
                                            [WAY_POSED] = "a draw for each skinned character",
                                            [WAY_SKINNED] = "skinning on the CPU"};
    line_up(stage->scene, members);
    for (int i = 0; i < 30; i++)
        simulate(stage->scene);
    streamd_crowd_batch batch = batch_view(stage->scene);
    unsigned turning = 0;
    for (const streamd_crowd_instance *i = batch.instances; i < batch.instances + batch.visible;
         i++)
        turning += i->fade > 0 || i->layer > 0 || i->between[1] > 0;
    printf("%u of %zu in view, %llu triangles; %u need rotations\n", batch.visible, members,
           (unsigned long long)batch.triangles, turning);
    char name[40];
    snprintf(name, sizeof name, "crowd: %zu", members);
    if (members <= MEMBERS)
        check_pictures(stage);

    frame_times_t times[WAYS];
    /* Skinned on the CPU, the largest crowd would upload over a gigabyte a frame. */
    for (way_t way = 0; way < (members <= MEMBERS ? WAYS : WAY_SKINNED); way++) {
        stage->way = way;
        times[way] = frames_measure(stage->surface, frames, draw_frame, stage);
        if (way != WAY_STREAMD)
            frames_report(stage->surface, name, times[WAY_STREAMD], names[way], times[way],
                          way == WAY_POSED && stage->scene->is_knight ? 10 : 0);
    }
}

/* `count` is zero for the usual ones. */
static void measure_frames(scene_t *scene, baseline_t *baseline, size_t count)
{
    stage_t stage = {.scene = scene, .surface = frames_open(640, 360)};
    CHECK(!streamd_crowd_gl_create(scene->fixture.crowd, &stage.renderer, NULL, 0));
    stage.baseline = baseline_gl_create(baseline, scene->fixture.character);
    glEnable(GL_DEPTH_TEST);
    if (surface_is_software(stage.surface)) {
        measure_ways(&stage, count ? count : SOFTWARE_MEMBERS, count > SOFTWARE_MEMBERS ? 1 : 3);
    } else if (count) {
        measure_ways(&stage, count, 20);
    } else {
        measure_ways(&stage, MEMBERS, 60);
        measure_ways(&stage, MOST_MEMBERS, 20);
    }
    baseline_gl_destroy(stage.baseline);
    streamd_crowd_gl_destroy(stage.renderer);
    surface_close(stage.surface);
}

int main(int argc, char **argv)
{
    size_t count = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
    if (argc > 1 && (count == 0 || count > MOST_MEMBERS)) {
        fprintf(stderr, "usage: %s [COUNT], from 1 to %d characters\n", argv[0], MOST_MEMBERS);
        return 2;
    }
    scene_t *scene = NEW(scene_t);
    open_scene(scene);
    baseline_t *baseline = baseline_create(&scene->fixture, scene->clips, scene->clip_count);
    check_baseline(scene, baseline);
    if (!count) {
        measure_cpu(scene, baseline);
        measure_draws(scene);
        measure_memory(scene);
    }
    measure_frames(scene, baseline, count);
    baseline_destroy(baseline);
    fixture_close(&scene->fixture);
    free(scene);
    return 0;
}

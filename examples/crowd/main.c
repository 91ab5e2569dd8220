/* A lit, shadowed crowd whose clips are streamed from a live daemon, in a window or to a PNG. */
#include "base/arguments.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "examples/crowd/stage.h"
#include "examples/support/figure.h"
#include "examples/support/private_daemon.h"

#include <math.h>
#include <stdlib.h>

#define MAX_BAKE_WORDS 64
#define MODEL_CHARACTER "model.character"
#define WARM_UP_SECONDS 1
#define STEP_SECONDS (1 / 60.0F)

typedef struct options {
    const char *model;
    const char *character;
    const char *clips;
    const char *png;
    char **bake_words;
    unsigned count;
    unsigned width;
    unsigned height;
    float seconds;
} options_t;

typedef struct example {
    char *folder;
    private_daemon_t *daemon;
    streamd_client *client;
    streamd_character *character;
    streamd_crowd_pool *pool;
    streamd_crowd *crowd;
    parade_t parade;
    stage_t stage;
} example_t;

static int parse_option(int key, char *argument, flag_state_t *state)
{
    options_t *options = state->input;
    switch (key) {
    case 'm':
        options->model = argument;
        break;
    case 'a':
        options->character = argument;
        break;
    case 'c':
        options->clips = argument;
        break;
    case 'o':
        options->png = argument;
        break;
    case 'n':
        options->count = argument_count(state, "--count", argument, 1000000);
        break;
    case 't':
        options->seconds = (float)argument_number(state, "--seconds", argument, 0, 1e6);
        break;
    case 's':
        argument_sides(state, "--size", argument, 16384, &options->width, &options->height);
        break;
    case FLAG_ARGUMENTS:
        options->bake_words = state->argv + state->next;
        if (!options->model || state->argc - state->next > MAX_BAKE_WORDS)
            flags_error(state, "up to %d words after -- go with --model", MAX_BAKE_WORDS);
        break;
    default:
        return FLAG_UNKNOWN;
    }
    return 0;
}

static bool bake(const options_t *options, const char *folder, failure_t *failure)
{
    if (!options->model)
        return figure_bake(folder, NULL, failure);
    const char *words[MAX_BAKE_WORDS + 8] = {"streamd-bake", "animation", options->model, "-o",
                                             folder,         "--name",    "model"};
    for (size_t i = 0; options->bake_words && options->bake_words[i]; i++)
        words[7 + i] = options->bake_words[i];
    char *printed = sibling_run(words, failure);
    if (!printed)
        return false;
    fputs(printed, stdout);
    free(printed);
    return true;
}

static bool connect_to_daemon(example_t *example, const options_t *options, failure_t *failure)
{
    if (!getenv("STREAMD_SOCKET") != !options->character)
        return FAIL(failure,
                    "to use a daemon of your own, give both STREAMD_SOCKET and --character; "
                    "otherwise give neither");
    example->folder = temporary_folder_create(failure);
    if (!example->folder || (!options->character && !bake(options, example->folder, failure)))
        return false;
    example->daemon =
        private_daemon_start(&(private_daemon_options_t){.assets = example->folder}, failure);
    if (!example->daemon)
        return false;
    streamd_status status = streamd_open(
        &(streamd_options){.socket = private_daemon_socket(example->daemon)}, &example->client);
    return status == STREAMD_OK || FAIL(failure, "%s", streamd_status_text(status));
}

static bool set_up(example_t *example, const options_t *options, failure_t *failure)
{
    if (!connect_to_daemon(example, options, failure))
        return false;
    streamd_context context;
    streamd_register_context(example->client, "parade", &context);
    streamd_enter(example->client, context);

    const char *problem;
    const char *baked = options->model ? MODEL_CHARACTER : FIGURE_CHARACTER;
    const char *name = options->character ? options->character : baked;
    if (streamd_character_load(example->client, name, 0, &example->character, &problem))
        return FAIL(failure, "%s: %s", name, problem);
    streamd_status status = streamd_crowd_pool_create(
        example->client, &(streamd_crowd_pool_options){.bytes = 16 << 20}, &example->pool);
    streamd_crowd_options sizes = {
        .size = sizeof sizes, .max_members = options->count, .pool = example->pool};
    if (status == STREAMD_OK)
        status = streamd_crowd_create(example->client, example->character, &sizes, &example->crowd);
    if (status != STREAMD_OK)
        return FAIL(failure, "%s: %s", name, streamd_status_text(status));

    return parade_begin(&example->parade, example->crowd, options->count, options->clips,
                        !options->model && !options->character, failure) &&
           stage_open(&example->stage, example->crowd, options->png ? NULL : "streamd crowd",
                      (int)options->width, (int)options->height, failure);
}

static bool step(example_t *example, float seconds, failure_t *failure)
{
    const float *eye = example->stage.view.eye;
    streamd_set_viewer(example->client, eye[0], eye[1], eye[2]);
    bool going = parade_update(&example->parade, seconds, failure);
    streamd_status status = streamd_flush(example->client);
    return going && (status == STREAMD_OK || FAIL(failure, "%s", streamd_status_text(status)));
}

/* Waits for the first clips and simulates in fixed steps, so that a picture is repeatable. */
static bool warm_up(example_t *example, failure_t *failure)
{
    streamd_crowd_counters counters = {.waiting_members = 1};
    while (counters.waiting_members) {
        if (!step(example, 0, failure))
            return false;
        streamd_crowd_get_counters(example->crowd, &counters);
        clock_sleep_until_us(clock_now_us() + 1000);
    }
    bool going = true;
    for (long i = lrintf(WARM_UP_SECONDS / STEP_SECONDS); i > 0 && going; i--)
        going = step(example, STEP_SECONDS, failure);
    return going;
}

static void print_summary(const example_t *example, unsigned frames, double seconds)
{
    const streamd_crowd_batch *batch = &example->stage.batch;
    streamd_crowd_counters counters = {0};
    streamd_crowd_get_counters(example->crowd, &counters);
    printf("%u of %u characters in view: %u draws, %llu triangles\n", batch->visible,
           counters.members, batch->draw_count, (unsigned long long)batch->triangles);
    printf("%u clips in %s of the pose pool, %lu events\n", counters.resident_clips,
           text_of_size(counters.used_bytes).text, example->parade.events);
    printf("%.1f ms a frame on %s\n", 1000 * seconds / frames,
           surface_renderer(example->stage.surface));
}

static bool run(example_t *example, const options_t *options, failure_t *failure)
{
    if (options->png && !warm_up(example, failure))
        return false;
    float limit = options->seconds > 0 || options->png ? options->seconds : INFINITY;
    int64_t start = clock_now_us();
    double time = 0;
    float seconds = 0;
    unsigned frames = 0;
    for (bool open = true; open; frames++) {
        if (!step(example, fminf(seconds, 0.25F), failure))
            return false;
        stage_draw(&example->stage, &example->parade, (float)time);
        open = surface_present(example->stage.surface);
        seconds = (float)((double)(clock_now_us() - start) / 1e6 - time);
        time += seconds;
        open &= time < limit;
    }
    print_summary(example, frames, time);
    return !options->png || surface_save_png(example->stage.surface, options->png, failure);
}

static void tear_down(example_t *example)
{
    stage_close(&example->stage);
    parade_end(&example->parade);
    streamd_crowd_destroy(example->crowd);
    streamd_crowd_pool_destroy(example->pool);
    streamd_character_destroy(example->character);
    streamd_close(example->client);
    private_daemon_stop(example->daemon);
    temporary_folder_remove(example->folder);
}

int main(int argc, char **argv)
{
    static const flag_t option_table[] = {
        {"model", 'm', "FILE", 0, "A skinned glTF, GLB or FBX; default: a generated figure"},
        {"character", 'a', "ASSET", 0, "One that the daemon at $STREAMD_SOCKET serves"},
        {"clips", 'c', "PATTERN", 0, "The clips to play, such as '@(Idle|Walk*)'"},
        {"count", 'n', "N", 0, "How many characters; default 64"},
        {"png", 'o', "FILE", 0, "Draw without a window, and save the last frame"},
        {"size", 's', "WxH", 0, "Default 640x360"},
        {"seconds", 't', "N", 0, "Stop after this long"},
        {0},
    };
    static const flag_set_t parser = {
        .options = option_table,
        .parser = parse_option,
        .arguments = "[-- BAKE_OPTION...]",
        .doc = "Shows a crowd whose clips are streamed by a daemon that it starts itself."};
    options_t options = {.count = 64, .width = 640, .height = 360};
    flags_parse(&parser, argc, argv, FLAGS_ANYWHERE, &options);

    example_t example = {0};
    failure_t failure;
    bool done = set_up(&example, &options, &failure) && run(&example, &options, &failure);
    if (!done)
        log_line(NULL, "%s", failure.text);
    tear_down(&example);
    return done ? 0 : 1;
}

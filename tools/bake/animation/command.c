/* The command line of `streamd-bake animation`. */
#include "base/arguments.h"
#include "tools/bake/animation/bake.h"
#include "tools/bake/commands.h"

enum {
    OPTION_NAME = 256,
    OPTION_FPS,
    OPTION_MAX_ERROR,
    OPTION_EVENTS,
    OPTION_ROOT,
    OPTION_ONLY,
    OPTION_SCALE,
    OPTION_LODS,
    OPTION_WEIGHTS,
    OPTION_IMAGE_SIZE,
    OPTION_HIDE,
    OPTION_ATTACH,
    OPTION_JSON
};

static const flag_t option_table[] = {
    {"output", 'o', "DIR", 0, "Write NAME.character and NAME.clips/ here"},
    {"name", OPTION_NAME, "NAME", 0, "Default: the model's file name"},
    {"scale", OPTION_SCALE, "FACTOR", 0, "Such as 0.01 for centimetres to metres"},
    {"json", OPTION_JSON, NULL, 0, "Print the result as JSON, with all names"},
    {.help = "Clips:"},
    {"fps", OPTION_FPS, "RATE", 0, "Frames a second; default: 30, and more where a clip needs it"},
    {"max-error", OPTION_MAX_ERROR, "PERCENT", 0,
     "Raise the rate of clips that stray further between frames, as a share of the height"},
    {"events", OPTION_EVENTS, "FILE", 0, "Named times for each clip, as JSON"},
    {"root", OPTION_ROOT, "BONE", 0,
     "Take root motion from this bone, or \"none\"; default: the topmost that travels"},
    {"only", OPTION_ONLY, "PATTERN", 0, "Bake only these clips; may be repeated"},
    {.help = "Meshes:"},
    {"lods", OPTION_LODS, "COUNT", 0, "Levels of detail, 1 to 4; default 4"},
    {"weights", OPTION_WEIGHTS, "COUNT", 0, "Bones a vertex: 1, 2 or 4; default 4"},
    {"image-size", OPTION_IMAGE_SIZE, "PIXELS", 0, "Shrink larger textures; default 512"},
    {"hide", OPTION_HIDE, "PATTERN", 0, "Parts that start hidden; may be repeated"},
    {"attach", OPTION_ATTACH, "SOCKET=FILE", 0, "Add a model as a rigid part; may be repeated"},
    {0},
};

static void check_options(flag_state_t *state, const animation_options_t *options)
{
    if (options->files.count == 0)
        flags_error(state, "name the model to bake");
    if (!options->output || !*options->output)
        flags_error(state, "name the output folder with -o");
    if (options->name && (!*options->name || strpbrk(options->name, "/\\")))
        flags_error(state, "--name takes a file name without a folder; give the folder to -o");
    for (size_t i = 0; i < options->attach.count; i++)
        if (!strchr(options->attach.items[i], '='))
            flags_error(state, "--attach takes SOCKET=FILE, such as hand.r=sword.glb");
}

static int parse_option(int key, char *argument, flag_state_t *state)
{
    animation_options_t *options = state->input;
    switch (key) {
    case 'o':
        options->output = argument;
        break;
    case OPTION_NAME:
        options->name = argument;
        break;
    case OPTION_EVENTS:
        options->events = argument;
        break;
    case OPTION_ROOT:
        options->root = argument;
        break;
    case OPTION_FPS:
        options->fps = argument_number(state, "--fps", argument, 1, 1000);
        options->automatic_rate = false;
        break;
    case OPTION_MAX_ERROR:
        options->max_error = (float)argument_number(state, "--max-error", argument, 0.05, 100);
        options->automatic_rate = false;
        break;
    case OPTION_SCALE:
        options->scale = (float)argument_number(state, "--scale", argument, 1e-6, 1e6);
        break;
    case OPTION_LODS:
        options->lods = argument_count(state, "--lods", argument, CHARACTER_MAX_LODS);
        break;
    case OPTION_WEIGHTS:
        options->weights = argument_count(state, "--weights", argument, 4);
        break;
    case OPTION_IMAGE_SIZE:
        options->image_size =
            argument_count(state, "--image-size", argument, CHARACTER_MAX_IMAGE_SIDE);
        break;
    case OPTION_ONLY:
        words_add(&options->only, argument);
        break;
    case OPTION_HIDE:
        words_add(&options->hide, argument);
        break;
    case OPTION_ATTACH:
        words_add(&options->attach, argument);
        break;
    case OPTION_JSON:
        options->json = true;
        break;
    case FLAG_ARGUMENT:
        words_add(&options->files, argument);
        break;
    case FLAG_END:
        check_options(state, options);
        break;
    default:
        return FLAG_UNKNOWN;
    }
    return 0;
}

int bake_animation(int argc, char **argv)
{
    static const flag_set_t parser = {
        .options = option_table,
        .parser = parse_option,
        .arguments = "MODEL [CLIP_FILE]... -o DIR",
        .doc =
            "Bakes a skinned glTF, GLB or FBX model into a character, and each of its clips into "
            "an animation texture. Further files add clips for the same skeleton.",
    };
    animation_options_t options = {.fps = 30,
                                   .max_error = INFINITY,
                                   .automatic_rate = true,
                                   .scale = 1,
                                   .lods = CHARACTER_MAX_LODS,
                                   .weights = 4,
                                   .image_size = 512};
    flags_parse(&parser, argc, argv, FLAGS_ANYWHERE, &options);

    bake_t bake;
    failure_t failure;
    bool done = bake_run(&bake, &options, &failure);
    if (done)
        bake_print_summary(&bake);
    else
        log_line(NULL, "%s", failure.text);
    bake_free(&bake);
    free(options.files.items);
    free(options.attach.items);
    free(options.only.items);
    free(options.hide.items);
    return done ? 0 : 1;
}

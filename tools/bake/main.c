/* streamd-bake: hands the command line to the subcommand that it names. */
#include "base/memory.h"
#include "platform/process.h"
#include "tools/bake/commands.h"

#include <argp.h>
#include <stdlib.h>
#include <string.h>

const char *argp_program_version = "streamd-bake " STREAMD_VERSION;

static const bake_command_t commands[] = {
    {"animation", "Bake a skinned model into a character and its clips", bake_animation},
    {"terrain", "Cut a heightmap into a pyramid of tiles", bake_terrain},
    {NULL, NULL, NULL},
};

static int run_command(const bake_command_t *command, struct argp_state *state)
{
    char **argv = &state->argv[state->next - 1];
    char *full_name = text_format("%s %s", state->name, command->name);
    argv[0] = full_name;
    int status = command->run(state->argc - state->next + 1, argv);
    free(full_name);
    state->next = state->argc;
    return status;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    if (key == ARGP_KEY_NO_ARGS)
        argp_error(state, "name what to bake");
    if (key != ARGP_KEY_ARG)
        return ARGP_ERR_UNKNOWN;

    const bake_command_t *command = commands;
    while (command->name && strcmp(command->name, argument) != 0)
        command++;
    if (command->name)
        *(int *)state->input = run_command(command, state);
    else
        argp_error(state, "there is no command \"%s\"", argument);
    return 0;
}

int main(int argc, char **argv)
{
    process_fill_standard_streams();
    struct argp_option help[COUNT_OF(commands) + 1] = {{.doc = "Commands:"}};
    for (size_t i = 0; commands[i].name; i++)
        help[i + 1] = (struct argp_option){.name = commands[i].name,
                                           .flags = OPTION_DOC | OPTION_NO_USAGE,
                                           .doc = commands[i].summary};
    const struct argp parser = {
        .options = help,
        .parser = parse_option,
        .args_doc = "COMMAND [ARG]...",
        .doc = "Turns source art into loose assets that streamd streams."
               "\vEach command has its own --help.",
    };

    int status = 2;
    argp_err_exit_status = 2;
    argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &status);
    return status;
}

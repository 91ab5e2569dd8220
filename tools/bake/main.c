/* streamd-bake: hands the command line to the subcommand that it names. */
#include "base/flags.h"
#include "base/memory.h"
#include "platform/process.h"
#include "tools/bake/commands.h"

#include <stdlib.h>
#include <string.h>

static const bake_command_t commands[] = {
    {"animation", "Bake a skinned model into a character and its clips", bake_animation},
    {"terrain", "Cut a heightmap into a pyramid of tiles", bake_terrain},
    {NULL, NULL, NULL},
};

static int run_command(const bake_command_t *command, flag_state_t *state)
{
    char **argv = &state->argv[state->next - 1];
    char *full_name = text_format("%s %s", state->name, command->name);
    argv[0] = full_name;
    int status = command->run(state->argc - state->next + 1, argv);
    free(full_name);
    state->next = state->argc;
    return status;
}

static int parse_option(int key, char *argument, flag_state_t *state)
{
    if (key == FLAG_NO_ARGUMENTS)
        flags_error(state, "name what to bake");
    if (key != FLAG_ARGUMENT)
        return FLAG_UNKNOWN;

    const bake_command_t *command = commands;
    while (command->name && strcmp(command->name, argument) != 0)
        command++;
    if (command->name)
        *(int *)state->input = run_command(command, state);
    else
        flags_error(state, "there is no command \"%s\"", argument);
    return 0;
}

static void print_commands(FILE *out)
{
    fputs("\n Commands:\n", out);
    for (const bake_command_t *command = commands; command->name; command++)
        fprintf(out, "  %-10s %s\n", command->name, command->summary);
}

int main(int argc, char **argv)
{
    process_fill_standard_streams();
    const flag_set_t parser = {
        .print_commands = print_commands,
        .parser = parse_option,
        .arguments = "COMMAND [ARG]...",
        .doc = "Turns source art into loose assets that streamd streams."
               "\vEach command has its own --help.",
    };

    int status = 2;
    flags_parse(&parser, argc, argv, FLAGS_IN_ORDER, &status);
    return status;
}

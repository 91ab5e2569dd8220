/* streamctl: finds the command and runs it. */
#include "base/memory.h"
#include "base/nearest.h"
#include "base/text.h"
#include "platform/process.h"
#include "tools/streamctl/command.h"

#include <assert.h>
#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

typedef struct command {
    const char *name; /* NULL for a heading */
    const char *summary;
    int (*run)(invocation_t *call);
} command_t;

static const command_t commands[] = {
#define HEADING(text) {NULL, text, NULL},
#define COMMAND(name, summary) {#name, summary, command_##name},
#include "tools/streamctl/commands.def"
};

typedef struct choice {
    invocation_t call;
    const command_t *command;
} choice_t;

static const command_t *find_command(const char *name, flag_state_t *state)
{
    nearest_t nearest = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (!commands[i].name)
            continue;
        if (!strcmp(commands[i].name, name))
            return &commands[i];
        nearest_offer(&nearest, commands[i].name);
    }
    char *shown = text_for_terminal(name);
    if (nearest.best)
        flags_error(state, "there is no command '%s'; did you mean '%s'?", shown, nearest.best);
    flags_error(state, "there is no command '%s'", shown);
}

static int parse_option(int key, char *value, flag_state_t *state)
{
    choice_t *choice = state->input;
    switch (key) {
    case FLAG_START:
        state->child_inputs[0] = &choice->call;
        return 0;
    case FLAG_ARGUMENT:
        choice->command = find_command(value, state);
        choice->call.argv = state->argv + state->next - 1;
        choice->call.argc = state->argc - state->next + 1;
        state->next = state->argc;
        return 0;
    case FLAG_NO_ARGUMENTS:
        flags_fail_with_help(state);
    default:
        return FLAG_UNKNOWN;
    }
}

static void print_commands(FILE *out)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (commands[i].name)
            fprintf(out, "  %-10s %s\n", commands[i].name, commands[i].summary);
        else
            fprintf(out, "\n%s:\n", commands[i].summary);
    fputs("\nOptions, before or after the command:\n", out);
}

int main(int argc, char **argv)
{
    process_fill_standard_streams();
    /* Names are UTF-8, and numbers in tables, CSV and JSON never follow the user's locale. */
    setlocale(LC_CTYPE, "C.UTF-8");

    const flag_set_t flags = {
        .parser = parse_option,
        .arguments = "COMMAND [ARG]...",
        .doc = "Inspects and controls the streamd daemon and its statistics.\v"
               "'streamctl COMMAND --help' describes a command. The exit status is 0 for success, "
               "1 for failure and 2 for bad usage.",
        .children = (const flag_child_t[]){{&common_options, NULL}, {0}},
        .print_commands = print_commands};
    choice_t choice = {0};
    flags_parse(&flags, argc, argv, FLAGS_IN_ORDER, &choice);
    assert(choice.command);

    char title[64];
    snprintf(title, sizeof title, "streamctl %s", choice.command->name);
    choice.call.argv[0] = title;
    int status = choice.command->run(&choice.call);
    if (fflush(stdout) || ferror(stdout)) {
        log_line(NULL, "cannot write the output: %s", strerror(errno));
        return EXIT_FAILURE;
    }
    return status;
}

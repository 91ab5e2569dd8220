/* streamctl: finds the command and runs it. */
#include "base/memory.h"
#include "base/nearest.h"
#include "base/text.h"
#include "platform/process.h"
#include "tools/streamctl/command.h"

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

static const command_t *find_command(const char *name, struct argp_state *state)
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
        argp_error(state, "there is no command '%s'; did you mean '%s'?", shown, nearest.best);
    else
        argp_error(state, "there is no command '%s'", shown);
    free(shown);
    return NULL;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    choice_t *choice = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &choice->call;
        return 0;
    case ARGP_KEY_ARG:
        choice->command = find_command(value, state);
        choice->call.argv = state->argv + state->next - 1;
        choice->call.argc = state->argc - state->next + 1;
        state->next = state->argc;
        return 0;
    case ARGP_KEY_NO_ARGS:
        argp_state_help(state, stderr,
                        (ARGP_HELP_STD_HELP & ~ARGP_HELP_EXIT_OK) | ARGP_HELP_EXIT_ERR);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static char *list_commands(int key, const char *text, void *input)
{
    (void)input;
    char *help = NULL;
    size_t size;
    FILE *stream = key == ARGP_KEY_HELP_PRE_DOC ? open_memstream(&help, &size) : NULL;
    if (!stream)
        return (char *)text;
    fprintf(stream, "%s\n", text);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (commands[i].name)
            fprintf(stream, "  %-10s %s\n", commands[i].name, commands[i].summary);
        else
            fprintf(stream, "\n%s:\n", commands[i].summary);
    fputs("\nOptions, before or after the command:", stream);
    fclose(stream);
    return help;
}

int main(int argc, char **argv)
{
    process_fill_standard_streams();
    /* Names are UTF-8, and numbers in tables, CSV and JSON never follow the user's locale. */
    setlocale(LC_CTYPE, "C.UTF-8");
    argp_program_version = "streamctl " STREAMD_VERSION;
    argp_err_exit_status = EXIT_USAGE;

    const struct argp argp = {
        .parser = parse_option,
        .args_doc = "COMMAND [ARG]...",
        .doc = "Inspects and controls the streamd daemon and its statistics.\v"
               "'streamctl COMMAND --help' describes a command. The exit status is 0 for success, "
               "1 for failure and 2 for bad usage.",
        .children = (const struct argp_child[]){{&common_options, 0, NULL, 0}, {0}},
        .help_filter = list_commands};
    choice_t choice = {0};
    if (argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &choice) || !choice.command)
        return EXIT_USAGE;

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

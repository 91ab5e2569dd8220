#include "tools/streamctl/command.h"

#include "base/paths.h"
#include "base/text.h"
#include "daemon/core/types/vocabulary.h"
#include "daemon/stats/runs.h"
#include "tools/streamctl/output.h"

#include <stdlib.h>

enum {
    KEY_SOCKET = 0x1000,
    KEY_DB,
    KEY_GAME,
    KEY_JSON
};

static int parse_common(int key, char *value, flag_state_t *state)
{
    invocation_t *call = state->input;
    failure_t failure;
    if ((key == KEY_SOCKET || key == KEY_DB) && !*value)
        flags_error(state, "--%s needs a path", key == KEY_DB ? "db" : "socket");
    switch (key) {
    case KEY_SOCKET:
        call->socket = value;
        return 0;
    case KEY_DB:
        call->db = value;
        return 0;
    case KEY_GAME:
        if (!paths_check_game(value, &failure))
            flags_error(state, "%s", text_for_terminal(failure.text));
        call->game = value;
        return 0;
    case KEY_JSON:
        call->json = true;
        return 0;
    default:
        return FLAG_UNKNOWN;
    }
}

const flag_set_t common_options = {
    .options =
        (const flag_t[]){
            {"socket", KEY_SOCKET, "PATH", 0,
             "The daemon's socket (default: $STREAMD_SOCKET, or else the game's)"},
            {"db", KEY_DB, "FILE", 0,
             "The statistics database (default: the running daemon's, or else the game's)"},
            {"game", KEY_GAME, "NAME", 0,
             "Whose socket and database to use (default: \"" PATHS_DEFAULT_GAME "\")"},
            {"json", KEY_JSON, NULL, 0, "Print JSON instead of a table"},
            {0}},
    .parser = parse_common};

typedef struct parsing {
    invocation_t *call;
    const flag_set_t *flags;
    void *input;
    size_t least;
    size_t most;
} parsing_t;

static int parse_arguments(int key, char *value, flag_state_t *state)
{
    (void)value;
    parsing_t *parsing = state->input;
    invocation_t *call = parsing->call;
    switch (key) {
    case FLAG_START:
        state->child_inputs[0] = call;
        if (parsing->flags->parser)
            state->child_inputs[1] = parsing->input;
        return 0;
    case FLAG_ARGUMENTS:
        call->arguments = state->argv + state->next;
        call->argument_count = (size_t)(state->argc - state->next);
        if (call->argument_count > parsing->most)
            flags_error(state, "did not expect '%s'",
                        text_for_terminal(call->arguments[parsing->most]));
        return 0;
    case FLAG_END:
        if (call->argument_count < parsing->least)
            flags_error(state, "expected %s", parsing->flags->arguments);
        return 0;
    default:
        return FLAG_UNKNOWN;
    }
}

void command_parse(invocation_t *call, const flag_set_t *flags, void *input, size_t least,
                   size_t most)
{
    const flag_child_t children[] = {
        {&common_options, "Options of every command:"}, {flags, NULL}, {0}};
    const flag_set_t whole = {.parser = parse_arguments, .children = children};
    parsing_t parsing = {call, flags, input, least, most};
    flags_parse(&whole, call->argc, call->argv, FLAGS_ANYWHERE, &parsing);
}

uint64_t command_run_argument(flag_state_t *state, const char *text)
{
    uint64_t run = 0;
    if (!run_label_parse(text, &run))
        flags_error(state, "'%s' does not name a run; copy one from 'streamctl runs'",
                    text_for_terminal(text));
    return run;
}

streamd_store command_store_argument(flag_state_t *state, const char *text)
{
    streamd_store store = STREAMD_STORE_DEFAULT;
    if (!store_parse(text, &store))
        flags_error(state, "--store takes compact or exact, not '%s'", text);
    return store;
}

double command_late_argument(flag_state_t *state, const char *text)
{
    char *end;
    double percent = strtod(text, &end);
    if (end == text || end[*end == '%'] || !(percent >= 0 && percent <= 100))
        flags_error(state, "--late takes a percentage from 0 to 100, such as 0.05");
    return percent;
}

int command_fail(const failure_t *failure)
{
    output_clear_progress();
    log_line(NULL, "%s", failure->text);
    return EXIT_FAILURE;
}

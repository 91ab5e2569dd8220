/* streamctl top */
#include "base/arguments.h"
#include "tools/streamctl/output.h"
#include "tools/streamctl/top/terminal.h"
#include "tools/streamctl/top/view.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* Where no terminal sets the size. */
#define PLAIN_COLUMNS 120
#define PLAIN_ROWS 64

typedef struct options {
    bool once;
    double interval_s;
} options_t;

static int parse_option(int key, char *value, flag_state_t *state)
{
    options_t *options = state->input;
    if (key == '1')
        options->once = true;
    else if (key == 'n')
        options->interval_s = argument_number(state, "--interval", value, 0.1, 60);
    else
        return FLAG_UNKNOWN;
    return 0;
}

static const flag_set_t flags = {
    .options =
        (const flag_t[]){
            {"once", '1', NULL, 0, "Print the view once as plain text, and exit"},
            {"interval", 'n', "SECONDS", 0, "The time between updates (default: 0.25)"},
            {0}},
    .parser = parse_option,
    .doc = "Shows the running daemon live: the heap, hit and late rates, the active contexts, the "
           "load queue, and late uses with their causes.\v"
           "Space pauses the view and q quits. If the daemon goes away, the view waits for the "
           "next. With --json, or without a terminal, it prints once."};

static int print_once(const invocation_t *call)
{
    struct winsize size = {0};
    bool sized = !ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_col;
    page_t page = page_create(sized ? size.ws_col : PLAIN_COLUMNS, PLAIN_ROWS);
    view_t view = {0};
    if (view_update(&view, call, page.columns, page.rows, CONTROL_PATIENCE_MS) && call->json) {
        output_json(json_incref(view.snapshot));
    } else if (view.connected) {
        view_draw(&view, &page, NULL);
        page_write(&page);
    }
    json_decref(view.snapshot);
    page_free(&page);
    return view.connected ? EXIT_SUCCESS : command_fail(&view.trouble);
}

int command_top(invocation_t *call)
{
    options_t options = {.interval_s = 0.25};
    command_parse(call, &flags, &options, 0, 0);
    if (options.once || call->json || !isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return print_once(call);
    failure_t failure;
    return terminal_run(call, (int)(options.interval_s * 1000), &failure) ? EXIT_SUCCESS
                                                                          : command_fail(&failure);
}

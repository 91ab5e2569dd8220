/* streamd: reads the settings, runs the server, and looks after the process: its signals, and the
 * game that it may have been asked to run. */
#include "base/memory.h"
#include "base/paths.h"
#include "base/text.h"
#include "daemon/server/server.h"

#include <argp.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXIT_USAGE 2
#define KEY_CONFIG 0x100
#define KEY_FIRST_SETTING 0x101
#define MAX_SETTINGS 64
/* How long a game has to end after a signal, before the daemon stops without it. */
#define GAME_GRACE_MS 3000

typedef struct command_line {
    settings_t settings;
    const char *config;
    char **game; /* NULL for none */
} command_line_t;

typedef struct process {
    server_t *server;
    uv_signal_t signals[3];
    uv_process_t game;
    uv_timer_t grace;
    bool game_runs;
    int status;
} process_t;

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    command_line_t *line = state->input;
    failure_t failure;
    if (key == KEY_CONFIG) {
        line->config = value;
    } else if (key >= KEY_FIRST_SETTING && key < KEY_FIRST_SETTING + MAX_SETTINGS) {
        if (!settings_set(&line->settings, setting_table[key - KEY_FIRST_SETTING].name, value, NULL,
                          &failure))
            argp_error(state, "--%s", text_for_terminal(failure.text));
    } else if (key == ARGP_KEY_ARG) {
        if (!state->quoted)
            argp_error(state, "'%s' is not an option: put a game to run after '--'",
                       text_for_terminal(value));
        line->game = state->argv + state->next - 1;
        state->next = state->argc;
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static void parse_flags(int argc, char **argv, command_line_t *line)
{
    struct argp_option options[MAX_SETTINGS + 2] = {
        {"config", KEY_CONFIG, "FILE", 0,
         "Settings, which flags override (default: $XDG_CONFIG_HOME/streamd/GAME.ini)", 0}};
    for (int i = 0; setting_table[i].name; i++)
        options[i + 1] = (struct argp_option){setting_table[i].name,     KEY_FIRST_SETTING + i,
                                              setting_table[i].argument, 0,
                                              setting_table[i].help,     0};
    const struct argp argp = {
        .options = options,
        .parser = parse_option,
        .args_doc = "[-- GAME [ARG]...]",
        .doc = "Streams a game's assets into a shared heap, and learns what to load ahead.\v"
               "With a GAME, runs it and exits with its status; otherwise runs until SIGINT or "
               "SIGTERM. A SIZE is bytes, or has K, M or G."};
    if (argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, line))
        exit(EXIT_USAGE);
}

/* The flags are read twice: to find the file, and then to override it. */
static bool read_settings(int argc, char **argv, command_line_t *line, failure_t *failure)
{
    line->settings = settings_default();
    parse_flags(argc, argv, line);
    char *usual = line->config ? NULL : paths_config(line->settings.game, failure);
    const char *path = usual && !access(usual, F_OK) ? usual : line->config;
    settings_free(&line->settings);
    line->settings = settings_default();
    bool read = !path || settings_read(&line->settings, path, failure);
    free(usual);
    if (!read)
        return false;
    parse_flags(argc, argv, line);
    return (line->settings.root_count ||
            settings_set(&line->settings, "assets", ".", NULL, failure)) &&
           settings_check(&line->settings, failure);
}

static void stop(process_t *process)
{
    if (!process->server)
        return;
    server_stop(process->server);
    process->server = NULL;
    uv_close((uv_handle_t *)&process->grace, NULL);
    if (process->game.data)
        uv_close((uv_handle_t *)&process->game, NULL);
}

static void on_game_exit(uv_process_t *game, int64_t status, int signal)
{
    process_t *process = game->data;
    process->game_runs = false;
    process->status = signal ? 128 + signal : (int)status;
    stop(process);
}

static void on_grace_over(uv_timer_t *timer)
{
    stop(timer->data);
}

static void on_signal(uv_signal_t *handle, int signal)
{
    process_t *process = handle->data;
    if (!process->server)
        return;
    if (!process->game_runs || uv_is_active((uv_handle_t *)&process->grace)) {
        stop(process);
        return;
    }
    process->status = 128 + signal;
    uv_process_kill(&process->game, signal);
    uv_timer_start(&process->grace, on_grace_over, GAME_GRACE_MS, 0);
}

static void start_game(uv_loop_t *loop, process_t *process, char **arguments)
{
    char *variable = text_format("STREAMD_SOCKET=%s", server_socket_path(process->server));
    size_t count = 0;
    while (environ[count])
        count++;
    char **environment = NEW_ARRAY(char *, count + 2);
    environment[0] = variable;
    for (size_t from = 0, to = 1; from < count; from++)
        if (strncmp(environ[from], variable, sizeof "STREAMD_SOCKET") != 0)
            environment[to++] = environ[from];
    uv_stdio_container_t streams[3];
    for (int fd = 0; fd < 3; fd++)
        streams[fd] = (uv_stdio_container_t){UV_INHERIT_FD, .data.fd = fd};
    uv_process_options_t options = {on_game_exit, arguments[0],     arguments,
                                    environment,  .stdio_count = 3, .stdio = streams};
    int error = uv_spawn(loop, &process->game, &options);
    free(environment);
    free(variable);
    process->game.data = process;
    process->game_runs = !error;
    if (error) {
        log_line(NULL, "cannot run %s: %s", arguments[0], uv_strerror(error));
        process->status = EXIT_FAILURE;
        stop(process);
    }
}

/* The handlers stay until the process ends, so that a second signal cannot cut the saving short. */
static void catch_signals(uv_loop_t *loop, process_t *process)
{
    static const int signals[COUNT_OF(process->signals)] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct sigaction inherited;
        if (signals[i] == SIGHUP && !sigaction(SIGHUP, NULL, &inherited) &&
            inherited.sa_handler == SIG_IGN)
            continue; /* under nohup */
        uv_signal_init(loop, &process->signals[i]);
        process->signals[i].data = process;
        uv_signal_start(&process->signals[i], on_signal, signals[i]);
        uv_unref((uv_handle_t *)&process->signals[i]);
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static int serve(const command_line_t *line)
{
    uv_loop_t *loop = uv_default_loop();
    static process_t process;
    catch_signals(loop, &process);
    failure_t failure;
    process.server =
        server_start(loop, &(server_options_t){&line->settings, .listen = true}, &failure);
    if (process.server) {
        uv_timer_init(loop, &process.grace);
        process.grace.data = &process;
        if (line->game)
            start_game(loop, &process, line->game);
        else
            log_line(NULL, "ready at %s, with a heap of %s", server_socket_path(process.server),
                     text_of_size(line->settings.budget).text);
    } else {
        log_line(NULL, "%s", failure.text);
        process.status = EXIT_FAILURE;
    }
    uv_run(loop, UV_RUN_DEFAULT);
    return process.status;
}

int main(int argc, char **argv)
{
    argp_program_version = "streamd " STREAMD_VERSION;
    argp_err_exit_status = EXIT_USAGE;
    /* Large buffers go back to the system when they are freed, however many there have been. */
    mallopt(M_MMAP_THRESHOLD, 128 << 10);

    command_line_t line = {0};
    failure_t failure;
    int status = EXIT_USAGE;
    if (read_settings(argc, argv, &line, &failure))
        status = serve(&line);
    else
        log_line(NULL, "%s", failure.text);
    settings_free(&line.settings);
    return status;
}

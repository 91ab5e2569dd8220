/* streamd: reads the settings, runs the server, and looks after the process: its signals, and the
 * game that it may have been asked to run. */
#include "base/flags.h"
#include "base/memory.h"
#include "base/paths.h"
#include "base/text.h"
#include "daemon/dropin/launcher.h"
#include "daemon/server/server.h"
#include "platform/path.h"
#include "platform/process.h"
#include "platform/supervisor.h"

#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define KEY_CONFIG 0x100
#define KEY_DROP_IN 0x101
#define KEY_FIRST_SETTING 0x102
#define MAX_SETTINGS 64
/* How long a game has to end after a signal, before the daemon stops without it. */
#define GAME_GRACE_MS 3000

typedef struct command_line {
    settings_t settings;
    const char *config;
    char **game; /* NULL for none */
    bool drop_in;
    bool measure;
} command_line_t;

/* Static, because the signal handlers use its last member. */
static struct {
    server_t *server;
    launcher_t *launcher; /* NULL without --drop-in */
    bool game;            /* runs */
    uv_timer_t grace;
    int status;
    uv_async_t signalled;
} process;

static bool is_switch(const char *argument)
{
    return !strcmp(argument, "on|off");
}

/* A switch takes the next word too, as in `--watch off`. Alone, it is on. */
static const char *take_switch_value(flag_state_t *state)
{
    bool has_value = state->next < state->argc && *state->argv[state->next] != '-';
    return has_value ? state->argv[state->next++] : "on";
}

static int parse_option(int key, char *value, flag_state_t *state)
{
    command_line_t *line = state->input;
    failure_t failure;
    if (key == KEY_CONFIG) {
        line->config = value;
    } else if (key == KEY_DROP_IN) {
        line->drop_in = true;
        line->measure = value;
        if (value && strcasecmp(value, "measure") != 0)
            flags_error(state, "--drop-in has no mode '%s': give --drop-in or --drop-in=measure",
                        text_for_terminal(value));
    } else if (key == FLAG_END && line->drop_in && !line->game) {
        flags_error(state, "--drop-in needs a game to run: put it after '--'");
    } else if (key >= KEY_FIRST_SETTING && key < KEY_FIRST_SETTING + MAX_SETTINGS) {
        if (!settings_set(&line->settings, setting_table[key - KEY_FIRST_SETTING].name,
                          value ? value : take_switch_value(state), NULL, &failure))
            flags_error(state, "--%s", text_for_terminal(failure.text));
    } else if (key == FLAG_ARGUMENT) {
        if (!state->quoted)
            flags_error(state, "'%s' is not an option: put a game to run after '--'",
                        text_for_terminal(value));
        line->game = state->argv + state->next - 1;
        state->next = state->argc;
    } else {
        return FLAG_UNKNOWN;
    }
    return 0;
}

static void parse_flags(int argc, char **argv, command_line_t *line)
{
    flag_t options[MAX_SETTINGS + 3] = {
        {"config", KEY_CONFIG, "FILE", 0,
         "Settings, which flags override (default: " HELP_CONFIG "/GAME.ini)"},
        {"drop-in", KEY_DROP_IN, "measure", FLAG_VALUE_OPTIONAL,
         "Streams the sounds of an unmodified OpenAL game, or only measures what that would save"}};
    for (int i = 0; setting_table[i].name; i++)
        options[i + 2] = (flag_t){
            setting_table[i].name, KEY_FIRST_SETTING + i, setting_table[i].argument,
            is_switch(setting_table[i].argument) ? FLAG_VALUE_OPTIONAL : 0, setting_table[i].help};
    const flag_set_t flags = {
        .options = options,
        .parser = parse_option,
        .arguments = "[-- GAME [ARG]...]",
        .doc = "Streams a game's assets into a shared heap, and learns what to load ahead.\v"
               "With a GAME, runs it and exits with its status; otherwise runs until SIGINT or "
               "SIGTERM. A SIZE is bytes, or has K, M or G."};
    flags_parse(&flags, argc, argv, FLAGS_IN_ORDER, line);
}

/* The flags are read twice: to find the file, and then to override it. */
static bool read_settings(int argc, char **argv, command_line_t *line, failure_t *failure)
{
    line->settings = settings_default();
    parse_flags(argc, argv, line);
    if (line->drop_in && !line->settings.game)
        line->settings.game = launcher_game_name(line->game[0]);
    char *usual = line->config ? NULL : paths_config(line->settings.game, failure);
    const char *path = usual && !access(usual, F_OK) ? usual : line->config;
    char *game = line->drop_in ? text_copy(line->settings.game) : NULL;
    settings_free(&line->settings);
    line->settings = settings_default();
    line->settings.game = game;
    if (line->drop_in)
        line->settings.budget = 0; /* the launcher chooses one */
    bool read = !path || settings_read(&line->settings, path, failure);
    free(usual);
    if (!read)
        return false;
    parse_flags(argc, argv, line);
    if (!settings_check(&line->settings, failure))
        return false;
    if (line->drop_in &&
        !(process.launcher = launcher_start(&line->settings, line->measure, argv, failure)))
        return false;
    return line->settings.root_count || settings_set(&line->settings, "assets", ".", NULL, failure);
}

static void stop(void)
{
    if (process.game)
        launcher_game_ended(process.launcher);
    server_stop(process.server);
    process.server = NULL;
    uv_close((uv_handle_t *)&process.grace, NULL);
}

static void on_grace_over(uv_timer_t *timer)
{
    (void)timer;
    stop();
}

static void on_signalled(uv_async_t *async)
{
    (void)async;
    int signal = supervisor_take_signal();
    if (!process.server)
        return;
    bool game_ended = process.game && supervisor_game_ended(&process.status);
    if (game_ended || (signal && (!process.game || uv_is_active((uv_handle_t *)&process.grace)))) {
        stop();
    } else if (signal) {
        process.status = 128 + signal;
        supervisor_pass_on(signal);
        uv_timer_start(&process.grace, on_grace_over, GAME_GRACE_MS, 0);
    }
}

static void wake_loop(void)
{
    uv_async_send(&process.signalled); /* which a signal handler may call */
}

static void catch_signals(uv_loop_t *loop)
{
    uv_async_init(loop, &process.signalled, on_signalled);
    uv_unref((uv_handle_t *)&process.signalled);
    supervisor_start(wake_loop);
}

static void start_game(char **arguments)
{
    int error = supervisor_run(arguments, server_socket_path(process.server));
    process.game = !error;
    if (error) {
        log_line(NULL, "cannot run %s: %s", arguments[0], strerror(error));
        process.status = EXIT_FAILURE;
        stop();
    }
}

static int serve(const command_line_t *line)
{
    static uv_loop_t loop;
    failure_t failure;
    if (!server_open_loop(&loop, true, &failure)) {
        log_line(NULL, "%s", failure.text);
        return EXIT_FAILURE;
    }
    catch_signals(&loop);
    process.server = server_start(
        &loop, &(server_options_t){&line->settings, .listen = true, .owns_process = true},
        &failure);
    if (process.server) {
        uv_timer_init(&loop, &process.grace);
        if (line->game)
            start_game(line->game);
        else
            log_line(NULL, "ready at %s, with a heap of %s", server_socket_path(process.server),
                     text_of_size(line->settings.budget).text);
    } else {
        log_line(NULL, "%s", failure.text);
        process.status = EXIT_FAILURE;
    }
    uv_run(&loop, UV_RUN_DEFAULT);
    return process.status;
}

/* The process is ours, so malloc and SQLite can be told to keep little. */
static void keep_memory_small(void)
{
    process_keep_malloc_small();
    /* Otherwise each connection takes its first 20 pages in one piece. */
    sqlite3_config(SQLITE_CONFIG_PAGECACHE, NULL, 0, 0);
}

int main(int argc, char **argv)
{
    keep_memory_small();

    command_line_t line = {0};
    failure_t failure;
    int status = EXIT_USAGE;
    if (read_settings(argc, argv, &line, &failure))
        status = serve(&line);
    else
        log_line(NULL, "%s", failure.text);
    launcher_finish(process.launcher);
    settings_free(&line.settings);
    return status;
}

#include "platform/supervisor.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void (*notify)(void);
static atomic_int stop_signal, interrupts;
static pid_t game;

static void give_up(int signal)
{
    (void)signal;
    _exit(128 + SIGINT);
}

static void handle_signal(int signal)
{
    int error = errno;
    if (signal == SIGINT && atomic_fetch_add(&interrupts, 1) == 1) {
        sigaction(SIGALRM, &(struct sigaction){.sa_handler = give_up}, NULL);
        alarm(SUPERVISOR_LAST_CHANCE_S);
    }
    if (signal == SIGINT || signal == SIGTERM || signal == SIGHUP)
        atomic_store(&stop_signal, signal);
    notify();
    errno = error;
}

/* SIGPIPE and SIGXFSZ are caught rather than ignored, so that the game does not inherit that. What
 * was ignored from the start, as SIGHUP is under nohup, stays so for both. */
void supervisor_start(void (*changed)(void))
{
    static const int always[] = {SIGINT, SIGTERM, SIGCHLD};
    static const int unless_ignored[] = {SIGHUP, SIGPIPE, SIGXFSZ};
    notify = changed;
    struct sigaction caught = {.sa_handler = handle_signal, .sa_flags = SA_RESTART}, inherited;
    for (size_t i = 0; i < sizeof always / sizeof *always; i++)
        sigaction(always[i], &caught, NULL);
    for (size_t i = 0; i < sizeof unless_ignored / sizeof *unless_ignored; i++)
        if (!sigaction(unless_ignored[i], NULL, &inherited) && inherited.sa_handler != SIG_IGN)
            sigaction(unless_ignored[i], &caught, NULL);
}

int supervisor_take_signal(void)
{
    return atomic_exchange(&stop_signal, 0);
}

static size_t count_of(char *const *words)
{
    size_t count = 0;
    while (words[count])
        count++;
    return count;
}

/* For a script with no #! line. */
static int run_in_shell(char *const *arguments, char *const *environment)
{
    size_t count = count_of(arguments) + 1;
    char *words[count + 3];
    memcpy(mempcpy(words, (char *[]){"sh", "-c", "exec \"$0\" \"$@\""}, 3 * sizeof *words),
           arguments, count * sizeof *words);
    return posix_spawn(&game, "/bin/sh", NULL, NULL, words, environment);
}

/* Not with uv_spawn, which would give the game every signal's default action, even under nohup. */
int supervisor_run(char *const *arguments, const char *socket)
{
    char variable[sizeof "STREAMD_SOCKET=" + strlen(socket)];
    snprintf(variable, sizeof variable, "STREAMD_SOCKET=%s", socket);
    char *environment[count_of(environ) + 2], **end = environment;
    *end++ = variable;
    for (char **each = environ; *each; each++)
        if (strncmp(*each, variable, sizeof "STREAMD_SOCKET") != 0)
            *end++ = *each;
    *end = NULL;
    int error = posix_spawnp(&game, arguments[0], NULL, NULL, arguments, environment);
    return error == ENOEXEC ? run_in_shell(arguments, environment) : error;
}

bool supervisor_game_ended(int *status)
{
    int how;
    if (waitpid(game, &how, WNOHANG) <= 0)
        return false;
    *status = WIFSIGNALED(how) ? 128 + WTERMSIG(how) : WEXITSTATUS(how);
    return true;
}

void supervisor_pass_on(int signal)
{
    kill(game, signal);
}

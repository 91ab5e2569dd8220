#include "examples/support/private_daemon.h"

#include "base/clock.h"
#include "base/memory.h"
#include "platform/transport.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct private_daemon {
    pid_t process; /* zero if it is not ours, or has gone */
    char *folder;
    char *socket;
};

/* Returns -1 on failure. */
static pid_t sibling_start(const char *const *words, int output)
{
    char *self = realpath("/proc/self/exe", NULL);
    char *beside = text_format("%s/%s", self ? dirname(self) : ".", words[0]);
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        dup2(output, STDOUT_FILENO);
        execv(beside, (char *const *)words);
        execvp(words[0], (char *const *)words);
        dprintf(STDERR_FILENO, "cannot run %s: build it, or put it on the PATH\n", words[0]);
        _exit(127);
    }
    free(beside);
    free(self);
    return child;
}

char *sibling_run(const char *const *words, failure_t *failure)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        failure_set(failure, "cannot run %s: %s", words[0], strerror(errno));
        return NULL;
    }
    pid_t child = sibling_start(words, ends[1]);
    close(ends[1]);

    char *output = NULL;
    size_t capacity = 0, length = 0;
    for (ssize_t got = 1; got > 0; length += got > 0 ? (size_t)got : 0) {
        RESERVE(output, capacity, length + 4096);
        got = read(ends[0], output + length, capacity - length - 1);
    }
    output[length] = '\0';
    close(ends[0]);

    int status = 0;
    if (child > 0 && waitpid(child, &status, 0) == child && status == 0)
        return output;
    failure_set(failure, "%s failed", words[0]);
    free(output);
    return NULL;
}

char *temporary_folder_create(failure_t *failure)
{
    const char *parent = getenv("TMPDIR");
    char *folder = text_format("%s/streamd-example-XXXXXX", parent && *parent ? parent : "/tmp");
    if (mkdtemp(folder))
        return folder;
    failure_set(failure, "cannot make %s: %s; set TMPDIR", folder, strerror(errno));
    free(folder);
    return NULL;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

void temporary_folder_remove(char *folder)
{
    if (folder)
        nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    free(folder);
}

static bool is_listening(const char *path)
{
    transport_address_t address;
    transport_address(path, NULL, &address);
    os_handle_t probe = transport_connect(&address);
    bool listening = os_handle_is_open(probe);
    os_handle_close(&probe);
    return listening;
}

static bool launch(private_daemon_t *daemon, const private_daemon_options_t *options,
                   failure_t *failure)
{
    char *db = options->db ? text_copy(options->db) : text_format("%s/stats.db", daemon->folder);
    char *cache = text_format("%s/cache", daemon->folder);
    const char *flags[][2] = {{"--socket", daemon->socket},
                              {"--db", db},
                              {"--cache", cache},
                              {"--assets", options->assets},
                              {"--budget", options->budget},
                              {"--device", options->device}};
    const char *words[2 * COUNT_OF(flags) + 2] = {"streamd"};
    for (size_t i = 0, count = 1; i < COUNT_OF(flags); i++)
        if (flags[i][1]) {
            words[count++] = flags[i][0];
            words[count++] = flags[i][1];
        }
    pid_t process = sibling_start(words, STDERR_FILENO);
    free(db);
    free(cache);

    while (!is_listening(daemon->socket)) {
        if (process < 0 || waitpid(process, NULL, WNOHANG) != 0)
            return FAIL(failure, "the daemon did not start");
        clock_sleep_until_us(clock_now_us() + 2000);
    }
    daemon->process = process;
    return true;
}

private_daemon_t *private_daemon_start(const private_daemon_options_t *options, failure_t *failure)
{
    private_daemon_t *daemon = NEW(private_daemon_t);
    const char *given = getenv("STREAMD_SOCKET");
    if (given && *given) {
        daemon->socket = text_copy(given);
        return daemon;
    }
    daemon->folder = temporary_folder_create(failure);
    if (daemon->folder) {
        daemon->socket = text_format("%s/socket", daemon->folder);
        if (launch(daemon, options, failure))
            return daemon;
    }
    private_daemon_stop(daemon);
    return NULL;
}

const char *private_daemon_socket(const private_daemon_t *daemon)
{
    return daemon->socket;
}

void private_daemon_stop(private_daemon_t *daemon)
{
    if (!daemon)
        return;
    if (daemon->process) {
        kill(daemon->process, SIGTERM);
        waitpid(daemon->process, NULL, 0);
    }
    temporary_folder_remove(daemon->folder);
    free(daemon->socket);
    free(daemon);
}

/* The part that is for Linux. tests/windows has its own. */
#include "tests/support/process.h"

#include "tests/support/check.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

pid_t process_start(const char *const *arguments, const char *out_path, const char *err_path)
{
    int flags = O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC;
    int out = open(out_path, flags, 0600);
    int err = open(err_path, flags, 0600);
    CHECK(out >= 0 && err >= 0);
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(out, STDOUT_FILENO);
        dup2(err, STDERR_FILENO);
        /* Criterion's sandbox would take a child that inherits this for one of its own workers. */
        unsetenv("BXFI_MAP");
        execvp(arguments[0], (char *const *)arguments);
        _exit(127);
    }
    close(out);
    close(err);
    return child;
}

int process_wait(pid_t process)
{
    int status;
    CHECK(waitpid(process, &status, 0) == process);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

const char process_null_device[] = "/dev/null";

bool process_has_ended(pid_t process)
{
    return waitpid(process, NULL, WNOHANG);
}

void process_stop(pid_t process)
{
    kill(process, SIGTERM);
}

void process_kill(pid_t process)
{
    kill(process, SIGKILL);
}

size_t process_count(pid_t process, const char *folder)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", process, folder);
    DIR *entries = opendir(path);
    CHECK(entries);
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(entries));)
        count += *entry->d_name != '.';
    closedir(entries);
    return count;
}

size_t process_mappings(pid_t process, const char *name)
{
    char line[512];
    snprintf(line, sizeof line, "/proc/%d/maps", process);
    FILE *maps = fopen(line, "re");
    CHECK(maps);
    size_t count = 0;
    while (fgets(line, sizeof line, maps))
        count += strstr(line, name) != NULL;
    fclose(maps);
    return count;
}

size_t process_memory(pid_t process, const char *field)
{
    char line[256];
    snprintf(line, sizeof line, "/proc/%d/status", process);
    FILE *status = fopen(line, "re");
    CHECK(status);
    while (strncmp(line, field, strlen(field)) != 0)
        CHECK(fgets(line, sizeof line, status));
    fclose(status);
    return 1024 * strtoull(line + strlen(field) + 1, NULL, 10);
}

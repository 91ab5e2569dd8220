#include "tests/support/process.h"

#include "tests/support/check.h"
#include "tests/support/scratch.h"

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

outcome_t process_run(const char *const *arguments)
{
    const char *out = scratch_path("process/out");
    const char *err = scratch_path("process/err");
    outcome_t outcome = {.status = process_wait(process_start(arguments, out, err))};
    outcome.out = scratch_keep(file_read(out, &outcome.out_size));
    outcome.err = scratch_keep(file_read(err, NULL));
    return outcome;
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

json_t *process_run_json(const char *const *arguments)
{
    outcome_t outcome = process_run(arguments);
    json_t *json = outcome.status == 0 ? json_loads(outcome.out, 0, NULL) : NULL;
    if (!json)
        fprintf(stderr, "%s exited with %d:\n%s%s", arguments[0], outcome.status, outcome.out,
                outcome.err);
    CHECK(json);
    return json;
}

double json_number_at(const json_t *object, const char *key)
{
    CHECK(json_is_number(json_object_get(object, key)));
    return json_number_value(json_object_get(object, key));
}

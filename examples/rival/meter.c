/* Runs a command, and prints the CPU time and the peak PSS of all of its processes. PSS, the
 * proportional set size, is resident memory with each shared page split among those that map it, so
 * a heap that two processes share counts once. */
#include "base/clock.h"

#include <err.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SAMPLE_US = 100000
};

typedef struct memory {
    long all_kib;
    long files_kib; /* the part that is programs and libraries, as they are on disk */
} memory_t;

static FILE *open_proc(long process, const char *name)
{
    char path[96];
    snprintf(path, sizeof path, "/proc/%ld/task/%ld/%s", process, process, name);
    return fopen(path, "re");
}

static void add_tree(long process, memory_t *memory)
{
    char line[256];
    FILE *file = open_proc(process, "smaps_rollup");
    while (file && fgets(line, sizeof line, file)) {
        if (!strncmp(line, "Pss:", 4))
            memory->all_kib += strtol(line + 4, NULL, 10);
        if (!strncmp(line, "Pss_File:", 9))
            memory->files_kib += strtol(line + 9, NULL, 10);
    }
    if (file)
        fclose(file);

    file = open_proc(process, "children");
    char *next = file ? fgets(line, sizeof line, file) : NULL;
    for (long child; next && (child = strtol(next, &next, 10)) > 0;)
        add_tree(child, memory);
    if (file)
        fclose(file);
}

static long milliseconds(struct timeval time)
{
    return time.tv_sec * 1000 + time.tv_usec / 1000;
}

int main(int count, char **arguments)
{
    if (count < 2)
        errx(2, "name a command to run");
    if (access("/proc/thread-self/children", R_OK))
        errx(1, "this kernel does not list a process's children: it lacks CONFIG_PROC_CHILDREN");
    pid_t process;
    int status = posix_spawnp(&process, arguments[1], NULL, NULL, arguments + 1, environ);
    if (status)
        errx(1, "cannot run %s: %s", arguments[1], strerror(status));

    memory_t peak = {0};
    struct rusage usage;
    while (wait4(process, &status, WNOHANG, &usage) == 0) {
        memory_t now = {0};
        add_tree(process, &now);
        peak = now.all_kib > peak.all_kib ? now : peak;
        clock_sleep_until_us(clock_now_us() + SAMPLE_US);
    }
    printf("cpu_ms %ld\npss_kib %ld\ncode_kib %ld\n",
           milliseconds(usage.ru_utime) + milliseconds(usage.ru_stime), peak.all_kib,
           peak.files_kib);
    return status != 0;
}

/* What a running process has used so far, over all of its threads. */
#ifndef STREAMD_TESTS_USAGE_H
#define STREAMD_TESTS_USAGE_H

#include "base/memory.h"
#include "tests/support/check.h"
#include "tests/support/scratch.h"

#include <glob.h>
#include <sys/types.h>
#include <time.h>

typedef struct usage {
    double cpu_s;
    double wake_ups; /* times that a living thread was put on a core */
} usage_t;

static inline usage_t usage_of(pid_t process)
{
    clockid_t clock;
    struct timespec used;
    CHECK(!clock_getcpuclockid(process, &clock) && !clock_gettime(clock, &used));
    usage_t usage = {.cpu_s = (double)used.tv_sec + (double)used.tv_nsec / 1e9};
    glob_t threads;
    CHECK(
        !glob(scratch_keep(text_format("/proc/%d/task/*/schedstat", process)), 0, NULL, &threads));
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        char *at = scratch_keep(file_read(threads.gl_pathv[i], NULL));
        if (!at)
            continue; /* it has just ended */
        strtod(at, &at);
        strtod(at, &at);
        usage.wake_ups += strtod(at, &at);
    }
    globfree(&threads);
    return usage;
}

#endif

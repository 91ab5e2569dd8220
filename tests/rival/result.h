/* What scripts/rival.sh leaves for one way of playing: lines of a key and a number. */
#ifndef STREAMD_TESTS_RIVAL_RESULT_H
#define STREAMD_TESTS_RIVAL_RESULT_H

#include "tests/support/check.h"
#include "tests/support/process.h"
#include "tests/support/scratch.h"

#include <string.h>

#define RIVAL_COMMAND(walks, ...)                                                                  \
    ARGS("/usr/bin/env", "-C", (STREAMD_SOURCE_DIR), "bash", "scripts/rival.sh",                   \
         (STREAMD_BIN_DIR), walks, scratch_path("out"), __VA_ARGS__)

static inline double rival_result(const char *way, const char *key)
{
    const char *line = strstr(scratch_keep(file_read(scratch_path("out/%s.txt", way), NULL)), key);
    CHECK(line);
    return strtod(line + strlen(key), NULL);
}

#endif

/* What the fuzz targets share. Each checks what its parser promises of the input that it accepts,
 * and leaves the rest to the sanitizers. */
#ifndef STREAMD_TESTS_FUZZ_H
#define STREAMD_TESTS_FUZZ_H

#include "base/message.h"
#include "tests/support/check.h"
#include "tests/support/scratch.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define FIXTURE(path) STREAMD_SOURCE_DIR "/tests/" path

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void fuzz_ignore_line(void *user, const char *line)
{
    (void)user, (void)line;
}

#define FUZZ_LOGGER ((logger_t){fuzz_ignore_line, NULL})

static inline int fuzz_memory_file(const void *bytes, size_t size)
{
    int fd = memfd_create("fuzz", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    CHECK(write(fd, bytes, size) == (ssize_t)size);
    return fd;
}

#endif

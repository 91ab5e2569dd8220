#include "tools/bake/output.h"

#include "base/memory.h"
#include "base/paths.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool write_file(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "wbe");
    if (!file)
        return false;
    bool written = fwrite(bytes, 1, size, file) == size;
    return fclose(file) == 0 && written;
}

bool output_write(const char *path, const void *bytes, size_t size, failure_t *failure)
{
    char *partial = text_format("%s.%d.partial", path, getpid());
    bool done = paths_make_parents_as(partial, 0777) && write_file(partial, bytes, size) &&
                rename(partial, path) == 0;
    if (!done) {
        failure_set(failure, "cannot write %s: %s; check the folder given to -o", path,
                    strerror(errno));
        unlink(partial);
    }
    free(partial);
    return done;
}

bool output_make_folder(const char *folder, failure_t *failure)
{
    char *path = text_format("%s/", folder);
    bool done = paths_make_parents_as(path, 0777) ||
                FAIL(failure, "cannot make the folder %s: %s", folder, strerror(errno));
    free(path);
    return done;
}

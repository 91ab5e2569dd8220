/* The part that is for Linux. tests/windows has its own. */
#include "tests/support/check.h"
#include "tests/support/scratch.h"

#include <ftw.h>
#include <glob.h>
#include <unistd.h>

static char folder[] = "/tmp/streamd-test-XXXXXX";
static pid_t folder_owner;

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)info, (void)type, (void)walk;
    remove(path);
    return 0;
}

static void remove_folder(void)
{
    if (folder_owner == getpid())
        nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_folder(void)
{
    if (!folder_owner) {
        CHECK(mkdtemp(folder));
        folder_owner = getpid();
        atexit(remove_folder);
    }
    return folder;
}

void scratch_warm_cache(void)
{
    glob_t found = {0};
    glob(scratch_path("cache/*.sdcache"), 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        free(file_read(found.gl_pathv[i], NULL));
    globfree(&found);
}

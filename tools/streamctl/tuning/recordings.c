#include "tools/streamctl/tuning/recordings.h"

#include "base/memory.h"
#include "daemon/stats/queries.h"
#include "daemon/stats/runs.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define MOST_RECORDINGS 4
/* Past a second recording, more are taken only up to this many uses, so that the wait is short. */
#define ENOUGH_USES 20000
/* A run with under a quarter of the uses of the first checks little. */
#define LEAST_SHARE 4

void recordings_add(recordings_t *recordings, char *path)
{
    RESERVE(recordings->paths, recordings->capacity, recordings->count + 1);
    recordings->paths[recordings->count++] = path;
}

void recordings_clear(recordings_t *recordings)
{
    for (size_t i = 0; i < recordings->count; i++)
        free(recordings->paths[i]);
    free(recordings->paths);
    *recordings = (recordings_t){0};
}

/* A recording is called DATE-TIME-RUN.csv, and may have been gzipped since. Zero for other names.
 */
static uint64_t run_in_name(const char *name)
{
    const char *dash = strrchr(name, '-');
    const char *dot = dash ? strchr(dash, '.') : NULL;
    if (!dot || (strcmp(dot, ".csv") != 0 && strcmp(dot, ".csv.gz") != 0))
        return 0;
    char label[sizeof(run_label_t) + 1];
    snprintf(label, sizeof label, "%.*s", (int)(dot - dash - 1), dash + 1);
    uint64_t run;
    return run_label_parse(label, &run) ? run : 0;
}

static int newest_first(const void *a, const void *b)
{
    return strcmp(*(char *const *)b, *(char *const *)a);
}

static void list_newest_first(recordings_t *recordings, const char *path)
{
    size_t before = recordings->count;
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (run_in_name(entry->d_name))
            recordings_add(recordings, text_format("%s/%s", path, entry->d_name));
    closedir(folder);
    if (recordings->count > before)
        qsort(recordings->paths + before, recordings->count - before, sizeof *recordings->paths,
              newest_first);
}

bool recordings_add_named(tester_t *tester, char *const *paths, size_t count, failure_t *failure)
{
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        recordings_t listed = {0};
        struct stat status;
        if (!stat(paths[i], &status) && S_ISDIR(status.st_mode))
            list_newest_first(&listed, paths[i]);
        else
            recordings_add(&listed, text_copy(paths[i]));
        ok = listed.count ||
             FAIL(failure, "%s has no recordings of 'streamd --record': name the trace files",
                  paths[i]);
        for (size_t each = 0; ok && each < listed.count; each++)
            ok = tester_add(tester, listed.paths[each], failure);
        recordings_clear(&listed);
    }
    return ok;
}

static bool add_run(recordings_t *found, const recordings_t *listed, const run_total_t *run)
{
    for (size_t i = 0; run->uses && i < listed->count; i++)
        if (run_in_name(listed->paths[i]) == run->id) {
            recordings_add(found, text_copy(listed->paths[i]));
            return true;
        }
    return false;
}

void recordings_of_run(recordings_t *found, const char *folder, store_t *store, uint64_t run)
{
    recordings_t listed = {0};
    run_list_t runs = {0};
    list_newest_first(&listed, folder);
    if (listed.count)
        query_runs(store, &runs, &(failure_t){""});
    const run_total_t *first = NULL;
    for (size_t i = runs.count; !first && i-- > 0;)
        if ((!run || runs.runs[i].id == run) && add_run(found, &listed, &runs.runs[i]))
            first = &runs.runs[i];
    uint64_t uses = first ? first->uses : 0;
    for (size_t i = runs.count; first && found->count < MOST_RECORDINGS && i-- > 0;) {
        const run_total_t *other = &runs.runs[i];
        if (other != first && other->uses >= first->uses / LEAST_SHARE &&
            (found->count == 1 || uses + other->uses <= ENOUGH_USES) &&
            add_run(found, &listed, other))
            uses += other->uses;
    }
    run_list_clear(&runs);
    recordings_clear(&listed);
}

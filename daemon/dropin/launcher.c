#include "daemon/dropin/launcher.h"

#include "base/memory.h"
#include "base/paths.h"
#include "base/text.h"
#include "daemon/assets/assets.h"
#include "daemon/dropin/sounds.h"
#include "daemon/dropin/summary.h"
#include "platform/shared_memory.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#define LIBRARY "streamd/libstreamd-drop-in.so"

#define FIRST_BUDGET (1U << 20)
#define MIN_BUDGET (256U << 10)
#define BUDGET_STEP (64U << 10)
#define MAX_SPARE_BUDGET (1U << 20)

/* A head must last while a few other sounds that began with it are read first. */
#define FETCH_MS 30
#define READS_AHEAD 5

struct launcher {
    run_facts_t run;
    shared_memory_t memory;
    char *last_run; /* the path of its figures */
    bool game_ended;
};

char *launcher_game_name(const char *program)
{
    const char *slash = strrchr(program, '/');
    const char *name = slash ? slash + 1 : program;
    return text_copy(paths_check_game(name, &(failure_t){0}) ? name : PATHS_DEFAULT_GAME);
}

/* It lies beside the program's own libraries, whether built or installed. */
static char *find_library(failure_t *failure)
{
    static const char *const folders[] = {STREAMD_BIN_TO_LIB, "../lib"};
    char *program = realpath("/proc/self/exe", NULL);
    char *found = NULL;
    for (size_t i = 0; program && !found && i < COUNT_OF(folders); i++) {
        char *path = text_format("%.*s/%s/" LIBRARY, (int)(strrchr(program, '/') - program),
                                 program, folders[i]);
        found = realpath(path, NULL);
        free(path);
    }
    free(program);
    if (!found)
        failure_set(failure, "--drop-in needs lib/" LIBRARY
                             ": build and install streamd with STREAMD_OPENAL on");
    return found;
}

static bool preload_library(failure_t *failure)
{
    char *library = find_library(failure);
    if (!library)
        return false;
    bool usable = !strpbrk(library, " :") ||
                  FAIL(failure,
                       "LD_PRELOAD cannot hold %s, whose path has a space or a colon: "
                       "install streamd elsewhere",
                       library);
    const char *others = getenv("LD_PRELOAD");
    char *list = text_format("%s%s%s", library, others ? ":" : "", others ? others : "");
    setenv("LD_PRELOAD", list, 1);
    free(list);
    free(library);
    return usable;
}

static uint64_t figure(const json_t *run, const char *key)
{
    json_int_t value = json_integer_value(json_object_get(run, key));
    return (uint64_t)MIN(MAX(value, 0), (json_int_t)SETTINGS_MAX_BUDGET);
}

/* Room for a quarter of a second of each voice, and for a part of what played, to save reads. It
 * is doubled after a run with late plays, and is never more than an eighth of what was loaded. */
static uint64_t budget_after(const json_t *run)
{
    uint64_t budget = figure(run, "peak_bytes_per_second") / 4 +
                      MIN(figure(run, "played_bytes") / 16, MAX_SPARE_BUDGET);
    if (figure(run, "late_plays") * 1000 > figure(run, "plays"))
        budget = MAX(budget, 2 * figure(run, "budget_bytes"));
    budget = MIN(budget, figure(run, "loaded_bytes") / 8);
    return MAX(roundup(budget, BUDGET_STEP), MIN_BUDGET);
}

static void choose_budget(const launcher_t *launcher, settings_t *settings)
{
    const char *why = "";
    if (!settings->budget) {
        json_t *run = json_load_file(launcher->last_run, 0, NULL);
        settings->budget = run ? budget_after(run) : FIRST_BUDGET;
        why = run ? ", chosen from the last run" : ", since nothing is learned yet";
        json_decref(run);
    }
    log_line(NULL, "the heap is %s%s; watch it with 'streamctl top %s %s'",
             text_of_size(settings->budget).text, why, settings->socket ? "--socket" : "--game",
             settings->socket ? settings->socket : settings->game);
}

/* A folder that cannot be made is no error: the game then keeps its sounds, and the summary says
 * so. */
static bool prepare_folder(drop_in_shared_t *shared, settings_t *settings, failure_t *failure)
{
    char *cache =
        settings->cache ? text_copy(settings->cache) : paths_cache(settings->game, failure);
    if (!cache)
        return false;
    char *inside = text_format("%s/sounds/", cache);
    free(cache);
    bool fits = strlen(inside) <= sizeof shared->folder ||
                FAIL(failure, "the cache's path is too long: give a shorter --cache");
    snprintf(shared->folder, sizeof shared->folder, "%.*s", (int)strlen(inside) - 1, inside);
    if (fits && !settings->read_only) {
        /* The rest of the cap is for the daemon's own files. Trimming leaves room for this run. */
        uint64_t cap = settings->cache_size ? settings->cache_size : ASSETS_DEFAULT_CACHE_BYTES;
        settings->cache_size = MAX(cap / 4, 1);
        shared->folder_cap = cap - cap / 4;
        paths_make_parents(inside);
        shared->folder_bytes = sounds_trim(shared->folder, shared->folder_cap / 8 * 7);
    }
    free(inside);
    return fits && (access(shared->folder, R_OK | X_OK) ||
                    settings_set(settings, "assets", shared->folder, NULL, failure));
}

static bool share(launcher_t *launcher, settings_t *settings, bool measure, failure_t *failure)
{
    if (!shared_memory_make(&launcher->memory, "streamd-drop-in", sizeof(drop_in_shared_t),
                            SHARED_OTHERS_WRITE))
        return FAIL(failure, "cannot make shared memory: %s", strerror(errno));
    drop_in_shared_t *shared = launcher->memory.bytes;
    const device_model_t *device = settings->device ? settings->device : settings->cache_device;
    launcher->run.shared = shared;
    shared->version = DROP_IN_VERSION;
    shared->measure = measure;
    shared->modelled = device;
    shared->fetch_ms = MAX(FETCH_MS, device ? (uint32_t)(READS_AHEAD * device->seek_us / 1000) : 0);
    /* By its path, since the programs between us and the game may close what they inherit. */
    char *path = text_format("/proc/%d/fd/%d", getpid(), os_handle_native(launcher->memory.handle));
    setenv(DROP_IN_VARIABLE, path, 1);
    free(path);
    return prepare_folder(shared, settings, failure);
}

launcher_t *launcher_start(settings_t *settings, bool measure, char *const *arguments,
                           failure_t *failure)
{
    launcher_t *launcher = NEW(launcher_t);
    launcher->run = (run_facts_t){.settings = settings, .arguments = arguments};
    if (!preload_library(failure) || !share(launcher, settings, measure, failure)) {
        launcher_finish(launcher);
        return NULL;
    }
    /* Stored sounds never change, and files that are not watched are read in place. */
    settings->watch = false;
    launcher->last_run = text_format("%s/last-run.json", launcher->run.shared->folder);
    choose_budget(launcher, settings);
    return launcher;
}

void launcher_game_ended(launcher_t *launcher)
{
    if (!launcher || launcher->game_ended)
        return;
    launcher->game_ended = true;
    FILE *totals = fopen("/proc/self/smaps_rollup", "re");
    if (!totals)
        return;
    for (char line[256]; fgets(line, sizeof line, totals);)
        if (!strncmp(line, "Pss:", 4))
            launcher->run.daemon_bytes = strtoull(line + 4, NULL, 10) << 10;
    fclose(totals);
}

static void save(const launcher_t *launcher)
{
    const run_facts_t *run = &launcher->run;
    json_t *summary = summary_json(run);
    json_dump_file(summary, launcher->last_run, JSON_INDENT(2));
    json_decref(summary);
    if (!run->settings->record)
        return;
    char *catalog = text_format("%s/catalog.csv", run->settings->record);
    if (!sounds_write_catalog(run->shared->folder, catalog))
        log_line(NULL, "cannot write %s: %s", catalog, strerror(errno));
    free(catalog);
}

void launcher_finish(launcher_t *launcher)
{
    if (!launcher)
        return;
    if (launcher->game_ended && launcher->run.shared) {
        if (launcher->run.shared->contexts_created && !launcher->run.settings->read_only)
            save(launcher);
        summary_print(&launcher->run);
    }
    shared_memory_close(&launcher->memory);
    free(launcher->last_run);
    free(launcher);
}

#include "examples/world/footprint.h"

#include "base/text.h"
#include "examples/support/private_daemon.h"
#include "examples/world/content.h"

#include <fts.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#define HEIGHT_BYTES 2
#define NORMAL_BYTES 2

void footprint_note(footprint_t *peak, streamd_client *client)
{
    streamd_counters now = {.size = sizeof now};
    streamd_get_counters(client, &now);
    peak->heap = MAX(peak->heap, now.budget_bytes);
    peak->game = MAX(peak->game, now.game_bytes);
    peak->gpu = MAX(peak->gpu, now.gpu_bytes);
}

bool footprint_add_daemon(footprint_t *footprint, const char *socket, failure_t *failure)
{
    char *printed =
        sibling_run(WORDS("streamctl", "status", "--json", "--socket", socket), failure);
    if (!printed)
        return false;
    json_t *status = json_loads(printed, 0, NULL);
    json_int_t own = 0, tables = 0;
    bool good =
        json_unpack(status, "{sI sI}", "private_bytes", &own, "table_bytes", &tables) == 0 ||
        FAIL(failure, "streamctl status does not give the daemon's memory; rebuild it");
    footprint->daemon = (uint64_t)(own + tables);
    json_decref(status);
    free(printed);
    return good;
}

footprint_t footprint_of_everything(const char *folder, const streamd_terrain *terrain)
{
    streamd_terrain_info info = {0};
    streamd_terrain_get_info(terrain, &info);
    uint64_t samples = (uint64_t)info.samples[0] * info.samples[1];
    footprint_t all = {.game = samples * HEIGHT_BYTES,
                       .gpu = samples * (HEIGHT_BYTES + NORMAL_BYTES)};

    /* The sounds are 16-bit WAV files, so they take as much in memory as on the disk. */
    FTS *tree = fts_open((char *[]){(char *)folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    for (FTSENT *entry; tree && (entry = fts_read(tree));) {
        if (entry->fts_info == FTS_D && strcmp(entry->fts_name, TERRAIN_FOLDER) == 0)
            fts_set(tree, entry, FTS_SKIP);
        if (entry->fts_info != FTS_F)
            continue;
        const char *extension = strrchr(entry->fts_name, '.');
        uint64_t bytes = (uint64_t)entry->fts_statp->st_size;
        if (extension && strcmp(extension, ".wav") == 0)
            all.game += bytes;
        else if (extension && (!strcmp(extension, ".clip") || !strcmp(extension, ".character")))
            all.gpu += bytes;
    }
    if (tree)
        fts_close(tree);
    return all;
}

static void print_row(const char *name, uint64_t streamed, uint64_t everything)
{
    printf("  %-24s %10s %18s\n", name, text_of_size(streamed).text,
           everything ? text_of_size(everything).text : "-");
}

static uint64_t total(const footprint_t *footprint)
{
    return footprint->heap + footprint->daemon + footprint->game + footprint->gpu;
}

void footprint_print(const footprint_t *streamed, const footprint_t *everything)
{
    printf("%-26s %10s %18s\n", "memory of the last run", "streamed", "everything loaded");
    print_row("heap", streamed->heap, everything->heap);
    print_row("daemon and tables", streamed->daemon, everything->daemon);
    print_row("game, outside the heap", streamed->game, everything->game);
    print_row("GPU", streamed->gpu, everything->gpu);
    print_row("in all", total(streamed), total(everything));
}

#include "daemon/server/cache_fill.h"

#include "base/memory.h"

#include <stdlib.h>

typedef struct filler {
    task_t task;
    cache_fill_t *fill;
    const char *name;
    source_t *source;
    asset_format_t format;
    bool finished;
    streamd_status status;
    failure_t failure;
} filler_t;

/* One slice at a time, so that the game's loads get their turns at the device. */
static void run_filler(task_t *task)
{
    filler_t *filler = CONTAINER_OF(task, filler_t, task);
    assets_t *assets = filler->fill->assets;
    if (!filler->source)
        filler->status = assets_open(assets, filler->name, STREAMD_KIND_SOUND, VARIANT_EXACT,
                                     &filler->source, &filler->format, &filler->failure);
    if (filler->status == STREAMD_OK)
        filler->status =
            assets_prepare(assets, filler->source, &filler->finished, &filler->failure);
}

static void advance_filler(task_t *task)
{
    filler_t *filler = CONTAINER_OF(task, filler_t, task);
    cache_fill_t *fill = filler->fill;
    if (filler->name && (filler->finished || filler->status < 0 || fill->cancelled)) {
        if (filler->status < 0)
            log_limited(fill->log, "%s", filler->failure.text);
        fill->progress.done++;
        fill->progress.failed += filler->status < 0;
        fill->progress.bytes += filler->status < 0 ? 0 : filler->format.bytes;
        source_close(filler->source);
        *filler = (filler_t){filler->task, .fill = fill};
    }
    if (!filler->name && fill->sounds.next < fill->sounds.count && !fill->cancelled)
        filler->name = fill->sounds.names[fill->sounds.next++];
    if (filler->name) {
        worker_submit(fill->loader, task);
        return;
    }
    free(filler);
    if (--fill->fillers)
        return;
    name_list_clear(&fill->sounds);
    fill->progress.running = false;
    trim_soon(fill->trim);
}

static void consider_name(const char *name, void *sounds)
{
    if (name_has_sound_extension(name))
        name_list_add(sounds, name);
}

static void list_sounds(task_t *task)
{
    cache_fill_t *fill = CONTAINER_OF(task, cache_fill_t, listing);
    assets_each_name(fill->assets, consider_name, &fill->sounds);
}

static void start_fillers(task_t *task)
{
    cache_fill_t *fill = CONTAINER_OF(task, cache_fill_t, listing);
    fill->progress.total = fill->sounds.count;
    fill->fillers = fill->at_once;
    for (unsigned i = 0; i < fill->at_once; i++) {
        filler_t *filler = NEW(filler_t);
        *filler = (filler_t){{run_filler, .finish = advance_filler}, .fill = fill};
        advance_filler(&filler->task);
    }
}

void cache_fill_start(cache_fill_t *fill)
{
    if (fill->progress.running)
        return;
    fill->progress = (cache_progress_t){.running = true};
    fill->listing = (task_t){list_sounds, .finish = start_fillers};
    worker_submit(fill->loader, &fill->listing);
}

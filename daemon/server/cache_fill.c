#include "daemon/server/cache_fill.h"

#include "base/json.h"
#include "base/memory.h"
#include "daemon/assets/sound/undecoded.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct filler {
    task_t task;
    cache_fill_t *fill;
    const char *name;
    variant_t variant;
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
        filler->status = assets_open(assets, filler->name, STREAMD_KIND_SOUND, filler->variant,
                                     &filler->source, &filler->format, &filler->failure);
    if (filler->status == STREAMD_OK)
        filler->status =
            assets_prepare(assets, filler->source, &filler->finished, &filler->failure);
}

static bool is_worse(lossy_sound_t sound, lossy_sound_t other)
{
    return !other.name || sound.snr_db < other.snr_db ||
           (sound.snr_db == other.snr_db && strcmp(sound.name, other.name) < 0);
}

static void rank_lossy(lossy_sound_t *worst, lossy_sound_t sound)
{
    size_t place = CACHE_FILL_LISTED;
    for (; place && is_worse(sound, worst[place - 1]); place--)
        worst[place] = worst[place - 1];
    worst[place] = sound;
    memory_free(worst[CACHE_FILL_LISTED].name);
    worst[CACHE_FILL_LISTED].name = NULL;
}

static void count_sound(cache_fill_t *fill, const filler_t *filler)
{
    cache_progress_t *progress = &fill->progress;
    progress->done++;
    if (filler->status < 0) {
        log_limited(fill->log, "%s", filler->failure.text);
        if (progress->failed++ < CACHE_FILL_LISTED)
            name_list_add(&progress->failed_names, filler->name);
        return;
    }
    if (!filler->source) /* it was cancelled */
        return;
    source_caching_t caching = source_caching(filler->source);
    progress->bytes += filler->format.bytes;
    progress->cached_bytes += caching.cached ? caching.stored_bytes : 0;
    progress->too_long += caching.too_long;
    progress->uncached += caching.wanted && !caching.cached && !caching.too_long;
    if (caching.cached && filler->format.variant == VARIANT_COMPACT) {
        progress->compact++;
        lossy_sound_t sound = {text_copy(filler->name), caching.snr_db};
        if (sound.name)
            rank_lossy(progress->worst, sound);
    }
}

static variant_t variant_for(const cache_fill_t *fill, const char *name)
{
    streamd_store store = fill->progress.store;
    if (!store)
        store = rule_set_apply(&fill->rules->set, name).store;
    return store_variant(store ? store : fill->usual_store, VARIANT_EXACT);
}

static void write_heads(task_t *task)
{
    cache_fill_t *fill = CONTAINER_OF(task, cache_fill_t, task);
    fill->heads_state = heads_update_step(fill->trim->heads, true);
}

static void advance_heads(task_t *task)
{
    cache_fill_t *fill = CONTAINER_OF(task, cache_fill_t, task);
    if (fill->heads_state == HEADS_UNDER_WAY && !fill->cancelled) {
        worker_submit(fill->loader, task);
        return;
    }
    fill->progress.running = false;
    trim_soon(fill->trim);
}

static void end_filler(cache_fill_t *fill)
{
    if (--fill->fillers)
        return;
    fill->progress.failed += fill->cancelled ? 0 : fill->sounds.count - fill->sounds.next;
    name_list_clear(&fill->sounds);
    fill->task = (task_t){write_heads, .finish = advance_heads};
    fill->heads_state = HEADS_UNDER_WAY;
    advance_heads(&fill->task);
}

static void advance_filler(task_t *task)
{
    filler_t *filler = CONTAINER_OF(task, filler_t, task);
    cache_fill_t *fill = filler->fill;
    if (filler->name && (filler->finished || filler->status < 0 || fill->cancelled)) {
        count_sound(fill, filler);
        source_close(filler->source);
        *filler = (filler_t){filler->task, .fill = fill};
    }
    if (!filler->name && fill->sounds.next < fill->sounds.count && !fill->cancelled) {
        filler->name = fill->sounds.names[fill->sounds.next++];
        filler->variant = variant_for(fill, filler->name);
    }
    if (filler->name) {
        worker_submit(fill->loader, task);
        return;
    }
    memory_free(filler);
    end_filler(fill);
}

static void consider_name(const char *name, void *user)
{
    cache_fill_t *fill = user;
    if (name_has_sound_extension(name))
        name_list_add(&fill->sounds, name);
    else if (undecoded_sound_kind(name))
        name_list_add(&fill->undecoded, name);
}

static void list_sounds(task_t *task)
{
    cache_fill_t *fill = CONTAINER_OF(task, cache_fill_t, task);
    assets_each_name(fill->assets, consider_name, fill);
}

static void start_fillers(task_t *task)
{
    cache_fill_t *fill = CONTAINER_OF(task, cache_fill_t, task);
    fill->progress.total = fill->sounds.count;
    fill->progress.passed_over = fill->undecoded.count;
    for (size_t i = 0; i < fill->undecoded.count && i < CACHE_FILL_LISTED; i++)
        name_list_add(&fill->progress.passed_over_names, fill->undecoded.names[i]);
    name_list_clear(&fill->undecoded);
    fill->fillers = fill->at_once;
    for (unsigned i = 0; i < fill->at_once; i++) {
        filler_t *filler = NEW(filler_t);
        if (!filler) {
            end_filler(fill);
            continue;
        }
        *filler = (filler_t){{run_filler, .finish = advance_filler}, .fill = fill};
        advance_filler(&filler->task);
    }
}

void cache_fill_free(cache_fill_t *fill)
{
    name_list_clear(&fill->progress.failed_names);
    name_list_clear(&fill->progress.passed_over_names);
    for (const lossy_sound_t *sound = fill->progress.worst; sound->name; sound++)
        memory_free(sound->name);
}

bool cache_fill_start(cache_fill_t *fill, streamd_store store)
{
    if (fill->progress.running)
        return store == fill->progress.store;
    cache_fill_free(fill);
    fill->progress = (cache_progress_t){.running = true, .store = store};
    assets_retry_cache(fill->assets);
    fill->task = (task_t){list_sounds, .finish = start_fillers};
    worker_submit(fill->loader, &fill->task);
    return true;
}

json_t *cache_fill_describe(const cache_fill_t *fill)
{
    const cache_progress_t *progress = &fill->progress;
    json_t *worst = json_array(), *failed = json_array(), *passed_over = json_array();
    for (const lossy_sound_t *sound = progress->worst; sound->name; sound++)
        json_array_append_new(worst, json_pack("{so sf}", "asset", json_of_text(sound->name),
                                               "snr_db", round(sound->snr_db * 10.0) / 10));
    for (size_t i = 0; i < progress->failed_names.count; i++)
        json_array_append_new(failed, json_of_text(progress->failed_names.names[i]));
    for (size_t i = 0; i < progress->passed_over_names.count; i++) {
        const char *name = progress->passed_over_names.names[i];
        json_array_append_new(passed_over, json_pack("{so ss}", "asset", json_of_text(name), "kind",
                                                     undecoded_sound_kind(name)));
    }
    const struct {
        const char *key;
        uint64_t value;
    } numbers[] = {{"sounds", progress->total},
                   {"done", progress->done},
                   {"failed", progress->failed},
                   {"bytes", progress->bytes},
                   {"cached_bytes", progress->cached_bytes},
                   {"cache_size_bytes", fill->cap_bytes},
                   {"compact", progress->compact},
                   {"uncached", progress->uncached},
                   {"too_long", progress->too_long},
                   {"passed_over", progress->passed_over}};
    json_t *described = json_pack("{sb}", "running", progress->running);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        json_object_set_new(described, numbers[i].key,
                            json_integer((json_int_t)(numbers[i].value & INT64_MAX)));
    json_object_set_new(described, "worst", worst);
    json_object_set_new(described, "failed_files", failed);
    json_object_set_new(described, "passed_over_files", passed_over);
    return described;
}

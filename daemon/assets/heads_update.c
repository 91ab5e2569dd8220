#include "daemon/assets/heads_update.h"

#include "base/clock.h"
#include "base/memory.h"
#include "daemon/assets/cache_writer.h"
#include "daemon/assets/source.h"

#include <stdlib.h>

#define SLICE_US 20000
#define REST_US 30000000

struct heads_update {
    assets_t *assets;
    pthread_mutex_t lock;
    bool checked;     /* the file that was there at the start */
    bool asked;       /* for the last file, which was then begun at once */
    uint64_t changes; /* of the cache, when the last file was begun */
    int64_t rest_until_us;

    /* While a file is being written. */
    cache_writer_t *writer;
    uint64_t fingerprint;
    uint64_t bytes;
    char **names;
    size_t name_count, name_capacity;
    size_t next; /* goes through the names once for each variant */
    heads_entry_t *index;
    size_t count, capacity;
};

heads_update_t *heads_update_create(assets_t *assets)
{
    heads_update_t *update = NEW(heads_update_t);
    if (!update)
        return NULL;
    update->assets = assets;
    pthread_mutex_init(&update->lock, NULL);
    return update;
}

static void end_file(heads_update_t *update)
{
    cache_writer_destroy(update->writer);
    for (size_t i = 0; i < update->name_count; i++)
        memory_free(update->names[i]);
    memory_free(update->names);
    memory_free(update->index);
    update->writer = NULL;
    update->names = NULL;
    update->index = NULL;
    update->bytes = update->next = update->name_count = update->name_capacity = 0;
    update->count = update->capacity = 0;
    update->rest_until_us = clock_now_us() + REST_US;
}

void heads_update_destroy(heads_update_t *update)
{
    if (!update)
        return;
    end_file(update);
    pthread_mutex_destroy(&update->lock);
    memory_free(update);
}

static void add_name(const char *name, void *user)
{
    heads_update_t *update = user;
    if (!name_has_sound_extension(name) ||
        !RESERVE(update->names, update->name_capacity, update->name_count + 1))
        return;
    char *folded = text_copy(name);
    if (!folded)
        return;
    update->names[update->name_count++] = folded;
    for (; *folded; folded++)
        *folded = name_fold(*folded);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void begin_file(heads_update_t *update)
{
    assets_t *assets = update->assets;
    uint64_t changes = assets->cache.changes;
    bool changed = changes != update->changes;
    update->checked = true;
    update->changes = changes;
    update->fingerprint = cache_fingerprint(&assets->cache);
    if (!update->fingerprint || (!changed && update->fingerprint == heads_refresh(&assets->heads)))
        return;
    cache_settle(&assets->cache);
    if (!(update->writer = cache_writer_create(&assets->cache, CACHE_HEADS_KEY, 0)))
        return;
    assets_each_name(assets, add_name, update);
    if (update->name_count)
        qsort(update->names, update->name_count, sizeof *update->names, compare_names);
}

/* Heads never push a sound out of the cache: those that find no room are left out. */
static bool has_room(const heads_update_t *update, uint64_t record_bytes)
{
    uint64_t more = record_bytes + (update->count + 1) * sizeof(heads_entry_t);
    uint64_t total = update->bytes + more;
    return update->count < HEADS_MAX_RECORDS && total / HEADS_FORMAT_BYTES < UINT32_MAX &&
           cache_writer_has_room(update->writer, more);
}

/* False if the file could not be written. */
static bool add_record(heads_update_t *update, source_t *source)
{
    const asset_format_t *format = &source->format;
    layout_t layout = source_layout(source);
    uint64_t head_bytes = heads_stored_bytes(&layout, format->sample_rate);
    uint64_t bytes = HEADS_FORMAT_BYTES + roundup(head_bytes, sizeof(heads_format_t));
    if (!head_bytes || head_bytes > HEADS_MAX_STORED_BYTES || !has_room(update, bytes))
        return true;
    heads_format_t *record = memory_zeroed(bytes, 1);
    if (!record)
        return false;
    *record = (heads_format_t){source->key,      format->bytes, format->loop_start,
                               format->loop_end, format->stamp, format->sample_rate,
                               format->channels, source->crc,   .snr_db = source->snr_db};
    struct iovec head = {record + 1, head_bytes};
    bool read = assets_read_head(update->assets, source, 0, &head, 1, &(uint64_t){0}) ||
                assets_read(update->assets, source, 0, &head, 1, &(failure_t){""}) == STREAMD_OK;
    bool written = read && RESERVE(update->index, update->capacity, update->count + 1) &&
                   cache_writer_append(update->writer, (uint8_t *)record, bytes);
    memory_free(record);
    if (written) {
        update->index[update->count++] =
            (heads_entry_t){heads_id(name_id(source->name), format->variant),
                            (uint32_t)(update->bytes / HEADS_FORMAT_BYTES), (uint32_t)head_bytes};
        update->bytes += bytes;
    }
    return written || !read;
}

static bool add_next_sound(heads_update_t *update)
{
    const char *name = update->names[update->next % update->name_count];
    variant_t variant = (variant_t)(update->next++ / update->name_count);
    asset_format_t format;
    source_t *source = assets_open_head(update->assets, name, variant, &format, &(uint64_t){0});
    if (!source)
        source = assets_open_cached(update->assets, name, variant);
    bool written = !source || add_record(update, source);
    source_close(source);
    return written;
}

static void publish(heads_update_t *update)
{
    if (!update->count)
        return;
    size_t index_bytes = update->count * sizeof *update->index;
    qsort(update->index, update->count, sizeof *update->index, heads_compare_entries);
    cache_header_t header = {.loop_start = update->bytes,
                             .loop_end = digest_add(update->fingerprint, (uint64_t)clock_now_us()),
                             .source_stamp = update->fingerprint};
    if (cache_writer_append(update->writer, (uint8_t *)update->index, index_bytes) &&
        cache_writer_publish(update->writer, header))
        heads_refresh(&update->assets->heads);
}

static void write_slice(heads_update_t *update, memory_mark_t mark)
{
    int64_t end_us = clock_now_us() + SLICE_US;
    while (update->next < update->name_count * SOUND_VARIANT_COUNT) {
        if (clock_now_us() >= end_us) {
            cache_writer_pause(update->writer);
            return;
        }
        if (!add_next_sound(update) || memory_failed_since(mark)) {
            end_file(update);
            return;
        }
    }
    publish(update);
    end_file(update);
    heads_release(&update->assets->heads, INT64_MAX);
    cache_drop_written(&update->assets->cache, INT64_MAX);
}

static bool is_stale(const heads_update_t *update)
{
    const cache_t *cache = &update->assets->cache;
    return cache_is_writable(cache) && (!update->checked || update->changes != cache->changes);
}

heads_state_t heads_update_step(heads_update_t *update, bool at_once)
{
    pthread_mutex_lock(&update->lock);
    memory_mark_t mark = memory_mark();
    /* When asked, look again: the file may have been deleted. */
    if (!update->writer &&
        (at_once || (is_stale(update) && clock_now_us() >= update->rest_until_us))) {
        update->asked = at_once;
        if (cache_is_writable(&update->assets->cache))
            begin_file(update);
    }
    if (update->writer && !memory_failed_since(mark))
        write_slice(update, mark);
    /* A file that lacked some sounds would pass for current, so it is begun again later. */
    if (memory_failed_since(mark)) {
        end_file(update);
        update->checked = false;
    }
    heads_state_t state = !at_once && is_stale(update) ? HEADS_PUT_OFF : HEADS_CURRENT;
    if (update->writer || (at_once && !update->asked))
        state = HEADS_UNDER_WAY;
    pthread_mutex_unlock(&update->lock);
    return state;
}

#include "daemon/server/describer.h"

#include "base/clock.h"
#include "base/memory.h"
#include "daemon/core/inspect.h"

#define LOOKS_PER_TURN 128
#define MOST_ASKED 4096
/* A task takes no further file after this long, so that a miss waits for one header at most. */
#define TASK_US 1000

void describer_init(describer_t *describer, core_t *core, assets_t *assets, worker_t *loader,
                    range_index_t *ranges)
{
    describer->ranges = ranges;
    describer->core = core;
    describer->assets = assets;
    describer->loader = loader;
    TAILQ_INIT(&describer->lists);
}

static void add_item(describer_t *describer, describe_list_t *list, undescribed_t item)
{
    if (describer->waiting >= CORE_MAX_ASSETS ||
        !RESERVE(list->items, list->capacity, list->count + 1))
        return;
    list->items[list->count++] = item;
    describer->waiting++;
}

static bool is_described(const describer_t *describer, uint64_t asset)
{
    const description_t *record = description_writer_find(&describer->writer, asset);
    return record && record->facts.status == STREAMD_OK;
}

void describer_ask(describer_t *describer, uint64_t asset, streamd_kind kind)
{
    /* A game asks again until it has an answer, so a request may be a repeat, or be dropped. */
    describe_list_t *list = &describer->asked;
    if (list->count - list->next >= MOST_ASKED)
        return;
    for (size_t i = list->next; i < list->count; i++)
        if (list->items[i].id == asset && list->items[i].kind == kind)
            return;
    add_item(describer, list, (undescribed_t){asset, kind});
}

void describer_note_listed(describer_t *describer, uint64_t context, uint64_t asset,
                           streamd_kind kind)
{
    if (is_described(describer, asset))
        return;
    describe_list_t *list = id_map_find(&describer->by_context, context);
    if (!list) {
        if (!(list = NEW(describe_list_t)))
            return;
        list->context = context;
        if (!id_map_add(&describer->by_context, list)) {
            memory_free(list);
            return;
        }
        TAILQ_INSERT_TAIL(&describer->lists, list, link);
    }
    add_item(describer, list, (undescribed_t){asset, kind});
}

void describer_note_opened(describer_t *describer, uint64_t asset)
{
    const core_asset_t *known = core_find_asset(describer->core, asset);
    const asset_format_t *format = known ? core_asset_format(known) : NULL;
    if (format)
        description_writer_put(&describer->writer, core_asset_name(known), STREAMD_OK, format);
}

static void outdate(describer_t *describer, description_t *record)
{
    description_writer_outdate(record);
    add_item(describer, &describer->asked, (undescribed_t){record->id, record->facts.kind});
}

void describer_note_change(describer_t *describer, uint64_t asset)
{
    description_writer_t *writer = &describer->writer;
    for (size_t i = 0; i < describer->probe_count; i++)
        describer->probes[i].outdated |= !asset || asset == name_id(describer->probes[i].name);
    description_t *record = asset ? description_writer_find(writer, asset) : NULL;
    if (record)
        outdate(describer, record);
    for (uint32_t i = 0; !asset && i < writer->count; i++)
        if (writer->all->records[i].facts.status != STREAMD_PENDING)
            outdate(describer, &writer->all->records[i]);
}

bool describer_await(describer_t *describer, uint64_t context)
{
    describe_list_t *list = id_map_find(&describer->by_context, context);
    if (list && !list->awaited) {
        list->awaited = true;
        TAILQ_REMOVE(&describer->lists, list, link);
        TAILQ_INSERT_HEAD(&describer->lists, list, link);
    }
    return !list;
}

static void free_list(void *object)
{
    memory_free(((describe_list_t *)object)->items);
    memory_free(object);
}

/* Takes items off the front. The list may be freed. */
static void advance(describer_t *describer, describe_list_t *list, size_t items)
{
    describer->waiting -= items;
    if ((list->next += items) < list->count)
        return;
    if (list == &describer->asked) {
        memory_free(list->items);
        *list = (describe_list_t){0};
        return;
    }
    TAILQ_REMOVE(&describer->lists, list, link);
    free_list(id_map_remove(&describer->by_context, list->context));
}

static bool is_urgent(const describer_t *describer, const describe_list_t *list)
{
    return list == &describer->asked || list->awaited;
}

/* When the records run out, those of the moment take the place of all the others. */
static void publish(describer_t *describer, const describe_list_t *list, const char *name,
                    streamd_status status, const asset_format_t *format)
{
    if (description_writer_put(&describer->writer, name, status, format) ||
        !is_urgent(describer, list))
        return;
    description_writer_clear(&describer->writer);
    description_writer_put(&describer->writer, name, status, format);
}

static void run_probes(task_t *task)
{
    describer_t *describer = CONTAINER_OF(task, describer_t, task);
    int64_t until_us = clock_now_us() + TASK_US;
    do {
        probe_t *probe = &describer->probes[describer->probes_done++];
        probe->status = assets_describe(describer->assets, probe->name, probe->format.kind,
                                        probe->format.variant, &probe->format);
    } while (describer->probes_done < describer->probe_count && clock_now_us() < until_us);
}

static void finish_probes(task_t *task)
{
    describer_t *describer = CONTAINER_OF(task, describer_t, task);
    describe_list_t *list = describer->serving;
    for (size_t i = 0; i < describer->probes_done; i++) {
        const probe_t *probe = &describer->probes[i];
        /* A file that is being written is reported again once it has settled. */
        streamd_status status =
            probe->status == STREAMD_ERROR_CHANGED ? STREAMD_PENDING : probe->status;
        if (probe->outdated)
            add_item(describer, list, list->items[list->next + i]);
        else if (status != STREAMD_ERROR_NO_MEMORY) /* a game that wants to know asks again */
            publish(describer, list, probe->name, status, &probe->format);
    }
    advance(describer, list, describer->probes_done);
    while (describer->probe_count)
        memory_free(describer->probes[--describer->probe_count].name);
    describer->probes_done = 0;
    describer->serving = NULL;
}

/* The asset if its header has to be read. Otherwise the item is dealt with. */
static const core_asset_t *try_without_file(describer_t *describer, const describe_list_t *list,
                                            undescribed_t item)
{
    const core_asset_t *asset = core_find_asset(describer->core, item.id);
    if (!asset || (list != &describer->asked && is_described(describer, item.id)) ||
        (!is_urgent(describer, list) && describer->writer.count == describer->writer.capacity))
        return NULL;
    const asset_format_t *format = core_asset_format(asset);
    if (!format || !kind_serves(format->kind, item.kind))
        return asset;
    publish(describer, list, core_asset_name(asset), STREAMD_OK, format);
    return NULL;
}

static describe_list_t *choose_list(describer_t *describer)
{
    if (describer->asked.count)
        return &describer->asked;
    describe_list_t *list = TAILQ_FIRST(&describer->lists);
    if (!list || list->awaited)
        return list;
    core_status_t status;
    core_get_status(describer->core, &status);
    return status.running_jobs ? NULL : list;
}

bool describer_tick(describer_t *describer)
{
    describe_list_t *list = describer->serving ? NULL : choose_list(describer);
    if (!list)
        return false;
    size_t skipped = 0;
    for (size_t i = list->next;
         i < list->count && skipped < LOOKS_PER_TURN && describer->probe_count < DESCRIBER_BATCH;
         i++) {
        undescribed_t item = list->items[i];
        const core_asset_t *asset = try_without_file(describer, list, item);
        char *name = asset ? text_copy(core_asset_name(asset)) : NULL;
        if (name)
            describer->probes[describer->probe_count++] =
                (probe_t){name, .format = {item.kind, .variant = core_asset_variant(asset)}};
        else if (describer->probe_count)
            break;
        else
            skipped++;
    }
    advance(describer, list, skipped);
    if (!describer->probe_count)
        return true;
    for (size_t i = 0; i < describer->probe_count; i++)
        range_index_note(describer->ranges, describer->probes[i].name);
    describer->serving = list;
    describer->task = (task_t){run_probes, .finish = finish_probes};
    worker_submit(describer->loader, &describer->task);
    return false;
}

void describer_free(describer_t *describer)
{
    id_map_clear(&describer->by_context, free_list);
    memory_free(describer->asked.items);
}

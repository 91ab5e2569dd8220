#include "tools/simulator/pins.h"

#include "base/memory.h"
#include "daemon/sheets/sheet_values.h"
#include "schema/names.h"
#include "schema/region.h"

#include <stdlib.h>
#include <strings.h>

#define PINNED_SHARE 0.6

bool preload_read(preload_t *preload, const char *path, const char *trace_path, failure_t *failure)
{
    static const sheet_column_t columns[] = {{"asset", true}, {"run", false}};
    const char *run = basename(trace_path);
    size_t run_length = strcspn(run, ".");
    sheet_t *sheet = sheet_open(path);
    sheet_start(sheet, columns, COUNT_OF(columns));
    while (sheet_next(sheet)) {
        const char *row_run = sheet_text(sheet, 1);
        if (*row_run &&
            (strlen(row_run) != run_length || strncasecmp(row_run, run, run_length) != 0))
            continue;
        RESERVE(preload->names, preload->capacity, preload->count + 1);
        preload->names[preload->count++] = text_copy(sheet_asset(sheet, 0));
    }
    return sheet_close(sheet, failure);
}

void preload_clear(preload_t *preload)
{
    for (size_t i = 0; i < preload->count; i++)
        free(preload->names[i]);
    free(preload->names);
    *preload = (preload_t){0};
}

static void add_pin(pins_t *pins, uint64_t context, const char *name)
{
    const asset_format_t *format = library_find(pins->options->library, name, STREAMD_KIND_AUTO);
    streamd_status status;
    core_asset_t *asset = format ? core_asset(pins->core, name, &status) : NULL;
    if (!asset || format->bytes > LONG_SOUND_BYTES)
        return;
    variant_t variant = store_variant(pins->options->store, VARIANT_EXACT);
    uint64_t bytes = layout_of(variant, format->bytes, format->channels).stored_bytes;
    for (size_t i = 0; i < pins->count; i++)
        if (pins->items[i].asset == core_asset_id(asset))
            bytes = 0;
    if ((double)(pins->bytes + bytes) > PINNED_SHARE * (double)pins->options->budget)
        return;
    /* The longest latency puts a pin's load behind every miss. */
    core_hold_request_t request = {.asset = asset,
                                   .untracked = true,
                                   .latency = {STREAMD_LATENCY_HIGH, LATENCY_MAX_MS},
                                   .was_hit = true};
    RESERVE(pins->items, pins->capacity, pins->count + 1);
    pins->items[pins->count++] =
        (pin_t){core_open_hold(pins->core, &request), context, core_asset_id(asset), bytes};
    pins->bytes += bytes;
}

static void note_low(pins_t *pins, id_map_t *low, const char *name, bool pin_now)
{
    if (id_map_find(low, name_id(name)))
        return;
    uint64_t *id = NEW(uint64_t);
    *id = name_id(name);
    id_map_add(low, id);
    if (pin_now)
        add_pin(pins, 0, name);
}

void pins_add_preloaded(pins_t *pins, const preload_t *preload, const trace_t *trace)
{
    id_map_t low = {0};
    for (const trace_event_t *use = trace->events; use < trace->events + trace->event_count; use++)
        if (use->asset &&
            latency_resolve(&pins->options->latencies, use->latency.level, use->latency.ms).level ==
                STREAMD_LATENCY_LOW)
            note_low(pins, &low, use->asset->text, !preload->count);
    const profile_t *all = pins->options->all_contexts;
    for (size_t i = 0; i < all->asset_count; i++)
        if (all->assets[i].latency.level == STREAMD_LATENCY_LOW)
            note_low(pins, &low, all->assets[i].name, !preload->count);
    for (size_t i = 0; i < preload->count; i++)
        if (id_map_find(&low, name_id(preload->names[i])))
            add_pin(pins, 0, preload->names[i]);
    id_map_clear(&low, free);
}

void pins_add_context(pins_t *pins, uint64_t context)
{
    profile_t *profile = profile_read(&pins->options->statistics, context, &(failure_t){""});
    for (size_t i = 0; profile && i < profile->asset_count; i++)
        if (profile->assets[i].latency.level == STREAMD_LATENCY_LOW)
            add_pin(pins, context, profile->assets[i].name);
    profile_free(profile);
}

void pins_remove_context(pins_t *pins, uint64_t context)
{
    size_t kept = 0;
    for (size_t i = 0; i < pins->count; i++) {
        pin_t pin = pins->items[i];
        if (pin.context != context) {
            pins->items[kept++] = pin;
            continue;
        }
        core_close_hold(pins->core, pin.hold);
        /* Its bytes stay counted if another context has it pinned too. */
        for (size_t other = i + 1; other < pins->count && pin.bytes; other++)
            if (pins->items[other].asset == pin.asset) {
                pins->items[other].bytes = pin.bytes;
                pin.bytes = 0;
            }
        pins->bytes -= pin.bytes;
    }
    pins->count = kept;
}

void pins_clear(pins_t *pins)
{
    for (size_t i = 0; i < pins->count; i++)
        core_close_hold(pins->core, pins->items[i].hold);
    free(pins->items);
}

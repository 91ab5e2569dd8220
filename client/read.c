/* Gets an asset's bytes to the game, by copying from an offset or by pinning a block. */
#include "client/view.h"

/* The usual read: of a bound hold, exact, and all resident. It uses the entry's facts in place,
 * unchecked, because finding a block of that serial afterwards proves that they were still the
 * hold's. */
static ALWAYS_INLINE bool read_all(streamd_client *client, streamd_handle handle, uint64_t offset,
                                   uint8_t *out, size_t bytes)
{
    view_t view;
    if (!LIKELY(view_open(client, handle, &view) && out && bytes))
        return false;
    uint64_t binding = atomic_load_explicit(&view.hold->binding, memory_order_acquire);
    const mapping_t *mapping = &client->mappings[binding_mapping(binding)];
    if (!LIKELY(binding_entry(binding) < mapping->table.entry_count && view_is_live(client, &view)))
        return false;
    const table_entry_t *entry = &mapping->table.entries[binding_entry(binding)];
    if (PEEK(entry->state) & ENTRY_COMPACT)
        return false;
    const volatile entry_facts_t *shared = &entry->facts;
    layout_t layout = entry_layout(&(entry_facts_t){.bytes = shared->bytes,
                                                    .head_bytes = shared->head_bytes,
                                                    .body_shift = shared->body_shift},
                                   0);
    uint64_t stamp = shared->stamp;
    atomic_thread_fence(memory_order_acquire);
    if (!LIKELY(offset < layout.bytes && bytes <= layout.bytes - offset))
        return false;
    uint32_t block = block_at(&layout, offset);
    for (uint64_t within = offset - block_start(&layout, block);; within = 0, block++) {
        uint64_t owner = block_owner((uint32_t)(binding >> 32), block);
        const table_slot_t *slot = slot_find(&mapping->table, owner, &view.own->slot_hint);
        size_t room =
            (size_t)((block ? UINT64_C(1) << layout.body_shift : layout.head_bytes) - within);
        size_t part = bytes < room ? bytes : room;
        if (!LIKELY(slot && block_copy(mapping, slot, owner, (uint32_t)within,
                                       (uint32_t)(within + part), out)))
            return false;
        out += part;
        if (!(bytes -= part))
            return view_commit(client, &view, stamp);
    }
}

static NEVER_INLINE streamd_status read_some(streamd_client *client, streamd_handle handle,
                                             uint64_t offset, void *buffer, size_t bytes,
                                             size_t *got)
{
    *got = 0;
    view_t view;
    if (!view_open(client, handle, &view))
        return STREAMD_ERROR_STALE_HANDLE;
    if (!buffer && bytes)
        return STREAMD_ERROR_ARGUMENT;
    for (;;) {
        streamd_status status = view_bind(client, &view);
        if (status != STREAMD_OK)
            return status;
        uint64_t left = offset < view.layout.bytes ? view.layout.bytes - offset : 0;
        size_t wanted = bytes < left ? bytes : (size_t)left;
        size_t copied = view_copy(&view, offset, buffer, wanted, NULL);
        if ((copied < wanted && view_was_rebound(&view)) ||
            (copied && !view_commit(client, &view, view.facts.stamp)))
            continue;
        *got = copied;
        if (copied < wanted)
            return view_waiting_status(client, &view);
        return wanted == bytes ? STREAMD_OK : STREAMD_END;
    }
}

streamd_status streamd_read(streamd_client *client, streamd_handle handle, uint64_t offset,
                            void *buffer, size_t bytes, size_t *got)
{
    if (!LIKELY(read_all(client, handle, offset, buffer, bytes)))
        return read_some(client, handle, offset, buffer, bytes, got ? got : &(size_t){0});
    if (got)
        *got = bytes;
    return STREAMD_OK;
}

streamd_status streamd_pin(streamd_client *client, streamd_handle handle, uint64_t offset,
                           streamd_span *span)
{
    view_t view;
    if (!span)
        return STREAMD_ERROR_ARGUMENT;
    *span = (streamd_span){0};
    streamd_status status = streamd_unpin(client, handle);
    if (status != STREAMD_OK || !view_open(client, handle, &view))
        return STREAMD_ERROR_STALE_HANDLE;
    if ((status = view_bind(client, &view)) != STREAMD_OK)
        return status;
    if (view_is_compact(&view))
        return STREAMD_ERROR_COMPACT;
    if (offset >= view.facts.bytes)
        return STREAMD_END;
    uint64_t owner = view_block_owner(&view, offset);
    const table_slot_t *slot = slot_find(&view.mapping->table, owner, &view.own->slot_hint);
    if (!slot)
        return view_waiting_status(client, &view);

    _Atomic uint64_t *pin = &client->region.pins[view.index];
    uint64_t none = 0;
    if (!atomic_compare_exchange_strong(pin, &none, owner))
        return STREAMD_BUSY;
    place_t place;
    if (!atomic_load(&slot->claimed) && place_read(view.mapping, slot, owner, &place) &&
        place.done == place.bytes && !view_was_rebound(&view) && view_is_live(client, &view) &&
        view_commit(client, &view, view.facts.stamp)) {
        *span = (streamd_span){place.to, block_start(&view.layout, (uint32_t)owner), place.bytes};
        return STREAMD_OK;
    }
    atomic_compare_exchange_strong(pin, &owner, 0);
    return STREAMD_BUSY;
}

streamd_status streamd_unpin(streamd_client *client, streamd_handle handle)
{
    view_t view;
    if (!view_open(client, handle, &view))
        return STREAMD_ERROR_STALE_HANDLE;
    _Atomic uint64_t *pin = &client->region.pins[view.index];
    uint64_t pinned = atomic_load(pin);
    if (pinned && view_is_live(client, &view))
        atomic_compare_exchange_strong(pin, &pinned, 0);
    return STREAMD_OK;
}

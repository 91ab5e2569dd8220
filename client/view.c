#include "client/view.h"

static void read_entry(view_t *view, uint32_t entry)
{
    view->entry_state = entry_read(&view->mapping->table.entries[entry], &view->facts);
    view->layout = entry_layout(&view->facts, view->entry_state);
}

/* Follows the hold's binding as it is. False if that leads nowhere. */
static bool follow(streamd_client *client, view_t *view)
{
    view->binding = atomic_load_explicit(&view->hold->binding, memory_order_acquire);
    view->mapping = &client->mappings[binding_mapping(view->binding)];
    if (binding_entry(view->binding) >= view->mapping->table.entry_count)
        return false;
    read_entry(view, binding_entry(view->binding));
    return view->entry_state >> 32 == view->binding >> 32 && view_is_live(client, view);
}

/* False if the hold is committed to another content than the view's. */
static bool may_give(const view_t *view)
{
    uint64_t word = atomic_load(&view->own->content);
    uint64_t wanted = content_word(view->state, view->facts.stamp);
    return word == wanted || word >> 32 != wanted >> 32;
}

static bool find_variant(streamd_client *client, view_t *view, uint32_t mapping, variant_t variant)
{
    uint32_t name = hold_name(view->state);
    const table_t *table = &view->mapping->table;
    uint64_t id = entry_id(client->names.known[name].id, variant);
    uint32_t entry = entry_find(table, id);
    if (entry == TABLE_NONE)
        return false;
    read_entry(view, entry);
    view->binding = view->entry_state >> 32 << 32 | mapping << 24 | entry;
    return (view->entry_state & ENTRY_CURRENT) && view->facts.id == id &&
           view->facts.name_check == client->names.checks[name] &&
           kind_serves(view->facts.kind, client->region.names[name].kind) &&
           entry_serves(table, &view->facts, view->entry_state, hold_store(view->state));
}

/* Only a hold that the daemon has not seen yet keeps it from evicting whatever is flagged whole. */
static bool find_current(streamd_client *client, view_t *view, bool is_new)
{
    uint32_t mapping = atomic_load(&client->newest);
    bool is_cursor = view->state & HOLD_CURSOR;
    view->mapping = &client->mappings[mapping];
    for (variant_t variant = 0; mapping && variant < VARIANT_COUNT; variant++) {
        if (!find_variant(client, view, mapping, variant))
            continue;
        bool whole = view->entry_state & ENTRY_WHOLE;
        if (entry_suits(&view->mapping->table, &view->facts, view->entry_state, is_cursor) ||
            (is_cursor && is_new && whole)) {
            POKE(client->names.known[hold_name(view->state)].binding, view->binding);
            return is_cursor || whole;
        }
    }
    return false;
}

bool view_find_current(streamd_client *client, view_t *view)
{
    return find_current(client, view, true);
}

streamd_status view_waiting_status(streamd_client *client, const view_t *view)
{
    streamd_status error = hold_error_status(atomic_load(&view->hold->error), view->state);
    if (!view_is_live(client, view))
        return STREAMD_ERROR_STALE_HANDLE;
    return error ? error : client_waiting_status(client);
}

streamd_status view_bind(streamd_client *client, view_t *view)
{
    for (;;) {
        bool bound = follow(client, view);
        /* One thread may commit to the old content just as another moves the hold on. */
        if (bound && !may_give(view))
            return STREAMD_ERROR_CHANGED;
        if (bound && binding_mapping(view->binding) == atomic_load(&client->newest))
            return STREAMD_OK;
        if (!bound && view_was_rebound(view))
            continue;
        view_t next = *view;
        bool found = !PEEK(client->region.pins[view->index]) && find_current(client, &next, false);
        /* The entry first, and then the error. The daemon may refuse a hold and then make its asset
         * whole for another, and it keeps nothing in the heap for the refused one. */
        streamd_status waiting = view_waiting_status(client, view);
        if (waiting < 0 || !found)
            return bound ? STREAMD_OK : waiting;

        /* A ready reference keeps its very bytes. A cursor needs the new daemon in order to go on,
         * so it takes whichever variant that has: the frames are the same. */
        bool was_ready = bound && !(view->state & HOLD_CURSOR);
        bool changed =
            !may_give(&next) || (was_ready && (next.facts.stamp != view->facts.stamp ||
                                               view_is_compact(&next) != view_is_compact(view)));
        if (bound && view_is_served(view) && (changed || !view_is_served(&next)))
            return STREAMD_OK;
        if (changed)
            return STREAMD_ERROR_CHANGED;
        uint64_t expected = view->binding;
        if (!atomic_compare_exchange_strong(&view->hold->binding, &expected, next.binding))
            continue;

        /* If the entry was retired meanwhile, the daemon may have taken this hold for unbound. */
        const table_entry_t *entry = &next.mapping->table.entries[binding_entry(next.binding)];
        if (!(atomic_load(&entry->state) & ENTRY_CURRENT)) {
            atomic_compare_exchange_strong(&view->hold->binding, &next.binding, view->binding);
            client_ring(client);
        }
    }
}

/* The logical bytes [start, end) lie in the slot's block. Returns how many it got. */
static size_t copy_from_block(const view_t *view, const table_slot_t *slot, uint64_t owner,
                              uint64_t start, uint64_t end, uint8_t *out, codec_state_t *decoder)
{
    if (view_is_compact(view))
        return decode_block(&(compact_block_t){view->mapping, &view->layout, slot, owner}, start,
                            end, out, decoder);
    uint64_t first = block_start(&view->layout, (uint32_t)owner);
    return block_copy(view->mapping, slot, owner, (uint32_t)(start - first),
                      (uint32_t)(end - first), out)
               ? (size_t)(end - start)
               : 0;
}

size_t view_copy(const view_t *view, uint64_t offset, uint8_t *out, size_t bytes,
                 codec_state_t *decoder)
{
    size_t done = 0;
    while (done < bytes) {
        uint64_t at = offset + done;
        uint64_t owner = view_block_owner(view, at);
        size_t room = (size_t)(block_end(&view->layout, (uint32_t)owner) - at);
        size_t part = bytes - done < room ? bytes - done : room;
        const table_slot_t *slot = slot_find(&view->mapping->table, owner, &view->own->slot_hint);
        if (!slot)
            break;
        size_t got =
            out ? copy_from_block(view, slot, owner, at, at + part, out + done, decoder) : part;
        done += got;
        if (got < part)
            break;
    }
    return done;
}

bool view_has_frame(const view_t *view, uint64_t frame)
{
    size_t size = view->layout.frame_bytes;
    return (view->entry_state & ENTRY_WHOLE) || frame >= layout_frames(&view->layout) ||
           view_copy(view, frame * size, NULL, size, NULL) == size;
}

bool view_is_served(const view_t *view)
{
    return !(view->state & HOLD_CURSOR) ||
           view_has_frame(view, PEEK(view->hold->position) & POSITION_MASK);
}

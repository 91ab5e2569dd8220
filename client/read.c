/* Gets an asset's bytes to the game: by copying from an offset, through a cursor, or by pinning. */
#include "client/holds.h"

#include "base/clock.h"

/* Copies from `offset` until a block is missing, and returns how far it got. With a NULL `out`,
 * only looks. The range lies within the asset. */
static inline size_t copy_resident(const view_t *view, uint64_t offset, uint8_t *out, size_t bytes)
{
    const entry_facts_t *facts = &view->facts;
    size_t done = 0;
    while (done < bytes) {
        uint64_t at = offset + done;
        uint64_t owner = view_block_owner(view, at);
        uint64_t start = block_start(facts, (uint32_t)owner);
        size_t room = (size_t)(block_end(facts, (uint32_t)owner) - at);
        size_t part = bytes - done < room ? bytes - done : room;
        const table_slot_t *slot = slot_find(&view->link->table, owner, &view->notes->slot_hint);
        if (!slot || (out && !block_copy(view->link, slot, owner, (uint32_t)(at - start),
                                         (uint32_t)(at - start + part), out + done)))
            break;
        done += part;
    }
    return done;
}

/* A short copy may only mean that the flush moved the hold to a newer heap meanwhile. */
static bool was_rebound(const view_t *view)
{
    return atomic_load(&view->hold->binding) != view->binding;
}

/* The usual read: of a bound hold, and all resident. It uses the entry's facts in place, unchecked,
 * because finding a block of that serial afterwards proves that they were still the hold's. */
static ALWAYS_INLINE bool read_all(streamd_client *client, streamd_handle handle, uint64_t offset,
                                   uint8_t *out, size_t bytes)
{
    view_t view;
    if (!LIKELY(view_open(client, handle, &view) && out && bytes))
        return false;
    uint64_t binding = atomic_load_explicit(&view.hold->binding, memory_order_acquire);
    const link_t *link = &client->links[binding_link(binding)];
    if (!LIKELY((binding & 0xffffff) < link->table.entry_count && view_is_live(client, &view)))
        return false;
    const volatile entry_facts_t *shared = &link->table.entries[binding & 0xffffff].facts;
    entry_facts_t facts = {
        .bytes = shared->bytes, .head_bytes = shared->head_bytes, .body_shift = shared->body_shift};
    atomic_thread_fence(memory_order_acquire);
    if (!LIKELY(offset < facts.bytes && bytes <= facts.bytes - offset))
        return false;
    uint32_t block = block_at(&facts, offset);
    for (uint64_t within = offset - block_start(&facts, block);; within = 0, block++) {
        uint64_t owner = block_owner((uint32_t)(binding >> 32), block);
        const table_slot_t *slot = slot_find(&link->table, owner, &view.notes->slot_hint);
        size_t room =
            (size_t)((block ? UINT64_C(1) << facts.body_shift : facts.head_bytes) - within);
        size_t part = bytes < room ? bytes : room;
        if (!LIKELY(slot && block_copy(link, slot, owner, (uint32_t)within,
                                       (uint32_t)(within + part), out)))
            return false;
        out += part;
        if (!(bytes -= part))
            return true;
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
    do {
        streamd_status status = view_bind(client, &view);
        if (status != STREAMD_OK)
            return status;
        uint64_t left = offset < view.facts.bytes ? view.facts.bytes - offset : 0;
        size_t wanted = bytes < left ? bytes : (size_t)left;
        *got = copy_resident(&view, offset, buffer, wanted);
        if (*got == wanted)
            return wanted == bytes ? STREAMD_OK : STREAMD_END;
    } while (was_rebound(&view));
    return view_waiting_status(client, &view);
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
    if (offset >= view.facts.bytes)
        return STREAMD_END;
    uint64_t owner = view_block_owner(&view, offset);
    const table_slot_t *slot = slot_find(&view.link->table, owner, &view.notes->slot_hint);
    if (!slot)
        return view_waiting_status(client, &view);

    _Atomic uint64_t *pin = &client->region.pins[view.index];
    uint64_t none = 0;
    if (!atomic_compare_exchange_strong(pin, &none, owner))
        return STREAMD_BUSY;
    place_t place;
    if (!atomic_load(&slot->claimed) && place_read(view.link, slot, owner, &place) &&
        place.done == place.bytes && !was_rebound(&view) && view_is_live(client, &view)) {
        *span = (streamd_span){place.to, block_start(&view.facts, (uint32_t)owner), place.bytes};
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

static streamd_status cursor_open_view(streamd_client *client, streamd_handle cursor, view_t *view)
{
    if (!view_open(client, cursor, view))
        return STREAMD_ERROR_STALE_HANDLE;
    return view->state & HOLD_CURSOR ? STREAMD_OK : STREAMD_ERROR_ARGUMENT;
}

/* Goes up to `frames` from `*frame` in playing order, copying if `out` is set. Returns OK, END or
 * PENDING. */
static streamd_status travel(const view_t *view, uint64_t *frame, uint8_t *out, size_t frames,
                             size_t *done)
{
    size_t size = frame_bytes(&view->facts);
    uint64_t loop_start = PEEK(view->hold->loop_start);
    uint64_t loop_end = PEEK(view->hold->loop_end);
    bool loops = (PEEK(view->hold->motion) & MOTION_LOOP) &&
                 loop_resolve(&view->facts, &loop_start, &loop_end) && *frame <= loop_end;
    uint64_t end = loops ? loop_end : view->facts.bytes / size;
    uint64_t lap = loops ? loop_end - loop_start : 0;
    for (*done = 0;;) {
        if (loops && *frame == end)
            *frame = loop_start;
        if (*done == frames)
            return STREAMD_OK;
        if (*frame >= end)
            return STREAMD_END;
        if (!out && lap && *frame == loop_start && *done >= lap) {
            /* A whole lap has just been seen to be resident. */
            *frame += (frames - *done) % lap;
            *done = frames;
            continue;
        }
        size_t wanted = frames - *done < end - *frame ? frames - *done : (size_t)(end - *frame);
        uint8_t *to = out ? out + *done * size : NULL;
        size_t got = copy_resident(view, *frame * size, to, wanted * size) / size;
        *frame += got;
        *done += got;
        if (got < wanted)
            return STREAMD_PENDING;
    }
}

/* Keeps the daemon up with a cursor that has just been read. */
static void after_read(streamd_client *client, const view_t *view, streamd_status status,
                       uint64_t from_frame, uint64_t to_frame, size_t got)
{
    bool paced = !(PEEK(view->hold->motion) & MOTION_UNPACED);
    if (got)
        view_commit(view);
    uint32_t before = PEEK(view->notes->playback);
    if (status == STREAMD_PENDING) {
        if (!got && before != PLAYBACK_RUNNING)
            return; /* still waiting for what the daemon knows about */
        POKE(view->notes->playback, PLAYBACK_DRY);
        if (paced)
            atomic_fetch_add(&view->hold->dry_runs, 1);
        client_ring(client);
    } else if (got) {
        POKE(view->notes->playback, PLAYBACK_RUNNING);
        uint64_t size = frame_bytes(&view->facts);
        if (!paced && !(view->entry_state & ENTRY_WHOLE) &&
            block_at(&view->facts, from_frame * size) != block_at(&view->facts, to_frame * size))
            client_ring(client);
    }
}

static streamd_status cursor_travel(streamd_client *client, streamd_handle cursor, void *buffer,
                                    size_t frames, size_t *got, bool advance)
{
    size_t ignored;
    got = got ? got : &ignored;
    view_t view;
    for (;;) {
        *got = 0;
        streamd_status status = cursor_open_view(client, cursor, &view);
        if (status != STREAMD_OK || (status = view_bind(client, &view)) != STREAMD_OK)
            return status;
        uint64_t word = atomic_load(&view.hold->position);
        uint64_t from = word & POSITION_MASK;
        uint64_t to = from;
        status = travel(&view, &to, buffer, frames, got);
        if (word != position_word(view.state, from) ||
            (status == STREAMD_PENDING && was_rebound(&view)))
            continue;
        if (advance) {
            if (!atomic_compare_exchange_strong(&view.hold->position, &word,
                                                position_word(view.state, to)))
                continue; /* another thread sought */
            after_read(client, &view, status, from, to, *got);
        }
        if (status != STREAMD_PENDING)
            return status;
        /* An error waits until the frames before it have been taken. */
        return *got ? client_waiting_status(client) : view_waiting_status(client, &view);
    }
}

streamd_status streamd_cursor_read(streamd_client *client, streamd_handle cursor, void *buffer,
                                   size_t frames, size_t *got)
{
    return cursor_travel(client, cursor, buffer, frames, got, true);
}

streamd_status streamd_cursor_available(streamd_client *client, streamd_handle cursor,
                                        size_t frames, size_t *available)
{
    return cursor_travel(client, cursor, NULL, frames, available, false);
}

/* Tells the daemon that a cursor has changed course, unless the whole asset is there anyway. */
static void announce_steer(streamd_client *client, view_t *view)
{
    atomic_fetch_add(&view->hold->steers, 1);
    if (view_bind(client, view) != STREAMD_OK || !(view->entry_state & ENTRY_WHOLE))
        client_ring(client);
}

streamd_status streamd_cursor_seek(streamd_client *client, streamd_handle cursor, uint64_t frame)
{
    view_t view;
    streamd_status status = cursor_open_view(client, cursor, &view);
    if (status != STREAMD_OK)
        return status;
    uint64_t word = atomic_load(&view.hold->position);
    do {
        if (word != position_word(view.state, word & POSITION_MASK))
            return STREAMD_ERROR_STALE_HANDLE;
    } while (!atomic_compare_exchange_weak(&view.hold->position, &word,
                                           position_word(view.state, frame)));
    if (PEEK(view.notes->playback) != PLAYBACK_UNSTARTED)
        POKE(view.notes->playback, PLAYBACK_SOUGHT);
    bool ready = view_bind(client, &view) == STREAMD_OK && view_has_frame(&view, frame);
    POKE(view.hold->waiting_since_us, ready ? 0 : clock_now_us());
    announce_steer(client, &view);
    return STREAMD_OK;
}

streamd_status streamd_cursor_tell(streamd_client *client, streamd_handle cursor, uint64_t *frame)
{
    view_t view;
    streamd_status status =
        frame ? cursor_open_view(client, cursor, &view) : STREAMD_ERROR_ARGUMENT;
    if (status != STREAMD_OK)
        return status;
    *frame = atomic_load(&view.hold->position) & POSITION_MASK;
    return view_is_live(client, &view) ? STREAMD_OK : STREAMD_ERROR_STALE_HANDLE;
}

streamd_status streamd_cursor_steer(streamd_client *client, streamd_handle cursor,
                                    const streamd_motion *motion)
{
    view_t view;
    streamd_status status = cursor_open_view(client, cursor, &view);
    if (status != STREAMD_OK)
        return status;
    if (!hold_set_motion(view.hold, motion))
        return STREAMD_ERROR_ARGUMENT;
    announce_steer(client, &view);
    return STREAMD_OK;
}

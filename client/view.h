/* A view is one call's look at a hold (a reference or a cursor), and at the table entry that the
 * hold is bound to. A reference binds only to a whole asset, so for a reference, bound means ready.
 * A binding changes only by compare-and-swap.
 *
 * A handle gives out one content only. The first call that gives out bytes or facts commits the
 * hold to their content, and every later call checks that. */
#ifndef STREAMD_CLIENT_VIEW_H
#define STREAMD_CLIENT_VIEW_H

#include "client/state.h"

typedef struct view {
    uint32_t index;
    uint64_t state;
    region_hold_t *hold;
    private_hold_t *own;
    /* The rest is set by view_bind. */
    uint64_t binding;
    const mapping_t *mapping;
    uint64_t entry_state;
    entry_facts_t facts;
    layout_t layout;
} view_t;

#define HANDLE_INDEX_MASK ((UINT64_C(1) << HOLD_GENERATION_SHIFT) - 1)

static inline bool view_open(streamd_client *client, streamd_handle handle, view_t *view)
{
    view->index = (uint32_t)(handle.id & HANDLE_INDEX_MASK);
    if (!client || view->index >= client->region.max_handles)
        return false;
    view->state = atomic_load_explicit(&client->region.states[view->index], memory_order_acquire);
    view->hold = &client->region.holds[view->index];
    view->own = &client->holds[view->index];
    return (view->state & HOLD_OPEN) && !((view->state ^ handle.id) >> HOLD_GENERATION_SHIFT);
}

/* Whether the handle has not been released since view_open. */
static inline bool view_is_live(streamd_client *client, const view_t *view)
{
    return atomic_load(&client->region.states[view->index]) == view->state;
}

/* Fills in the view from the asset's current entry, if a hold that is being opened may bind to it.
 */
bool view_find_current(streamd_client *client, view_t *view);

/* Fills in the view from the hold's binding, after moving that to the newest mapping if it has what
 * the hold needs. */
streamd_status view_bind(streamd_client *client, view_t *view);

/* The error that the daemon gave this hold, or else why it waits. */
streamd_status view_waiting_status(streamd_client *client, const view_t *view);

static inline bool view_is_compact(const view_t *view)
{
    return view->entry_state & ENTRY_COMPACT;
}

/* A short copy may only mean that the flush moved the hold to a newer heap meanwhile. */
static inline bool view_was_rebound(const view_t *view)
{
    return atomic_load(&view->hold->binding) != view->binding;
}

static inline uint64_t view_block_owner(const view_t *view, uint64_t offset)
{
    return block_owner((uint32_t)(view->binding >> 32), block_at(&view->layout, offset));
}

/* The hold's generation and a hash of the stamp, so that nothing needs clearing between holds. */
static inline uint64_t content_word(uint64_t state, uint64_t stamp)
{
    return state >> HOLD_GENERATION_SHIFT << 32 | index_hash(stamp);
}

/* To be called after a copy and before it is given out. False if the hold has been released, or is
 * committed to another content; view_bind then says which. */
static inline bool view_commit(streamd_client *client, const view_t *view, uint64_t stamp)
{
    uint64_t wanted = content_word(view->state, stamp);
    uint64_t word = atomic_load(&view->own->content);
    while (!LIKELY(word == wanted)) {
        if (word >> 32 == wanted >> 32 || !view_is_live(client, view))
            return false;
        if (atomic_compare_exchange_strong(&view->own->content, &word, wanted))
            break;
    }
    return true;
}

/* Whether a bound cursor can read `frame`, or is past the end. */
bool view_has_frame(const view_t *view, uint64_t frame);

/* Whether a bound hold has the bytes that it needs next. */
bool view_is_served(const view_t *view);

/* Copies from `offset` until a block is missing, and returns how many bytes it got. With a NULL
 * `out`, only looks. The range lies within the asset. `decoder` may be NULL. */
size_t view_copy(const view_t *view, uint64_t offset, uint8_t *out, size_t bytes,
                 codec_state_t *decoder);

#endif

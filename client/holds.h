/* Turns a handle into the table entry that it is bound to. A reference binds only to a whole asset,
 * so for a reference, bound means ready. A binding changes only by compare-and-swap, and once a
 * hold has given out bytes, only to the same content in a newer daemon's heap. */
#ifndef STREAMD_CLIENT_HOLDS_H
#define STREAMD_CLIENT_HOLDS_H

#include "client/blocks.h"

typedef struct view {
    uint32_t index;
    uint64_t state;
    region_hold_t *hold;
    hold_notes_t *notes;
    /* The rest is set by view_bind. */
    uint64_t binding;
    const link_t *link;
    uint64_t entry_state;
    entry_facts_t facts;
} view_t;

#define HANDLE_INDEX_MASK ((UINT64_C(1) << HOLD_GENERATION_SHIFT) - 1)

static inline bool view_open(streamd_client *client, streamd_handle handle, view_t *view)
{
    view->index = (uint32_t)(handle.id & HANDLE_INDEX_MASK);
    if (!client || view->index >= client->region.max_handles)
        return false;
    view->state = atomic_load_explicit(&client->region.states[view->index], memory_order_acquire);
    view->hold = &client->region.holds[view->index];
    view->notes = &client->notes[view->index];
    return (view->state & HOLD_OPEN) && !((view->state ^ handle.id) >> HOLD_GENERATION_SHIFT);
}

/* Whether the handle has not been released since view_open. */
static inline bool view_is_live(streamd_client *client, const view_t *view)
{
    return atomic_load(&client->region.states[view->index]) == view->state;
}

/* Follows the hold's binding as it is. False if that leads nowhere. */
static inline bool view_follow(streamd_client *client, view_t *view)
{
    view->binding = atomic_load_explicit(&view->hold->binding, memory_order_acquire);
    uint32_t entry = view->binding & 0xffffff;
    view->link = &client->links[binding_link(view->binding)];
    if (entry >= view->link->table.entry_count)
        return false;
    view->entry_state = entry_read(&view->link->table.entries[entry], &view->facts);
    return view->entry_state >> 32 == view->binding >> 32 && view_is_live(client, view);
}

/* The error that the daemon gave this hold, or else why it waits. */
streamd_status view_waiting_status(streamd_client *client, const view_t *view);

/* Binds the hold to the newest link if that has what it needs. */
streamd_status view_rebind(streamd_client *client, view_t *view);

static inline streamd_status view_bind(streamd_client *client, view_t *view)
{
    if (view_follow(client, view) && binding_link(view->binding) == PEEK(client->link))
        return STREAMD_OK;
    return view_rebind(client, view);
}

static inline uint64_t view_block_owner(const view_t *view, uint64_t offset)
{
    return block_owner((uint32_t)(view->binding >> 32), block_at(&view->facts, offset));
}

static inline uint64_t position_word(uint64_t state, uint64_t frame)
{
    return state >> HOLD_GENERATION_SHIFT << 48 | (frame < POSITION_MASK ? frame : POSITION_MASK);
}

/* The caller now counts on this content, so the cursor may no longer move on to any other. */
static inline void view_commit(const view_t *view)
{
    uint32_t unstarted = PLAYBACK_UNSTARTED;
    if (PEEK(view->notes->playback) != unstarted)
        return;
    POKE(view->notes->stamp, view->facts.stamp);
    atomic_compare_exchange_strong(&view->notes->playback, &unstarted, PLAYBACK_SOUGHT);
}

/* Whether a bound cursor can read `frame`, or is past the end. */
bool view_has_frame(const view_t *view, uint64_t frame);

/* False if the motion is not valid. */
bool hold_set_motion(region_hold_t *hold, const streamd_motion *motion);

/* The flusher's: moves holds to the newest link where it can, and returns a bit for each link that
 * must stay mapped. */
uint32_t holds_migrate(streamd_client *client);

#endif

/* Takes, polls and releases holds. Taking one is a full fence, after which the entry is looked at.
 * The daemon does the reverse before it evicts, so one of the two always sees the other. */
#include "base/clock.h"
#include "client/cursor.h"
#include "client/names.h"
#include "client/telemetry.h"
#include "schema/sized.h"

/* The daemon scans the holds in use, so freed ones are tried before new ones. */
#define PROBES_BEFORE_GROWING 256
#define GROWTH 64

static inline bool try_take(region_t *region, uint32_t index, uint64_t bits, uint64_t *state)
{
    uint64_t old = PEEK(region->states[index]);
    *state = old + (UINT64_C(1) << HOLD_GENERATION_SHIFT) + bits;
    return !(old & HOLD_TAKEN) &&
           atomic_compare_exchange_strong(&region->states[index], &old, *state);
}

/* After the take: whether the daemon looks at that hold. A limit of zero stands for none. */
static inline bool is_below_limit(region_t *region, uint32_t index)
{
    return index <= atomic_load(&region->header->hold_limit) - 1;
}

/* `past_limit` is the state of the hold at `index` if it was taken there, and otherwise zero. */
static NEVER_INLINE uint32_t search_and_take(region_t *region, uint32_t index, uint64_t bits,
                                             uint64_t past_limit)
{
    if (past_limit)
        atomic_store(&region->states[index], past_limit & ~HANDLE_INDEX_MASK);
    for (;;) {
        uint32_t in_use = atomic_load(&region->header->holds_in_use);
        uint32_t limit = atomic_load(&region->header->hold_limit);
        uint32_t spare = region->max_handles - in_use;
        uint32_t end = limit && limit < in_use ? limit : in_use;
        uint32_t probes =
            spare && !limit && end > PROBES_BEFORE_GROWING ? PROBES_BEFORE_GROWING : end;
        while (probes--) {
            index = index + 1 < end ? index + 1 : 0;
            if (!try_take(region, index, bits, &(uint64_t){0}))
                continue;
            if (!is_below_limit(region, index))
                atomic_store(&region->header->hold_limit, 0);
            return index;
        }
        if (limit) {
            atomic_store(&region->header->hold_limit, 0);
            continue;
        }
        if (!spare)
            return TABLE_NONE;
        index = in_use - 1;
        atomic_compare_exchange_strong(&region->header->holds_in_use, &in_use,
                                       in_use + (spare < GROWTH ? spare : GROWTH));
    }
}

/* Whether a binding that was found earlier still leads to the current content, all of it, and in a
 * variant that serves `store`. */
static ALWAYS_INLINE bool is_still_whole(streamd_client *client, uint64_t binding,
                                         streamd_store store)
{
    uint32_t mapping = atomic_load(&client->newest);
    const table_t *table = &client->mappings[mapping].table;
    /* With the mapping in the upper bits, any other mapping's entry is out of range. */
    uint32_t number = (uint32_t)binding ^ mapping << 24;
    if (number >= table->entry_count)
        return false;
    const table_entry_t *entry = &table->entries[number];
    uint64_t state = atomic_load(&entry->state);
    return (state & ~(uint64_t)(ENTRY_COMPACT | ENTRY_NOT_DEFAULT)) ==
               (binding >> 32 << 32 | ENTRY_CURRENT | ENTRY_WHOLE) &&
           entry_serves(table, &entry->facts, state, store);
}

static streamd_status fail_open(streamd_handle *handle, streamd_status status)
{
    if (handle)
        handle->id = 0;
    return status;
}

static ALWAYS_INLINE void publish_hold(streamd_client *client, uint32_t index, uint64_t state,
                                       uint64_t binding, int64_t waiting_since_us)
{
    region_hold_t *hold = &client->region.holds[index];
    POKE(hold->binding, binding);
    POKE(hold->waiting_since_us, waiting_since_us);
    atomic_store_explicit(&client->region.states[index], state | HOLD_OPEN, memory_order_release);
}

/* The rest of opening, for a hold whose asset is not known to be whole. */
static NEVER_INLINE streamd_status look_up_and_publish(streamd_client *client, uint32_t index,
                                                       uint64_t state, uint64_t frame)
{
    view_t view = {index, state, &client->region.holds[index], .own = &client->holds[index]};
    bool bound = view_find_current(client, &view);
    bool ready = bound && view_has_frame(&view, frame);
    /* An unbound hold's value is its own, so that a late swap through a stale handle fails. */
    publish_hold(client, index, state, bound ? view.binding : (state & ~HANDLE_INDEX_MASK) << 4,
                 ready ? 0 : clock_now_us());
    if (!bound || !(view.entry_state & ENTRY_WHOLE))
        client_ring(client);
    return ready ? STREAMD_OK : client_waiting_status(client);
}

/* Inlined into both callers, so that a reference pays for nothing that only a cursor needs. */
static ALWAYS_INLINE streamd_status open_hold(streamd_client *client, const streamd_use *use,
                                              bool is_cursor, const streamd_motion *motion,
                                              uint64_t frame, streamd_handle *handle)
{
    if (!LIKELY(client && use && handle && (unsigned)use->latency <= STREAMD_LATENCY_HIGH))
        return fail_open(handle, STREAMD_ERROR_ARGUMENT);
    streamd_store store =
        use->size >= SIZE_THROUGH(streamd_use, store) ? use->store : STREAMD_STORE_DEFAULT;
    if (!LIKELY((unsigned)store <= STREAMD_STORE_COMPACT))
        return fail_open(handle, STREAMD_ERROR_ARGUMENT);
    uint32_t name = names_find(client, use->asset.id, false);
    uint32_t context = use->context.id ? names_find(client, use->context.id, true) + 1 : 0;
    if (!LIKELY(name != TABLE_NONE && (context || !use->context.id)))
        return fail_open(handle, STREAMD_ERROR_UNREGISTERED);
    uint32_t ms = use->latency_ms < LATENCY_MAX_MS ? use->latency_ms : LATENCY_MAX_MS;
    uint32_t latency = ms << 2 | (uint32_t)use->latency;
    bool untracked = use->untracked | client->untracked;

    region_t *region = &client->region;
    lane_access_t access = telemetry_begin(client);
    lane_t *lane = access.lane;
    uint64_t bits = name << 8 | HOLD_TAKEN | is_cursor * HOLD_CURSOR | untracked * HOLD_UNTRACKED |
                    hold_store_flags(store);
    uint32_t index = PEEK(lane->next_hold);
    uint64_t state;
    bool taken = try_take(region, index, bits, &state);
    if (!LIKELY(taken && is_below_limit(region, index))) {
        if ((index = search_and_take(region, index, bits, taken ? state : 0)) == TABLE_NONE) {
            telemetry_end(access);
            return fail_open(handle, STREAMD_ERROR_TOO_MANY_HANDLES);
        }
        state = PEEK(region->states[index]);
        POKE(lane->next_hold, index);
    }
    region_hold_t *hold = &region->holds[index];
    POKE(hold->latency, latency);
    POKE(hold->context, context);
    POKE(hold->error, 0);
    if (is_cursor && !cursor_start(client, index, state, motion, frame)) {
        telemetry_end(access);
        atomic_store(&region->states[index], state & ~HANDLE_INDEX_MASK);
        return fail_open(handle, STREAMD_ERROR_ARGUMENT);
    }
    handle->id = (state & ~HANDLE_INDEX_MASK) | index;
    if (LIKELY(!untracked))
        telemetry_record(client, access, name, context, latency, use->box);
    telemetry_end(access);

    uint64_t binding = PEEK(client->names.known[name].binding);
    if (!LIKELY(is_still_whole(client, binding, store)))
        return look_up_and_publish(client, index, state, frame);
    publish_hold(client, index, state, binding, 0);
    return STREAMD_OK;
}

streamd_status streamd_acquire(streamd_client *client, const streamd_use *use,
                               streamd_handle *handle)
{
    return open_hold(client, use, false, NULL, 0, handle);
}

streamd_status streamd_open_cursor(streamd_client *client, const streamd_use *use,
                                   const streamd_motion *motion, uint64_t frame,
                                   streamd_handle *handle)
{
    return open_hold(client, use, true, motion, frame, handle);
}

streamd_status streamd_release(streamd_client *client, streamd_handle handle)
{
    view_t view;
    if (!view_open(client, handle, &view))
        return STREAMD_ERROR_STALE_HANDLE;
    _Atomic uint64_t *pin = &client->region.pins[view.index];
    uint64_t pinned = PEEK(*pin);
    if (pinned && view_is_live(client, &view))
        atomic_compare_exchange_strong(pin, &pinned, 0);
    return atomic_compare_exchange_strong(&client->region.states[view.index], &view.state,
                                          view.state & ~HANDLE_INDEX_MASK)
               ? STREAMD_OK
               : STREAMD_ERROR_STALE_HANDLE;
}

streamd_status streamd_poll(streamd_client *client, streamd_handle handle)
{
    view_t view;
    if (!view_open(client, handle, &view))
        return STREAMD_ERROR_STALE_HANDLE;
    streamd_status status = view_bind(client, &view);
    return status != STREAMD_OK || view_is_served(&view) ? status
                                                         : view_waiting_status(client, &view);
}

/* Records uses for the next flush. A thread borrows a lane for a few instructions, and takes the
 * next one rather than wait. Uses that are alike fold into one record, so a frame's cost follows
 * the number of different assets in it. */
#ifndef STREAMD_CLIENT_TELEMETRY_H
#define STREAMD_CLIENT_TELEMETRY_H

#include "client/state.h"

/* Threads are told apart by their stacks, which needs no call and no thread-local storage. */
static ALWAYS_INLINE _Atomic uint8_t *telemetry_lane_choice(streamd_client *client)
{
    uint64_t stack = (uintptr_t)__builtin_frame_address(0) >> 16;
    return &client->lane_of[(stack * 0x9e3779b97f4a7c15U >> 56) % THREAD_KEYS];
}

static ALWAYS_INLINE void use_add_box(wire_use_t *use, const streamd_box *box)
{
    if (!use->has_box) {
        use->has_box = 1;
        use->box = *box;
        return;
    }
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++) {
        use->box.min[i] = box->min[i] < use->box.min[i] ? box->min[i] : use->box.min[i];
        use->box.max[i] = box->max[i] > use->box.max[i] ? box->max[i] : use->box.max[i];
    }
}

static ALWAYS_INLINE bool lane_add(const streamd_client *client, lane_t *lane, use_log_t *log,
                                   uint32_t name, uint32_t context, uint32_t latency,
                                   const streamd_box *box)
{
    uint32_t epoch = PEEK(client->epoch);
    uint16_t *recent = &lane->recent[(name + context * 97 + latency * 683) & client->recent_mask];
    wire_use_t *use = &log->uses[*recent];
    if (LIKELY(*recent < log->count && use->name == name && use->context == context &&
               use->latency == latency && use->epoch == epoch && use->count < UINT32_MAX)) {
        use->count++;
    } else if (log->count < client->lane_capacity) {
        *recent = (uint16_t)log->count++;
        use = &log->uses[*recent];
        *use = (wire_use_t){name, context, latency, epoch, .count = 1};
    } else {
        return false;
    }
    if (box)
        use_add_box(use, box);
    return true;
}

/* False if the lane is busy or full. */
static ALWAYS_INLINE bool lane_record(streamd_client *client, lane_t *lane, uint32_t name,
                                      uint32_t context, uint32_t latency, const streamd_box *box)
{
    uint32_t idle = PEEK(lane->state) & LANE_SIDE;
    if (!LIKELY(atomic_compare_exchange_strong_explicit(
            &lane->state, &idle, idle | LANE_BUSY, memory_order_acquire, memory_order_relaxed)))
        return false;
    bool added = lane_add(client, lane, &lane->logs[idle / LANE_SIDE], name, context, latency, box);
    atomic_store_explicit(&lane->state, idle, memory_order_release);
    return added;
}

/* Tries the other lanes, and makes the first that works this thread's choice. */
void telemetry_record_elsewhere(streamd_client *client, _Atomic uint8_t *choice,
                                const wire_use_t *use, const streamd_box *box);

static ALWAYS_INLINE void telemetry_record(streamd_client *client, lane_t *lane, uint32_t name,
                                           uint32_t context, uint32_t latency,
                                           const streamd_box *box)
{
    if (!LIKELY(lane_record(client, lane, name, context, latency, box)))
        telemetry_record_elsewhere(client, telemetry_lane_choice(client),
                                   &(wire_use_t){name, context, .latency = latency}, box);
}

/* The flusher's: sends a frame if there is news and the daemon takes it. With no daemon, counts the
 * uses as dropped. Either way, frees the visits that were left. False if the connection broke. */
bool telemetry_flush(streamd_client *client, int64_t now_us);

size_t telemetry_outbox_capacity(uint32_t lane_capacity);

#endif

/* Records uses for the next flush. Uses that are alike fold into one record, so a frame's cost
 * follows the number of different assets in it.
 *
 * One thread at a time writes in a lane, and a thread that finds it taken tries the next. A lane's
 * owner sets `owner_inside` and then checks LANE_BORROWED; any other thread does the reverse. The
 * owner needs no atomic exchange for that, since the one that takes its hold comes in between. */
#ifndef STREAMD_CLIENT_TELEMETRY_H
#define STREAMD_CLIENT_TELEMETRY_H

#include "client/state.h"
#include "platform/thread.h"

typedef struct lane_access {
    lane_t *lane;
    bool as_owner;
} lane_access_t;

/* Makes this thread the owner of a lane, if one has none. It borrows for this one use. */
lane_t *telemetry_choose_lane(streamd_client *client);

/* Before taking a hold. telemetry_end must follow. */
static ALWAYS_INLINE lane_access_t telemetry_begin(streamd_client *client)
{
    for (unsigned i = 0; i < LANES; i++) {
        lane_t *lane = &client->lanes[i];
        /* Inside already means that this is a signal handler. */
        if (LIKELY(PEEK(client->lane_owners[i]) == thread_identity() &&
                   !PEEK(lane->owner_inside))) {
            atomic_store_explicit(&lane->owner_inside, true, ORDER_BEFORE_EXCHANGE);
            return (lane_access_t){lane, true};
        }
    }
    return (lane_access_t){telemetry_choose_lane(client), false};
}

static ALWAYS_INLINE void telemetry_end(lane_access_t access)
{
    if (LIKELY(access.as_owner))
        atomic_store_explicit(&access.lane->owner_inside, false, memory_order_release);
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

void telemetry_record_borrowing(streamd_client *client, lane_t *home, const wire_use_t *use,
                                const streamd_box *box);

/* After the hold has been taken, and before telemetry_end. */
static ALWAYS_INLINE void telemetry_record(streamd_client *client, lane_access_t access,
                                           uint32_t name, uint32_t context, uint32_t latency,
                                           const streamd_box *box)
{
    lane_t *lane = access.lane;
    uint32_t state = atomic_load(&lane->state);
    if (!LIKELY(
            access.as_owner && !(state & LANE_BORROWED) &&
            lane_add(client, lane, &lane->logs[state / LANE_SIDE], name, context, latency, box)))
        telemetry_record_borrowing(client, lane, &(wire_use_t){name, context, .latency = latency},
                                   box);
}

/* The flusher's: sends a frame if there is news and the daemon takes it. With no daemon, counts the
 * uses as dropped. Either way, frees the visits that were left. False if the connection broke. */
bool telemetry_flush(streamd_client *client, int64_t now_us);

size_t telemetry_outbox_capacity(uint32_t lane_capacity);

#endif

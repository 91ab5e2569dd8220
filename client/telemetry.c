#include "client/telemetry.h"

#include "client/contexts.h"

/* A lane whose thread was descheduled in it is left for the next flush. */
#define SWAP_ATTEMPTS 256

size_t telemetry_outbox_capacity(uint32_t lane_capacity)
{
    return sizeof(wire_header_t) + sizeof(wire_frame_t) + REGION_VISITS * sizeof(wire_visit_t) +
           (size_t)LANES * lane_capacity * sizeof(wire_use_t);
}

lane_t *telemetry_choose_lane(streamd_client *client)
{
    uintptr_t thread = thread_identity();
    for (unsigned i = 0; i < LANES; i++) {
        uintptr_t owner = PEEK(client->lane_owners[i]);
        if (owner == thread ||
            (!owner && atomic_compare_exchange_strong(&client->lane_owners[i], &owner, thread)))
            return &client->lanes[i];
    }
    return &client->lanes[((uint64_t)thread * 0x9e3779b97f4a7c15U >> 56) % LANES];
}

/* On success the caller gives the lane back, by storing `*idle` or the other side in its state. */
static bool lane_borrow(lane_t *lane, uint32_t *idle)
{
    *idle = PEEK(lane->state) & LANE_SIDE;
    if (PEEK(lane->owner_inside) ||
        !atomic_compare_exchange_strong(&lane->state, idle, *idle | LANE_BORROWED))
        return false;
    if (!atomic_load(&lane->owner_inside))
        return true;
    atomic_store_explicit(&lane->state, *idle, memory_order_release);
    return false;
}

void telemetry_record_borrowing(streamd_client *client, lane_t *home, const wire_use_t *use,
                                const streamd_box *box)
{
    for (unsigned first = PEEK(home->detour), i = 0; i < LANES; i++) {
        uint8_t detour = (uint8_t)((first + i) % LANES);
        lane_t *lane = &client->lanes[(home - client->lanes + detour) % LANES];
        uint32_t idle;
        if (!lane_borrow(lane, &idle))
            continue;
        bool added = lane_add(client, lane, &lane->logs[idle / LANE_SIDE], use->name, use->context,
                              use->latency, box);
        atomic_store_explicit(&lane->state, idle, memory_order_release);
        if (added) {
            POKE(home->detour, detour);
            return;
        }
    }
    atomic_fetch_add_explicit(&client->dropped_uses, 1, memory_order_relaxed);
}

static use_log_t *swap_logs(lane_t *lane)
{
    for (int attempt = 0; attempt < SWAP_ATTEMPTS; attempt++) {
        uint32_t idle;
        if (lane_borrow(lane, &idle)) {
            atomic_store_explicit(&lane->state, idle ^ LANE_SIDE, memory_order_release);
            return &lane->logs[idle / LANE_SIDE];
        }
    }
    return NULL;
}

/* Empties the lanes into `uses`, and returns the number of records. */
static uint32_t collect_uses(streamd_client *client, wire_use_t *uses)
{
    uint32_t count = 0;
    for (unsigned i = 0; i < LANES; i++) {
        use_log_t *log = swap_logs(&client->lanes[i]);
        if (!log)
            continue;
        for (uint32_t k = 0; k < log->count; k++)
            client->outbox.uses += log->uses[k].count;
        memcpy(uses + count, log->uses, log->count * sizeof *uses);
        count += log->count;
        log->count = 0;
    }
    return count;
}

static void fill_outbox(streamd_client *client, int64_t now_us)
{
    wire_header_t *header = (wire_header_t *)client->outbox.data;
    wire_frame_t *frame = (wire_frame_t *)(header + 1);
    wire_visit_t *visits = (wire_visit_t *)(frame + 1);
    uint32_t epoch = atomic_load(&client->epoch);
    uint64_t drops = PEEK(client->dropped_uses);

    *frame =
        (wire_frame_t){.time_us = now_us, .dropped_uses = drops - client->outbox.reported_drops};
    frame->visit_count = contexts_collect(client, now_us, visits);
    wire_use_t *uses = (wire_use_t *)(visits + frame->visit_count);
    frame->use_count = collect_uses(client, uses);

    /* The epoch moves a moment before a visit does, so the visits are compared as well. */
    uint64_t visits_mark = epoch;
    for (uint32_t i = 0; i < frame->visit_count; i++)
        visits_mark = visits_mark * 31 + visits[i].serial + visits[i].left_epoch + 1;
    if (client->untracked || (!frame->use_count && !frame->dropped_uses &&
                              visits_mark == client->outbox.reported_visits))
        return;
    client->outbox.reported_visits = visits_mark;
    client->outbox.reported_drops = drops;
    client->outbox.bytes = (size_t)((uint8_t *)(uses + frame->use_count) - client->outbox.data);
    *header = (wire_header_t){(uint32_t)(client->outbox.bytes - sizeof *header), WIRE_FRAME};
}

static void empty_outbox(streamd_client *client, _Atomic uint64_t *counter)
{
    atomic_fetch_add_explicit(counter, client->outbox.uses, memory_order_relaxed);
    client->outbox.bytes = client->outbox.sent = 0;
    client->outbox.uses = 0;
}

static bool drain_outbox(streamd_client *client)
{
    outbox_t *outbox = &client->outbox;
    if (!outbox->bytes)
        return true;
    ptrdiff_t sent = transport_send(client->connection.handle, outbox->data + outbox->sent,
                                    outbox->bytes - outbox->sent);
    if (sent == TRANSPORT_CLOSED)
        return false;
    outbox->sent += (size_t)sent;
    if (outbox->sent == outbox->bytes)
        empty_outbox(client, &client->reported_uses);
    return true;
}

static bool send_frame(streamd_client *client, int64_t now_us)
{
    if (!drain_outbox(client))
        return false;
    if (client_is_connected(client) && !client->outbox.bytes) {
        fill_outbox(client, now_us);
        return drain_outbox(client);
    }
    /* The daemon has yet to answer the greeting, or to read the last frame. Uses go on folding in
     * the lanes, but visits must not pile up. */
    contexts_collect(client, now_us, NULL);
    return true;
}

bool telemetry_flush(streamd_client *client, int64_t now_us)
{
    bool has_daemon = os_handle_is_open(client->connection.handle);
    if (has_daemon && send_frame(client, now_us))
        return true;
    fill_outbox(client, now_us);
    empty_outbox(client, &client->dropped_uses);
    client->outbox.reported_visits = 0;
    return !has_daemon;
}

#include "client/telemetry.h"

#include "client/contexts.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

/* A lane whose thread was descheduled in it is left for the next flush. */
#define SWAP_ATTEMPTS 256

size_t telemetry_outbox_capacity(uint32_t lane_capacity)
{
    return sizeof(wire_header_t) + sizeof(wire_frame_t) + REGION_VISITS * sizeof(wire_visit_t) +
           (size_t)LANES * lane_capacity * sizeof(wire_use_t);
}

void telemetry_record_elsewhere(streamd_client *client, _Atomic uint8_t *choice,
                                const wire_use_t *use, const streamd_box *box)
{
    for (unsigned first = PEEK(*choice), i = 1; i <= LANES; i++) {
        uint8_t lane = (uint8_t)((first + i) % LANES);
        if (lane_record(client, &client->lanes[lane], use->name, use->context, use->latency, box)) {
            POKE(*choice, lane);
            return;
        }
    }
    atomic_fetch_add_explicit(&client->dropped_uses, 1, memory_order_relaxed);
}

static use_log_t *swap_logs(lane_t *lane)
{
    for (int attempt = 0; attempt < SWAP_ATTEMPTS; attempt++) {
        uint32_t idle = PEEK(lane->state) & LANE_SIDE;
        if (atomic_compare_exchange_strong(&lane->state, &idle, idle ^ LANE_SIDE))
            return &lane->logs[idle / LANE_SIDE];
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
            client->outbox_uses += log->uses[k].count;
        memcpy(uses + count, log->uses, log->count * sizeof *uses);
        count += log->count;
        log->count = 0;
    }
    return count;
}

static void fill_outbox(streamd_client *client, int64_t now_us)
{
    wire_header_t *header = (wire_header_t *)client->outbox;
    wire_frame_t *frame = (wire_frame_t *)(header + 1);
    wire_visit_t *visits = (wire_visit_t *)(frame + 1);
    uint32_t epoch = atomic_load(&client->epoch);
    uint64_t drops = PEEK(client->dropped_uses);

    *frame = (wire_frame_t){.time_us = now_us, .dropped_uses = drops - client->reported_drops};
    frame->visit_count = contexts_collect(client, now_us, visits);
    wire_use_t *uses = (wire_use_t *)(visits + frame->visit_count);
    frame->use_count = collect_uses(client, uses);

    /* The epoch moves a moment before a visit does, so the visits are compared as well. */
    uint64_t visits_mark = epoch;
    for (uint32_t i = 0; i < frame->visit_count; i++)
        visits_mark = visits_mark * 31 + visits[i].serial + visits[i].left_epoch + 1;
    if (client->untracked ||
        (!frame->use_count && !frame->dropped_uses && visits_mark == client->reported_visits))
        return;
    client->reported_visits = visits_mark;
    client->reported_drops = drops;
    client->outbox_bytes = (size_t)((uint8_t *)(uses + frame->use_count) - client->outbox);
    *header = (wire_header_t){(uint32_t)(client->outbox_bytes - sizeof *header), WIRE_FRAME};
}

static void empty_outbox(streamd_client *client, _Atomic uint64_t *counter)
{
    atomic_fetch_add_explicit(counter, client->outbox_uses, memory_order_relaxed);
    client->outbox_bytes = client->outbox_sent = 0;
    client->outbox_uses = 0;
}

static bool drain_outbox(streamd_client *client)
{
    if (!client->outbox_bytes)
        return true;
    ssize_t sent = send(client->socket, client->outbox + client->outbox_sent,
                        client->outbox_bytes - client->outbox_sent, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0)
        return errno == EAGAIN || errno == EINTR;
    client->outbox_sent += (size_t)sent;
    if (client->outbox_sent == client->outbox_bytes)
        empty_outbox(client, &client->reported_uses);
    return true;
}

bool telemetry_send(streamd_client *client, int64_t now_us)
{
    if (!drain_outbox(client))
        return false;
    if (client->outbox_bytes) {
        /* The daemon is behind. Uses go on folding in the lanes, but visits cannot pile up. */
        contexts_collect(client, now_us, NULL);
        return true;
    }
    fill_outbox(client, now_us);
    return drain_outbox(client);
}

void telemetry_discard(streamd_client *client, int64_t now_us)
{
    fill_outbox(client, now_us);
    empty_outbox(client, &client->dropped_uses);
    client->reported_visits = 0;
}

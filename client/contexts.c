/* Contexts and the viewer. Each entry or hint takes one visit in the region; whoever moves a visit
 * into WRITING or LEAVING owns its fields until the next phase is stored. */
#include "client/contexts.h"

#include "base/clock.h"
#include "client/names.h"
#include "schema/sized.h"

#include <math.h>

/* How long a hint outlasts the time that it named. */
#define HINT_GRACE_US 10000000

static uint64_t with_phase(uint64_t state, unsigned phase)
{
    return (state & ~UINT64_C(0xff)) | phase;
}

static bool is_visit_of(const streamd_client *client, uint64_t state, uint64_t id, unsigned phase)
{
    return visit_phase(state) == phase && client->names.known[hold_name(state)].id == id;
}

static region_visit_t *take_visit(streamd_client *client, uint32_t name, uint64_t *state)
{
    region_header_t *header = client->region.header;
    for (uint32_t i = 0; i < REGION_VISITS; i++) {
        uint64_t old = atomic_load(&header->visits[i].state);
        /* The serial's low byte is the place, so that no two visits share one. */
        uint64_t serial = (((old >> 40) + 1) << 8 | i) & UINT32_MAX;
        *state = serial << 32 | name << 8 | VISIT_WRITING;
        if (visit_phase(old) != VISIT_FREE ||
            !atomic_compare_exchange_strong(&header->visits[i].state, &old, *state))
            continue;
        uint32_t in_use = atomic_load(&header->visits_in_use);
        while (in_use <= i && !atomic_compare_exchange_weak(&header->visits_in_use, &in_use, i + 1))
            continue;
        return &header->visits[i];
    }
    return NULL;
}

/* Moves one visit of the context from one phase to another. */
static region_visit_t *change_phase(streamd_client *client, uint64_t id, unsigned from, unsigned to)
{
    region_header_t *header = client->region.header;
    for (uint32_t i = atomic_load(&header->visits_in_use); i-- > 0;) {
        uint64_t state = atomic_load(&header->visits[i].state);
        if (is_visit_of(client, state, id, from) &&
            atomic_compare_exchange_strong(&header->visits[i].state, &state, with_phase(state, to)))
            return &header->visits[i];
    }
    return NULL;
}

static streamd_status begin_visit(streamd_client *client, streamd_context context, unsigned phase,
                                  uint32_t within_ms)
{
    if (!client)
        return STREAMD_ERROR_ARGUMENT;
    uint32_t name = names_find(client, context.id, true);
    if (name == TABLE_NONE)
        return STREAMD_ERROR_UNREGISTERED;
    change_phase(client, context.id, VISIT_EXPECTED, VISIT_FREE);
    uint64_t state;
    region_visit_t *visit = take_visit(client, name, &state);
    if (!visit)
        return STREAMD_ERROR_TOO_MANY_CONTEXTS;

    int64_t now = clock_now_us();
    POKE(visit->entered_us, now);
    POKE(visit->left_us, now + (int64_t)within_ms * 1000);
    if (phase == VISIT_ENTERED)
        POKE(visit->entered_epoch, atomic_fetch_add(&client->epoch, 1) + 1);
    atomic_store(&visit->state, with_phase(state, phase));
    client_ring(client);
    return STREAMD_OK;
}

streamd_status streamd_enter(streamd_client *client, streamd_context context)
{
    return begin_visit(client, context, VISIT_ENTERED, 0);
}

streamd_status streamd_expect(streamd_client *client, streamd_context context, uint32_t within_ms)
{
    return begin_visit(client, context, VISIT_EXPECTED, within_ms);
}

streamd_status streamd_leave(streamd_client *client, streamd_context context)
{
    region_visit_t *visit =
        client ? change_phase(client, context.id, VISIT_ENTERED, VISIT_LEAVING) : NULL;
    if (!visit)
        return STREAMD_ERROR_ARGUMENT;
    POKE(visit->left_us, clock_now_us());
    POKE(visit->left_epoch, atomic_fetch_add(&client->epoch, 1) + 1);
    atomic_store(&visit->state, with_phase(PEEK(visit->state), VISIT_LEFT));
    client_ring(client);
    return STREAMD_OK;
}

static streamd_status read_progress(streamd_client *client, region_visit_t *visit, uint64_t state,
                                    streamd_progress *progress)
{
    if (atomic_load(&visit->progress_serial) != state >> 32)
        return client_waiting_status(client);
    bool complete = atomic_load(&visit->complete);
    progress->total_bytes = PEEK(visit->total_bytes);
    progress->loaded_bytes = PEEK(visit->loaded_bytes);
    if (complete || progress->loaded_bytes > progress->total_bytes)
        progress->loaded_bytes = progress->total_bytes;
    if (complete) {
        progress->fraction = 1;
        return STREAMD_OK;
    }
    progress->remaining_ms = PEEK(visit->remaining_ms);
    progress->fraction = PEEK(visit->fraction);
    return client_waiting_status(client);
}

streamd_status streamd_get_progress(streamd_client *client, streamd_context context,
                                    streamd_progress *progress)
{
    if (!client)
        return STREAMD_ERROR_ARGUMENT;
    region_header_t *header = client->region.header;
    streamd_status status = STREAMD_ERROR_ARGUMENT;
    streamd_progress result = {0};
    for (uint32_t i = 0; status < 0 && i < atomic_load(&header->visits_in_use); i++) {
        uint64_t state = atomic_load(&header->visits[i].state);
        if (is_visit_of(client, state, context.id, VISIT_ENTERED))
            status = read_progress(client, &header->visits[i], state, &result);
    }
    if (progress)
        sized_give(progress, &result, sizeof result, SIZE_THROUGH(streamd_progress, remaining_ms));
    return status;
}

void streamd_set_viewer(streamd_client *client, float x, float y, float z)
{
    if (!client || !isfinite(x + y + z))
        return;
    region_header_t *header = client->region.header;
    POKE(header->viewer[0], x);
    POKE(header->viewer[1], y);
    POKE(header->viewer[2], z);
    atomic_store_explicit(&header->has_viewer, 1, memory_order_release);
}

uint32_t contexts_collect(streamd_client *client, int64_t now_us, wire_visit_t *visits)
{
    region_header_t *header = client->region.header;
    uint32_t count = 0;
    for (uint32_t i = 0; i < atomic_load(&header->visits_in_use); i++) {
        region_visit_t *visit = &header->visits[i];
        uint64_t state = atomic_load(&visit->state);
        unsigned phase = visit_phase(state);
        bool left = phase == VISIT_LEFT;
        if (visits && (left || phase == VISIT_ENTERED || phase == VISIT_LEAVING))
            visits[count++] = (wire_visit_t){.serial = (uint32_t)(state >> 32),
                                             .name = hold_name(state),
                                             .entered_epoch = PEEK(visit->entered_epoch),
                                             .left_epoch = left ? PEEK(visit->left_epoch) : 0,
                                             .entered_us = PEEK(visit->entered_us),
                                             .left_us = left ? PEEK(visit->left_us) : 0};
        if (left || (phase == VISIT_EXPECTED && now_us > PEEK(visit->left_us) + HINT_GRACE_US))
            atomic_compare_exchange_strong(&visit->state, &state, with_phase(state, VISIT_FREE));
    }
    return count;
}

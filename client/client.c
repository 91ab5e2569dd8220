/* Opens, flushes and closes a client. All of its own memory is reserved here, in one block.
 * Unless that is the game's, a page of it costs nothing until it is used. */
#include "base/clock.h"
#include "client/allocate.h"
#include "client/connection.h"
#include "client/mappings.h"
#include "client/names.h"
#include "client/telemetry.h"
#include "schema/sized.h"

#include <errno.h>

#define DEFAULT_MAX_NAMES (1U << 18)
#define DEFAULT_MAX_NAMES_WITH_ALLOCATOR (1U << 14)
#define POPULATE_BYTES_PER_FLUSH (2U << 20)
/* Each lane starts on holds of its own, two cache lines of states apart. */
#define HOLDS_PER_LANE 16U

static bool apply_default(uint32_t *option, uint32_t fallback, uint32_t most)
{
    *option = *option ? *option : fallback;
    return *option <= most;
}

/* Fewer, where a limit on the size of files would not allow the region. */
static uint32_t default_max_names(const streamd_options *options)
{
    uint32_t names =
        options->allocator.allocate ? DEFAULT_MAX_NAMES_WITH_ALLOCATOR : DEFAULT_MAX_NAMES;
    while (names > 1 && region_bytes(options->max_handles, names) > shared_memory_limit())
        names -= (names + 7) / 8;
    return names;
}

static void *carve(char *base, size_t *used, size_t bytes)
{
    size_t start = *used;
    *used += (bytes + 127) / 128 * 128;
    return base ? base + start : NULL;
}

/* Places the client's arrays after `base`, and returns their size. With a NULL base, measures. */
static size_t lay_out(streamd_client *client, char *base, const streamd_options *options)
{
    size_t used = sizeof *client;
    client->lane_capacity = (options->max_frame_uses + LANES - 1) / LANES;
    for (client->recent_mask = 1; client->recent_mask < 2 * client->lane_capacity - 1;)
        client->recent_mask = client->recent_mask * 2 + 1;
    client->names.known = carve(base, &used, options->max_names * sizeof *client->names.known);
    client->names.checks = carve(base, &used, options->max_names * sizeof *client->names.checks);
    client->holds = carve(base, &used, options->max_handles * sizeof *client->holds);
    client->decoders = carve(base, &used, options->max_handles * sizeof *client->decoders);
    client->outbox.data = carve(base, &used, telemetry_outbox_capacity(client->lane_capacity));
    for (unsigned level = 0; level < NAME_LEVELS; level++) {
        client->names.index[level] =
            carve(base, &used, 2 * name_level_limit(level) * sizeof(uint32_t));
        if (name_level_limit(level) >= options->max_names)
            break;
    }
    for (unsigned i = 0; i < LANES; i++) {
        lane_t *lane = &client->lanes[i];
        POKE(lane->next_hold, i * HOLDS_PER_LANE % options->max_handles);
        lane->recent = carve(base, &used, (client->recent_mask + 1) * sizeof *lane->recent);
        for (unsigned side = 0; side < 2; side++)
            lane->logs[side].uses = carve(base, &used, client->lane_capacity * sizeof(wire_use_t));
    }
    return used;
}

static streamd_client *take_block(const streamd_allocator *allocator, size_t bytes)
{
    if (!allocator->allocate)
        return pages_reserve(bytes);
    void *block = allocator->allocate(allocator->user, bytes, _Alignof(streamd_client));
    return block ? memset(block, 0, bytes) : NULL;
}

static bool create_region(streamd_client *client, const streamd_options *options)
{
    size_t bytes = region_bytes(options->max_handles, options->max_names);
    if (!shared_memory_make(&client->region_memory, "streamd-region", bytes, SHARED_OTHERS_WRITE))
        return false;
    client->region =
        region_at(client->region_memory.bytes, options->max_handles, options->max_names);
    uint32_t first = LANES * HOLDS_PER_LANE;
    first = first < options->max_handles ? first : options->max_handles;
    POKE(client->region.header->holds_in_use, first);

    /* Touched now, so that the first play costs what the second does. */
    memset(client->region.holds, 0, first * sizeof(region_hold_t));
    memset((void *)client->region.states, 0, first * sizeof(uint64_t));
    memset((void *)client->region.pins, 0, first * sizeof(uint64_t));
    memset(client->holds, 0, first * sizeof(private_hold_t));
    client->lanes[0].recent[0] = 0;
    client->lanes[0].logs[0].uses[0].count = client->lanes[0].logs[1].uses[0].count = 0;
    return true;
}

static void await_welcome(streamd_client *client, uint32_t timeout_ms)
{
    int64_t now = clock_now_us();
    int64_t give_up = now + (int64_t)timeout_ms * 1000;
    connection_advance(client, now);
    while (os_handle_is_open(client->connection.handle) && !client_is_connected(client) &&
           now < give_up) {
        transport_wait(client->connection.handle, (int)((give_up - now + 999) / 1000));
        now = clock_now_us();
        connection_advance(client, now);
    }
    mappings_populate(client, SIZE_MAX);
}

static streamd_status create_client(const streamd_options *given, const connector_t *connector,
                                    void *heap, streamd_client **out)
{
    streamd_options options;
    sized_take(&options, sizeof options, given, SIZE_THROUGH(streamd_options, game));
    streamd_client plan = {0};
    if (!allocator_is_valid(&options.allocator) ||
        !apply_default(&options.max_handles, 4096, REGION_MAX_HANDLES) ||
        !apply_default(&options.max_names, default_max_names(&options), REGION_MAX_NAMES) ||
        !apply_default(&options.max_frame_uses, 8192, WIRE_MAX_USES) ||
        !apply_default(&options.open_timeout_ms, 2000, INT32_MAX))
        return STREAMD_ERROR_ARGUMENT;
    if (!connector->connect &&
        !transport_address(options.socket, options.game, &plan.connection.address)) {
        errno = ENAMETOOLONG;
        return STREAMD_ERROR_ARGUMENT;
    }
    streamd_client *client = *out = take_block(&options.allocator, lay_out(&plan, NULL, &options));
    if (!client)
        return options.allocator.allocate ? STREAMD_ERROR_NO_MEMORY : STREAMD_ERROR_SYSTEM;
    client->allocator = options.allocator;
    client->given_heap = heap;
    client->private_bytes = lay_out(client, (char *)client, &options);
    client->connection = (connection_t){*connector, .address = plan.connection.address};
    fork_guard_begin(&client->connection.fork_guard, &client->connection.handle);
    client->status = STREAMD_DISCONNECTED;
    client->untracked = options.untracked;
    client->doorbell = wakeup_create();
    if (!os_handle_is_open(client->doorbell) || !create_region(client, &options))
        return STREAMD_ERROR_SYSTEM;
    await_welcome(client, options.open_timeout_ms);
    return connection_status(client);
}

streamd_status streamd_internal_open_with_heap(const streamd_options *options,
                                               const connector_t *connector, void *heap,
                                               streamd_client **client)
{
    streamd_client *created = NULL;
    streamd_status status =
        client ? create_client(options, connector, heap, &created) : STREAMD_ERROR_ARGUMENT;
    if (status < 0) {
        int cause = errno;
        if (!created && connector->close)
            connector->close(connector->user);
        streamd_close(created);
        created = NULL;
        errno = cause;
    }
    if (client)
        *client = created;
    return status;
}

streamd_status streamd_internal_open(const streamd_options *options, const connector_t *connector,
                                     streamd_client **client)
{
    return streamd_internal_open_with_heap(options, connector, NULL, client);
}

streamd_status streamd_open(const streamd_options *options, streamd_client **client)
{
    return streamd_internal_open(options, &(connector_t){0}, client);
}

void streamd_close(streamd_client *client)
{
    if (!client)
        return;
    if (client_is_connected(client))
        telemetry_flush(client, clock_now_us());
    connection_drop(client);
    fork_guard_end(&client->connection.fork_guard);
    if (client->connection.connector.close)
        client->connection.connector.close(client->connection.connector.user);
    mappings_close_all(client);
    shared_memory_close(&client->region_memory);
    os_handle_close(&client->doorbell);
    if (client->allocator.free)
        allocate_free(&client->allocator, client);
    else
        pages_release(client, client->private_bytes);
}

streamd_allocator streamd_get_allocator(const streamd_client *client)
{
    return client ? client->allocator : (streamd_allocator){0};
}

streamd_status streamd_flush(streamd_client *client)
{
    if (!client)
        return STREAMD_ERROR_ARGUMENT;
    if (!atomic_exchange(&client->flushing, true)) {
        int64_t now = clock_now_us();
        connection_advance(client, now);
        mappings_populate(client, POPULATE_BYTES_PER_FLUSH);
        if (!telemetry_flush(client, now))
            connection_drop(client);
        atomic_store(&client->flushing, false);
    }
    return connection_status(client);
}

streamd_status streamd_get_counters(streamd_client *client, streamd_counters *counters)
{
    if (!client || !counters)
        return STREAMD_ERROR_ARGUMENT;
    const table_header_t *table = client->mappings[atomic_load(&client->newest)].table.header;
    outside_memory_t outside = {0};
    outside_add(&outside, &client->region.header->outside);
    streamd_counters result = {.connections = PEEK(client->connections),
                               .reported_uses = PEEK(client->reported_uses),
                               .dropped_uses = PEEK(client->dropped_uses),
                               .late_uses = PEEK(client->region.header->late_uses),
                               .budget_bytes = table ? PEEK(table->budget_bytes) : 0,
                               .used_bytes = table ? PEEK(table->used_bytes) : 0,
                               .game_bytes = outside_sum(outside.game_bytes),
                               .gpu_bytes = outside_sum(outside.gpu_bytes),
                               .max_handles = client->region.max_handles,
                               .failed_allocations = table ? PEEK(table->failed_allocations) : 0};
    sized_give(counters, &result, sizeof result, SIZE_THROUGH(streamd_counters, used_bytes));
    return connection_status(client);
}

streamd_status streamd_report_memory(streamd_client *client, streamd_kind kind, int64_t game_bytes,
                                     int64_t gpu_bytes)
{
    if (!client || (unsigned)kind > STREAMD_KIND_BLOB || game_bytes < -OUTSIDE_MAX_BYTES ||
        game_bytes > OUTSIDE_MAX_BYTES || gpu_bytes < -OUTSIDE_MAX_BYTES ||
        gpu_bytes > OUTSIDE_MAX_BYTES)
        return STREAMD_ERROR_ARGUMENT;
    outside_counts_t *counts = &client->region.header->outside;
    unsigned index = (unsigned)(kind ? kind : STREAMD_KIND_BLOB) - STREAMD_KIND_SOUND;
    atomic_fetch_add(&counts->game_bytes[index], game_bytes);
    atomic_fetch_add(&counts->gpu_bytes[index], gpu_bytes);
    return STREAMD_OK;
}

/* Opens, flushes and closes a client. All of its memory is two mappings made here, whose pages cost
 * nothing until they are used. */
#include "client/client.h"

#include "base/clock.h"
#include "client/connection.h"
#include "client/names.h"
#include "client/telemetry.h"
#include "schema/sized.h"
#include "schema/socket.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#define POPULATE_BYTES_PER_FLUSH (2U << 20)
/* Each lane starts on holds of its own, two cache lines of states apart. */
#define HOLDS_PER_LANE 16U

static bool settle(uint32_t *option, uint32_t fallback, uint32_t most)
{
    *option = *option ? *option : fallback;
    return *option <= most;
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
    client->names = carve(base, &used, options->max_names * sizeof *client->names);
    client->name_checks = carve(base, &used, options->max_names * sizeof *client->name_checks);
    client->notes = carve(base, &used, options->max_handles * sizeof *client->notes);
    client->outbox = carve(base, &used, telemetry_outbox_capacity(client->lane_capacity));
    for (unsigned level = 0; level < NAME_LEVELS; level++) {
        client->name_index[level] =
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

static bool create_region(streamd_client *client, const streamd_options *options)
{
    size_t bytes = region_bytes(options->max_handles, options->max_names);
    int fd = client->region_fd = memfd_create("streamd-region", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    /* The daemon insists on the seals: a region that shrank would fault in it. */
    if (fd < 0 || ftruncate(fd, (off_t)bytes) ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
        return false;
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return false;
    client->region = region_at(memory, options->max_handles, options->max_names);
    uint32_t first = LANES * HOLDS_PER_LANE;
    first = first < options->max_handles ? first : options->max_handles;
    POKE(client->region.header->holds_in_use, first);

    /* Touched now, so that the first play costs what the second does. */
    memset(client->region.holds, 0, first * sizeof(region_hold_t));
    memset((void *)client->region.states, 0, first * sizeof(uint64_t));
    memset((void *)client->region.pins, 0, first * sizeof(uint64_t));
    memset(client->notes, 0, first * sizeof(hold_notes_t));
    client->lanes[0].recent[0] = 0;
    client->lanes[0].logs[0].uses[0].count = client->lanes[0].logs[1].uses[0].count = 0;
    return true;
}

static streamd_status connection_status(streamd_client *client)
{
    if (atomic_load(&client->connected))
        return STREAMD_OK;
    return atomic_load(&client->refused) ? STREAMD_ERROR_REFUSED : STREAMD_DISCONNECTED;
}

static void await_welcome(streamd_client *client, uint32_t timeout_ms)
{
    int64_t now = clock_now_us();
    int64_t give_up = now + (int64_t)timeout_ms * 1000;
    connection_advance(client, now);
    while (client->socket >= 0 && !PEEK(client->connected) && now < give_up) {
        struct pollfd waiting = {client->socket, POLLIN, 0};
        poll(&waiting, 1, (int)((give_up - now + 999) / 1000));
        now = clock_now_us();
        connection_advance(client, now);
    }
    connection_populate(client, SIZE_MAX);
}

static streamd_status create_client(const streamd_options *given, const transport_t *transport,
                                    streamd_client **out)
{
    streamd_options options;
    sized_take(&options, sizeof options, given, SIZE_THROUGH(streamd_options, game));
    streamd_client plan = {0};
    if (!settle(&options.max_handles, 4096, REGION_MAX_HANDLES) ||
        !settle(&options.max_names, 1U << 18, REGION_MAX_NAMES) ||
        !settle(&options.max_frame_uses, 8192, WIRE_MAX_USES) ||
        !settle(&options.open_timeout_ms, 2000, INT32_MAX))
        return STREAMD_ERROR_ARGUMENT;
    if (!transport->connect && !socket_address(options.socket, options.game, &plan.address)) {
        errno = ENAMETOOLONG;
        return STREAMD_ERROR_ARGUMENT;
    }
    size_t bytes = lay_out(&plan, NULL, &options);
    streamd_client *client =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (client == MAP_FAILED)
        return STREAMD_ERROR_SYSTEM;
    madvise(client, bytes, MADV_NOHUGEPAGE);
    *out = client;
    client->private_bytes = lay_out(client, (char *)client, &options);
    client->address = plan.address;
    client->transport = *transport;
    client->untracked = options.untracked;
    client->socket = client->region_fd = -1;
    client->doorbell = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (client->doorbell < 0 || !create_region(client, &options))
        return STREAMD_ERROR_SYSTEM;
    await_welcome(client, options.open_timeout_ms);
    return connection_status(client);
}

streamd_status streamd_internal_open(const streamd_options *options, const transport_t *transport,
                                     streamd_client **client)
{
    streamd_client *created = NULL;
    streamd_status status =
        client ? create_client(options, transport, &created) : STREAMD_ERROR_ARGUMENT;
    if (status < 0) {
        int cause = errno;
        if (!created && transport->close)
            transport->close(transport->user);
        streamd_close(created);
        created = NULL;
        errno = cause;
    }
    if (client)
        *client = created;
    return status;
}

streamd_status streamd_open(const streamd_options *options, streamd_client **client)
{
    return streamd_internal_open(options, &(transport_t){0}, client);
}

void streamd_close(streamd_client *client)
{
    if (!client)
        return;
    if (PEEK(client->connected))
        telemetry_send(client, clock_now_us());
    connection_drop(client);
    if (client->transport.close)
        client->transport.close(client->transport.user);
    connection_unmap_all(client);
    const region_t *region = &client->region;
    if (region->header)
        munmap(region->header, region_bytes(region->max_handles, region->max_names));
    socket_close_passed((int[]){client->region_fd, client->doorbell});
    munmap(client, client->private_bytes);
}

streamd_status streamd_flush(streamd_client *client)
{
    if (!client)
        return STREAMD_ERROR_ARGUMENT;
    if (!atomic_exchange(&client->flushing, true)) {
        int64_t now = clock_now_us();
        connection_advance(client, now);
        connection_populate(client, POPULATE_BYTES_PER_FLUSH);
        if (PEEK(client->connected) && !telemetry_send(client, now))
            connection_drop(client);
        if (client->socket < 0)
            telemetry_discard(client, now);
        atomic_store(&client->flushing, false);
    }
    return connection_status(client);
}

void client_ring(streamd_client *client)
{
    if (!atomic_exchange(&client->region.header->doorbell_rung, 1))
        eventfd_write(client->doorbell, 1);
}

streamd_status streamd_get_counters(streamd_client *client, streamd_counters *counters)
{
    if (!client || !counters)
        return STREAMD_ERROR_ARGUMENT;
    const table_header_t *table = client->links[atomic_load(&client->link)].table.header;
    streamd_counters result = {.connections = PEEK(client->connections),
                               .reported_uses = PEEK(client->reported_uses),
                               .dropped_uses = PEEK(client->dropped_uses),
                               .late_uses = PEEK(client->region.header->late_uses),
                               .budget_bytes = table ? PEEK(table->budget_bytes) : 0,
                               .used_bytes = table ? PEEK(table->used_bytes) : 0};
    sized_give(counters, &result, sizeof result, SIZE_THROUGH(streamd_counters, used_bytes));
    return connection_status(client);
}

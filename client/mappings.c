#include "client/mappings.h"

#include "client/view.h"

#include <errno.h>

#define BLANK_BYTES_PER_FLUSH (4U << 20)

static bool is_in_use(const mapping_t *mapping)
{
    return os_handle_is_open(mapping->heap.handle);
}

static void close_mapping(mapping_t *mapping)
{
    shared_memory_close(&mapping->table_memory);
    shared_memory_close(&mapping->heap);
    *mapping = (mapping_t){0};
}

/* Zero if there is none. The one after the newest is the longest out of use. */
static uint32_t find_free(streamd_client *client)
{
    for (uint32_t i = 0; i < MAPPINGS - 1; i++) {
        uint32_t number = (PEEK(client->newest) + i) % (MAPPINGS - 1) + 1;
        if (!is_in_use(&client->mappings[number]))
            return number;
    }
    return 0;
}

bool mappings_add(streamd_client *client, os_handle_t handles[TRANSPORT_HANDLES])
{
    mapping_t mapping = {0};
    uint32_t number = find_free(client);
    errno = EBUSY;
    if (!number || !shared_memory_map(&mapping.table_memory, &handles[0]) ||
        (!client->given_heap && !shared_memory_map(&mapping.heap, &handles[1]))) {
        close_mapping(&mapping);
        return false;
    }
    mapping.table = table_at(mapping.table_memory.bytes);
    if (client->given_heap) /* its handle is a second one for the table */
        mapping.heap = (shared_memory_t){client->given_heap, mapping.table.header->heap_bytes,
                                         os_handle_take(&handles[1]), .borrowed = true};
    close_mapping(&client->mappings[number]);
    client->mappings[number] = mapping;
    atomic_store(&client->newest, number);
    return true;
}

/* Whoever lets go of a heap last waits while the kernel frees every page of it. So a flush blanks
 * only a slice, and the last handle goes to the new daemon. */
static void retire(streamd_client *client, mapping_t *mapping)
{
    /* The table first: a reader that then copies zeros also fails its version check. */
    if (!mapping->blanked_bytes)
        shared_memory_blank(&mapping->table_memory, 0, mapping->table_memory.size);
    size_t left = mapping->heap.size - mapping->blanked_bytes;
    size_t slice = left < BLANK_BYTES_PER_FLUSH ? left : BLANK_BYTES_PER_FLUSH;
    shared_memory_blank(&mapping->heap, mapping->blanked_bytes, slice);
    mapping->blanked_bytes += slice;
    if (slice < left)
        return;
    bool handed_over =
        client_is_connected(client) && !client->outbox.bytes &&
        wire_send(client->connection.handle, WIRE_OLD_HEAP, NULL, 0,
                  (os_handle_t[]){mapping->table_memory.handle, mapping->heap.handle});
    /* With no mapping free, there could never be a daemon to hand it to. */
    if (!handed_over && find_free(client))
        return;
    os_handle_close(&mapping->table_memory.handle);
    os_handle_close(&mapping->heap.handle);
}

/* Returns a bit for each mapping that must stay. */
static uint32_t migrate_holds(streamd_client *client)
{
    region_t *region = &client->region;
    uint32_t needed = 0;
    for (uint32_t i = 0; i < atomic_load(&region->header->holds_in_use); i++) {
        uint64_t state = atomic_load(&region->states[i]);
        view_t view;
        if (!(state & HOLD_TAKEN))
            continue;
        if (!view_open(client, (streamd_handle){(state & ~HANDLE_INDEX_MASK) | i}, &view))
            return UINT32_MAX; /* it is being opened, on any mapping */
        view_bind(client, &view);
        uint64_t binding = atomic_load(&view.hold->binding);
        uint64_t pin = atomic_load(&region->pins[i]);
        if (pin && pin >> 32 != binding_serial(binding))
            return UINT32_MAX; /* it was pinned as it moved on */
        needed |= 1U << binding_mapping(binding);
    }
    return needed;
}

void mappings_retire_unused(streamd_client *client)
{
    uint32_t old = 0;
    for (uint32_t number = 1; number < MAPPINGS; number++)
        if (is_in_use(&client->mappings[number]) && number != PEEK(client->newest))
            old |= 1U << number;
    uint32_t unused = old ? old & ~migrate_holds(client) : 0;
    for (uint32_t number = 1; number < MAPPINGS; number++)
        if (unused & 1U << number)
            retire(client, &client->mappings[number]);
}

void mappings_populate(streamd_client *client, size_t bytes)
{
    mapping_t *mapping = &client->mappings[PEEK(client->newest)];
    size_t left = mapping->heap.size - mapping->populated_bytes;
    bytes = bytes < left ? bytes : left;
    shared_memory_populate(&mapping->heap, mapping->populated_bytes, bytes);
    mapping->populated_bytes += bytes;
}

void mappings_close_all(streamd_client *client)
{
    for (uint32_t number = 1; number < MAPPINGS; number++)
        close_mapping(&client->mappings[number]);
}

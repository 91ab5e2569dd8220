#include "platform/windows/connection.h"

#include "platform/shared_memory.h"
#include "platform/transport.h"

#include <stdatomic.h>
#include <sys/param.h>

#define RING_BYTES (128U << 10)
#define ACCEPT_MS 10000
#define LAYOUT 0x31636d7274730001 /* this and the structs below are part of the wire protocol */

enum {
    CONNECTING,
    ACCEPTING
};

/* What one end sends. The counts only grow, and wrap around. */
typedef struct direction {
    _Atomic uint32_t written, read;
    _Atomic uint32_t ended;
    _Atomic uint32_t abandoned; /* by the receiver */
    /* Two handles in the connecting process. Whoever exchanges them for zero owns them. */
    _Atomic uint64_t handles;
    uint32_t event; /* the sender's own, in the connecting process */
} direction_t;

typedef struct section {
    uint64_t layout;
    _Atomic uint32_t claimed; /* by one accept, of the several that stale invitations may bring */
    _Atomic uint32_t accepted;
    direction_t directions[2];
    uint8_t rings[2][RING_BYTES];
} section_t;

typedef struct connection {
    object_t object;
    shared_memory_t memory;
    int end;
    HANDLE peer_changed;
    uint64_t made_ms;
} connection_t;

bool process_user(HANDLE process, user_t *user)
{
    HANDLE token;
    DWORD size;
    if (!OpenProcessToken(process, TOKEN_QUERY, &token))
        return false;
    bool known = GetTokenInformation(token, TokenUser, user, sizeof *user, &size);
    CloseHandle(token);
    return known;
}

bool process_is_same_user(HANDLE process)
{
    user_t own, other;
    return process_user(GetCurrentProcess(), &own) && process_user(process, &other) &&
           EqualSid(own.token.User.Sid, other.token.User.Sid);
}

static direction_t *direction(const connection_t *connection, bool outward)
{
    return &((section_t *)connection->memory.bytes)->directions[connection->end ^ !outward];
}

static uint8_t *ring(const connection_t *connection, bool outward)
{
    return ((section_t *)connection->memory.bytes)->rings[connection->end ^ !outward];
}

static HANDLE connecting_process(const connection_t *connection)
{
    HANDLE peer = connection->object.peer;
    return connection->end == ACCEPTING && peer ? peer : GetCurrentProcess();
}

/* NULL on failure. A negative number would stand for the process itself. */
static HANDLE copy_handle(HANDLE from, uint32_t number, HANDLE to, DWORD options)
{
    HANDLE copy;
    return number <= INT32_MAX && DuplicateHandle(from, system_handle((os_handle_t){number}), to,
                                                  &copy, 0, FALSE, DUPLICATE_SAME_ACCESS | options)
               ? copy
               : NULL;
}

static uint32_t number_of(HANDLE handle)
{
    return (uint32_t)(uintptr_t)handle;
}

static void take_handles(const connection_t *connection, uint64_t pair,
                         os_handle_t handles[TRANSPORT_HANDLES])
{
    for (size_t i = 0; i < TRANSPORT_HANDLES && pair; i++, pair >>= 32) {
        os_handle_t handle =
            handle_of_system(copy_handle(connecting_process(connection), (uint32_t)pair,
                                         GetCurrentProcess(), DUPLICATE_CLOSE_SOURCE));
        if (handles && !os_handle_is_open(handles[i]))
            handles[i] = handle;
        else
            os_handle_close(&handle);
    }
}

static bool peer_has_died(const connection_t *connection)
{
    return connection->object.peer && !WaitForSingleObject(connection->object.peer, 0);
}

/* An accept that fails has no way to hang up. */
static bool was_passed_over(const connection_t *connection)
{
    return connection->end == CONNECTING && !((section_t *)connection->memory.bytes)->accepted &&
           GetTickCount64() - connection->made_ms > ACCEPT_MS;
}

static bool is_ready(object_t *object, bool to_write)
{
    const connection_t *connection = (connection_t *)object;
    const direction_t *way = direction(connection, to_write);
    uint32_t used = way->written - way->read;
    return (to_write ? used != RING_BYTES || way->abandoned : used || way->ended) ||
           peer_has_died(connection);
}

static void destroy(object_t *object)
{
    connection_t *connection = (connection_t *)object;
    if (connection->peer_changed) {
        direction(connection, true)->ended = true;
        direction(connection, false)->abandoned = true;
        for (int outward = 0; connection->end == CONNECTING && outward < 2; outward++)
            take_handles(connection, atomic_exchange(&direction(connection, outward)->handles, 0),
                         NULL);
        SetEvent(connection->peer_changed);
        CloseHandle(connection->peer_changed);
    }
    shared_memory_close(&connection->memory);
}

static connection_t *create(HANDLE peer, int end)
{
    connection_t *connection = object_create(sizeof *connection, destroy, is_ready);
    if (connection) {
        connection->object.peer = peer;
        connection->end = end;
        connection->made_ms = GetTickCount64();
    } else if (peer) {
        CloseHandle(peer);
    }
    return connection;
}

static os_handle_t finish(connection_t *connection)
{
    os_handle_t handle = handle_of_object(connection);
    if (connection && !connection->peer_changed)
        os_handle_close(&handle);
    return handle;
}

os_handle_t connection_create(HANDLE peer, uint32_t *invitation)
{
    connection_t *connection = create(peer, CONNECTING);
    if (!connection ||
        !shared_memory_make(&connection->memory, "", sizeof(section_t), SHARED_OTHERS_WRITE))
        return finish(connection);
    if (!(connection->object.changed = CreateEventW(NULL, FALSE, FALSE, NULL)) ||
        !(connection->peer_changed = CreateEventW(NULL, FALSE, FALSE, NULL)))
        system_failed();
    direction(connection, true)->event = number_of(connection->object.changed);
    direction(connection, false)->event = number_of(connection->peer_changed);
    ((section_t *)connection->memory.bytes)->layout = LAYOUT;
    *invitation = number_of(system_handle(connection->memory.handle));
    return finish(connection);
}

/* The connecting end may have closed by now, and its numbers may stand for other things. */
os_handle_t connection_accept(HANDLE peer, uint32_t invitation)
{
    connection_t *connection = create(peer, ACCEPTING);
    if (!connection)
        return finish(connection);
    HANDLE from = connecting_process(connection), self = GetCurrentProcess();
    os_handle_t handle = handle_of_system(copy_handle(from, invitation, self, 0));
    section_t *section = shared_memory_map_writable(&connection->memory, &handle, sizeof *section)
                             ? connection->memory.bytes
                             : NULL;
    if (section && section->layout == LAYOUT && !atomic_exchange(&section->claimed, true) &&
        (connection->object.changed =
             copy_handle(from, direction(connection, true)->event, self, 0)))
        connection->peer_changed = copy_handle(from, direction(connection, false)->event, self, 0);
    if (connection->peer_changed && direction(connection, true)->abandoned) {
        CloseHandle(connection->peer_changed);
        connection->peer_changed = NULL;
    }
    if (section && connection->peer_changed)
        section->accepted = true;
    errno = ECONNABORTED;
    return finish(connection);
}

bool transport_pair(os_handle_t ends[2])
{
    uint32_t invitation = 0;
    ends[0] = connection_create(NULL, &invitation);
    ends[1] = os_handle_is_open(ends[0]) ? connection_accept(NULL, invitation) : ends[0];
    if (!os_handle_is_open(ends[1]))
        os_handle_close(&ends[0]);
    return os_handle_is_open(ends[1]);
}

bool transport_peer_is_same_user(os_handle_t connection)
{
    const object_t *object = object_of(connection);
    return !object->peer || process_is_same_user(object->peer);
}

static ptrdiff_t closed(void)
{
    errno = ECONNRESET;
    return TRANSPORT_CLOSED;
}

static ptrdiff_t room_to_send(const connection_t *connection)
{
    const direction_t *out = direction(connection, true);
    uint32_t used = out->written - out->read;
    if (out->ended || out->abandoned || used > RING_BYTES || peer_has_died(connection))
        return closed();
    return RING_BYTES - used;
}

/* Returns the count after them. */
static uint32_t put(const connection_t *connection, uint32_t count, const void *bytes, size_t size)
{
    size_t at = count % RING_BYTES, first = MIN(size, RING_BYTES - at);
    if (size) {
        memcpy(ring(connection, true) + at, bytes, first);
        memcpy(ring(connection, true), (const char *)bytes + first, size - first);
    }
    return count + (uint32_t)size;
}

ptrdiff_t transport_send(os_handle_t connection, const void *bytes, size_t size)
{
    const connection_t *own = object_of(connection);
    direction_t *out = direction(own, true);
    ptrdiff_t room = room_to_send(own);
    if (room <= 0)
        return room;
    size = MIN(size, (size_t)room);
    out->written = put(own, out->written, bytes, size);
    SetEvent(own->peer_changed);
    return (ptrdiff_t)size;
}

/* Only one pair is under way at a time. */
static bool offer_handles(const connection_t *connection,
                          const os_handle_t handles[TRANSPORT_HANDLES])
{
    direction_t *out = direction(connection, true);
    uint64_t pair = 0;
    for (size_t i = 0; i < TRANSPORT_HANDLES; i++)
        pair |= (uint64_t)number_of(copy_handle(GetCurrentProcess(), (uint32_t)handles[i].value,
                                                connecting_process(connection), 0))
                << 32 * i;
    if (!(uint32_t)pair || !(pair >> 32) ||
        !atomic_compare_exchange_strong(&out->handles, &(uint64_t){0}, pair)) {
        take_handles(connection, pair, NULL);
        return false;
    }
    if (out->abandoned)
        take_handles(connection, atomic_exchange(&out->handles, 0), NULL);
    return true;
}

bool transport_send_message(os_handle_t connection, const void *header, size_t header_bytes,
                            const void *payload, size_t payload_bytes,
                            const os_handle_t handles[TRANSPORT_HANDLES])
{
    const connection_t *own = object_of(connection);
    direction_t *out = direction(own, true);
    if (room_to_send(own) < (ptrdiff_t)(header_bytes + payload_bytes) ||
        (handles && !offer_handles(own, handles)))
        return false;
    out->written = put(own, put(own, out->written, header, header_bytes), payload, payload_bytes);
    SetEvent(own->peer_changed);
    return true;
}

ptrdiff_t transport_receive(os_handle_t connection, void *buffer, size_t size,
                            os_handle_t handles[TRANSPORT_HANDLES])
{
    const connection_t *own = object_of(connection);
    direction_t *in = direction(own, false);
    uint32_t read = in->read;
    /* Whatever was sent before the end is still received. */
    bool ended = in->written == read && (in->ended || peer_has_died(own) || was_passed_over(own));
    uint32_t waiting = in->written - read;
    if (!waiting || waiting > RING_BYTES)
        return ended || waiting ? closed() : 0;
    size = MIN(size, waiting);
    size_t at = read % RING_BYTES, first = MIN(size, RING_BYTES - at);
    memcpy(buffer, ring(own, false) + at, first);
    memcpy((char *)buffer + first, ring(own, false), size - first);
    take_handles(own, atomic_exchange(&in->handles, 0), handles);
    in->read = read + (uint32_t)size;
    /* The sender stores its count and then looks at ours, so one of us sees the other. */
    if (in->written - read >= RING_BYTES)
        SetEvent(own->peer_changed);
    return (ptrdiff_t)size;
}

bool transport_wait(os_handle_t connection, int timeout_ms)
{
    object_t *object = object_of(connection);
    HANDLE waits[] = {object->changed, object->peer};
    while (!is_ready(object, false))
        if (WaitForMultipleObjects(object->peer ? 2 : 1, waits, FALSE, (DWORD)timeout_ms) > 1)
            return false;
    return true;
}

void transport_stop_sending(os_handle_t connection)
{
    const connection_t *own = object_of(connection);
    direction(own, true)->ended = true;
    SetEvent(own->peer_changed);
}

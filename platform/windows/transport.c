/* Addresses, and listening at one. No file is made: an address names a small section, where clients
 * leave invitations, and an event. Only this user can open them, in this logon session. */
#include "platform/transport.h"

#include "platform/shared_memory.h"
#include "platform/windows/connection.h"

#include <stdatomic.h>

#define DEFAULT_PREFIX "streamd:"
#define INVITATIONS 256
#define WATCHING (SYNCHRONIZE | PROCESS_QUERY_LIMITED_INFORMATION)

typedef struct backlog {
    _Atomic uint32_t listener;                 /* a process ID, or zero */
    _Atomic uint64_t invitations[INVITATIONS]; /* each above its process ID, or zero */
} backlog_t;

typedef struct meeting {
    object_t object;
    shared_memory_t memory;
    bool listens;
} meeting_t;

bool transport_address(const char *path, const char *game, transport_address_t *address)
{
    *address = (transport_address_t){""};
    path = path ? path : getenv("STREAMD_SOCKET");
    bool given = path && *path;
    int length = snprintf(address->path, sizeof address->path, "%s%s", given ? "" : DEFAULT_PREFIX,
                          given  ? path
                          : game ? game
                                 : "default");
    return length > 0 && (size_t)length < sizeof address->path;
}

static uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3U;
    return hash;
}

/* The same for every spelling of a path. */
static uint64_t hash_address(const transport_address_t *address, const user_t *user)
{
    wide_path_t wide = {L""};
    if (!strncmp(address->path, DEFAULT_PREFIX, strlen(DEFAULT_PREFIX)) ||
        !path_widen(address->path, &wide))
        MultiByteToWideChar(CP_UTF8, 0, address->path, -1, wide.text, PATH_MAX);
    int length = (int)wcslen(wide.text);
    LCMapStringW(LOCALE_INVARIANT, LCMAP_UPPERCASE, wide.text, length, wide.text, length);
    PSID id = user->token.User.Sid;
    return hash_bytes(hash_bytes(0xcbf29ce484222325U, id, GetLengthSid(id)), wide.text,
                      (size_t)length * sizeof *wide.text);
}

static os_handle_t accept_next(backlog_t *backlog)
{
    for (size_t i = 0; i < INVITATIONS; i++) {
        uint64_t invitation = atomic_exchange(&backlog->invitations[i], 0);
        HANDLE peer = invitation
                          ? OpenProcess(WATCHING | PROCESS_DUP_HANDLE, FALSE, (uint32_t)invitation)
                          : NULL;
        os_handle_t connection =
            peer ? connection_accept(peer, (uint32_t)(invitation >> 32)) : (os_handle_t){0};
        if (os_handle_is_open(connection))
            return connection;
    }
    errno = EAGAIN;
    return (os_handle_t){0};
}

static bool has_invitation(object_t *object, bool to_write)
{
    (void)to_write;
    const backlog_t *backlog = ((meeting_t *)object)->memory.bytes;
    for (size_t i = 0; i < INVITATIONS; i++)
        if (backlog->invitations[i])
            return true;
    return false;
}

static void destroy_meeting(object_t *object)
{
    meeting_t *meeting = (meeting_t *)object;
    backlog_t *backlog = meeting->memory.bytes;
    if (meeting->listens) {
        backlog->listener = 0;
        for (os_handle_t waiting; os_handle_is_open(waiting = accept_next(backlog));)
            os_handle_close(&waiting);
    }
    shared_memory_close(&meeting->memory);
}

static bool open_objects(meeting_t *meeting, const transport_address_t *address, bool create)
{
    user_t user;
    _Alignas(8) char list[sizeof(ACL) + sizeof(ACCESS_ALLOWED_ACE) + SECURITY_MAX_SID_SIZE];
    SECURITY_DESCRIPTOR only_user;
    SECURITY_ATTRIBUTES security = {sizeof security, &only_user, FALSE};
    if (!process_user(GetCurrentProcess(), &user) ||
        !InitializeAcl((ACL *)list, sizeof list, ACL_REVISION) ||
        !AddAccessAllowedAce((ACL *)list, ACL_REVISION, GENERIC_ALL, user.token.User.Sid) ||
        !InitializeSecurityDescriptor(&only_user, SECURITY_DESCRIPTOR_REVISION) ||
        !SetSecurityDescriptorDacl(&only_user, TRUE, (ACL *)list, FALSE))
        return system_failed();
    uint64_t hash = hash_address(address, &user);
    char name[64];
    snprintf(name, sizeof name, "Local\\streamd-%016llx-event", hash);
    meeting->object.changed = create ? CreateEventA(&security, FALSE, FALSE, name)
                                     : OpenEventA(EVENT_MODIFY_STATE, FALSE, name);
    if (!meeting->object.changed)
        return system_failed();
    snprintf(name, sizeof name, "Local\\streamd-%016llx", hash);
    os_handle_t section =
        handle_of_system(create ? CreateFileMappingA(INVALID_HANDLE_VALUE, &security,
                                                     PAGE_READWRITE, 0, sizeof(backlog_t), name)
                                : OpenFileMappingA(FILE_MAP_WRITE | FILE_MAP_READ, FALSE, name));
    return os_handle_is_open(section)
               ? shared_memory_map_writable(&meeting->memory, &section, sizeof(backlog_t))
               : system_failed();
}

static os_handle_t open_meeting(const transport_address_t *address, bool create)
{
    meeting_t *meeting = object_create(sizeof *meeting, destroy_meeting, has_invitation);
    os_handle_t handle = handle_of_object(meeting);
    if (meeting && !open_objects(meeting, address, create))
        os_handle_close(&handle);
    return handle;
}

/* NULL, with errno as for transport_connect, unless it is alive and this user's. */
static HANDLE open_listener(uint32_t id)
{
    HANDLE process = id ? OpenProcess(WATCHING, FALSE, id) : NULL;
    bool alive = process ? WaitForSingleObject(process, 0) == WAIT_TIMEOUT
                         : id && GetLastError() == ERROR_ACCESS_DENIED;
    if (process && alive && process_is_same_user(process))
        return process;
    if (process)
        CloseHandle(process);
    errno = alive ? EPERM : ECONNREFUSED;
    return NULL;
}

static bool is_elevated(HANDLE process)
{
    HANDLE token;
    TOKEN_ELEVATION elevation = {0};
    if (OpenProcessToken(process, TOKEN_QUERY, &token)) {
        GetTokenInformation(token, TokenElevation, &elevation, sizeof elevation, &(DWORD){0});
        CloseHandle(token);
    }
    return elevation.TokenIsElevated;
}

static os_handle_t invite(const meeting_t *meeting)
{
    backlog_t *backlog = meeting->memory.bytes;
    uint32_t id = backlog->listener, invitation;
    HANDLE listener = open_listener(id);
    if (listener && is_elevated(GetCurrentProcess()) && !is_elevated(listener)) {
        CloseHandle(listener); /* which could not copy our handles */
        listener = NULL;
        errno = EPERM;
    }
    os_handle_t connection = listener ? connection_create(listener, &invitation) : (os_handle_t){0};
    if (!os_handle_is_open(connection))
        return connection;
    bool left = false;
    for (size_t i = 0; i < INVITATIONS && !left; i++)
        left = atomic_compare_exchange_strong(&backlog->invitations[i], &(uint64_t){0},
                                              (uint64_t)invitation << 32 | GetCurrentProcessId());
    SetEvent(meeting->object.changed);
    /* A listener that stops clears its ID first, and then hangs up on those who wait. */
    if (!left || backlog->listener != id) {
        os_handle_close(&connection);
        errno = left ? ECONNREFUSED : EAGAIN;
    }
    return connection;
}

os_handle_t transport_connect(const transport_address_t *address)
{
    os_handle_t meeting = open_meeting(address, false);
    os_handle_t connection = os_handle_is_open(meeting) ? invite(object_of(meeting)) : meeting;
    os_handle_close(&meeting);
    return connection;
}

/* The section outlives a listener that died only while a client is looking at it. */
bool transport_listen(transport_listener_t *listener, const transport_address_t *address)
{
    *listener = (transport_listener_t){open_meeting(address, true), .address = *address};
    meeting_t *meeting = object_of(listener->handle);
    if (!meeting)
        return false;
    backlog_t *backlog = meeting->memory.bytes;
    uint32_t before = backlog->listener;
    os_handle_t rival = handle_of_system(open_listener(before));
    meeting->listens =
        !os_handle_is_open(rival) && errno == ECONNREFUSED &&
        atomic_compare_exchange_strong(&backlog->listener, &before, GetCurrentProcessId());
    os_handle_close(&rival);
    if (meeting->listens)
        return true;
    os_handle_close(&listener->handle);
    errno = EADDRINUSE;
    return false;
}

os_handle_t transport_accept(const transport_listener_t *listener)
{
    return accept_next(((meeting_t *)object_of(listener->handle))->memory.bytes);
}

void transport_stop_listening(transport_listener_t *listener)
{
    os_handle_close(&listener->handle);
}

/* A connection is a section with a ring of bytes for each direction, and an event for each end.
 * Unlike a pipe, it can be written and polled with no call that might wait. One end connects, and
 * makes all of these. The other accepts: it trusts nothing in the section, and is the only one that
 * copies handles between the processes, so it may be the more privileged. */
#ifndef STREAMD_PLATFORM_WINDOWS_CONNECTION_H
#define STREAMD_PLATFORM_WINDOWS_CONNECTION_H

#include "platform/windows/system.h"

/* Both take over `peer`, the other process, which is NULL for this one. None on failure. An
 * `invitation` is the section's handle in the connecting process. */
os_handle_t connection_create(HANDLE peer, uint32_t *invitation);
os_handle_t connection_accept(HANDLE peer, uint32_t invitation);

/* Whether the process runs as the same user as this one. */
bool process_is_same_user(HANDLE process);

typedef union user {
    TOKEN_USER token;
    char room[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
} user_t;

bool process_user(HANDLE process, user_t *user);

#endif

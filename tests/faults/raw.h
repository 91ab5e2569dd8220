/* The protocol without the client library, for tests that break its rules or replay it. */
#ifndef STREAMD_TESTS_FAULTS_RAW_H
#define STREAMD_TESTS_FAULTS_RAW_H

#include "schema/region.h"
#include "tests/support/daemon.h"
#include "tests/support/socket.h"

typedef struct raw_game {
    int socket;
    int doorbell;
    region_t region;
    uint32_t name_count;
    uint32_t text_used;
} raw_game_t;

/* Every socket here blocks. */
int raw_connect(const char *path);
int raw_listen(const char *path);

/* Sealed shared memory, with a copy of `bytes` unless that is NULL. */
int raw_memory(const void *bytes, size_t size);

/* False once the other end has hung up. */
bool raw_send(int socket, uint32_t type, const void *payload, size_t bytes);

/* Returns the version, which is zero for a refusal. The caller closes the descriptors. */
uint32_t raw_await_welcome(int socket, int fds[SOCKET_PASSED_FDS]);

/* Returns when the daemon has hung up. */
void raw_await_hang_up(int socket);

/* -1 if it is refused. */
int raw_tool(const char *path);

/* Its socket is -1 if it is refused. */
raw_game_t raw_game(const char *path, uint32_t max_handles, uint32_t max_names);

/* Returns the name's number. */
uint32_t raw_add_name(raw_game_t *game, const char *name, uint8_t kind);

#endif

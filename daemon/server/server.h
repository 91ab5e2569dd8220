/* The whole daemon, on a libuv loop that the caller runs. It has no global state, and leaves
 * signals and the process alone. Every call is for the loop's thread. */
#ifndef STREAMD_SERVER_SERVER_H
#define STREAMD_SERVER_SERVER_H

#include "daemon/settings/settings.h"
#include "platform/handle.h"

#include <uv.h>

typedef struct server server_t;

typedef struct server_options {
    const settings_t *settings; /* must outlive the server */
    logger_t logger;
    bool listen;       /* otherwise clients come only through server_adopt */
    bool owns_process; /* otherwise it runs inside a game */
    /* The budget's worth of that game's memory, or NULL to make shared memory. With it, only games
     * that come through server_adopt are served, and they get the table in place of the heap. */
    void *heap;
} server_options_t;

/* As uv_loop_init, but fails, where libuv would abort, if the process is short of descriptors. With
 * `listen` false, it also wants enough for a client. */
bool server_open_loop(uv_loop_t *loop, bool listen, failure_t *failure);

/* Blocks while it opens the roots and takes the heap. Fails if any allocation does. */
server_t *server_start(uv_loop_t *loop, const server_options_t *options, failure_t *failure);

/* NULL if it does not listen. */
const char *server_socket_path(const server_t *server);

/* Whether loads use callbacks or memory of the game's, so that none may outlive the game's close.
 */
bool server_borrows_from_game(const server_t *server);

/* Takes over a connection as a client's. */
void server_adopt(server_t *server, os_handle_t connection);

/* Takes in what the clients have already sent, saves the statistics, and frees the server. That is
 * complete when the loop has run out of work, unless a load is stuck: one unreferenced handle then
 * stays, and finishes the job if the loop still runs when the load ends. */
void server_stop(server_t *server);

#endif

/* libstreamd-embed: the daemon on threads of the game's own process, behind the same client API.
 *
 *     const char *roots[] = {"data/base.zip", NULL};
 *     streamd_embed_options options = {.assets = roots, .budget_bytes = 16 << 20, .game = "hop"};
 *     streamd_client *client;
 *     if (streamd_embed_open(&options, &client) < 0)
 *         ...the log says why
 *     ...everything in streamd.h
 *     streamd_close(client);
 *
 * It starts no process, makes no socket file, installs no signal handler and has no global state,
 * so a program may run several. */
#ifndef STREAMD_EMBED_H
#define STREAMD_EMBED_H

#include <streamd/streamd.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Strings are copied, lists end with NULL, and relative paths start at the working folder. */
typedef struct streamd_embed_options {
    uint32_t size;
    bool watch;     /* reload files that change; unlike the daemon's, off by default */
    bool read_only; /* write no file: learn in memory, and keep no cache but a shipped one */
    const char *const *assets; /* folders and zip archives; default: the working folder */
    uint64_t budget_bytes;     /* default 64 MiB */
    const char *game;          /* picks the default db and cache; default "default" */
    const char *db;
    const char *profile; /* shipped statistics, which are only read */
    const char *cache;
    const char *shipped_cache;
    /* Any setting of `streamd --help` as "name=value", such as "rule=ui*=low,always" or
     * "device=hdd". These come after the fields above. */
    const char *const *settings;
    const streamd_options *client; /* its socket and game are not used */
    /* Gets each message, without a line end, from any of the daemon's threads but one at a time,
     * and never after the close. It must not close the client. Default: standard error. */
    void (*log)(void *user, const char *line);
    void *log_user;
    /* Added after 1.0, so only read if `size` is set. */
    streamd_store store; /* how sounds are kept unless a rule or a use chooses; default EXACT */
    const char *const *declare; /* CSV files of context,asset,latency: what each context may use */
} streamd_embed_options;

/* Starts a daemon and connects a client to it; `options` may be NULL. Any thread; blocks while the
 * roots are opened and the heap is taken. Fails with ARGUMENT for a bad option and START for a root
 * or a heap that cannot be had, and logs why. Trouble with the database or the cache is only
 * logged.
 *
 * streamd_close on this client also saves the statistics and stops the daemon, so it blocks. */
STREAMD_API streamd_status streamd_embed_open(const streamd_embed_options *options,
                                              streamd_client **client);

#ifdef __cplusplus
}
#endif

#endif

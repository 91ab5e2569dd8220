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
 * It starts no process, installs no signal handler, makes no socket file unless told to listen, and
 * has no global state, so a program may run several. */
#ifndef STREAMD_EMBED_H
#define STREAMD_EMBED_H

#include <streamd/streamd.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One file of a streamd_root. streamd makes it, so a later release may add fields. */
typedef struct streamd_root_file {
    uint32_t size;    /* of this struct */
    const char *name; /* never absolute, and without ".." */
    /* `find` fills in these three, which start as zero. */
    uint64_t bytes; /* as `read` gives them, so after decompression */
    /* Any number that changes with the content, such as a CRC, a time or a build number. Zero says
     * that there is none: a cached sound's file is then read once in each run, to compare it. */
    uint64_t stamp;
    uint64_t id; /* the game's own, such as the file's place in its pack */
    /* NULL until `read` sets it, to keep a handle or a decompressor for the next reads. */
    void *state;
} streamd_root_file;

/* Asset files that the game reads itself, such as those in a compressed or encrypted pack.
 *
 * The daemon's own threads make the calls, several at once, from inside streamd_embed_open until
 * streamd_close returns. One streamd_root_file is in one call at a time, but may move between
 * threads, and a file may be open more than once. Every call may block, which delays only that
 * load and streamd_close. None may wait for an asset or close the client. */
typedef struct streamd_root {
    uint32_t size;
    void *user;
    /* Returns OK or ERROR_NOT_FOUND; anything else fails the load. It may compare names exactly:
     * it is tried with the name in lower case and with forward slashes, then as the game spelled
     * it, and then as `list` does. It is called again after reads, to see that the stamp holds. */
    streamd_status (*find)(void *user, streamd_root_file *file);
    /* Fills the whole buffer, from a range inside the file, and returns OK. Anything else fails the
     * load. Reads mostly go forward, but some formats look at the end of the file first. */
    streamd_status (*read)(void *user, streamd_root_file *file, uint64_t offset, void *buffer,
                           size_t bytes);
    /* Frees a `state` that is not NULL. May be NULL. */
    void (*close)(void *user, streamd_root_file *file);
    /* Calls add(list, name) for each file before it returns; names are copied. May be NULL, but
     * then `streamctl cache`, the heads file and globs that load files ahead see none of them. */
    void (*list)(void *user, void (*add)(void *list, const char *name), void *list);
} streamd_root;

/* Strings are copied, lists end with NULL, and relative paths start at the working folder. */
typedef struct streamd_embed_options {
    uint32_t size;
    bool watch;     /* reload files that change; unlike the daemon's, off by default */
    bool read_only; /* write no file: learn in memory, and keep no cache but a shipped one */
    const char *const *assets; /* folders, zip archives, indexes; default: the working folder */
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
    /* Roots that the game reads itself, which are copied; set each one's `size`. Later ones
     * override earlier ones, and `assets`, which then has no default, overrides them all. */
    const streamd_root *const *roots;
    /* Listen at the game's usual socket, or at the setting "socket", so that streamctl can reach
     * the daemon. The open fails if another daemon is there. */
    bool listen;
    /* For the daemon, and for the client unless that has its own. When it returns NULL, only that
     * load or record fails. It is not called after the close. */
    streamd_allocator allocator;
    /* `budget_bytes` of the game's own memory to hold the assets, aligned to 64 bytes, with any
     * contents. It is the daemon's until the close. Default: shared memory from the system. */
    void *heap;
} streamd_embed_options;

/* Starts a daemon and connects a client to it; `options` may be NULL. Any thread; blocks while the
 * roots are opened and the heap is taken. Fails with ARGUMENT for a bad option and START for a root
 * or a heap that cannot be had, or NO_MEMORY if an allocation fails, and logs why. Trouble with the
 * database or the cache is only logged.
 *
 * streamd_close on this client also saves the statistics and stops the daemon, so it blocks. */
STREAMD_API streamd_status streamd_embed_open(const streamd_embed_options *options,
                                              streamd_client **client);

#ifdef __cplusplus
}
#endif

#endif

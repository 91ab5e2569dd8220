/* A game that does everything at random and checks every byte that it gets: references, pins,
 * cursors with seeks, and contexts. No step waits, so it goes on while the daemon is away. A
 * workload is for one thread, and several may share a client. */
#ifndef STREAMD_TESTS_WORKLOAD_H
#define STREAMD_TESTS_WORKLOAD_H

#include <streamd/streamd.h>

/* Even numbers are blobs and odd ones are sounds. They add up to about 3 MiB. */
#define WORKLOAD_ASSETS 32
#define WORKLOAD_HOLDS 4

typedef struct workload_hold {
    streamd_handle handle;
    unsigned asset;
    uint64_t offset; /* of a cursor */
} workload_hold_t;

/* Set `client` and `random`, and leave the rest zero. */
typedef struct workload {
    streamd_client *client;
    uint64_t random;
    bool disk_may_fail;
    streamd_context zone;
    workload_hold_t holds[WORKLOAD_HOLDS];
    uint64_t finished; /* holds that were read to the end */
    uint64_t failed;   /* for lack of room, or of a disk that may fail */
    uint64_t verified_bytes;
} workload_t;

/* Writes the assets under scratch_path("assets/"), which it returns. */
const char *workload_write_assets(void);

/* One frame of the game, flush included. */
void workload_step(workload_t *workload);

/* Steps until that many more holds are finished. */
void workload_run(workload_t *workload, unsigned holds);

/* Releases and leaves everything. */
void workload_end(workload_t *workload);

/* For tests that use the same assets in their own way. */
streamd_asset workload_asset(streamd_client *client, unsigned number);

/* Reads a ready reference to its end, and checks it. */
void workload_verify(streamd_client *client, streamd_handle handle, unsigned number);

/* Takes a reference, waits for it, and checks it. */
streamd_handle workload_hold(streamd_client *client, unsigned number);

#endif

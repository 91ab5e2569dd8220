/* The short exchange that record_exchange records and exchange_test replays. A recording is a
 * folder:
 *
 *     client   every byte that the client sent
 *     region   its region, as it was when it said hello
 *     daemon   every byte that the daemon sent
 *     table    the table and the heap, once the client had been served
 *     heap */
#ifndef STREAMD_TESTS_FAULTS_EXCHANGE_H
#define STREAMD_TESTS_FAULTS_EXCHANGE_H

#include "tests/support/daemon.h"

#define EXCHANGE_BLOB_BYTES 100
#define EXCHANGE_FRAMES 500

typedef struct exchange {
    streamd_context level;
    streamd_handle blob;
    streamd_handle sound;
} exchange_t;

static inline daemon_t exchange_start_daemon(void)
{
    scratch_write_blob("assets/map.bin", 1, EXCHANGE_BLOB_BYTES);
    scratch_write_wav("assets/boom.wav", 2, EXCHANGE_FRAMES, 2, 22050);
    return daemon_start(ARGS("--budget", "16K"));
}

static inline streamd_client *exchange_open_client(const char *socket)
{
    streamd_options options = {
        .socket = socket, .max_handles = 4, .max_names = 4, .open_timeout_ms = 1};
    streamd_client *client;
    CHECK(streamd_open(&options, &client) == STREAMD_DISCONNECTED);
    return client;
}

static inline exchange_t exchange_ask(streamd_client *client)
{
    exchange_t asked;
    streamd_register_context(client, "level", &asked.level);
    streamd_enter(client, asked.level);
    streamd_use blob = {.asset = client_asset(client, "map.bin", STREAMD_KIND_BLOB)};
    streamd_use sound = {.asset = client_asset(client, "boom.wav", STREAMD_KIND_SOUND),
                         .latency = STREAMD_LATENCY_LOW,
                         .box = &(streamd_box){{1, 2, 3}, {4, 5, 6}}};
    CHECK(streamd_acquire(client, &blob, &asked.blob) >= 0);
    CHECK(streamd_open_cursor(client, &sound, NULL, 0, &asked.sound) >= 0);
    return asked;
}

#endif

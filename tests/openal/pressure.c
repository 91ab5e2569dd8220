#include "tests/openal/pressure.h"

#include "tests/support/check.h"
#include "tests/support/scratch.h"

#include <pthread.h>
#include <stdatomic.h>

#define BLOBS 400
#define HELD 40

struct pressure {
    streamd_client *client;
    streamd_asset blobs[BLOBS];
    size_t sizes[BLOBS];
    pthread_t thread;
    atomic_size_t loaded_bytes;
    atomic_bool stopping;
};

static void *press(void *argument)
{
    pressure_t *pressure = argument;
    streamd_handle held[HELD] = {0};
    uint64_t random = 5;
    while (!pressure->stopping) {
        size_t blob = random_below(&random, BLOBS);
        streamd_handle *handle = &held[random_below(&random, HELD)];
        streamd_use use = {.asset = pressure->blobs[blob],
                           .untracked = true,
                           .latency = blob % 2 ? STREAMD_LATENCY_LOW : STREAMD_LATENCY_HIGH};
        streamd_release(pressure->client, *handle);
        streamd_status status = streamd_acquire(pressure->client, &use, handle);
        streamd_flush(pressure->client);
        if (status == STREAMD_OK)
            continue;
        WAIT_UNTIL((status = streamd_poll(pressure->client, *handle)) != STREAMD_PENDING);
        CHECK(status == STREAMD_OK || status == STREAMD_ERROR_NO_ROOM);
        if (status == STREAMD_OK)
            pressure->loaded_bytes += pressure->sizes[blob];
    }
    return NULL;
}

pressure_t *pressure_start(const daemon_t *daemon, size_t heap_bytes)
{
    pressure_t *pressure = calloc(1, sizeof *pressure);
    uint64_t random = 4;
    CHECK(pressure);
    pressure->client = daemon_client(daemon, NULL);
    for (size_t i = 0; i < BLOBS; i++) {
        /* Small ones leave holes that a sound's block overlaps itself to fill. */
        size_t largest = i % 4 < 2 ? 4096 : 12 * heap_bytes / BLOBS;
        char path[32];
        snprintf(path, sizeof path, "assets/blobs/%zu", i);
        pressure->sizes[i] = 1 + random_below(&random, largest);
        scratch_write_blob(path, i, pressure->sizes[i]);
        pressure->blobs[i] =
            client_asset(pressure->client, path + sizeof "assets", STREAMD_KIND_BLOB);
    }
    CHECK(!pthread_create(&pressure->thread, NULL, press, pressure));
    return pressure;
}

void pressure_await(pressure_t *pressure, size_t bytes)
{
    WAIT_UNTIL(pressure->loaded_bytes >= bytes);
}

void pressure_stop(pressure_t *pressure)
{
    pressure->stopping = true;
    pthread_join(pressure->thread, NULL);
    streamd_close(pressure->client);
    free(pressure);
}

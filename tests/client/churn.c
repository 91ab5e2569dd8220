#include "tests/client/churn.h"

#include "base/memory.h"

/* A handle's number leaves these bits clear. */
#define FILE_SHIFT 20
#define FILE_MASK (UINT64_C(0xff) << FILE_SHIFT)

void churn_prepare(churn_t *churn, uint64_t budget)
{
    uint64_t seed = 1;
    for (unsigned i = 0; i < CHURN_FILES; i++) {
        churn->sizes[i] = budget / CHURN_HELD * (65 + random_below(&seed, 31)) / 100 / 2 * 2;
        const char *name = scratch_keep(text_format("assets/churn/%u", i));
        if (i % 4)
            scratch_write_blob(name, i, churn->sizes[i]);
        else
            scratch_write_wav(name, i, churn->sizes[i] / 2, 1, 44100);
    }
}

streamd_handle churn_pick(churn_t *churn, size_t index, unsigned *file)
{
    uint64_t word = churn->held[index % CHURN_HELD];
    *file = (word & FILE_MASK) >> FILE_SHIFT;
    return (streamd_handle){word & ~FILE_MASK};
}

static bool has_settled(churn_t *churn, streamd_handle handle, streamd_status *status)
{
    streamd_flush(churn->client);
    *status = streamd_poll(churn->client, handle);
    return churn->stopping || *status <= STREAMD_OK;
}

static void *turn_over(void *user)
{
    churn_t *churn = user;
    for (uint64_t seed = 2; !churn->stopping;) {
        size_t index = random_below(&seed, CHURN_HELD);
        unsigned file;
        streamd_release(churn->client, churn_pick(churn, index, &file));
        file = random_below(&seed, CHURN_FILES);
        /* Low latency packs toward one end of the heap, and any other toward the other. */
        streamd_use use = {.asset = churn->assets[file],
                           .latency = file % 2 ? STREAMD_LATENCY_LOW : STREAMD_LATENCY_HIGH};
        streamd_handle handle;
        streamd_status status;
        CHECK(streamd_acquire(churn->client, &use, &handle) >= 0);
        WAIT_UNTIL(has_settled(churn, handle, &status));
        CHECK(status >= 0);
        churn->held[index] = handle.id | (uint64_t)file << FILE_SHIFT;
        churn->loads += status == STREAMD_OK;
    }
    return NULL;
}

void churn_start(churn_t *churn, streamd_client *client)
{
    churn->client = client;
    for (unsigned i = 0; i < CHURN_FILES; i++)
        churn->assets[i] = client_asset(client, scratch_keep(text_format("churn/%u", i)), 0);
    CHECK(!pthread_create(&churn->thread, NULL, turn_over, churn));
}

void churn_stop(churn_t *churn)
{
    churn->stopping = true;
    pthread_join(churn->thread, NULL);
}

bool churn_verify(churn_t *churn, uint64_t *seed)
{
    uint8_t copy[4096];
    unsigned file;
    streamd_handle handle = churn_pick(churn, random_next(seed), &file);
    uint64_t offset = random_below(seed, churn->sizes[file] - sizeof copy);
    if (streamd_read(churn->client, handle, offset, copy, sizeof copy, NULL) != STREAMD_OK)
        return false;
    CHECK(matches_pattern(copy, file, offset, sizeof copy));
    return true;
}

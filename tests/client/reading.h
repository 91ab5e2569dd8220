/* Small steps that the client tests share. */
#ifndef STREAMD_TESTS_READING_H
#define STREAMD_TESTS_READING_H

#include "tests/support/daemon.h"

static inline bool matches_pattern(const void *bytes, uint64_t seed, uint64_t offset, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (((const uint8_t *)bytes)[i] != pattern_byte(seed, offset + i))
            return false;
    return true;
}

/* Acquires by name and waits. `handle` may be NULL, to release at once. */
static inline streamd_status load_named(streamd_client *client, const char *name, streamd_kind kind,
                                        streamd_handle *handle)
{
    streamd_handle own;
    streamd_use use = {.asset = client_asset(client, name, kind)};
    streamd_status status = streamd_acquire(client, &use, &own);
    status = status < 0 ? status : client_await(client, own);
    if (handle)
        *handle = own;
    else
        streamd_release(client, own);
    return status;
}

/* Whether the handle has exactly `bytes` of the pattern. */
static inline bool holds_pattern(streamd_client *client, streamd_handle handle, uint64_t seed,
                                 size_t bytes)
{
    size_t got;
    void *copy = malloc(bytes + 1);
    bool right = streamd_read(client, handle, 0, copy, bytes + 1, &got) == STREAMD_END &&
                 got == bytes && matches_pattern(copy, seed, 0, bytes);
    free(copy);
    return right;
}

#endif

/* A second client, on its own thread, that keeps the heap full and changing: it loads blobs of many
 * sizes at both ends of the heap, and lets go of them in random order. */
#ifndef STREAMD_TESTS_PRESSURE_H
#define STREAMD_TESTS_PRESSURE_H

#include "tests/support/daemon.h"

typedef struct pressure pressure_t;

/* Writes blobs of about three times `heap_bytes` in all. It holds about a third of the heap. */
pressure_t *pressure_start(const daemon_t *daemon, size_t heap_bytes);

/* Waits until it has loaded `bytes` in all. */
void pressure_await(pressure_t *pressure, size_t bytes);
void pressure_stop(pressure_t *pressure);

#endif

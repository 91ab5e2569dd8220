/* The real server on the fuzzer's own thread, with one client for each input. The client starts
 * with the region of the recorded exchange, whose assets are too large for this heap together. */
#ifndef STREAMD_TESTS_FUZZ_HOST_H
#define STREAMD_TESTS_FUZZ_HOST_H

#include "schema/region.h"
#include "tests/fuzz/fuzz.h"

#define HOST_HANDLES 4
#define HOST_NAMES 4

typedef struct visitor {
    int socket;
    region_t region;
} visitor_t;

/* Connects, and sends these bytes with the region and a doorbell. */
visitor_t host_visit(const void *bytes, size_t size);

/* Lets the server do what it can without waiting. */
void host_turn(void);

void host_leave(visitor_t visitor);

#endif

/* The input is all that a game or a tool sends. */
#include "tests/fuzz/host.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    visitor_t visitor = host_visit(data, size);
    host_turn();
    host_leave(visitor);
    return 0;
}

/* A daemon's loads, moves and late uses in the Trace Event format, which Perfetto opens. */
#ifndef STREAMD_STREAMCTL_CHROME_TRACE_H
#define STREAMD_STREAMCTL_CHROME_TRACE_H

#include "tools/streamctl/command.h"

/* Writes to standard output what the daemon still remembers, and what happens over the next
 * `seconds`. It ends early, with a whole file, if the daemon goes away or on SIGINT. */
bool chrome_trace_write(const invocation_t *call, double seconds, failure_t *failure);

#endif
